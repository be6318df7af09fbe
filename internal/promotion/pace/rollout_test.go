package pace

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

func TestOnlyARolloutsProgressMayWait(t *testing.T) {
	type step = v1alpha1.PromotionStep
	now := condition.Time(time.Unix(1e9, 0))
	report := func(message string, change func(*step)) *step {
		s := &step{Status: v1alpha1.PromotionStepStatus{Phase: v1alpha1.StepHealthChecking, Steps: []v1alpha1.StepStatus{{State: v1alpha1.StateRunning, Message: message}}}}
		condition.Set(s, condition.Outcome{Reason: "RollingOut", Message: message}, now.Time)
		change(s)
		return s
	}
	same, delivered := func(*step) {}, func(s *step) { s.Status.Check.DeliveredAt = now }
	stalled := func(s *step) {
		condition.Set(s, condition.Outcome{State: condition.Stalled, Reason: "NotDelivered"}, now.Time)
	}
	for name, c := range map[string]struct {
		before, after func(*step)
		waits         bool
	}{
		"more replicas":           {delivered, delivered, true},
		"the delivery":            {same, delivered, true},
		"a delivery is withdrawn": {delivered, same, false},
		"the push":                {func(s *step) { s.Status.Phase = v1alpha1.StepPromoting }, same, false},
		"a verdict":               {same, func(s *step) { s.Status.Phase = v1alpha1.StepFailed }, false},
		"a stall":                 {same, stalled, false},
		"the end of a stall":      {stalled, same, false},
		"a step ends":             {same, func(s *step) { s.Status.Steps[0].State = v1alpha1.StateSucceeded }, false},
		"a bake begins":           {same, func(s *step) { s.Status.Bake = &v1alpha1.BakeStatus{} }, false},
		"an engine was asked":     {same, func(s *step) { s.Status.Check.Asked = map[string]metav1.MicroTime{"app": {}} }, false},
	} {
		if got := OnlyRollout(report("1 of 3", c.before), report("2 of 3", c.after)); got != c.waits {
			t.Errorf("%s: may wait is %t", name, got)
		}
	}
}
