package engines_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// The outer Kustomization is Ready at a commit that the nested one has not applied, or has not seen run.
func TestNestedKustomizations(t *testing.T) {
	tm := newTeam(t, enginetest.Flux)
	nested := object{"Kustomization", "$NS", "apps"}
	files := scenario.With(overlay(deployment()), map[string]string{"cluster/apps.yaml": kustomizationManifest(nested.name, "environments/prod")})
	tm.useFlux(files, kustomizationManifest(kustomization.name, "cluster", "wait: true"))
	tm.awaitRunning(shop(first))
	tm.pipeline("health: {"+fluxHealth+"}", rollsBack)

	tm.patch(nested, "spec: {suspend: true}")
	bundle := tm.Release("1.1.0")
	tm.await(kustomization, "{.status.lastAppliedRevision}", tm.landed(bundle))
	tm.wantWaiting(bundle, "NotDelivered", nested.name)
	tm.patch(nested, "spec: {suspend: false}")
	tm.wantVerified(bundle, shop("1.1.0"))

	tm.wantGivenUp(tm.Release(broken), "Deployment", "ImagePullBackOff")
	tm.wantVerified(tm.rollback(), shop("1.1.0"))
}

func TestKustomizationObjectIsRefused(t *testing.T) {
	tm := newTeam(t, enginetest.Flux)
	tm.underFlux(overlay(deployment()), "wait: true")
	tm.pipeline("health: {" + fluxHealth + "}")

	tm.wantFailed(tm.releaseConfig("environments/prod/app.yaml", "minReadySeconds: 2", refusedSetting), "Unhealthy", "minReadySeconds")
	tm.wantRunning(tm.Namespace, shop(first))
}

func TestUnbuildableCommitDuringABake(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		way
		// The engine's complaint is in this field of its object.
		complaint, want string
	}{
		"Flux":    {viaFlux, conditionField("Ready", "reason"), "BuildFailed"},
		"Argo CD": {viaArgoCD, "{.status.conditions[*].type}", "ComparisonError"},
	} {
		t.Run(name, func(t *testing.T) {
			tm := c.start(t, overlay(deployment()))
			tm.pipeline(c.health(), "bake: {duration: 30s, policy: fail-on-alarm}", rollsBack)
			bundle := tm.Release("1.1.0")
			tm.wantWaiting(bundle, "Baking")

			tm.commit("Make a typo", map[string]string{"environments/prod/app.yaml": deployment() + "---\nkind: [\n"})
			c.look(tm)
			tm.await(c.object, c.complaint, c.want)
			tm.wantVerified(bundle, shop("1.1.0"))
		})
	}
}

// retryOnceThePodsAreReady fails a release for want of room, makes room, and retries.
// Flux's next look is then minutes away, and its last one says that the release failed.
func retryOnceThePodsAreReady(tm *team) (bundle string) {
	tm.T.Helper()
	tm.underFlux(overlay(deployment()), "wait: true")
	tm.pipeline("health: {" + fluxHealth + "}")
	goOn := tm.holdRollouts()
	bundle = tm.Release("1.1.0")
	tm.giveUp(shop("1.1.0"))
	tm.wantFailed(bundle, "Unhealthy")
	tm.await(kustomization, conditionField("Ready", "reason"), "HealthCheckFailed")
	goOn()
	tm.awaitRunning(shop("1.1.0"))

	tm.run("retry", scenario.App, "--env", prod)
	testkit.Eventually(tm.T, func() error {
		if step := tm.lastStep(bundle, prod); step.Status.Attempt == 0 {
			return fmt.Errorf("the retry has not begun: %s", describe(step))
		}
		return nil
	})
	return bundle
}

func TestRetryAsksFluxToLookAgain(t *testing.T) {
	tm := newTeam(t, enginetest.Flux)
	tm.letSluiceAskFlux()
	tm.wantVerified(retryOnceThePodsAreReady(tm), shop("1.1.0"))
}

func TestRetryWaitsForFluxToLookAgain(t *testing.T) {
	tm := newTeam(t, enginetest.Flux)
	bundle := retryOnceThePodsAreReady(tm)
	tm.wantNoVerdictFor(bundle, 5*time.Second)
	tm.reconcile(kustomization)
	tm.wantVerified(bundle, shop("1.1.0"))
}

func TestHealthCheckIsCanceledByANewerCommit(t *testing.T) {
	tm := newTeam(t, enginetest.Flux, enginetest.FluxThatCancels)
	tm.useFlux(overlay(deployment()), strings.Replace(kustomizationManifest(kustomization.name, "environments/prod", "wait: true"),
		"metadata:\n", "metadata:\n  labels: {"+enginetest.ShardLabel+": cancels}\n", 1))
	tm.await(kustomization, conditionField("Ready", "status"), "True")
	tm.pipeline("health: {" + fluxHealth + "}")

	goOn := tm.holdRollouts()
	bundle := tm.Release("1.1.0")
	tm.await(kustomization, conditionField("Healthy", "message"), tm.landed(bundle))
	tm.commit("Add a README", map[string]string{"README.md": "The shop.\n"})
	tm.await(kustomization, conditionField("Ready", "reason"), "HealthCheckCanceled")
	goOn()
	tm.wantVerified(bundle, shop("1.1.0"))
}

// Without wait, Ready only means applied, so only the workloads can prove a release.
func TestDoctorNamesTheRightToWatchTheWorkloads(t *testing.T) {
	tm := newTeam(t, enginetest.Flux)
	tm.commit("Start the repository", overlay(deployment()))
	tm.allow("$NS", "list, watch", fluxGroups, fluxKinds)
	tm.apply(gitRepositoryManifest, kustomizationManifest(kustomization.name, "environments/prod"))
	tm.await(kustomization, conditionField("Ready", "status"), "True")
	tm.pipeline("health: {" + fluxHealth + "}")
	tm.AwaitReason(scenario.App, &v1alpha1.Pipeline{}, "Valid")

	if output, status := tm.sluice("doctor", scenario.App); status != 1 || !strings.Contains(output, "deployments") {
		t.Fatalf("doctor exits with %d, want 1 and the right to watch deployments:\n%s", status, output)
	}
	tm.Grant("default", "view")
	testkit.Eventually(t, func() error {
		if output, status := tm.sluice("doctor", scenario.App); status != 0 {
			return fmt.Errorf("with the right granted, doctor exits with %d:\n%s", status, output)
		}
		return nil
	})
	tm.promote("1.1.0")
}
