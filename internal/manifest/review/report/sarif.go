package report

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
)

type object = map[string]any

// SARIF returns the findings as a SARIF 2.1.0 log, ready to be encoded as JSON.
func SARIF(findings []review.Finding, version string) any {
	rules, results := []object{}, []object{}
	ruleIndex, occurrences := map[string]int{}, map[string]int{}
	for _, f := range findings {
		if _, listed := ruleIndex[f.Check]; !listed {
			ruleIndex[f.Check], rules = len(rules), append(rules, rule(f))
		}
		occurrences[f.File+f.Fingerprint]++
		results = append(results, object{
			"ruleId": f.Check, "ruleIndex": ruleIndex[f.Check], "level": sarifLevel(f.Severity), "message": message(f.Message),
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": uri(f.File)},
				"region":           object{"startLine": f.Line, "startColumn": f.Column},
			}}},
			"partialFingerprints": object{"sluice/v1": fmt.Sprintf("%s:%d", f.Fingerprint, occurrences[f.File+f.Fingerprint])},
			"properties":          object{"severity": f.Severity},
		})
	}
	return object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "sluice", "version": version, "informationUri": "https://github.com/sluice-cd/sluice", "rules": rules}},
			"columnKind": "unicodeCodePoints",
			"results":    results,
		}},
	}
}

func rule(f review.Finding) object {
	usual := f.Severity
	if check := checks.Find(f.Check); check != nil {
		usual = check.Severity
	}
	reason := cmp.Or(f.Reason, f.Check)
	first, _, _ := strings.Cut(reason, ". ")
	return object{
		"id":                   f.Check,
		"shortDescription":     message(strings.TrimSuffix(first, ".") + "."),
		"fullDescription":      message(reason),
		"help":                 message(cmp.Or(f.Fix, reason)),
		"defaultConfiguration": object{"level": sarifLevel(usual)},
		"properties":           object{"tags": []string{f.Profile, f.Checklist}},
	}
}

// message doubles braces, which otherwise mark a placeholder, and escapes what would make a link.
func message(text string) object {
	return object{"text": strings.NewReplacer("{", "{{", "}", "}}", "](", `\](`).Replace(text)}
}

func sarifLevel(s review.Severity) string { return strings.Replace(level(s), "notice", "note", 1) }

func uri(file string) string {
	u := url.URL{Path: file}
	if path.IsAbs(file) {
		u.Scheme = "file"
	}
	return u.String()
}
