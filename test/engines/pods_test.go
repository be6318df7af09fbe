package engines_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

// blocker is the pod with which a test holds a rollout.
const blocker = "blocker"

func (tm *team) pods(namespace string) []corev1.Pod {
	tm.T.Helper()
	var pods corev1.PodList
	tm.must(tm.Cluster.Client.List(context.WithoutCancel(tm.T.Context()), &pods, client.InNamespace(namespace)))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == blocker || pod.DeletionTimestamp != nil })
}

// running returns the images of a namespace's ready pods, sorted, but for those of Jobs.
func (tm *team) running(namespace string) (images []string) {
	tm.T.Helper()
	for _, pod := range tm.pods(namespace) {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if ready && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			for _, container := range pod.Spec.Containers {
				images = append(images, container.Image)
			}
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

func (tm *team) runs(namespace string, images []string) error {
	tm.T.Helper()
	if got := tm.running(namespace); !slices.Equal(got, slices.Sorted(slices.Values(images))) {
		return fmt.Errorf("the ready pods in %s run %q, want %q", namespace, got, images)
	}
	return nil
}

// wantRunning does not wait: a verdict must not come before its rollout.
func (tm *team) wantRunning(namespace string, images ...string) {
	tm.T.Helper()
	tm.must(tm.runs(namespace, images))
}

func (tm *team) awaitRunning(images ...string) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error { return tm.runs(tm.Namespace, images) })
}

// awaitPod waits for a pod that asks for an image. If that is broken, the pod has said so.
func (tm *team) awaitPod(image string) (found *corev1.Pod) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error {
		for _, pod := range tm.pods(tm.Namespace) {
			if pod.Spec.Containers[0].Image == image && (len(pod.Status.ContainerStatuses) > 0 || !strings.HasSuffix(image, "-broken")) {
				found = &pod
				return nil
			}
		}
		return fmt.Errorf("no pod asks for %s", image)
	})
	return found
}

// giveUp spares a scenario the ten minutes after which a Deployment, a Rollout or a
// Canary gives up on an image. A short deadline in Git would fail good releases on a loaded machine.
func (tm *team) giveUp(image string) {
	tm.T.Helper()
	var replicaSet appsv1.ReplicaSet
	tm.must(tm.Get(metav1.GetControllerOf(tm.awaitPod(image)).Name, &replicaSet))
	owner := metav1.GetControllerOf(&replicaSet)
	workload := object{owner.Kind, "$NS", owner.Name}
	template, givenUp := "{.spec.template.spec.containers[0].image} "+conditionField("Progressing", "reason"), image+" ProgressDeadlineExceeded"
	// Flagger scales its target up from zero, to which a Deployment applies no deadline.
	if slices.ContainsFunc(tm.history.States(), func(state enginetest.State) bool { return state.GetKind() == canary.kind }) {
		workload, template, givenUp = canary, "{.status.phase}", "Failed"
	}
	tm.patch(workload, "spec: {progressDeadlineSeconds: 3}")
	tm.await(workload, template, givenUp)
	tm.patch(workload, "spec: {progressDeadlineSeconds: null}")
}

// holdRollouts keeps the app's new pods from being scheduled, as a full cluster
// would, until the result is called.
func (tm *team) holdRollouts() (release func()) {
	tm.T.Helper()
	tm.apply(`apiVersion: v1
kind: Pod
metadata: {name: ` + blocker + `, namespace: $NS}
spec:
  nodeName: simulated-1
  containers: [{name: idle, image: registry.example/idle:1}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/os, labelSelector: {matchLabels: {app: shop}}}`)
	return func() { tm.Delete(blocker, &corev1.Pod{}) }
}
