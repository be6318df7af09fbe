package health_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
)

func TestAnUpgradeIsNotAlwaysToTheNewChart(t *testing.T) {
	const before, after = "2026-03-02T11:00:00Z", "2026-03-02T13:00:00Z"
	for why, c := range map[string]struct {
		strategy, deployed, build string
		stale                     bool
	}{
		"new values, with the chart that Flux has cached": {strategy: "ChartVersion", deployed: after, stale: true},
		"built from each commit":                          {strategy: "Revision", deployed: after},
		"and not yet from this one":                       {strategy: "Revision", deployed: before, stale: true},
		"only the build differs, which Flux hides":        {build: "+8", deployed: before, stale: true},
		"and it has been upgraded":                        {build: "+8", deployed: after},
	} {
		live := &unstructured.Unstructured{}
		manifest := `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {chart: {spec: {reconcileStrategy: %q}}}, status: {history: [{version: 2, lastDeployed: %q}]}}`
		if err := yaml.Unmarshal(fmt.Appendf(nil, manifest, c.strategy, c.deployed), live); err != nil {
			t.Fatal(err)
		}
		change := health.ChartChange{Upgraded: health.UpgradedSince(live, time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)), Dependencies: c.build == ""}
		if c.build != "" {
			change.SourceKind, change.Installs = "OCIRepository", []chart.Ref{{Version: "1.2.0" + c.build}}
		}
		if got := health.StaleChart(live, change); (got != "") != c.stale {
			t.Errorf("%s: got %q", why, got)
		}
	}
}
