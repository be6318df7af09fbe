package pace

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func bundleWith(phase v1alpha1.BundlePhase, state condition.State, environments ...v1alpha1.Progress) *v1alpha1.Bundle {
	bundle := &v1alpha1.Bundle{Status: v1alpha1.BundleStatus{Sequence: 1, Phase: phase}}
	for i, progress := range environments {
		bundle.Status.Environments = append(bundle.Status.Environments, v1alpha1.BundleEnvironmentStatus{Name: fmt.Sprint("env", i), Progress: progress})
	}
	condition.Set(bundle, condition.Outcome{State: state, Reason: environments[0].Reason}, time.Time{})
	return bundle
}

func TestOnlyProgressMayWait(t *testing.T) {
	var (
		starting = v1alpha1.Progress{Phase: v1alpha1.StepPending, Reason: promotion.ReasonPromoting}
		writing  = v1alpha1.Progress{Phase: v1alpha1.StepPromoting, Reason: promotion.ReasonPromoting}
		checking = v1alpha1.Progress{Phase: v1alpha1.StepHealthChecking, Reason: "RollingOut"}
		verified = v1alpha1.Progress{Phase: v1alpha1.StepVerified, Reason: promotion.ReasonVerified}
		gated    = v1alpha1.Progress{Phase: v1alpha1.StepPending, Reason: promotion.ReasonGateBlocked}
		inReview = v1alpha1.Progress{Phase: v1alpha1.StepWaitingForMerge, Reason: "WaitingForMerge"}
		stalled  = v1alpha1.Progress{Phase: v1alpha1.StepPromoting, Reason: "AuthFailed", Stalled: true}
		failed   = v1alpha1.Progress{Phase: v1alpha1.StepFailed, Reason: promotion.ReasonUnhealthy}
	)
	// Another environment keeps the Bundle as a whole at work.
	beside := func(p v1alpha1.Progress) *v1alpha1.Bundle {
		return bundleWith(v1alpha1.BundlePromoting, condition.Working, checking, p)
	}
	for name, c := range map[string]struct {
		before, after *v1alpha1.Bundle
		news          bool
	}{
		"nothing":                     {beside(gated), beside(gated), false},
		"a write begins":              {beside(starting), beside(writing), false},
		"a new Bundle starts":         {&v1alpha1.Bundle{}, beside(starting), false},
		"a health check begins":       {beside(writing), beside(checking), false},
		"an environment is passed":    {beside(checking), beside(verified), false},
		"a new Bundle is blocked":     {&v1alpha1.Bundle{}, bundleWith(v1alpha1.BundlePromoting, condition.Waiting, gated), true},
		"a gate is closed":            {beside(starting), beside(gated), true},
		"a gate opens":                {beside(gated), beside(starting), true},
		"a pull request awaits merge": {beside(writing), beside(inReview), true},
		"a stall":                     {beside(writing), beside(stalled), true},
		"a failure":                   {beside(checking), beside(failed), true},
		"the verdict":                 {beside(verified), bundleWith(v1alpha1.BundleVerified, condition.Ready, verified, verified), true},
	} {
		if got := News(c.before, c.after); got != c.news {
			t.Errorf("%s: news is %v", name, got)
		}
	}
}

func TestProgressWaitsLongerInALargePipeline(t *testing.T) {
	if small, large := Patience(10), Patience(100); small != 3*time.Second || large != 9*time.Second {
		t.Errorf("progress waits %v with 10 environments, and %v with 100", small, large)
	}
}
