package pace

import (
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

const (
	// fleeting is how long a promotion may take over its write before anyone is told
	// that it has begun. Most are done by then, which spares three status writes.
	fleeting = 3 * time.Second

	// A status costs in proportion to the environments that it lists. So for each
	// beyond the first few, a report of progress waits for more to take along.
	fewEnvironments = 10
	perEnvironment  = 100 * time.Millisecond
)

// Weight is how much a change of status means to a reader.
type Weight int

const (
	// Slight is no change, or a promotion that has begun.
	Slight Weight = iota
	// Progress says how far a release has come that nothing holds up.
	Progress
	// News is a Bundle's verdict, or an obstacle that comes or goes.
	News
)

// Patience is how long a report that is no news may wait outside a burst.
func Patience(w Weight, environments int) time.Duration {
	wait := time.Duration(max(0, environments-fewEnvironments)) * perEnvironment
	if w == Slight {
		return max(wait, fleeting)
	}
	return wait
}

// Weigh compares a Bundle's stored status with its new one.
func Weigh(before, after *v1alpha1.Bundle) Weight {
	was, is := before.Status.Environments, after.Status.Environments
	switch {
	case before.Status.Sequence == 0 && Moving(after):
		return Slight
	case before.Status.Phase != after.Status.Phase || len(was) != len(is):
		return News
	case (!Moving(before) || !Moving(after)) && condition.Of(before) != condition.Of(after):
		return News
	}
	heaviest := Slight
	for i := range is {
		old, now := was[i].Progress, is[i].Progress
		old.CompletedAt, now.CompletedAt = nil, nil
		switch {
		case was[i].Name != is[i].Name || old != now && (heldUp(old) || heldUp(now)):
			return News
		case old != now && now.Reason != promotion.ReasonPromoting:
			heaviest = Progress
		}
	}
	return heaviest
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
