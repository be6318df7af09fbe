package hook_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/hook"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/controllertest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func testedBy(with string) string {
	return "health: {type: none}, steps: [" + writeSteps + ", {uses: integration-test, with: " + with + "}]"
}

func onlyJob(tm *scenario.Team) *batchv1.Job {
	tm.T.Helper()
	var jobs batchv1.JobList
	if err := tm.Cluster.Client.List(tm.T.Context(), &jobs, client.InNamespace(tm.Namespace)); err != nil || len(jobs.Items) != 1 {
		tm.T.Fatalf("there are %d Jobs: %v", len(jobs.Items), err)
	}
	return &jobs.Items[0]
}

func TestIntegrationTestForms(t *testing.T) {
	const template = "template: {spec: {containers: [{name: e2e, image: 'tests:1', command: [run, all]}]}}"
	for name, with := range map[string]string{
		"short":    "{image: 'tests:1', command: [run, all], env: {A: b}, timeout: 5m}",
		"kardinal": "{integration_test.image: 'tests:1', integration_test.command: run all}",
		"spec":     "{job: {ttlSecondsAfterFinished: 0, " + template + "}}",
		"manifest": "{apiVersion: batch/v1, kind: Job, metadata: {name: smoke}, spec: {" + template + "}}",
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("test"))
			tm.Grant("default", "edit")
			tm.Pipeline("environments: [{name: test, " + testedBy(with) + "}]")
			tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
			container := onlyJob(tm).Spec.Template.Spec.Containers[0]
			if !slices.Equal(container.Command, []string{"run", "all"}) ||
				!slices.Contains(container.Env, corev1.EnvVar{Name: "SLUICE_VERSION", Value: "2"}) ||
				!slices.Contains(container.Env, corev1.EnvVar{Name: "SLUICE_IMAGES", Value: scenario.Image + ":2"}) {
				t.Errorf("the container is %+v", container)
			}
		})
	}
}

func TestIntegrationTestFails(t *testing.T) {
	for name, c := range map[string]struct{ with, reason, phrase string }{
		"the test fails":     {"{image: 'tests:1-broken'}", "JobFailed", "exited with 1"},
		"the server refuses": {"{template: {spec: {containers: [{name: Bad_Name, image: tests}]}}}", "InvalidJob", "Bad_Name"},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("test", "prod"))
			tm.Grant("default", "edit")
			tm.Pipeline("environments: [{name: test, " + testedBy(c.with) + "}, {name: prod}]")
			bundle := tm.Release("2")
			tm.AwaitAt(bundle, "test", c.reason, c.phrase)
			tm.Await(bundle, v1alpha1.BundleFailed)
			tm.WantPromotions("2 to test")
		})
	}
}

func TestIntegrationTestRunsOnceAsTheTenant(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	shard := controllertest.StartShard(tm)
	tm.Pipeline("environments: [{name: test, shard: " + tm.Namespace + ", " + testedBy("{suspend: true, template: {spec: {containers: [{name: e2e, image: tests}]}}}") + "}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "Forbidden", "jobs.batch")
	tm.Grant("default", "edit")
	tm.AwaitAt(bundle, "test", "JobRunning", "shop-test-test-")

	shard.Stop()
	shard.Start()
	job := onlyJob(tm)
	before := client.MergeFrom(job.DeepCopy())
	job.Spec.Suspend = new(false)
	if err := tm.Cluster.Client.Patch(t.Context(), job, before); err != nil {
		t.Fatal(err)
	}
	tm.Await(bundle, v1alpha1.BundleVerified)
	if onlyJob(tm).UID != job.UID {
		t.Error("the Job was made again")
	}
}

func TestRetryRunsAnotherJob(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Grant("default", "edit")
	tm.Pipeline("environments: [{name: test, " + testedBy("{image: 'tests:1-broken'}") + "}]")
	bundle := tm.Await(tm.Release("2"), v1alpha1.BundleFailed)
	first := onlyJob(tm).Name
	tm.Object("PromotionAction", "again", fmt.Sprintf("{pipeline: shop, action: retry, bundle: %s, bundleUID: '%s', environment: test}", bundle.Name, bundle.UID))
	testkit.Eventually(t, func() error {
		if now := condition.Of(tm.Step(bundle.Name, "test")); now.Reason != hook.ReasonJobFailed || strings.Contains(now.Message, first) {
			return fmt.Errorf("no other Job has failed: %+v", now)
		}
		return nil
	})
}
