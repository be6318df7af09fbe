package health

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

type rollout struct {
	Status struct {
		// Both generations are strings.
		ObservedGeneration         string `json:"observedGeneration"`
		WorkloadObservedGeneration string `json:"workloadObservedGeneration"`
		Phase                      string `json:"phase"`
		Message                    string `json:"message"`
		StableRS                   string `json:"stableRS"`
		CurrentPodHash             string `json:"currentPodHash"`
	} `json:"status"`
}

// Rollout judges an Argo Rollout. Template is the object that its workloadRef
// names, or else live itself. Old replicas do not count, since a Rollout keeps
// them for a while by design.
func Rollout(live, template *unstructured.Unstructured, want []image.Ref) Verdict {
	return read(live, func(r *rollout) Verdict {
		if v, ok := asksFor(podOf(template), want); !ok {
			return v
		}
		status := r.Status
		switch {
		case !hasSeen(status.ObservedGeneration, live), template != live && !hasSeen(status.WorkloadObservedGeneration, template):
			return verdict(Waiting, "has a change that its controller has not seen yet")
		case status.Phase == "Degraded":
			return verdict(Failed, "is Degraded%s", because(status.Message))
		case status.Phase != "Healthy":
			return verdict(Waiting, "is %s%s", cmp.Or(status.Phase, "not assessed yet"), because(status.Message))
		case status.StableRS == "" || status.StableRS != status.CurrentPodHash:
			return verdict(Waiting, "has not made its new pods the stable ones")
		}
		if desired, _ := Size(live); desired == 0 {
			return rolledOut(0)
		}
		return verdict(Healthy, "is Healthy and fully promoted")
	})
}

func hasSeen(observed string, object *unstructured.Unstructured) bool {
	return observed == strconv.FormatInt(object.GetGeneration(), 10)
}
