package metriccheck

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

const (
	// maxSamples keeps a status small. A release beyond it has no sample, and waits for its turn.
	maxSamples    = 500
	queriesAtOnce = 8

	// reasonPerRelease is that of a check whose query is asked about each release.
	reasonPerRelease = "PerRelease"
)

// sampleReleases takes the samples that are due of a query with variables, and returns when the
// next is.
func sampleReleases(ctx context.Context, check *v1alpha1.MetricCheck, wanted subjects, outdated bool, now time.Time, ask asker) (next time.Time) {
	status := &check.Status
	if outdated {
		status.Value, status.Result, status.Samples, status.LastEvaluatedAt = "", "", nil, condition.Time(now)
		condition.Set(check, perRelease, now)
	}
	all := slices.SortedFunc(maps.Keys(wanted), compareSubjects)
	// The demand may be from before the query was edited.
	all = slices.DeleteFunc(all, func(about v1alpha1.MetricSubject) bool { return !gate.Fits(check.Spec.Query, about) })
	all = all[:min(len(all), maxSamples)]
	due := slices.DeleteFunc(slices.Clone(all), func(about v1alpha1.MetricSubject) bool {
		last := gate.LastSample(check, about)
		return last != nil && now.Before(nextSample(check, last, wanted[about])) || last == nil && now.Before(wanted[about])
	})

	if len(due) > 0 {
		taken, outcomes := make([]v1alpha1.MetricSample, len(due)), make([]condition.Outcome, len(due))
		var queries errgroup.Group
		queries.SetLimit(queriesAtOnce)
		for i, about := range due {
			queries.Go(func() error {
				taken[i], outcomes[i] = ask(ctx, about)
				return nil
			})
		}
		_ = queries.Wait() // Each outcome is in its sample.

		// A sample that nobody waits on stays while it counts, since a restart forgets the demand for a moment.
		status.Samples = slices.DeleteFunc(status.Samples, func(s v1alpha1.MetricSample) bool {
			spare := !slices.Contains(all, s.MetricSubject)
			return slices.Contains(due, s.MetricSubject) || spare && (!now.Before(gate.StaleAt(check, &s)) || len(status.Samples)+len(due) > maxSamples)
		})
		status.Samples, status.LastEvaluatedAt = append(status.Samples, taken...), condition.Time(now)
		slices.SortFunc(status.Samples, func(a, b v1alpha1.MetricSample) int { return compareSubjects(a.MetricSubject, b.MetricSubject) })
		outcome := perRelease
		if i := slices.IndexFunc(outcomes, func(o condition.Outcome) bool { return o.State != condition.Ready }); i >= 0 {
			outcome = outcomes[i]
		}
		condition.Set(check, outcome, now)
	}

	for _, about := range all {
		at := wanted[about]
		if last := gate.LastSample(check, about); last != nil {
			at = nextSample(check, last, at)
		}
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return next
}

var perRelease = condition.Outcome{State: condition.Ready, Reason: reasonPerRelease, Message: "asked about each release that waits on it"}

func compareSubjects(a, b v1alpha1.MetricSubject) int {
	return cmp.Or(cmp.Compare(a.Pipeline, b.Pipeline), cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.Version, b.Version))
}
