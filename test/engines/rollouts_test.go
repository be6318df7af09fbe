package engines_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

var rolloutObject = object{"Rollout", "$NS", "shop"}

// rollout returns the Rollout shop, which pauses for a moment halfway.
func rollout(replicas int) string {
	manifest := deployment(fmt.Sprint("replicas: ", replicas), "strategy: {canary: {steps: [{setWeight: 50}, {pause: {duration: 2s}}]}}")
	return strings.Replace(manifest, "apps/v1\nkind: Deployment", "argoproj.io/v1alpha1\nkind: Rollout", 1)
}

// underRollouts has Flux apply a Rollout, and waits until that is healthy.
func (tm *team) underRollouts(manifest string) {
	tm.T.Helper()
	tm.allow("$NS", "list, watch", "argoproj.io", "rollouts")
	tm.underFlux(overlay(manifest))
	tm.await(rolloutObject, "{.status.phase}", "Healthy")
}

// The Rollout's old status gets the new generation.
func TestRolloutCannotCreateItsReplicaSet(t *testing.T) {
	tm := newTeam(t, enginetest.Flux, enginetest.Rollouts)
	tm.underRollouts(rollout(2))
	tm.apply("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: one, namespace: $NS}\nspec: {hard: {count/replicasets.apps: 1}}")
	testkit.Eventually(t, func() error {
		var quota corev1.ResourceQuota
		if err := tm.Get("one", &quota); err != nil || len(quota.Status.Used) > 0 {
			return err
		}
		return fmt.Errorf("the quota is not counted yet: %v", quota.Status)
	})
	tm.pipeline("health: {type: argoRollouts, " + timesOut + "}")

	bundle := tm.Release("1.1.0")
	tm.await(rolloutObject, conditionField("Progressing", "reason"), "ReplicaSetCreateError")
	tm.awaitStep(bundle, prod, "it to fail, and name the quota", func(step *v1alpha1.PromotionStep) bool {
		return step.Status.Phase == v1alpha1.StepFailed && (says(step, "Unhealthy", "quota") || says(step, "HealthTimeout", "quota"))
	})
	tm.wantRunning(tm.Namespace, shop(first))
}

// The controller scales the old ReplicaSet first, and reports that as the new generation's status.
func TestRolloutGetsFewerReplicasWithABrokenImage(t *testing.T) {
	tm := newTeam(t, enginetest.Flux, enginetest.Rollouts)
	tm.underRollouts(rollout(4))
	tm.pipeline("health: {type: argoRollouts}")

	tm.patch(kustomization, "spec: {suspend: true}")
	tm.commit("Scale down", overlay(rollout(2)))
	bundle := tm.Release(broken)
	tm.await(gitRepository, "{.status.artifact.revision}", tm.landed(bundle))
	tm.patch(kustomization, "spec: {suspend: false}")
	tm.wantGivenUp(bundle, "Rollout")
	tm.wantRunning(tm.Namespace, shop(first))
}

func TestRolloutIsAskedWithoutAType(t *testing.T) {
	tm := newTeam(t, enginetest.Flux, enginetest.Rollouts)
	tm.underRollouts(rollout(2))
	tm.pipeline("health: {argoRollouts: {name: shop}}")
	tm.promote("1.1.0")
}
