package verify_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/controllertest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// awaitRollback returns the name of the automatic rollback of a Bundle.
func awaitRollback(tm *scenario.Team, bundle string) (name string) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error {
		if name = tm.Step(bundle, "test").Annotations[v1alpha1.AnnotationRollback]; name == "" {
			return fmt.Errorf("%s has no rollback", bundle)
		}
		return nil
	})
	return name
}

func TestNotDeliveredIsNotUnhealthy(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	k, clock, ns := newEngine(tm, "Kustomization", ""), controllertest.StartShard(tm), tm.Namespace
	deliver := func(bundle, tag string) {
		ours := landedAt(tm, bundle, "test")
		runShop(tm, tag)
		k.report("%s", fluxAt(ns, ours, ours, "True", "ReconciliationSucceeded"))
	}
	tm.Pipeline("environments: [{name: test, shard: " + ns + ", onHealthFailure: rollback, " + k.here("flux") + "}]")
	good := tm.Release("1")
	deliver(good, "1")
	tm.Await(good, v1alpha1.BundleVerified)

	k.spec("suspend: true")
	waiting := tm.Release("2")
	tm.AwaitAt(waiting, "test", "NotDelivered", "is suspended; someone must resume it")
	if state := condition.Of(tm.Step(waiting, "test")).State; state != condition.Stalled {
		t.Errorf("it asks for no person: %v", state)
	}
	clock.Step(time.Hour)
	covering := tm.Release("3-broken")
	tm.AwaitAt(waiting, "test", "Superseded", covering)
	tm.AwaitAt(covering, "test", "NotDelivered")

	clock.Step(time.Hour)
	k.spec("")
	deliver(covering, "3-broken")
	tm.AwaitAt(covering, "test", "RollingOut", "ImagePullBackOff")
	if at := tm.Step(covering, "test").Status.Check.DeliveredAt; !at.Time.Equal(clock.Now()) {
		t.Errorf("delivered at %s, want %s", at, clock.Now())
	}
	clock.Step(10 * time.Minute)
	tm.AwaitAt(covering, "test", "HealthTimeout", "ImagePullBackOff", "a rollback to 1")
}

func TestWhatNothingDeliversAsksForAPersonInTime(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Grant("default", "view")
	clock := controllertest.StartShard(tm)
	tm.Pipeline("environments: [{name: test, shard: " + tm.Namespace + "}]")
	first := tm.Release("1")
	tm.AwaitAt(first, "test", "NotDelivered", "does not exist")
	second := tm.Release("2")
	tm.AwaitAt(second, "test", "WaitingForTurn")

	clock.Step(11 * time.Minute)
	tm.AwaitAt(first, "test", "Superseded")
	tm.AwaitAt(second, "test", "NotDelivered")
	clock.Step(11 * time.Minute)
	tm.AwaitAt(second, "test", "NotDelivered", "nothing has delivered the release in 10m")
	runShop(tm, "2")
	tm.Await(second, v1alpha1.BundleVerified)
}

func TestAWorkloadsEngineExplainsTheWait(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	k, head := newEngine(tm, "Kustomization", "suspend: true"), branchHead(tm)
	k.report("%s", fluxAt(tm.Namespace, head, head, "True", "ReconciliationSucceeded"))
	labels := "metadata:\n  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: " + tm.Namespace + "}\n"
	tm.Apply(strings.Replace(scenario.Deployment("shop-test", scenario.Image+":0.1"), "metadata:\n", labels, 1))
	tm.Pipeline("environments: [{name: test}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "NotDelivered", "Kustomization", "is suspended")
	k.spec("")
	failed := fluxAt(tm.Namespace, head, landedAt(tm, bundle, "test"), "False", "ReconciliationFailed")
	k.report("%s", strings.Replace(failed, "see the log", "Deployment/"+tm.Namespace+"/shop-test dry-run failed", 1))
	tm.AwaitAt(bundle, "test", "Unhealthy", "ReconciliationFailed")
}

func TestSluiceStandsDownForAHotfix(t *testing.T) {
	// start has 1 verified and 2-broken rolling out. The hotfix goes to the sources.
	start := func(t *testing.T, layout string) (tm *scenario.Team, broken string, hotfix func()) {
		tm = newTeam(t, scenario.Overlays("test"))
		tm.Grant("default", "view")
		tm.Pipeline("environments: [{name: test, onHealthFailure: rollback, layout: " + layout + "}]")
		runShop(tm, "1")
		tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
		broken = tm.Release("2-broken")
		runShop(tm, "2-broken")
		tm.AwaitAt(broken, "test", "RollingOut")
		return tm, broken, func() {
			overlay := scenario.Overlay("test")
			tm.Repo.Commit(t, "Hotfix", map[string]string{overlay: strings.Replace(tm.Repo.File(t, gittest.Branch, overlay), "2-broken", "3-hotfix", 1)})
		}
	}
	giveUp := func(tm *scenario.Team) {
		tm.Apply(withDeadline(scenario.Deployment("shop-test", scenario.Image+":2-broken", "proxy:1")))
	}

	t.Run("that has rolled out", func(t *testing.T) {
		tm, broken, hotfix := start(t, "directory")
		hotfix()
		runShop(tm, "3-hotfix")
		tm.AwaitAt(broken, "test", "Overwritten", "standing down", scenario.Overlay("test"))
	})
	t.Run("before the release fails", func(t *testing.T) {
		tm, broken, hotfix := start(t, "directory")
		hotfix()
		giveUp(tm)
		tm.AwaitAt(broken, "test", "Overwritten")
		tm.WantTag("test", "3-hotfix")
	})
	for _, layout := range []string{"directory", "branch"} {
		t.Run("before the rollback writes, by "+layout, func(t *testing.T) {
			tm, broken, hotfix := start(t, layout)
			tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = true })
			giveUp(tm)
			rollback := awaitRollback(tm, broken)
			hotfix()
			tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = false })
			tm.AwaitAt(rollback, "test", "Overwritten", "standing down")
			tm.WantTag("test", "3-hotfix")
		})
	}
	t.Run("when a later release of another image fails", func(t *testing.T) {
		const file = "environments/test/app.yaml"
		app := func(shop, side string) string {
			return withDeadline(scenario.Deployment(scenario.App, scenario.Image+":"+shop, sidecar+":"+side))
		}
		tm := newTeam(t, withWorkloads(app("0.1", "0.1")))
		tm.Grant("default", "view")
		tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, onHealthFailure: rollback}]")
		tm.Apply(scenario.Deployment(scenario.App, scenario.Image+":1", sidecar+":1"))
		tm.Await(tm.Bundle(scenario.App, []string{scenario.Image + ":1", sidecar + ":1"}), v1alpha1.BundleVerified)
		first := tm.Bundle(scenario.App, []string{sidecar + ":2-broken"})
		landedAt(tm, first, "test")
		tm.Repo.Commit(t, "Hotfix", withWorkloads(app("1", "3-hotfix")))
		tm.Apply(app("1", "2-broken"))
		tm.AwaitAt(first, "test", "Overwritten")

		second := tm.Release("2-broken")
		tm.Apply(app("2-broken", "3-hotfix"))
		tm.AwaitAt(second, "test", "Unhealthy")
		landedAt(tm, awaitRollback(tm, second), "test")
		if got := tm.Repo.File(t, gittest.Branch, file); got != app("1", "3-hotfix") {
			t.Errorf("the rollback left:\n%s", got)
		}
	})
	t.Run("but not for another value in the file", func(t *testing.T) {
		tm, broken, _ := start(t, "directory")
		overlay := scenario.Overlay("test")
		tm.Repo.Commit(t, "Annotate", map[string]string{overlay: tm.Repo.File(t, gittest.Branch, overlay) + "commonAnnotations: {a: b}\n"})
		giveUp(tm)
		landedAt(tm, awaitRollback(tm, broken), "test")
		tm.WantTag("test", "1")
	})
}

func TestAutomaticRollbackLeavesAnotherImagesHotfix(t *testing.T) {
	const file = "environments/test/app.yaml"
	tm := newTeam(t, withWorkloads(scenario.Deployment(scenario.App, scenario.Image+":0.1", sidecar+":0.1")))
	tm.Grant("default", "edit")
	tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, apply: {}, onHealthFailure: rollback}]")
	tm.Await(tm.Bundle(scenario.App, []string{scenario.Image + ":1", sidecar + ":1"}), v1alpha1.BundleVerified)
	tm.Repo.Commit(t, "Hotfix", withWorkloads(withDeadline(scenario.Deployment(scenario.App, scenario.Image+":1", sidecar+":1.1"))))

	broken := tm.Release("2-broken")
	tm.AwaitAt(broken, "test", "Unhealthy")
	landedAt(tm, awaitRollback(tm, broken), "test")
	if got := tm.Repo.File(t, gittest.Branch, file); !strings.Contains(got, scenario.Image+":1\n") || !strings.Contains(got, sidecar+":1.1") {
		t.Errorf("the rollback left:\n%s", got)
	}
	if state := tm.Snapshot().Record("test").State().String(); !strings.Contains(state, sidecar+":1.1") {
		t.Errorf("the Ledger says %s", state)
	}
}
