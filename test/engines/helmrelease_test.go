package engines_test

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const (
	helmReleaseHealth = "type: flux, resource: {kind: HelmRelease, name: shop, namespace: $NS}"

	editsRelease = "update: {strategy: helm, helm: {valuesFile: release.yaml}}"
	editsValues  = "update: {strategy: helm}"

	remediates = "remediation: {remediateLastFailure: true}"
)

func helmReleaseManifest(upgrade string) string {
	return `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  interval: 10m
  chart: {spec: {chart: charts/shop, sourceRef: {kind: GitRepository, name: deploy}}}
  upgrade: {` + upgrade + `}
`
}

// inlineValues returns the files of a prod whose HelmRelease holds its values.
func inlineValues(upgrade string) map[string]string {
	return map[string]string{"environments/prod/release.yaml": helmReleaseManifest(upgrade) + "  values:\n" + indent(imageValues, 4)}
}

// valuesFrom returns the files of a prod whose HelmRelease reads a ConfigMap. Its
// name stays the same, so a release does not change the HelmRelease's generation.
func valuesFrom(upgrade string) map[string]string {
	return map[string]string{
		"environments/prod/release.yaml": helmReleaseManifest(upgrade) + "  valuesFrom: [{kind: ConfigMap, name: values}]\n",
		"environments/prod/values.yaml":  imageValues,
		scenario.Overlay(prod): `resources: [release.yaml]
configMapGenerator:
- name: values
  files: [values.yaml]
  options: {disableNameSuffixHash: true, labels: {reconcile.fluxcd.io/watch: Enabled}}
`,
	}
}

func underHelmRelease(t *testing.T, files map[string]string) *team {
	t.Helper()
	tm := newTeam(t, enginetest.Flux)
	tm.underFlux(scenario.With(chart(), files))
	tm.await(helmRelease, conditionField("Ready", "status"), "True")
	return tm
}

func TestHelmReleaseRollsBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files          map[string]string
		update, health string
	}{
		// Released=False is still there when the rollback's upgrade begins.
		"no remediation": {inlineValues(""), editsRelease, helmReleaseHealth},
		// After the failure the pods are healthy, on the release before.
		"remediation": {inlineValues(remediates), editsRelease, helmReleaseHealth},
		// Nothing in the HelmRelease says which version it tried.
		"valuesFrom":                 {valuesFrom(""), editsValues, helmReleaseHealth},
		"valuesFrom and remediation": {valuesFrom(remediates), editsValues, helmReleaseHealth},
		// The Kustomization is Ready at our commit before the upgrade has begun.
		"under a Kustomization": {valuesFrom(""), editsValues, fluxHealth},
	} {
		t.Run(name, func(t *testing.T) {
			tm := underHelmRelease(t, c.files)
			tm.pipeline(c.update, "health: {"+c.health+"}", rollsBack)
			tm.promote("1.1.0")

			tm.patch(helmRelease, "spec: {upgrade: {"+timesOut+"}}")
			tm.wantFailed(tm.Release(broken), "Unhealthy", "HelmRelease", "UpgradeFailed")
			tm.wantVerified(tm.rollback(), shop("1.1.0"))
		})
	}
}

// The broken upgrade ends after the fix has been applied, so its failure is
// written onto the fix's generation.
func TestHelmReleaseFailureOfAnEarlierUpgrade(t *testing.T) {
	tm := underHelmRelease(t, inlineValues(""))
	tm.pipeline(editsRelease, "health: {"+helmReleaseHealth+"}")
	failing := tm.Release(broken)
	tm.awaitPod(shop(broken))

	fix := tm.Release("1.2.1", "intent: {preempt: true}")
	tm.await(helmRelease, "{.spec.values.image.tag}", "1.2.1")
	tm.giveUp(shop(broken))
	tm.await(helmRelease, "{.spec.values.image.tag} "+conditionField("Released", "status"), "1.2.1 False")
	tm.wantVerified(fix, shop("1.2.1"))
	tm.wantVerdict(failing, prod, v1alpha1.StepSuperseded, "Superseded")
}
