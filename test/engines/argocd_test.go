package engines_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const healthAtRevision = "{.status.health.status} at {.status.sync.revision}"

func TestArgoCDParametersPinOneOfTwoImages(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	pinned := "source: {repoURL: $URL, targetRevision: main, path: environments/prod, kustomize: {images: ['" + worker + ":" + first + "']}}"
	tm.useArgoCD(overlay(deployment(), scenario.Deployment("worker", worker+":"+first)), application(app.name, pinned, autoSync))
	tm.awaitRunning(shop(first), worker+":"+first)
	tm.pipeline("health: {" + argoCDHealth + "}")

	tm.wantFailed(tm.Bundle(scenario.App, []string{shop("1.1.0"), worker + ":1.1.0"}), "Unhealthy", worker)
	tm.awaitRunning(shop("1.1.0"), worker+":"+first)
}

// The conditions of an autoscaler, which the local control plane has no controller for.
const (
	scaling       = "{type: AbleToScale, status: 'True', reason: ReadyForNewScale}"
	lackingMetric = "{type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}"
)

func (tm *team) setAutoscaler(namespace, name, condition string) {
	tm.T.Helper()
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	testkit.Eventually(tm.T, func() error {
		return tm.Cluster.Client.Status().Patch(tm.T.Context(), autoscaler, tm.merge("status: {conditions: ["+condition+"]}"))
	})
}

func TestArgoCDIsDegradedDuringARollout(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment(), `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}, maxReplicas: 2}
`))
	tm.setAutoscaler(tm.Namespace, "shop", scaling)
	tm.pipeline("health: {"+argoCDHealth+"}", rollsBack)
	tm.promote(first)

	goOn := tm.holdRollouts()
	bundle := tm.Release("1.1.0")
	tm.awaitPod(shop("1.1.0"))
	tm.setAutoscaler(tm.Namespace, "shop", lackingMetric)
	tm.await(app, healthAtRevision, "Degraded at "+tm.landed(bundle))
	tm.wantNoVerdictFor(bundle, 8*time.Second)
	tm.setAutoscaler(tm.Namespace, "shop", scaling)
	goOn()
	tm.wantVerified(bundle, shop("1.1.0"))
	tm.wantNoRollback()
}

func TestArgoCDWasDegradedByACronJob(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment(), nightly(shop(first))))
	tm.pipeline("health: {"+argoCDHealth+"}", rollsBack)
	tm.promote(first)

	// Its last run failed, and the one before succeeded.
	ago := func(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, Name: "nightly"}}
	tm.must(tm.Cluster.Client.Status().Patch(t.Context(), cronJob,
		tm.merge(fmt.Sprintf("status: {lastScheduleTime: %q, lastSuccessfulTime: %q}", ago(time.Hour), ago(25*time.Hour)))))
	tm.await(app, "{.status.health.status}", "Degraded")

	tm.await(app, healthAtRevision, "Degraded at "+tm.landed(tm.promote("1.1.0")))
	tm.wantNoRollback()
}

func TestArgoCDImageThatOnlyACronJobUses(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment(), nightly(worker+":"+first)))
	tm.awaitRunning(shop(first))
	tm.pipeline("health: {" + argoCDHealth + "}")

	tm.wantVerdict(tm.Bundle(scenario.App, []string{worker + ":1.1.0"}), prod, v1alpha1.StepVerified, "Unchecked", worker)
	var cronJob batchv1.CronJob
	tm.must(tm.Get("nightly", &cronJob))
	if got := cronJob.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Image; got != worker+":1.1.0" {
		t.Errorf("the CronJob has %s", got)
	}
	tm.wantRunning(tm.Namespace, shop(first))
}

// The hook's finished pod puts the release's image into summary.images.
func TestArgoCDHookRanTheImageAndTheDeploymentDidNot(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.useArgoCD(overlay(deployment(), hook(shop(first), "BeforeHookCreation")), application(app.name, prodSource,
		autoSync,
		"ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/template]}]"))
	tm.awaitRunning(shop(first))
	// Until Argo CD has seen the Deployment, it would sync the next commit whole.
	tm.await(app, "{.status.operationState.phase} {.status.sync.status}", "Succeeded Synced")
	tm.pipeline("health: {" + argoCDHealth + "}")

	// Argo CD sees no difference to sync, so a person does, before Sluice is let in.
	tm.commit("Release by hand", map[string]string{scenario.Overlay(prod): kustomizationFile("1.1.0")})
	tm.sync(app, "RespectIgnoreDifferences=true")
	tm.await(app, "{.status.summary.images}", shop("1.1.0"))
	tm.wantFailed(tm.Release("1.1.0"), "Unhealthy", "Deployment", scenario.Image)
	tm.wantRunning(tm.Namespace, shop(first))
}

func TestArgoCDHookProvesItsImage(t *testing.T) {
	t.Parallel()
	// With the second policy the Job is gone by the end of the sync.
	for _, policy := range []string{"BeforeHookCreation", "HookSucceeded"} {
		t.Run(policy, func(t *testing.T) {
			tm := newTeam(t, enginetest.ArgoCD)
			tm.underArgoCD(overlay(deployment(), hook(worker+":"+first, policy)))
			tm.pipeline("health: {" + argoCDHealth + "}")

			tm.wantVerified(tm.Bundle(scenario.App, []string{shop("1.1.0"), worker + ":1.1.0"}), shop("1.1.0"))
			tm.await(object{"Job", "$NS", "migrate"}, "{.spec.template.spec.containers[0].image} {.status.succeeded}", worker+":1.1.0 1")
		})
	}
}

// The operation stays Running between the tries, and its own message names no hook.
func TestArgoCDRetriesAFailingHook(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment(), hook(shop(first), "BeforeHookCreation")))
	tm.awaitRunning(shop(first))
	tm.pipeline("health: {" + argoCDHealth + "}")

	bundle := tm.Release(broken)
	tm.await(app, "{.status.operationState.phase} {.status.operationState.retryCount}", "Running 1")
	tm.wantWaiting(bundle, "RollingOut", "hook", "migrate")
	tm.wantRunning(tm.Namespace, shop(first))
}

// The Deployment never gets the release, so the rollback leaves Argo CD nothing to sync.
func TestArgoCDHookFails(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment(), hook(shop(first), "BeforeHookCreation")))
	tm.patch(app, retriesOnce)
	tm.pipeline("health: {"+argoCDHealth+"}", rollsBack)
	tm.promote(first)

	tm.wantFailed(tm.Release(broken), "Unhealthy", "hook", "migrate")
	tm.wantVerified(tm.rollback(), shop(first))
}

// releaseConfig commits a change of a file on a branch of its own, and releases that commit.
func (tm *team) releaseConfig(file, old, replacement string) string {
	tm.T.Helper()
	changed := strings.Replace(tm.Repo.File(tm.T, "main", file), old, replacement, 1)
	commit := tm.Repo.CommitTo(tm.T, "change", "Change the configuration", map[string]string{file: changed})
	return tm.Bundle(scenario.App, nil, "type: config", fmt.Sprintf("configRef: {commitSHA: %q}", commit))
}

func TestArgoCDObjectIsRefused(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.underArgoCD(overlay(deployment()))
	tm.awaitRunning(shop(first))
	tm.patch(app, retriesOnce)
	tm.pipeline("health: {" + argoCDHealth + "}")

	tm.wantFailed(tm.releaseConfig("environments/prod/app.yaml", "minReadySeconds: 2", refusedSetting), "Unhealthy", "minReadySeconds")
	tm.wantRunning(tm.Namespace, shop(first))
}

func TestApplicationSet(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.useArgoCD(overlay(deployment()), `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: $NS, namespace: argocd}
spec:
  generators: [{list: {elements: [{region: eu}, {region: us}]}}]
  template:
    metadata:
      name: $NS-{{region}}
      labels: {team: $NS}
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: $NS}
      source:
        repoURL: $URL
        targetRevision: main
        path: environments/prod
        kustomize: {nameSuffix: "-{{region}}", commonLabels: {region: "{{region}}"}}
      `+autoSync)
	for _, name := range []string{"$NS-eu", "$NS-us"} {
		tm.await(object{"Application", "argocd", name}, "{.status.operationState.phase}", "Succeeded")
	}
	tm.pipeline("health: {type: argocd, labelSelector: {team: $NS}}", rollsBack)
	tm.wantBrokenReleaseRolledBack("1.1.0", "Deployment", "ImagePullBackOff")
}

// The Application syncs a commit that Argo CD has made from ours, on another branch.
func TestArgoCDSourceHydrator(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.useArgoCD(overlay(deployment()), argoCDCredentials("repository-write"), application(app.name, autoSync,
		"sourceHydrator: {drySource: {repoURL: $URL, targetRevision: main, path: environments/prod}, syncSource: {targetBranch: hydrated, path: prod}}"))
	tm.awaitRunning(shop(first))
	tm.pipeline("health: {" + argoCDHealth + "}")

	bundle := tm.Release("1.1.0")
	tm.await(app, "{.status.sourceHydrator.lastSuccessfulOperation.drySHA}", tm.landed(bundle))
	tm.wantVerified(bundle, shop("1.1.0"))
	tm.wantGivenUp(tm.Release(broken), "ImagePullBackOff")
	tm.wantRunning(tm.Namespace, shop("1.1.0"))
}
