package pace

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

// RolloutPatience is how long a promotion that has reported on its rollout may keep the next such report back.
const RolloutPatience = time.Second

// OnlyRollout reports whether a promotion's new status says no more than how far its rollout has
// come: that the release was delivered, or how many replicas run it. A later look can say that again.
func OnlyRollout(before, after *v1alpha1.PromotionStep) bool {
	for _, step := range []*v1alpha1.PromotionStep{before, after} {
		if state := condition.Of(step).State; step.Phase() != v1alpha1.StepHealthChecking || state == condition.Stalled {
			return false
		}
	}
	was, is := before.Status, after.Status
	if was.Check.DeliveredAt == nil {
		is.Check.DeliveredAt = nil
	}
	is.CommonStatus, is.Steps = was.CommonStatus, slices.Clone(is.Steps)
	for i := range min(len(was.Steps), len(is.Steps)) {
		if is.Steps[i].State == v1alpha1.StateRunning {
			is.Steps[i].Message = was.Steps[i].Message
		}
	}
	return equality.Semantic.DeepEqual(was, is)
}
