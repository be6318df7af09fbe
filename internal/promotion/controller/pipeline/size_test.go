package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestAGraphIsStoredOrRefusedInAStatus(t *testing.T) {
	tm := newChain(t, 100)
	gates := func(count, message int) {
		for i := range count {
			tm.Object("PolicyGate", fmt.Sprint("release-policy-", i), fmt.Sprintf(`{expression: "bundle.version != '1'", message: %s}`, strings.Repeat("x", message)))
		}
	}
	gates(25, 130)
	bundle := tm.Release("1")
	tm.AwaitAt(bundle, "env0", "GateBlocked")
	graph := &v1alpha1.Graph{}
	if err := tm.Get(bundle, graph); err != nil || len(graph.Status.Nodes) != 2600 {
		t.Fatalf("the Graph reports %d nodes: %v", len(graph.Status.Nodes), err)
	}

	tm.Delete(bundle, &v1alpha1.Bundle{})
	gates(5, 1024)
	tm.AwaitReason(scenario.App, &v1alpha1.Pipeline{}, condition.ReasonTooLarge, "2500 times")
	tm.AwaitReason(tm.Release("2"), &v1alpha1.Bundle{}, condition.ReasonTooLarge, "2500 times")
	gates(5, 1)
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Environments = spec.Environments[:1] })
	tm.AwaitReason(scenario.App, &v1alpha1.Pipeline{}, "Valid")
}

func TestAStatusThatIsTooLargeSaysSo(t *testing.T) {
	tm := newChain(t, 1)
	stored := &v1alpha1.PromotionStep{
		ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, Name: "large"},
		Spec:       v1alpha1.PromotionStepSpec{BundleReference: v1alpha1.BundleReference{Pipeline: "none", Bundle: "none"}, Environment: "test"},
	}
	if err := tm.Cluster.Client.Create(t.Context(), stored); err != nil {
		t.Fatal(err)
	}
	large := stored.DeepCopy()
	large.Status.Commit, large.Status.Outputs = "abc", map[string]string{"all": strings.Repeat("x", 1600<<10)}
	c := &control.Client{Client: tm.Cluster.Client, Events: &events.FakeRecorder{}}
	if err := c.WriteStatus(t.Context(), stored, large); err == nil {
		t.Fatal("the write has passed")
	}
	tm.AwaitReason("large", stored, condition.ReasonTooLarge, "status.outputs")
}
