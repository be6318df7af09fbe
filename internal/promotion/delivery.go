package promotion

import (
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// longestFigure is the most that the API's durations can hold.
const longestFigure = 99999 * time.Hour

// Delivery works out an environment's figures from the Bundles that are kept. They
// do not depend on the time, so they change only when a release does. It returns
// nil before the first verdict.
func (s *Snapshot) Delivery(env string) *v1alpha1.DeliveryFigures {
	written := s.Written(env)
	undone := map[*Release]bool{}
	for _, r := range written {
		undone[s.Undone(r)] = true
	}

	var (
		deployments, failures      int32
		intervals, leads, restores []time.Duration
		last, failingSince         time.Time
	)
	for _, r := range slices.Backward(written) {
		step := r.Steps[env]
		if step.Status.CompletedAt == nil || step.Phase() == v1alpha1.StepSuperseded {
			continue
		}
		at, failed := step.Status.CompletedAt.Time, step.Phase() == v1alpha1.StepFailed || undone[r]
		if failed && failingSince.IsZero() {
			failingSince = at
		} else if !failed && !failingSince.IsZero() {
			restores, failingSince = append(restores, at.Sub(failingSince)), time.Time{}
		}
		if step.Status.Restores != "" {
			continue
		}

		if deployments++; deployments > 1 {
			intervals = append(intervals, at.Sub(last))
		}
		last = at
		if failed {
			failures++
		} else if built := r.Bundle.Spec.Provenance.Timestamp; built != nil {
			leads = append(leads, at.Sub(built.Time))
		} else {
			leads = append(leads, at.Sub(r.Bundle.CreationTimestamp.Time))
		}
	}
	if deployments == 0 {
		return nil
	}
	return &v1alpha1.DeliveryFigures{
		Deployments:    deployments,
		Interval:       median(intervals),
		LeadTime:       median(leads),
		FailurePercent: (100*failures + deployments/2) / deployments,
		TimeToRestore:  median(restores),
	}
}

func median(durations []time.Duration) v1alpha1.Duration {
	if len(durations) == 0 {
		return ""
	}
	slices.Sort(durations)
	middle := durations[len(durations)/2]/2 + durations[(len(durations)-1)/2]/2
	return v1alpha1.Duration(min(max(middle, 0), longestFigure).Round(time.Second).String())
}
