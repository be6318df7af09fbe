package pace

import (
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

const (
	// fleeting is how long progress may go untold. A push, and often a rollout, is over by then,
	// and each report that a later one replaces spares three status writes.
	fleeting = 3 * time.Second

	// A status costs in proportion to the environments that it lists. So for each
	// beyond the first few, a report of progress waits for more to take along.
	fewEnvironments = 10
	perEnvironment  = 100 * time.Millisecond
)

// Patience is how long a report that is no news may wait outside a burst.
func Patience(environments int) time.Duration {
	return max(fleeting, time.Duration(environments-fewEnvironments)*perEnvironment)
}

// News reports whether a Bundle's new status has a verdict, or an obstacle that comes or goes.
// Anything else says only how far a release has come that nothing holds up.
func News(before, after *v1alpha1.Bundle) bool {
	was, is := before.Status.Environments, after.Status.Environments
	switch {
	case before.Status.Sequence == 0 && Moving(after):
		return false
	case before.Status.Phase != after.Status.Phase || len(was) != len(is):
		return true
	case (!Moving(before) || !Moving(after)) && condition.Of(before) != condition.Of(after):
		return true
	}
	for i := range is {
		old, now := was[i].Progress, is[i].Progress
		old.CompletedAt, now.CompletedAt = nil, nil
		if was[i].Name != is[i].Name || old != now && (heldUp(old) || heldUp(now)) {
			return true
		}
	}
	return false
}

// Moving reports whether a Bundle's status says that it is on its way.
func Moving(bundle *v1alpha1.Bundle) bool {
	return bundle.Status.Phase == v1alpha1.BundlePromoting && condition.Of(bundle).State == condition.Working
}

// heldUp reports whether a release has been stopped at an environment, or waits
// there for something other than its own work.
func heldUp(p v1alpha1.Progress) bool {
	switch p.Phase {
	case v1alpha1.StepFailed, v1alpha1.StepSuperseded, v1alpha1.StepWaitingForMerge:
		return true
	case v1alpha1.StepPending:
		return p.Reason != promotion.ReasonPromoting && p.Reason != promotion.ReasonWaitingForUpstream
	}
	return p.Stalled || p.Reason == promotion.ReasonGateBlocked || p.Reason == promotion.ReasonGateBypassed || p.Reason == promotion.ReasonPaused
}
