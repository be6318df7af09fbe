package controller_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// fluxAt is the status of a Kustomization that manages the Deployment shop-test.
func fluxAt(namespace, applied, attempted, ready, reason string) string {
	return fmt.Sprintf("lastAppliedRevision: 'main@sha1:%s', lastAttemptedRevision: 'main@sha1:%s', conditions: [%s], inventory: {entries: [{id: %s_shop-test_apps_Deployment, v: v1}]}",
		applied, attempted, fluxCondition("Ready", ready, reason, "$GEN"), namespace)
}

func TestFluxKustomizationTraps(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	k, old, ns := newEngine(tm, "Kustomization", ""), branchHead(tm), tm.Namespace
	tm.Apply(scenario.Deployment("shop-test", scenario.Image+":0.1"))
	tm.Pipeline("environments: [{name: test, health: {type: flux, flux: {name: shop, namespace: " + ns + "}}}]")
	bundle := tm.Release("2")
	ours := landedAt(tm, bundle, "test")
	for _, c := range []struct{ why, status, phrase string }{
		{"the failure is an earlier commit's", fluxAt(ns, old, old, "False", "BuildFailed"), "has applied " + old[:7]},
		{"the failure is an earlier generation's", strings.Replace(fluxAt(ns, old, ours, "False", "BuildFailed"), "$GEN", "0", 1), "has not seen"},
		{"a dependency is no failure", fluxAt(ns, old, ours, "False", "DependencyNotReady"), "DependencyNotReady"},
		{"nor is the source", fluxAt(ns, old, ours, "False", "ArtifactFailed"), "ArtifactFailed"},
		{"a patch overrides the image", fluxAt(ns, ours, ours, "True", "Succeeded"), "no workload that asks for"},
	} {
		t.Log(c.why)
		k.report("%s", c.status)
		tm.AwaitAt(bundle, "test", "RollingOut", c.phrase)
	}

	// Ready only means applied.
	tm.Apply(scenario.Deployment("shop-test", scenario.Image+":2", "proxy:1-broken"))
	tm.AwaitAt(bundle, "test", "RollingOut", "Deployment", "old replicas")
	k.spec("kubeConfig: {secretRef: {name: elsewhere}}")
	k.report("%s", fluxAt(ns, ours, ours, "True", "Succeeded"))
	tm.AwaitAt(bundle, "test", "HealthUnknown", "spec.wait")

	k.spec("")
	tm.Apply(scenario.Deployment("shop-test", scenario.Image+":2"))
	k.report("lastAppliedOriginRevision: 'main@sha1:%s', %s", ours,
		strings.ReplaceAll(fluxAt(ns, ours, ours, "True", "Succeeded"), "sha1:"+ours, "sha256:"+strings.Repeat("b", 64)))
	tm.Await(bundle, v1alpha1.BundleVerified)

	bundle = tm.Release("3")
	k.report("%s", fluxAt(ns, ours, landedAt(tm, bundle, "test"), "False", "HealthCheckFailed"))
	tm.AwaitAt(bundle, "test", "Unhealthy", "HealthCheckFailed")
}

// helmHistory is an entry of a HelmRelease's history, by its version and status.
const helmHistory = "{version: %d, status: %s, chartName: shop, chartVersion: 1.0.0, configDigest: a, digest: b, name: shop, namespace: shop," +
	" firstDeployed: '2026-01-01T00:00:00Z', lastDeployed: '2026-01-01T00:00:00Z'}"

func TestFluxHelmReleaseTraps(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	release := newEngine(tm, "HelmRelease", "values: {image: {tag: '0.1'}, replicas: 2}")
	report := func(newest string, conditions ...string) {
		release.report("lastAttemptedRevision: '2', history: ["+helmHistory+", "+helmHistory+"], conditions: [%s]", 8, newest, 7, "deployed", strings.Join(conditions, ", "))
	}
	ready, notReady := fluxCondition("Ready", "True", "UpgradeSucceeded", "$GEN"), fluxCondition("Ready", "False", "RollbackSucceeded", "$GEN")
	report("deployed", ready)
	tm.Pipeline("environments: [{name: test, " + release.here("flux") + "}]")

	// The chart's version and the number of replicas only look like the tag.
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "RollingOut", "no workload that asks for")
	release.spec("values: {image: {tag: '2'}}")
	tm.AwaitAt(bundle, "test", "RollingOut", "has not seen")
	report("pending-upgrade", ready, fluxCondition("Remediated", "True", "RollbackSucceeded", "1"))
	tm.AwaitAt(bundle, "test", "RollingOut", "pending-upgrade")
	report("deployed", ready)
	tm.Await(bundle, v1alpha1.BundleVerified)

	for kind, status := range map[string]string{"Remediated": "True", "Released": "False", "Stalled": "True"} {
		bundle = tm.Release(kind)
		release.spec("values: {image: {tag: " + kind + "}}")
		report("deployed", notReady, fluxCondition(kind, status, "UpgradeFailed", "$GEN"))
		tm.AwaitAt(bundle, "test", "Unhealthy", "see the log")
	}

	// A chart's tests fail after the release has succeeded.
	bundle = tm.Release("tested")
	release.spec("values: {image: {tag: tested}}")
	report("deployed", notReady, fluxCondition("Released", "True", "UpgradeSucceeded", "$GEN"), fluxCondition("Remediated", "True", "RollbackSucceeded", "$GEN"))
	tm.AwaitAt(bundle, "test", "Unhealthy", "was remediated")

	// With its values elsewhere, the workloads tell.
	release.spec("valuesFrom: [{kind: ConfigMap, name: values}]")
	report("deployed", ready)
	bundle = tm.Release("5")
	tm.AwaitAt(bundle, "test", "RollingOut", "no workload that asks for")
	installed(tm, scenario.Image+":5")
	tm.Await(bundle, v1alpha1.BundleVerified)

	// The pods of a remediated HelmRelease are already those that a rollback wants.
	report("deployed", notReady, fluxCondition("Remediated", "True", "RollbackSucceeded", "$GEN"))
	bundle = tm.Release("5")
	tm.AwaitAt(bundle, "test", "RollingOut", "may be another release's failure")
	report("deployed", ready)
	tm.Await(bundle, v1alpha1.BundleVerified)
}

// installed applies a Deployment as the HelmRelease shop would.
func installed(tm *scenario.Team, images ...string) {
	labels := "metadata:\n  labels: {helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: " + tm.Namespace + "}\n"
	tm.Apply(strings.Replace(scenario.Deployment("web", images...), "metadata:\n", labels, 1))
}

func reportDeployed(release *engine) {
	release.report("history: ["+helmHistory+"], conditions: [%s]", 1, "deployed", fluxCondition("Ready", "True", "InstallSucceeded", "$GEN"))
}

func TestAnotherImagesTagProvesNoHelmRelease(t *testing.T) {
	values := func(tag string) string { return "values: {image: {tag: '" + tag + "'}, worker: {tag: '2'}}" }
	tm := newTeam(t, map[string]string{
		"environments/test/release.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\nspec:\n  " + values("1") + "\n",
	})
	release := newEngine(tm, "HelmRelease", values("1"))
	reportDeployed(release)
	tm.Pipeline("environments: [{name: test, update: {strategy: helm, helm: {valuesFile: release.yaml}}, " + release.here("flux") + "}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "RollingOut", "spec.values.image.tag")
	release.spec(values("2"))
	reportDeployed(release)
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestAnUnchangedImageProvesNoRelease(t *testing.T) {
	for _, kind := range []string{"HelmRelease", "Kustomization", "Application"} {
		t.Run(kind, func(t *testing.T) {
			files := scenario.Overlays("test")
			files["base/deployment.yaml"] = scenario.Deployment(scenario.App, scenario.Image+":0.1", sidecar+":0.1")
			tm := newTeam(t, files)
			release := newEngine(tm, "HelmRelease", "valuesFrom: [{kind: ConfigMap, name: values}]")
			reportDeployed(release)
			run := func(tag string) { installed(tm, scenario.Image+":"+tag, sidecar+":0.1") }
			checked, health := release, "flux"
			switch kind {
			case "Kustomization":
				checked = newEngine(tm, kind, "")
			case "Application":
				checked, health = newEngine(tm, kind, "source: {repoURL: 'https://charts.example', chart: shop}"), "argocd"
				run = func(tag string) {
					checked.report("%s, summary: {images: ['%s:%s', '%s:0.1']}, %s", argoAt("1.0.0", "Synced", "Healthy"), scenario.Image, tag, sidecar, argoResources)
				}
			}
			run("0.1")
			tm.Pipeline("environments: [{name: test, " + checked.here(health) + "}]")
			bundle := tm.Bundle(scenario.App, []string{scenario.Image + ":2", sidecar + ":0.1"})
			if ours := landedAt(tm, bundle, "test"); kind == "Kustomization" {
				checked.report("%s", strings.Replace(fluxAt(tm.Namespace, ours, ours, "True", "Succeeded"), "shop-test_apps_Deployment, v: v1", "shop_helm.toolkit.fluxcd.io_HelmRelease, v: v2", 1))
			}
			tm.AwaitAt(bundle, "test", "RollingOut", "has no ", scenario.Image+":2")
			run("2")
			tm.Await(bundle, v1alpha1.BundleVerified)
		})
	}
}
