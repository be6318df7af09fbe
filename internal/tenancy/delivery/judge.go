package delivery

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

var errMissing = errors.New("has been deleted")

func isHelmRelease(ref kube.Ref) bool {
	return ref.APIVersion == tenancy.HelmReleaseAPI && ref.Kind == "HelmRelease"
}

// judge reports how the applied workloads, Jobs and Pods or the HelmRelease stand, and watches them from then on.
func judge(ctx context.Context, owner string, home *kube.Cluster, status *v1alpha1.Installation, driver Driver) error {
	verdicts := []health.Verdict{{State: health.Healthy}}
	degraded := ""
	for _, ref := range applier.Refs(status.Inventory) {
		if !isHelmRelease(ref) && !kube.RunsOnce(ref) && !health.IsWorkload(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()) {
			continue
		}
		switch live, err := home.ObserveOne(ctx, owner, ref, driver.Wake); {
		case err != nil:
			return err
		case kube.RunsOnce(ref):
			verdicts = append(verdicts, job(live))
		case live == nil:
			return fmt.Errorf("%s %w", ref, errMissing)
		case isHelmRelease(ref):
			verdicts = append(verdicts, helmRelease(live))
		case onSomeNodes(live):
			degraded = health.Workload(live, nil).Message
		default:
			verdicts = append(verdicts, health.Workload(live, nil))
		}
	}
	switch verdict := health.Combine(verdicts); {
	case verdict.State == health.Healthy && degraded != "":
		report(status, v1alpha1.ChartDegraded, degraded)
	case verdict.State == health.Healthy:
		report(status, v1alpha1.ChartReady, "installed")
	case verdict.State == health.Failed:
		report(status, v1alpha1.ChartFailed, verdict.Message)
	default:
		report(status, v1alpha1.ChartInstalling, verdict.Message)
	}
	return nil
}

// onSomeNodes reports whether an object is a DaemonSet whose present pods are on every
// node, and work on some. That is as far as it gets while a node is down.
func onSomeNodes(live *unstructured.Unstructured) bool {
	number := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(live.Object, "status", field)
		return n
	}
	desired, available := number("desiredNumberScheduled"), number("numberAvailable")
	return live.GetKind() == "DaemonSet" && number("observedGeneration") == live.GetGeneration() &&
		number("updatedNumberScheduled") == desired && available > 0 && available < desired
}

// job counts only a failure. As under Helm, nothing waits for a Job or a Pod that is
// no hook. A hook that has failed is left from an earlier apply, since this one is done.
func job(live *unstructured.Unstructured) health.Verdict {
	if live != nil && !kube.IsHook(live) {
		if state, reason := applier.Outcome(live); state == health.Failed {
			return health.Verdict{State: health.Failed, Message: fmt.Sprintf("%s failed (%s); delete it to go on without", kube.RefOf(live), reason)}
		}
	}
	return health.Verdict{State: health.Healthy}
}

// helmRelease trusts only conditions that describe the current spec.
func helmRelease(live *unstructured.Unstructured) health.Verdict {
	var release struct {
		Status v1alpha1.CommonStatus `json:"status"`
	}
	name := kube.RefOf(live).String()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &release); err != nil {
		return health.Verdict{State: health.Unknown, Message: fmt.Sprintf("%s cannot be read: %v", name, err)}
	}
	conditions := release.Status.Conditions
	switch ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); {
	case ready == nil || max(ready.ObservedGeneration, release.Status.ObservedGeneration) != live.GetGeneration():
		return health.Verdict{State: health.Waiting, Message: "Flux has not reported on " + name + " yet"}
	case ready.Status == metav1.ConditionTrue:
		return health.Verdict{State: health.Healthy}
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		return health.Verdict{State: health.Failed, Message: name + ": " + ready.Message}
	default:
		return health.Verdict{State: health.Waiting, Message: name + ": " + ready.Message}
	}
}
