package gate

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const (
	metricsRoot = "metrics"
	// staleGrace is how long the query for a sample may take.
	staleGrace = 30 * time.Second
)

// Metrics returns the names of the MetricChecks that a rule reads, sorted. A rule
// that does not compile reads none.
func Metrics(rule v1alpha1.GateRule) []string {
	p, err := compiled(rule)
	if err != nil {
		return nil
	}
	return slices.Clone(p.metrics)
}

// findMetrics admits one way to read a metric: a field of one that is named
// outright. That tells which to sample, and leaves no way to test for a metric's
// absence or to put a default in its place.
func (p *program) findMetrics() ([]string, error) {
	var names []string
	for _, r := range p.reads {
		if r.root.name != metricsRoot {
			continue
		}
		if len(r.keys) != 2 || !plainAccess(r.node) || !plainAccess(r.node.Children()[0]) {
			return nil, located(p.source.GetStartLocation(r.node.ID()),
				`read a metric as metrics["NAME"].value or .result, with a constant name and without has() or '?'`)
		}
		name, _ := r.keys[0].(types.String)
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func plainAccess(e ast.Expr) bool {
	return e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() || e.AsCall().FunctionName() == operators.Index
}

func (f *facts) metric(name string) *v1alpha1.MetricCheck {
	for i := range f.Metrics {
		if f.Metrics[i].Name == name {
			return &f.Metrics[i]
		}
	}
	return nil
}

func (f *facts) samples(names []string) map[string]any {
	all := make(map[string]any, len(names))
	for _, name := range names {
		if value, result, lack := f.sample(name); lack != nil {
			all[name] = record{"value": lack.value(), "result": lack.value()}
		} else {
			all[name] = record{"value": value, "result": string(result)}
		}
	}
	return all
}

func (f *facts) sample(name string) (float64, v1alpha1.MetricResult, *unknown) {
	fail := func(kind unknownKind, problem string) (float64, v1alpha1.MetricResult, *unknown) {
		return 0, "", lacking(kind, "MetricCheck %q %s", name, problem)
	}
	check := f.metric(name)
	if check == nil {
		return fail(faulty, "does not exist in the gate's namespace")
	}
	sample := LastSample(check, f.MetricSubject(check))
	switch {
	case sample == nil || check.Status.ObservedGeneration != check.Generation:
		return fail(awaited, "has not been sampled yet")
	case sample.LastEvaluatedAt.Time.Before(f.MetricsSince.Truncate(time.Second)):
		return fail(awaited, "was last sampled before the release went live; waiting for a fresh sample")
	case !f.calendar.Before(StaleAt(check, sample)):
		return fail(awaited, "is stale; waiting for a fresh sample")
	}
	value, err := strconv.ParseFloat(sample.Value, 64)
	if err == nil && !math.IsNaN(value) && (sample.Result == v1alpha1.MetricPass || sample.Result == v1alpha1.MetricFail) {
		return value, sample.Result, nil
	}
	if sample.Message == "" {
		return fail(faulty, "has no value")
	}
	return fail(faulty, "has no value: "+sample.Message)
}

// LastSample returns a check's latest sample about a subject, or nil. The zero subject is
// that of a query with no variables.
func LastSample(check *v1alpha1.MetricCheck, about v1alpha1.MetricSubject) *v1alpha1.MetricSample {
	status := &check.Status
	if about != (v1alpha1.MetricSubject{}) {
		if i := slices.IndexFunc(status.Samples, func(s v1alpha1.MetricSample) bool { return s.MetricSubject == about }); i >= 0 {
			return &status.Samples[i]
		}
		return nil
	}
	if status.LastEvaluatedAt.IsZero() {
		return nil
	}
	sample := &v1alpha1.MetricSample{Value: status.Value, Result: status.Result, LastEvaluatedAt: *status.LastEvaluatedAt}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		sample.Message = ready.Message
	}
	return sample
}

// StaleAt returns when a sample stops counting. It may outlive one that is missed.
func StaleAt(check *v1alpha1.MetricCheck, sample *v1alpha1.MetricSample) time.Time {
	return sample.LastEvaluatedAt.Add(2*check.Spec.Period() + staleGrace)
}

// nextStale returns when the next of the program's metrics goes stale.
func (p *program) nextStale(f *facts) (next time.Time) {
	for _, name := range p.metrics {
		if check := f.metric(name); check != nil {
			if sample := LastSample(check, f.MetricSubject(check)); sample != nil && StaleAt(check, sample).After(f.Now) {
				next = earliest(next, StaleAt(check, sample))
			}
		}
	}
	return next
}
