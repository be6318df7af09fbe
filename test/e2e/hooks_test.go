package e2e_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestKillRunsNoHookTwice(t *testing.T) {
	cluster := testkit.SharedCluster(t)
	tm := scenario.New(t, cluster, map[string]string{
		"environments/test/app.yaml": scenario.Deployment(scenario.App, scenario.Image+":0.1"),
		"environments/test/hook.yaml": `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}},
  spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: "registry.example/migrate:1"}]}}}}`,
	})
	tm.Grant("default", "edit")
	tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, apply: {}}]")
	controller := cluster.StartController(t, t.TempDir())
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "Applying", "migrate")
	controller.Kill()

	// This is the status that a kill leaves just after the Job was made.
	step := tm.Step(bundle, "test")
	step.Status.Hooks[0].StartedAt = nil
	if err := cluster.Client.Update(t.Context(), step); err != nil {
		t.Fatal(err)
	}
	var first, last batchv1.Job
	if err := tm.Get("migrate", &first); err != nil {
		t.Fatal(err)
	}
	if err := cluster.Client.Patch(t.Context(), &first, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": false}}`))); err != nil {
		t.Fatal(err)
	}
	cluster.StartController(t, t.TempDir())
	tm.Await(bundle, v1alpha1.BundleVerified)
	if err := tm.Get("migrate", &last); err != nil || last.UID != first.UID {
		t.Errorf("the hook was made again, or %v", err)
	}
}
