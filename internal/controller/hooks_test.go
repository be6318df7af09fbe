package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// held keeps a Job from running until [letRun].
const held = "suspend: true,"

func letRun(tm *scenario.Team, name string) {
	tm.T.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": false}}`))
	if err := tm.Cluster.Client.Patch(tm.T.Context(), read(tm, name, &batchv1.Job{}), patch); err != nil {
		tm.T.Fatal(err)
	}
}

func chartConfig(name, annotations, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}, data: {%s}}`, name, annotations, data)
}

func wantHooks(tm *scenario.Team, bundle string, want ...string) {
	tm.T.Helper()
	var got []string
	for _, hook := range tm.Step(bundle, "test").Status.Hooks {
		got = append(got, fmt.Sprint(hook.Event, " ", hook.Name, " ", hook.Succeeded))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		tm.T.Error(diff)
	}
}

func wantGone(tm *scenario.Team, name string, kind client.Object) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error {
		if err := tm.Get(name, kind); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s has not gone: %w", name, err)
		}
		return nil
	})
}

func TestHooksRunInHelmsOrder(t *testing.T) {
	const both, tidy = `helm.sh/hook: "pre-install, pre-upgrade"`, ", helm.sh/hook-delete-policy: hook-succeeded"
	tm := chartTeam(t, "",
		chartJob("after", `helm.sh/hook: "post-install,post-upgrade"`, "ttlSecondsAfterFinished: 0,", chartImage),
		chartJob("b-migrate", both+tidy, held, chartImage),
		chartJob("c-seed", `helm.sh/hook: pre-install, helm.sh/hook-weight: "10"`, "", chartImage),
		chartConfig("z-first", both+tidy+`, helm.sh/hook-weight: "-5"`, ""),
		chartConfig("a-second", both, ""),
		"{{ if .Release.IsInstall }}"+chartConfig("once", "helm.sh/hook: post-install", "")+"{{ end }}",
		chartJob("never", `helm.sh/hook: "test,pre-delete,pre-rollback"`, "", chartImage))

	first := tm.Release("1")
	tm.AwaitAt(first, "test", "Applying", "pre-install", "b-migrate")
	// A later hook may need this one, so it is not deleted yet.
	read(tm, "z-first", &corev1.ConfigMap{})
	wantGone(tm, "c-seed", &batchv1.Job{})
	wantGone(tm, scenario.App, &appsv1.Deployment{})
	letRun(tm, "b-migrate")
	tm.Await(first, v1alpha1.BundleVerified)
	wantHooks(tm, first, "pre-install z-first true", "pre-install a-second true", "pre-install b-migrate true", "pre-install c-seed true",
		"post-install after true", "post-install once true")
	wantGone(tm, "z-first", &corev1.ConfigMap{})
	wantGone(tm, "b-migrate", &batchv1.Job{})
	wantGone(tm, "after", &batchv1.Job{})
	before := read(tm, "a-second", &corev1.ConfigMap{}).UID

	second := tm.Release("2")
	tm.AwaitAt(second, "test", "Applying", "pre-upgrade", "b-migrate")
	wantShopAt(tm, "1")
	letRun(tm, "b-migrate")
	tm.Await(second, v1alpha1.BundleVerified)
	wantHooks(tm, second, "pre-upgrade z-first true", "pre-upgrade a-second true", "pre-upgrade b-migrate true", "post-upgrade after true")
	if got := tm.Step(second, "test").Status.Hooks[2].Images; !slices.Equal(got, []string{scenario.Image + ":2"}) {
		t.Errorf("the migration ran %v", got)
	}
	if read(tm, "a-second", &corev1.ConfigMap{}).UID == before {
		t.Error("a hook with the default policy was not made again")
	}
	read(tm, "once", &corev1.ConfigMap{})
	wantGone(tm, "never", &batchv1.Job{})
}

func TestHookWithARandomNameRunsOnce(t *testing.T) {
	const name = "{{ randAlpha 8 | lower }}"
	tm := chartTeam(t, "", chartJob("a-"+name, "helm.sh/hook: pre-install", "", chartImage), chartJob("b-"+name, "helm.sh/hook: pre-install", "", chartImage))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	var jobs batchv1.JobList
	if err := tm.Cluster.Client.List(t.Context(), &jobs, client.InNamespace(tm.Namespace)); err != nil || len(jobs.Items) != 2 {
		t.Errorf("two hooks made %d Jobs: %v", len(jobs.Items), err)
	}
}

func TestFailedHookIsRolledBack(t *testing.T) {
	tm := chartTeam(t, "onHealthFailure: rollback",
		chartJob("migrate", `helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed`, "", chartImage),
		chartJob("undo", "helm.sh/hook: pre-rollback", "", chartImage))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	tm.AwaitAt(tm.Release("2-broken"), "test", "Unhealthy", "pre-upgrade", "migrate", "Error")
	wantShopAt(tm, "1")

	var rollback string
	testkit.Eventually(t, func() error {
		for _, release := range tm.Snapshot().Releases {
			if step := release.Steps["test"]; step.Phase() == v1alpha1.StepVerified && step.Status.Restores != "" {
				rollback = release.Bundle.Name
				return nil
			}
		}
		return fmt.Errorf("no rollback is verified: %v", tm.Promotions())
	})
	wantHooks(tm, rollback, "pre-rollback undo true")
	wantGone(tm, "migrate", &batchv1.Job{})
}

func TestHookIsBoundedByTheHealthTimeout(t *testing.T) {
	// A pod that always restarts waits for its image for ever.
	tm := chartTeam(t, "health: {timeout: 20s}, stepTimeoutSeconds: 15",
		`{apiVersion: v1, kind: Pod, metadata: {name: check, annotations: {helm.sh/hook: pre-install}}, spec: {containers: [{name: c, image: "check:1-broken"}]}}`)
	tm.AwaitAt(tm.Release("1"), "test", "Unhealthy", "Pod "+tm.Namespace+"/check", "after 20s", "ImagePullBackOff")
}

func TestUnfinishedInstallIsMadeAgain(t *testing.T) {
	tm := chartTeam(t, "", chartJob("seed", "helm.sh/hook: post-install", "", chartImage))
	tm.AwaitAt(tm.Release("1-broken"), "test", "Unhealthy", "post-install")
	second := tm.Release("2")
	tm.Await(second, v1alpha1.BundleVerified)
	wantHooks(tm, second, "post-install seed true")
}

func TestChartSeesItsCluster(t *testing.T) {
	tm := chartTeam(t, "",
		`{{ if not (.Capabilities.APIVersions.Has "sluice.dev/v1alpha1/Pipeline") }}{{ fail "this cluster has no Pipelines" }}{{ end }}`,
		chartConfig("seen", "", `version: "{{ .Capabilities.KubeVersion.Version }}", release: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"`),
		strings.ReplaceAll(scenario.Deployment("NAME", chartImage), "NAME", `"worker-{{ .Release.Revision }}"`))
	for i, want := range []string{"true false 1", "false true 2", "false true 3"} {
		tm.Await(tm.Release(fmt.Sprint(i+1)), v1alpha1.BundleVerified)
		if got := read(tm, "seen", &corev1.ConfigMap{}).Data["release"]; got != want {
			t.Errorf("release %d saw %q, want %q", i+1, got, want)
		}
	}
	server, err := discovery.NewDiscoveryClientForConfigOrDie(tm.Cluster.Config).ServerVersion()
	if got := read(tm, "seen", &corev1.ConfigMap{}).Data["version"]; err != nil || got != server.GitVersion {
		t.Errorf("the chart saw %s, and the cluster is %v: %v", got, server, err)
	}
}

func TestAdoptedChartIsUpgraded(t *testing.T) {
	tm := chartTeam(t, "", chartJob("seed", "helm.sh/hook: pre-install", "", chartImage), chartJob("migrate", "helm.sh/hook: pre-upgrade", "", chartImage))
	tm.Apply(scenario.Deployment(scenario.App, scenario.Image+":0.1"))
	bundle := tm.Release("1")
	tm.Await(bundle, v1alpha1.BundleVerified)
	wantHooks(tm, bundle, "pre-upgrade migrate true")
}

func TestLookupHasThePipelinesRights(t *testing.T) {
	tm := chartTeam(t, "", chartConfig("copy", "", `namespaces: "{{ len (dig "items" list (lookup "v1" "Namespace" "" "")) }}"`))
	tm.AwaitAt(tm.Release("1"), "test", "Forbidden", "list namespaces", "kubectl create")
	wantGone(tm, "copy", &corev1.ConfigMap{})
}
