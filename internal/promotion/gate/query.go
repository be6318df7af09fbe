package gate

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

var (
	// queryParts matches what PromQL reads as a comment or a string, and a variable outside those.
	queryParts = regexp.MustCompile(`(?s)#[^\n]*|(?:~\s*)?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `)|\$\(\w+\)`)
	variable   = regexp.MustCompile(`\$\(\w+\)`)
)

// MetricSubject returns what the variables of a check's query stand for. It is zero where
// the query has none, or cannot be asked.
func (in *Input) MetricSubject(check *v1alpha1.MetricCheck) v1alpha1.MetricSubject {
	if !strings.Contains(check.Spec.Query, "$(") {
		return v1alpha1.MetricSubject{}
	}
	_, used, _ := expand(check.Spec.Query, filled(v1alpha1.MetricSubject{Pipeline: in.Pipeline.Name, Environment: in.Environment.Name, Version: in.Bundle.Spec.Version()}))
	return used
}

// filled gives every variable a value, so that those which a query uses can be told from the rest.
func filled(about v1alpha1.MetricSubject) v1alpha1.MetricSubject {
	const none = "-"
	return v1alpha1.MetricSubject{Pipeline: cmp.Or(about.Pipeline, none), Environment: cmp.Or(about.Environment, none), Version: cmp.Or(about.Version, none)}
}

// CheckQuery reports what is wrong with a query's variables, and whether it has any.
func CheckQuery(query string) (aboutRelease bool, err error) {
	_, used, err := expand(query, filled(v1alpha1.MetricSubject{}))
	return used != v1alpha1.MetricSubject{}, err
}

// Fits reports whether a subject has just the variables that a query uses.
func Fits(query string, about v1alpha1.MetricSubject) bool {
	_, used, err := expand(query, filled(about))
	return err == nil && used == about
}

// Query returns a query with its variables filled in.
func Query(query string, about v1alpha1.MetricSubject) (string, error) {
	text, _, err := expand(query, about)
	return text, err
}

// expand fills in only within strings, so that no value is ever read as PromQL. After =~ or
// !~ a value matches only itself.
func expand(query string, about v1alpha1.MetricSubject) (text string, used v1alpha1.MetricSubject, err error) {
	text = queryParts.ReplaceAllStringFunc(query, func(part string) string {
		if part[0] == '#' {
			return part
		}
		return variable.ReplaceAllStringFunc(part, func(name string) (value string) {
			switch name {
			case "$(pipeline)":
				value, used.Pipeline = about.Pipeline, about.Pipeline
			case "$(environment)":
				value, used.Environment = about.Environment, about.Environment
			case "$(version)":
				value, used.Version = about.Version, about.Version
			default:
				err = cmp.Or(err, fmt.Errorf("query: there is no variable %.40s; there are $(version), $(environment) and $(pipeline)", name))
			}
			quote := part[len(part)-1]
			if quote != '"' && quote != '\'' {
				err = cmp.Or(err, fmt.Errorf(`query: %.40s must be in single or double quotes, as in {label="%.40[1]s"}`, name))
			}
			if part[0] == '~' {
				value = regexp.QuoteMeta(value)
			}
			quoted := strconv.Quote(value)
			return strings.NewReplacer(`\\`, `\\`, `\"`, `\x22`, `'`, `\x27`).Replace(quoted[1 : len(quoted)-1])
		})
	})
	if err != nil {
		return "", v1alpha1.MetricSubject{}, err
	}
	return text, used, nil
}
