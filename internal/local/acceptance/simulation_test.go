package acceptance

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const podReady = `{.status.conditions[?(@.type=="Ready")].status}`

func workload(kind, image string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {namespace: $NS, name: web}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: %q}]}
`, kind, image)
}

func TestWorkloadsRollOut(t *testing.T) {
	s := newSpace(t)
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		s.apply(workload(kind, "web:1"))
	}
	s.apply(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: $NS, name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: StatefulSet}}}`)
	s.await("apps/v1 Deployment web", "{.status.availableReplicas}", "1")
	s.await("apps/v1 StatefulSet web", "{.status.availableReplicas}", "1")
	s.await("apps/v1 DaemonSet web", "{.status.numberAvailable}", "2")
	s.await("policy/v1 PodDisruptionBudget web", "{.status.disruptionsAllowed}", "1")

	// A StatefulSet replaces a pod only when the old one has really gone.
	s.apply(workload("StatefulSet", "web:2"))
	s.await("v1 Pod web-0", "{.status.containerStatuses[0].image} "+podReady, "web:2 True")
}

func TestOnlyABrokenTagKeepsAPodFromBeingReady(t *testing.T) {
	s := newSpace(t)
	const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for i, c := range []struct{ why, image, init, ready string }{
		{"the plain case", "web:2-broken", "", "False"},
		{"a digest does not hide the tag", "web:2-broken" + digest, "", "False"},
		{"an init container counts", "web:2", "setup:1-broken", "False"},
		{"a name is not a tag, even after a port", "registry.test:5000/web-broken", "", "True"},
		{"the tag must end so", "web:2-broken-fixed", "setup:1", "True"},
	} {
		t.Log(c.why)
		pod := s.pod(fmt.Sprint("case-", i), c.image)
		if c.init != "" {
			pod.Spec.InitContainers = []corev1.Container{{Name: "init", Image: c.init}}
		}
		s.create(pod)
		s.await("v1 Pod "+pod.Name, podReady, c.ready)
	}

	s.await("v1 Pod case-0", podReady, "False")
	s.apply("{apiVersion: v1, kind: Pod, metadata: {namespace: $NS, name: case-0}, spec: {containers: [{name: app, image: 'web:3'}]}}")
	s.await("v1 Pod case-0", podReady, "True")
	s.delete("v1 Pod case-1")
	s.awaitGone("v1 Pod case-1")
}

func TestJobsEnd(t *testing.T) {
	s := newSpace(t)
	const job = `
apiVersion: batch/v1
kind: Job
metadata: {namespace: $NS, name: %s}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: %d
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}`
	s.apply(fmt.Sprintf(job, "good", 3600, "task:1"))
	s.apply(fmt.Sprintf(job, "bad", 3600, "task:1-broken"))
	s.apply(fmt.Sprintf(job, "brief", 0, "task:1"))
	s.await("batch/v1 Job good", `{.status.conditions[?(@.type=="Complete")].status}`, "True")
	s.await("batch/v1 Job bad", `{.status.conditions[?(@.type=="Failed")].status}`, "True")
	s.awaitGone("batch/v1 Job brief")
}

func TestADeletedPodEndsWhileAFinalizerHoldsIt(t *testing.T) {
	s := newSpace(t)
	pod := s.pod("held", "web:1")
	pod.Finalizers = []string{"example.test/hold"}
	s.create(pod)
	s.await("v1 Pod held", podReady, "True")
	s.delete("v1 Pod held")
	s.await("v1 Pod held", "{.status.phase}", "Failed")
}

func TestAVolumeLivesAsLongAsItsClaim(t *testing.T) {
	s := newSpace(t)
	s.apply(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: $NS, name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}`)
	s.await("v1 PersistentVolumeClaim data", "{.status.phase} {.status.capacity.storage}", "Bound 3Gi")
	volume := s.get("v1 PersistentVolumeClaim data", "{.spec.volumeName}")
	s.delete("v1 PersistentVolumeClaim data")
	s.awaitGone("v1 PersistentVolume " + volume)
}

func TestPodinfoRollsOutWithKubectl(t *testing.T) {
	s := newSpace(t)
	for _, overlay := range []string{"dev", "staging", "production"} {
		s.kubectl("apply", "-k", locate.Shared(t, "corpus/podinfo/deploy/overlays/"+overlay))
		s.kubectl("-n", overlay, "rollout", "status", "--timeout=2m", "deployment,statefulset")
	}
}
