package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

// Lookup answers a template's lookup: with an object, with a list if name is
// empty, or with an empty map.
type Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)

// LookupError is the error of a [Lookup], which says nothing about the chart.
type LookupError struct{ Err error }

func (e *LookupError) Error() string { return "the chart's lookup failed: " + e.Err.Error() }

func (e *LookupError) Unwrap() error { return e.Err }

// templating is one run of a chart's templates.
type templating struct {
	chart Chart
	// informed is set once a lookup has found something, which any later error could quote.
	informed bool
	failure  error
}

func (t *templating) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	found, err := t.chart.Lookup(apiVersion, kind, namespace, name)
	if err != nil {
		t.failure = &LookupError{err}
	}
	t.informed = t.informed || len(found) > 0
	return found, err
}

// run returns each template's text by the name that Helm gives it.
func (t *templating) run(chart *helmchart.Chart, values common.Values) (map[string]string, error) {
	var templates engine.Engine
	if t.chart.Lookup != nil {
		templates.CustomTemplateFuncs = template.FuncMap{"lookup": t.lookup}
	}
	rendered, err := templates.RenderWithContext(context.Background(), chart, values)
	switch {
	case t.failure != nil:
		return nil, t.failure
	case err != nil && t.informed:
		return nil, withheld(t.chart.Dir + ": " + strings.Join(templatesNamed(chart, err.Error()), ", "))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", t.chart.Dir, err)
	}
	return rendered, nil
}

// templatesNamed returns those of the chart's templates that a text mentions.
func templatesNamed(chart *helmchart.Chart, text string) []string {
	named := map[string]bool{}
	for charts := []*helmchart.Chart{chart}; len(charts) > 0; charts = append(charts[1:], charts[0].Dependencies()...) {
		for _, file := range charts[0].Templates {
			if name := charts[0].ChartFullPath() + "/" + file.Name; strings.Contains(text, name) {
				named[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(named))
}

func withheld(where string) error {
	return fmt.Errorf("%s cannot be rendered; the details could quote what lookup read, so see them with helm template --dry-run=server", where)
}
