package engines_test

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// wantIdleReleaseUnproved starts from a Deployment with no replicas. The first release
// is let through, so that there is one to roll back to.
func (tm *team) wantIdleReleaseUnproved(health func(...string) string, fields ...string) {
	tm.T.Helper()
	fields = append(fields, rollsBack)
	tm.pipeline(append(fields, health("allowIdle: true"))...)
	tm.wantVerdict(tm.Release("1.1.0"), prod, v1alpha1.StepVerified, "Unchecked")

	tm.pipeline(append(fields, health(timesOut))...)
	bundle := tm.Release("1.2.0-broken")
	tm.wantWaiting(bundle, "Idle", scenario.Image)
	tm.wantFailed(bundle, "Unproved")
	tm.wantNoRollback()
	tm.WantTag(prod, "1.2.0-broken")
	tm.wantRunning(tm.Namespace)
}

func TestZeroReplicasProveNothing(t *testing.T) {
	files := overlay(deployment("replicas: 0"))
	eachWay(t, func(t *testing.T, w way) { w.start(t, files).wantIdleReleaseUnproved(w.health) })
	t.Run("apply", func(t *testing.T) {
		tm := newTeam(t)
		tm.commit("Start the repository", files)
		tm.Grant("default", "edit")
		tm.wantIdleReleaseUnproved(way{check: "type: resource"}.health, "apply: {}")
	})
}

func TestIdleWorkloadNeedsOnlyItsTemplate(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment(), withSpec(scenario.Deployment("standby", shop(first)), "replicas: 0")))
	tm.pipeline("health: {" + argoCDHealth + "}")
	tm.promote("1.1.0")
}
