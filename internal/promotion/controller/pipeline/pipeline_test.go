package pipeline_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/wiring"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/controllertest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// newChain returns a team whose Pipeline has so many environments, which only write to git.
func newChain(t *testing.T, length int) *scenario.Team {
	t.Helper()
	t.Parallel()
	spec, names := "environments:\n", make([]string, length)
	for i := range names {
		names[i] = fmt.Sprint("env", i)
		spec += "- {name: " + names[i] + ", health: {type: none}}\n"
	}
	tm := scenario.New(t, controllertest.SharedCluster(t, wiring.Options{}), scenario.Overlays(names...))
	tm.Pipeline(spec)
	return tm
}

func TestWhoeverSeesAVerdictFindsTheRestUpToDate(t *testing.T) {
	tm := newChain(t, 2)
	for _, tag := range []string{"1", "2", "3"} {
		name := tm.Await(tm.Release(tag), v1alpha1.BundleVerified).Name
		snapshot := tm.Snapshot()
		release := snapshot.Release(name)
		if got, want := snapshot.Pipeline.Status.Summary, fmt.Sprintf("env0=%s env1=%[1]s", tag); got != want {
			t.Errorf("the Pipeline says %q, want %q", got, want)
		}
		// One etcd numbers the writes of all kinds.
		for _, earlier := range []client.Object{release.Graph, snapshot.Pipeline} {
			if order, err := resourceversion.CompareResourceVersion(earlier.GetResourceVersion(), release.Bundle.ResourceVersion); err != nil || order > 0 {
				t.Errorf("%T was written after the Bundle's verdict: %v", earlier, err)
			}
		}
	}
}

func TestProgressThatWaitedIsReportedWithNoFurtherEvent(t *testing.T) {
	tm := newChain(t, 12)
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Environments[1].Shard = "nobody" })
	tm.AwaitAt(tm.Release("1"), "env0", "Unchecked")
}

func TestAFinishedReleaseIsLookedAtAgainWhenItChanges(t *testing.T) {
	tm := newChain(t, 2)
	bundle := tm.Await(tm.Release("1", "intent: {targetEnvironment: env0}"), v1alpha1.BundleVerified)
	tm.Await(tm.Release("2", "intent: {targetEnvironment: env0}"), v1alpha1.BundleVerified)

	tm.Object("PromotionAction", "further", fmt.Sprintf("{pipeline: shop, action: promote, environment: env1, bundle: %s, bundleUID: %s}", bundle.Name, bundle.UID))
	tm.AwaitAt(bundle.Name, "env1", "Unchecked")
	tm.WantTag("env1", "1")
}

// kubectl wait ignores a condition that is about an earlier generation.
func TestAStepsStatusIsAboutItsGeneration(t *testing.T) {
	tm := newChain(t, 1)
	step := tm.Step(tm.Await(tm.Release("1"), v1alpha1.BundleVerified).Name, "env0")
	if status := step.Status; step.Generation < 2 || status.ObservedGeneration != step.Generation || status.Conditions[0].ObservedGeneration != step.Generation {
		t.Errorf("at generation %d the status is %+v", step.Generation, status.CommonStatus)
	}
}
