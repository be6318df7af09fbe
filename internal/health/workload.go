package health

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// A rule's message is a phrase that follows the object's name.
type rule func(live *unstructured.Unstructured, want []image.Ref) Verdict

var workloads = map[schema.GroupKind]rule{
	{Group: "apps", Kind: "Deployment"}:  typed(deployment),
	{Group: "apps", Kind: "StatefulSet"}: typed(statefulSet),
	{Group: "apps", Kind: "DaemonSet"}:   typed(daemonSet),
	{Group: "batch", Kind: "CronJob"}:    typed(cronJob),
}

// IsWorkload reports whether [Workload] can judge the kind.
func IsWorkload(kind schema.GroupKind) bool {
	return workloads[kind] != nil
}

// Workload judges a Deployment, StatefulSet, DaemonSet or CronJob. Its template
// must ask for every image in want, and for no other version of any of them.
// With no images only the rollout is judged, so the caller must know by other
// means that live holds the release.
//
// Pass the object as the API server returned it: its managed fields tell an
// earlier rollout's failure from this one's.
func Workload(live *unstructured.Unstructured, want []image.Ref) Verdict {
	var v Verdict
	switch judge := workloads[live.GroupVersionKind().GroupKind()]; {
	case judge == nil:
		v = verdict(Unknown, "is not a Deployment, StatefulSet, DaemonSet or CronJob")
	case live.GetDeletionTimestamp() != nil:
		v = verdict(Waiting, "is being deleted")
	default:
		v = judge(live, want)
	}
	return verdict(v.State, "%s %s %s", live.GetKind(), path.Join(live.GetNamespace(), live.GetName()), v.Message)
}

func typed[T any](judge func(*T, []image.Ref) Verdict) rule {
	return func(live *unstructured.Unstructured, want []image.Ref) Verdict {
		var object T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &object); err != nil {
			return verdict(Unknown, "cannot be read: %v", err)
		}
		return judge(&object, want)
	}
}

// taken answers the first two questions: the pods are to run want, and the
// controller knows. If not, the verdict says what is awaited.
func taken(pod *corev1.PodSpec, want []image.Ref, generation, observed int64) (Verdict, bool) {
	if v, ok := asksFor(pod, want); !ok {
		return v, false
	}
	if observed < generation {
		return verdict(Waiting, "has a change that its controller has not seen yet"), false
	}
	return Verdict{}, true
}

func asksFor(pod *corev1.PodSpec, want []image.Ref) (Verdict, bool) {
	containers := slices.Concat(pod.Containers, pod.InitContainers)
	for _, wanted := range want {
		found := false
		for _, container := range containers {
			actual := image.Split(container.Image)
			found = found || wanted.SatisfiedBy(actual)
			// A release may hold two versions of one repository.
			released := slices.ContainsFunc(want, func(r image.Ref) bool { return r.SatisfiedBy(actual) })
			if actual.Name() == wanted.Name() && !released {
				return verdict(Waiting, "asks for %s in container %s, not %s", actual, container.Name, wanted), false
			}
		}
		if !found {
			return verdict(Waiting, "does not ask for %s, only for %s", wanted, imagesOf(containers)), false
		}
	}
	return Verdict{}, true
}

func imagesOf(containers []corev1.Container) string {
	images := make([]string, len(containers))
	for i, container := range containers {
		images[i] = container.Image
	}
	slices.Sort(images)
	return strings.Join(slices.Compact(images), ", ")
}
