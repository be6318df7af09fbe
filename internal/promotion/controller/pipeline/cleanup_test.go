package pipeline_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// awaitDetails waits until exactly these Bundles have a Graph, steps and gate instances.
func awaitDetails(tm *scenario.Team, bundles ...string) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error {
		var graphs v1alpha1.GraphList
		var steps v1alpha1.PromotionStepList
		var instances v1alpha1.PolicyGateInstanceList
		for _, list := range []client.ObjectList{&graphs, &steps, &instances} {
			if err := tm.Cluster.Client.List(tm.T.Context(), list, client.InNamespace(tm.Namespace)); err != nil {
				return err
			}
		}
		var got []string
		for _, graph := range graphs.Items {
			got = append(got, graph.Name)
		}
		for _, step := range steps.Items {
			got = append(got, step.Spec.Bundle)
		}
		for _, instance := range instances.Items {
			got = append(got, instance.Spec.Bundle)
		}
		if slices.Sort(got); len(graphs.Items) != len(bundles) || !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(bundles))) {
			return fmt.Errorf("there are details of %v, want %v", got, bundles)
		}
		return nil
	})
}

func TestAnOldReleaseLosesItsDetailsAndStaysOnRecord(t *testing.T) {
	tm := newChain(t, 2)
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.DetailLimit = new(int32(10)) })
	tm.Object("PolicyGate", "not-two", `{expression: "bundle.version != '2'", appliesTo: {environments: [env1]}}`)
	first := tm.Await(tm.Release("1"), v1alpha1.BundleVerified).Name
	passed := tm.Release("2")
	tm.AwaitAt(passed, "env1", "GateBlocked")
	target := tm.Await(tm.Release("3"), v1alpha1.BundleVerified).Name
	tm.Await(passed, v1alpha1.BundleSuperseded)
	live := tm.Await(tm.Release("4"), v1alpha1.BundleVerified).Name
	var early []string
	for _, tag := range []string{"5", "6", "7"} {
		early = append(early, tm.Await(tm.Release(tag, "intent: {targetEnvironment: env0}"), v1alpha1.BundleVerified).Name)
	}

	ctx, service, name := t.Context(), ops.New(tm.Cluster.Client, clock.RealClock{}), types.NamespacedName{Namespace: tm.Namespace, Name: scenario.App}
	shown := func() []any {
		history, err := service.History(ctx, name, "")
		if err != nil {
			t.Fatal(err)
		}
		explanation, err := service.Explain(ctx, name, "")
		if err != nil {
			t.Fatal(err)
		}
		return []any{history, explanation.Waits, tm.Snapshot().Environments()}
	}
	whole := shown()
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.DetailLimit = new(int32(1)) })
	// In env1 one is live, a rollback would restore another, and the last three could still go there.
	awaitDetails(tm, append(early, target, live)...)
	if now := shown(); !reflect.DeepEqual(now, whole) {
		t.Errorf("without the details, people see\n%+v\nand with them\n%+v", now, whole)
	}
	detail, err := service.Promotion(ctx, name, "env1", first)
	if err != nil || !detail.Retired || detail.Commit == "" || len(detail.Actions) > 0 {
		t.Errorf("the first release is shown as %+v: %v", detail, err)
	}

	rollback, err := service.Rollback(ctx, ops.RollbackRequest{Pipeline: name, Environment: "env1", To: first})
	if err != nil {
		t.Fatal(err)
	}
	tm.Await(rollback.Name, v1alpha1.BundleVerified)
	tm.WantTag("env1", "1")

	tm.Edit(func(spec *v1alpha1.PipelineSpec) {
		spec.Environments = append(spec.Environments, v1alpha1.Environment{Name: "late"})
	})
	_, err = service.Promote(ctx, ops.ActionRequest{Pipeline: name, Environment: "late", Bundle: first})
	if err == nil || !strings.Contains(err.Error(), "detailLimit") {
		t.Errorf("promoting a retired release gives %v", err)
	}
}

func TestACleanUpThatEndedAfterTheGraphGoesOn(t *testing.T) {
	tm := newChain(t, 2)
	tm.Object("PolicyGate", "open", `expression: "true"`)
	old := tm.Await(tm.Release("1"), v1alpha1.BundleVerified).Name
	live := tm.Await(tm.Release("2"), v1alpha1.BundleVerified).Name
	awaitDetails(tm, old, live)
	tm.Delete(old, &v1alpha1.Graph{})
	awaitDetails(tm, live)
}
