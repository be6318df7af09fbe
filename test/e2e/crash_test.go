package e2e_test

import (
	"os"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestKillAndLostCacheMakeNoSecondCommit(t *testing.T) {
	for name, tc := range map[string]struct {
		hold func(*gittest.Server, testing.TB) *gittest.Hold
		// meanwhile happens while no controller runs.
		meanwhile func(*scenario.Team)
		tag       string
	}{
		"before the server has the push": {(*gittest.Server).HoldPush, func(*scenario.Team) {}, "2"},
		"before the answer":              {(*gittest.Server).HoldAnswer, func(*scenario.Team) {}, "2"},
		// The edit would now change the file again, so only the trailers can tell.
		"and a person reverts": {(*gittest.Server).HoldAnswer, func(tm *scenario.Team) {
			tm.Repo.Commit(tm.T, "Revert", scenario.Overlays("test"))
		}, "0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, cache := testkit.SharedCluster(t), t.TempDir()
			tm := scenario.New(t, cluster, scenario.Overlays("test", "prod"))
			tm.Grant("default", "edit")
			tm.Pipeline("environments: [{name: test, apply: {}}, {name: prod, apply: {}}]")
			hold := tc.hold(tm.Server, t)
			controller := cluster.StartController(t, cache)
			bundle := tm.Release("2")

			hold.Wait(t)
			controller.Kill()
			if err := os.RemoveAll(cache); err != nil {
				t.Fatal(err)
			}
			tc.meanwhile(tm)
			cluster.StartController(t, cache)
			hold.Release()

			verified := tm.Await(bundle, v1alpha1.BundleVerified)
			tm.WantPromotions("2 to test", "2 to prod")
			tm.WantTag("test", tc.tag)
			if got := tm.Repo.Git(t, "log", "-1", "--format=%s", verified.Status.Environments[0].Commit); got != "Promote shop 2 to test" {
				t.Errorf("the Bundle names the commit %q", got)
			}
		})
	}
}

func TestAbortAfterACrashFindsTheCommit(t *testing.T) {
	cluster := testkit.SharedCluster(t)
	tm := scenario.New(t, cluster, scenario.Overlays("test"))
	tm.Grant("default", "view")
	tm.Pipeline("environments: [{name: test}]")
	hold := tm.Server.HoldAnswer(t)
	controller := cluster.StartController(t, t.TempDir())
	bundle := tm.Release("2")
	hold.Wait(t)
	controller.Kill()
	hold.Release()

	tm.Act(v1alpha1.ActionAbort, bundle, "test")
	cluster.StartController(t, t.TempDir())
	if progress := tm.AwaitAt(bundle, "test", "Aborted"); progress.Commit != tm.Repo.Git(t, "rev-parse", gittest.Branch) {
		t.Errorf("the release is live, and its status names the commit %q", progress.Commit)
	}
}

func TestControllerInstallsItsAPIInABareCluster(t *testing.T) {
	cluster := testkit.NewCluster(t, "--control-plane-only")
	controller := cluster.StartController(t, t.TempDir())
	tm := scenario.New(t, cluster, scenario.Overlays("test"))
	testkit.Eventually(t, func() error { return cluster.Client.List(t.Context(), &v1alpha1.PromotionStepList{}) })
	tm.Pipeline("environments: [{name: test, health: {type: none}}]")
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	if err := controller.Stop(); err != nil {
		t.Errorf("stopping: %v", err)
	}
}
