package soak_test

import (
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestLeaderIsReplaced(t *testing.T) {
	t.Parallel()
	cluster := testkit.NewCluster(t, "--control-plane-only")
	if err := install.Base(t.Context(), cluster.Client); err != nil {
		t.Fatal(err)
	}
	tm := scenario.New(t, cluster, scenario.Overlays("test", "prod"))
	tm.Pipeline("environments: [{name: test, health: {type: none}}, {name: prod, health: {type: none}}]")
	leader := cluster.StartController(t, t.TempDir(), "--leader-elect")
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	cluster.StartController(t, t.TempDir(), "--leader-elect").AwaitReady(t)

	hold := tm.Server.HoldAnswer(t)
	bundle := tm.Release("2")
	hold.Wait(t)
	leader.Kill()
	killed := time.Now()
	hold.Release()
	tm.Await(bundle, v1alpha1.BundleVerified)
	t.Logf("the other replica finished the release %v after the kill", time.Since(killed))
	tm.WantPromotions("1 to test", "1 to prod", "2 to test", "2 to prod")
}
