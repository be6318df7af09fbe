package verify_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/controllertest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestOnlyWhatHasRunIsVerified(t *testing.T) {
	const old = scenario.Image + ":0.1"
	idle := scaledToZero(scenario.Deployment("idle", old))
	job := "apiVersion: batch/v1\nkind: Job\nmetadata: {name: once}\nspec:\n  backoffLimit: 0\n  template: {spec: {restartPolicy: Never, containers: [{name: job, image: '" + old + "'}]}}\n"
	for name, c := range map[string]struct {
		workloads                   []string
		health, tag, reason, phrase string
	}{
		"no replicas":                   {[]string{idle}, "{}", "2-broken", "Idle", "idle is scaled to zero"},
		"no replicas, allowed":          {[]string{idle}, "{allowIdle: true}", "2-broken", "Unchecked", "no pod has run"},
		"one pod proves it for all":     {[]string{idle, scenario.Deployment("web", old)}, "{}", "2", "Verified", "web has 1 of 1"},
		"so does a Job":                 {[]string{idle, job}, "{}", "2", "Verified", "once has completed"},
		"a Job fails it too":            {[]string{idle, job}, "{}", "2-broken", "Unhealthy", "container job ended with Error"},
		"only a CronJob":                {[]string{cronJob("nightly", old)}, "{}", "2", "Unchecked", "on its schedule"},
		"a CronJob excuses no other":    {[]string{idle, cronJob("nightly", old)}, "{}", "2", "Idle", "scaled to zero"},
		"what Sluice has changed waits": {[]string{scenario.Deployment("web", old), scenario.Deployment("db", "db:1-broken")}, "{}", "2", "RollingOut", "/db"},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, withWorkloads(c.workloads...))
			tm.Grant("default", "edit")
			tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, apply: {}, health: " + c.health + "}]")
			tm.AwaitAt(tm.Release(c.tag), "test", c.reason, c.phrase)
		})
	}
}

func TestUnprovedReleaseFailsWithNoRollback(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Grant("default", "view")
	clock := controllertest.StartShard(tm)
	tm.Pipeline("environments: [{name: test, shard: " + tm.Namespace + ", onHealthFailure: rollback}]")
	runShop(tm, "1")
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)

	tm.Apply(scaledToZero(scenario.Deployment("shop-test", scenario.Image+":2")))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "Idle")
	clock.Step(10 * time.Minute)
	if got := tm.AwaitAt(bundle, "test", "Unproved", "allowIdle"); got.Phase != v1alpha1.StepFailed || strings.Contains(got.Message, "a rollback to") {
		t.Errorf("got %+v", got)
	}
	if due := tm.Snapshot().DueRollbacks(); len(due) > 0 || len(tm.Snapshot().Releases) != 2 {
		t.Errorf("a rollback was started, or is due: %v", due)
	}
}

func TestEveryWorkloadThatGitGivesTheReleaseCounts(t *testing.T) {
	const old = scenario.Image + ":0.1"
	tm := newTeam(t, withWorkloads(scenario.Deployment("web", old), scenario.Deployment("worker", old), cronJob("turned-off", old), scenario.Deployment("db", "db:1-broken")))
	tm.Grant("default", "view")
	tm.Apply(scenario.Deployment("web", scenario.Image+":2"))
	tm.Apply(scenario.Deployment("worker", old))
	tm.Apply(withDeadline(scenario.Deployment("db", "db:1-broken")))
	tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, health: {resource: {name: web}}}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "NotDelivered", "/worker asks for "+old)

	// The database is not the release's, and the engine's settings leave the CronJob out.
	tm.Apply(scenario.Deployment("worker", scenario.Image+":2"))
	tm.AwaitAt(bundle, "test", "Verified", "/worker")
}

func TestAnyOtherKindIsJudgedByItsConditions(t *testing.T) {
	tm := newTeam(t, nil)
	group := tm.Namespace + ".example"
	tm.Cluster.Apply(t, fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servers.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Server, plural: servers}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`, group))
	manifest := "apiVersion: " + group + "/v1\nkind: Server\nmetadata: {name: shop}\nspec:\n  containers: [{name: web, image: '" + scenario.Image + ":0.1'}]\n"
	tm.Repo.Commit(t, "Add it", withWorkloads(manifest))
	tm.Grant("default", "cluster-admin")
	tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, apply: {}}]")
	report := func(kind, status string) {
		testkit.Eventually(t, func() error {
			live := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Server"}}
			if err := tm.Get("shop", live); err != nil {
				return err
			}
			live.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": kind, "status": status, "message": "see the log", "observedGeneration": live.GetGeneration()}}}
			return tm.Cluster.Client.Status().Update(t.Context(), live)
		})
	}

	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "Idle", "has no Ready or Available condition")
	report("Ready", "False")
	tm.AwaitAt(bundle, "test", "RollingOut", "see the log")
	report("Ready", "True")
	tm.AwaitAt(bundle, "test", "Verified", "Server "+tm.Namespace+"/shop is Ready")

	bundle = tm.Release("3")
	tm.AwaitAt(bundle, "test", "RollingOut", "has not seen")
	report("Stalled", "True")
	tm.AwaitAt(bundle, "test", "Unhealthy", "has stalled")
}
