package engines_test

import (
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

// wantBrokenReleaseRolledBack promotes a good release and then a broken one, whose
// failure must have the words. The return to the good one must be verified.
func (tm *team) wantBrokenReleaseRolledBack(good string, words ...string) {
	tm.T.Helper()
	tm.promote(good)
	tm.wantGivenUp(tm.Release(broken), words...)
	tm.wantVerified(tm.rollback(), shop(good))
}

func TestArgoCDRollsBack(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment()))
	tm.pipeline("health: {"+argoCDHealth+"}", rollsBack)
	tm.wantBrokenReleaseRolledBack("1.1.0", "Deployment", "ImagePullBackOff")
	tm.WantTag(prod, "1.1.0")
}

func TestKustomizationRollsBack(t *testing.T) {
	t.Parallel()
	// With wait Flux reports the failure itself. Without, it is Ready as soon as it has applied.
	for name, wait := range map[string]string{"wait": "wait: true", "no wait": "wait: false"} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, enginetest.Flux)
			tm.underFlux(overlay(deployment()), wait)
			tm.pipeline("health: {"+fluxHealth+"}", rollsBack)
			tm.wantBrokenReleaseRolledBack("1.1.0", "Deployment", "ImagePullBackOff")
			tm.WantTag(prod, "1.1.0")
		})
	}
}

func TestRolloutRollsBack(t *testing.T) {
	t.Parallel()
	// Whatever health.type names, the Rollout is followed.
	for name, health := range map[string]string{"named": "type: argoRollouts", "under a Kustomization": fluxHealth} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, enginetest.Flux, enginetest.Rollouts)
			tm.underRollouts(rollout(2))
			tm.pipeline("health: {"+health+"}", rollsBack)
			tm.wantBrokenReleaseRolledBack("1.1.0", "Rollout", "ImagePullBackOff")
			tm.WantTag(prod, "1.1.0")
		})
	}
}

func TestCanaryRollsBack(t *testing.T) {
	t.Parallel()
	// Flux does not wait for a Canary, and its target has no replicas, so Flux is Ready at once.
	for name, health := range map[string]string{"named": "type: flagger", "under a Kustomization": fluxHealth} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, enginetest.Flux, enginetest.Flagger)
			tm.underFlux(overlay(deployment(), canaryManifest), "wait: true")
			tm.awaitCanary()
			tm.pipeline("health: {"+health+"}", rollsBack)
			// An analysis takes a minute, so the good release is the one that runs already.
			tm.wantBrokenReleaseRolledBack(first, "Canary")
			tm.WantTag(prod, first)
		})
	}
}
