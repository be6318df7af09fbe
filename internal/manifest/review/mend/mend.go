// Package mend applies the fixes of a review that have one right answer. It
// writes nothing itself, and keeps a fix only if another review confirms it.
package mend

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/review"
)

// maxRounds bounds the fixes that only another fix brings to light.
const maxRounds = 5

// Reviewer reviews the repository with some of its files replaced.
type Reviewer func(edited map[string][]byte) (review.Result, error)

// Outcome is a repository with its fixes.
type Outcome struct {
	// Files are those that have changed.
	Files map[string][]byte
	Fixed []review.Finding
	// Result is the review of what is left.
	Result review.Result
}

// All fixes what it can of a review of the files.
func All(fsys fs.FS, first review.Result, again Reviewer) (Outcome, error) {
	m := mender{fsys, again, Outcome{Files: map[string][]byte{}, Result: first}}
	for range maxRounds {
		count := len(m.Fixed)
		// From the end, so that no edit moves the place of the next.
		findings := slices.DeleteFunc(slices.Clone(m.Result.Findings), func(f review.Finding) bool { return m.Result.Mend(f) == nil })
		slices.SortStableFunc(findings, func(a, b review.Finding) int { return b.Column - a.Column })
		if err := m.try(findings, m.Result); err != nil || len(m.Fixed) == count {
			return m.Outcome, err
		}
	}
	return m.Outcome, nil
}

type mender struct {
	fsys  fs.FS
	again Reviewer
	Outcome
}

// try keeps the fixes for some findings of a review if together they do no harm, and otherwise tries each half.
func (m *mender) try(findings []review.Finding, of review.Result) error {
	edited := maps.Clone(m.Files)
	findings = slices.DeleteFunc(slices.Clone(findings), func(f review.Finding) bool {
		data, err := edited[f.File], error(nil)
		if data == nil {
			data, err = fs.ReadFile(m.fsys, f.File)
		}
		if err == nil {
			data = edit(data, f.Line, f.Column, *of.Mend(f))
		}
		if data != nil {
			edited[f.File] = data
		}
		return data == nil
	})
	if len(findings) == 0 {
		return nil
	}
	result, err := m.again(edited)
	switch {
	case err != nil:
		return err
	case confirms(result.Findings, m.Result.Findings, findings):
		m.Files, m.Result, m.Fixed = edited, result, append(m.Fixed, findings...)
	case len(findings) > 1:
		if err := m.try(findings[:len(findings)/2], of); err != nil {
			return err
		}
		return m.try(findings[len(findings)/2:], of)
	}
	return nil
}

// confirms reports whether the findings are gone, everything that could be read and built
// still can, and no field has come to life that puts the cluster at risk.
func confirms(now, before, fixed []review.Finding) bool {
	harm := []string{"invalid-yaml", "kustomize-build", "chart-render", "patch-without-target", "not-reviewed", "duplicate-key", "duplicate-object"}
	harms := func(f review.Finding) bool {
		return slices.Contains(harm, f.Check) || f.Checklist == "security" && f.Severity.AtLeast(review.P1)
	}
	if slices.ContainsFunc(review.Subtract(now, before, func(string) bool { return true }), harms) {
		return false
	}
	return !slices.ContainsFunc(now, func(f review.Finding) bool {
		return slices.ContainsFunc(fixed, func(old review.Finding) bool {
			return f.File == old.File && f.Line == old.Line && f.Fingerprint == old.Fingerprint
		})
	})
}
