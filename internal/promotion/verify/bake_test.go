package verify_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/controllertest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func bakingUntil(t time.Time) string { return "baking until " + t.UTC().Format(time.RFC3339) }

func TestBakeResetsAndSurvivesARestart(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Grant("default", "view")
	clock := controllertest.StartShard(tm)
	run := func(tag string) { tm.Apply(scenario.Deployment("shop-test", scenario.Image+":"+tag)) }
	tm.Pipeline("environments: [{name: test, shard: " + tm.Namespace + ", bake: {minutes: 60}, autoRollback: {failureThreshold: 2}, onHealthFailure: rollback}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "NotDelivered")

	// The bake counts from first healthy, and outlasts the health timeout.
	clock.Step(5 * time.Minute)
	run("2")
	tm.AwaitAt(bundle, "test", "Baking", bakingUntil(clock.Now().Add(time.Hour)))
	clock.Step(59 * time.Minute)
	run("1")
	tm.AwaitAt(bundle, "test", "BakeAlarm", "failed check 1 of 2", ":1 in")
	run("0")
	tm.AwaitAt(bundle, "test", "BakeAlarm", "failed check 1 of 2", ":0 in")
	run("2")
	end := clock.Now().Add(time.Hour)
	tm.AwaitAt(bundle, "test", "Baking", bakingUntil(end), "alarm: 1")

	clock.Stop()
	clock.SetTime(end.Add(-time.Second))
	clock.Start()
	clock.SetTime(end)
	tm.AwaitAt(bundle, "test", "Verified")
	if at := tm.Step(bundle, "test").Status.CompletedAt; !at.Time.Equal(end) {
		t.Errorf("verified at %s, want %s", at, end)
	}

	run("3")
	bundle = tm.Release("3")
	tm.AwaitAt(bundle, "test", "Baking")
	run("1")
	tm.AwaitAt(bundle, "test", "BakeAlarm", "failed check 1 of 2")
	clock.Step(30 * time.Second)
	tm.AwaitAt(bundle, "test", "BakeFailed", "failed check 2 of 2", "a rollback to 2")
}

func TestBakeRidesOutWhatIsRoutine(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	k, clock, ns := newEngine(tm, "Kustomization", ""), controllertest.StartShard(tm), tm.Namespace
	run := func(spec string) {
		tm.Apply(strings.Replace(scenario.Deployment("shop-test", scenario.Image+":2"), "spec:\n", "spec:\n  "+spec+"\n", 1))
	}
	run("replicas: 1")
	tm.Pipeline("environments: [{name: test, shard: " + ns + ", bake: {duration: 1h, policy: fail-on-alarm}, " + k.here("flux") + "}]")
	bundle := tm.Release("2")
	ours := landedAt(tm, bundle, "test")
	ready := func(status string) { k.report("%s", fluxAt(ns, ours, ours, status, "Any")) }
	end := clock.Now().Add(time.Hour)
	ready("True")
	tm.AwaitAt(bundle, "test", "Baking", bakingUntil(end))

	// Someone's commit cannot be built, which leaves the workloads as they are.
	clock.Step(time.Minute)
	k.report("%s", fluxAt(ns, ours, tm.Repo.Commit(t, "Break it", map[string]string{"base/kustomization.yaml": "resources: [gone.yaml]\n"}), "False", "BuildFailed"))

	// The quota keeps the scale-up from finishing.
	tm.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: '1'}}}")
	testkit.Eventually(t, func() error {
		quota := &corev1.ResourceQuota{}
		if err := tm.Get("pods", quota); err != nil || len(quota.Status.Hard) > 0 {
			return err
		}
		return errors.New("the quota is not in force")
	})
	run("replicas: 2")
	tm.AwaitAt(bundle, "test", "Baking", "1 of 2 replicas")
	run("replicas: 1")
	tm.AwaitAt(bundle, "test", "Baking", bakingUntil(end))

	// Time without a reading neither verifies nor fails.
	tm.Delete("default-cluster-admin", &rbacv1.RoleBinding{})
	testkit.Eventually(t, func() error {
		ready("Unknown")
		ready("True")
		if tm.Step(bundle, "test").Status.Bake.UnknownSince == nil {
			return errors.New("health is still known")
		}
		return nil
	})
	clock.Step(2 * time.Hour)
	tm.Grant("default", "cluster-admin")
	tm.AwaitAt(bundle, "test", "Baking", bakingUntil(end.Add(2*time.Hour)))

	// A pod that is no longer available is an alarm.
	run("minReadySeconds: 599")
	tm.AwaitAt(bundle, "test", "BakeFailed", "0 of 1 updated replicas available")
	tm.Await(bundle, v1alpha1.BundleFailed)
}

func TestBakeUnderArgoCDGoesByTheWorkloads(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	app, deployment := newArgo(tm, automated), scenario.Deployment("shop-test", scenario.Image+":2")
	tm.Apply(deployment)
	tm.Pipeline("environments: [{name: test, bake: {minutes: 60, policy: fail-on-alarm}, " + app.here("argocd") + "}]")
	bundle := tm.Release("2")
	ours := landedAt(tm, bundle, "test")
	app.compared(ours, "Synced", "Healthy")
	tm.AwaitAt(bundle, "test", "Baking", "baking until")
	// The hook runs again for someone's commit.
	tm.Apply("{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, nodeSelector: {absent: node}, containers: [{name: job, image: '" + scenario.Image + ":2'}]}}}}")
	hook := argoMember("batch/v1", "Job", tm.Namespace, "migrate", "hookType: PreSync, hookPhase: Running")
	app.compared(ours, "OutOfSync", "Healthy", app.operation(ours, "Running", 0, hook), app.history(ours))
	tm.Apply(slowToStart(deployment))
	if got := tm.AwaitAt(bundle, "test", "BakeFailed", "0 of 1 updated replicas available"); strings.Contains(got.Message, "migrate") {
		t.Errorf("the hook counts: %s", got.Message)
	}
}
