package health_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
)

var shopChart = []chart.Ref{{Repository: "oci://registry.example/shop", Version: "1.1.0"}}

func parsed(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	live := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &live.Object); err != nil {
		t.Fatal(err)
	}
	return live
}

// With chartRef, the HelmRelease's generation is the same for every version.
func TestHelmReleaseMustHaveDeployedTheChart(t *testing.T) {
	const ready, failed = "status: 'True'", "status: 'False', reason: UpgradeFailed"
	for name, c := range map[string]struct {
		ready, tried, newest string
		state                health.State
		phrase               string
	}{
		"ready on the version before": {ready, "1.0.0", "1.0.0", health.Undelivered, "has not tried version 1.1.0"},
		"an earlier version's fault":  {failed, "1.0.0", "1.0.0", health.Undelivered, "UpgradeFailed"},
		"a candidate is not it":       {ready, "1.1.0-rc.1", "1.1.0-rc.1", health.Undelivered, "has not tried"},
		"the chart cannot be fetched": {"status: 'False', reason: SourceNotReady", "1.0.0", "1.0.0", health.Undelivered, "SourceNotReady"},
		"tried, and not yet deployed": {ready, "1.1.0", "1.0.0", health.Waiting, "is reconciling"},
		"remediated":                  {failed, "1.1.0", "1.0.0", health.Failed, "UpgradeFailed"},
		"Flux adds the digest":        {ready, "1.1.0+0123456789ab", "1.1.0+0123456789ab", health.Healthy, "the chart shop 1.1.0"},
	} {
		live := parsed(t, `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop, generation: 1}, status: {
  observedGeneration: 1, lastAttemptedGeneration: 1, lastAttemptedRevision: %q,
  conditions: [{type: Ready, %s}, {type: Released, status: 'True'}],
  history: [{version: 2, status: deployed, chartName: shop, chartVersion: %q}, {version: 1, status: superseded, chartName: shop, chartVersion: 1.1.0}]}}`, c.tried, c.ready, c.newest)
		if err := expect(health.HelmRelease(live, health.Inquiry{Installs: shopChart}).Verdict, c.state, c.phrase); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAWorkloadsLabelCanShowAnotherVersion(t *testing.T) {
	for label, want := range map[string]health.State{
		"shop-1.0.0": health.Waiting, "shop-1.1.0": health.Healthy, "shop-1.1.0_0123456789ab": health.Healthy,
		// These are subcharts', or say nothing.
		"shop-cache-7.0.0": health.Healthy, "redis-7.0.0": health.Healthy, "": health.Healthy,
	} {
		if got := health.FromChart(parsed(t, "{kind: Deployment, metadata: {name: web, labels: {helm.sh/chart: %q}}}", label), shopChart, nil); got.State != want {
			t.Errorf("%q: got %v, want %s", label, got, want)
		}
	}
}

func TestAChartIsProvedOnlyByItsInstallersWorkloads(t *testing.T) {
	var proof, idle, running health.Proof
	proof.Ran(images("neighbour:1"))
	if err := expect(proof.OfCharts(shopChart), health.Unproved, "no HelmRelease or Application"); err != nil {
		t.Error(err)
	}
	idle.Idle(nil, "it has no replicas")
	proof.Installed(shopChart, idle)
	if err := expect(proof.OfCharts(shopChart), health.Unproved, "it has no replicas"); err != nil {
		t.Error(err)
	}
	running.Ran(nil)
	proof = health.Proof{}
	proof.Installed(shopChart, running)
	if err := expect(proof.OfCharts(shopChart), health.Healthy, ""); err != nil {
		t.Error(err)
	}
}

func TestADependencyWithTheChartsNameIsNotItsOldVersion(t *testing.T) {
	replaced := chart.Pins{{Chart: shopChart[0].Name(), Version: "0.0.1"}}
	for version, want := range map[string]health.State{"0.0.1": health.Waiting, "19.0.0": health.Healthy} {
		live := parsed(t, "{kind: Deployment, metadata: {name: web, labels: {helm.sh/chart: %q}}}", shopChart[0].Name()+"-"+version)
		if got := health.FromChart(live, shopChart, replaced); got.State != want {
			t.Errorf("with the label of %s: %+v", version, got)
		}
	}
}

func TestFluxReportsADigestInPlaceOfABuild(t *testing.T) {
	live := parsed(t, `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop, generation: 1}, status: {
  observedGeneration: 1, lastAttemptedGeneration: 1, lastAttemptedRevision: %[1]q, conditions: [{type: Ready, status: 'True'}, {type: Released, status: 'True'}],
  history: [{version: 2, status: deployed, chartName: shop, chartVersion: %[1]q}]}}`, "1.2.0+0123456789ab")
	if got := health.HelmRelease(live, health.Inquiry{Installs: []chart.Ref{{Repository: shopChart[0].Repository, Version: "1.2.0+7"}}}); got.State != health.Healthy {
		t.Errorf("got %+v", got.Verdict)
	}
}
