package engines_test

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// wantIdleReleaseUnproved scales a verified release to zero, and releases a broken
// image: first as it is, and then with allowIdle.
func (tm *team) wantIdleReleaseUnproved(health func(...string) string, fields ...string) {
	tm.T.Helper()
	pipeline := func(field string) { tm.pipeline(append([]string{health(field), rollsBack}, fields...)...) }
	pipeline("timeout: 10m")
	tm.promote(first)
	pipeline(timesOut)
	tm.commit("Scale to zero", overlay(deployment("replicas: 0")))

	bundle := tm.Release(broken)
	tm.wantWaiting(bundle, "Idle", scenario.Image)
	tm.wantFailed(bundle, "Unproved")
	tm.wantNoRollback()
	tm.WantTag(prod, broken)

	pipeline("allowIdle: true")
	tm.wantVerdict(tm.Release("1.3.0-broken"), prod, v1alpha1.StepVerified, "Unchecked")
	tm.wantRunning(tm.Namespace)
}

func TestZeroReplicasProveNothing(t *testing.T) {
	files := overlay(deployment())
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
