package engines_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// A new cluster's CNI is installed before there is a node to run it.
func TestFluxKeepsASlowAddOnInstalled(t *testing.T) {
	tm, host := newTeam(t, enginetest.Flux), charttest.NewRepository(t)
	letRun := tm.holdRollouts()
	objects := tenancy.Release{
		Name: scenario.App, Namespace: tm.Namespace, Route: tenancy.Route{Namespace: tm.Namespace},
		ChartSource: v1alpha1.ChartSource{Chart: host.Publish(t, scenario.App, first, published), Version: first},
	}.FluxObjects()
	// Minutes become seconds.
	spec := objects[1].Object["spec"].(map[string]any)
	spec["timeout"] = "2s"
	for _, action := range []string{"install", "upgrade"} {
		tm.must(unstructured.SetNestedField(spec, "1s", action, "strategy", "retryInterval"))
	}
	for _, object := range objects {
		tm.must(tm.Cluster.Client.Create(t.Context(), object))
	}
	release := object{helmRelease.kind, "$NS", objects[1].GetName()}
	tm.await(release, conditionField("Released", "reason"), "InstallFailed")
	var before, after appsv1.Deployment
	tm.must(tm.Get(scenario.App, &before))
	tm.await(release, conditionField("Released", "reason"), "UpgradeFailed")

	tm.patch(release, "spec: {timeout: 5m}")
	letRun()
	tm.await(release, conditionField("Ready", "status"), "True")
	tm.must(tm.Get(scenario.App, &after))
	if after.UID != before.UID {
		t.Error("Flux has uninstalled the release before it tried again")
	}
}
