// Package condition settles Ready, Reconciling and Stalled together, so that
// every kind reports them in the same way and kubectl wait works on all.
package condition

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// maxMessage keeps a message well inside what the API server accepts.
const maxMessage = 8192

// State is what an object's reader should expect next.
type State int

// The states, with the conditions that each one sets.
const (
	// Working sets Ready=Unknown and Reconciling.
	Working State = iota
	// Waiting sets Ready=False and Reconciling: nothing is wrong, but it is not
	// this object's turn.
	Waiting
	// Stalled sets Ready=False and Stalled: someone has to change something.
	Stalled
	// Ended sets Ready=False alone: nothing is wrong and nothing more will happen.
	Ended
	// Ready sets Ready=True alone.
	Ready
)

// Outcome is a state with its cause. The message must stay the same for as long
// as the cause does, or every reconcile would write.
type Outcome struct {
	State   State
	Reason  string
	Message string
}

// Object is any of Sluice's kinds.
type Object interface {
	GetGeneration() int64
	Common() *v1alpha1.CommonStatus
}

// Set makes the object's conditions and observed generation report the outcome.
func Set(object Object, outcome Outcome, now time.Time) {
	status := object.Common()
	status.ObservedGeneration = object.GetGeneration()
	set := func(kind string, value metav1.ConditionStatus) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type:               kind,
			Status:             value,
			Reason:             outcome.Reason,
			Message:            Clip(outcome.Message, maxMessage),
			ObservedGeneration: status.ObservedGeneration,
			LastTransitionTime: *Time(now),
		})
	}
	presentIf := func(kind string, present bool) {
		if present {
			set(kind, metav1.ConditionTrue)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}

	switch outcome.State {
	case Ready:
		set(v1alpha1.ConditionReady, metav1.ConditionTrue)
	case Working:
		set(v1alpha1.ConditionReady, metav1.ConditionUnknown)
	default:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse)
	}
	presentIf(v1alpha1.ConditionReconciling, outcome.State == Working || outcome.State == Waiting)
	presentIf(v1alpha1.ConditionStalled, outcome.State == Stalled)
}

// Observe has a status say that it is about a generation. In a kind with no status
// subresource, the write of that status itself makes the next one.
func Observe(object Object, generation int64) {
	status := object.Common()
	status.ObservedGeneration = generation
	for i := range status.Conditions {
		status.Conditions[i].ObservedGeneration = generation
	}
}

// Of reads back what Set wrote. An object that has no conditions yet is Working,
// with no reason.
func Of(object Object) Outcome {
	conditions := object.Common().Conditions
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if ready == nil {
		return Outcome{}
	}
	outcome := Outcome{Reason: ready.Reason, Message: ready.Message}
	switch {
	case ready.Status == metav1.ConditionTrue:
		outcome.State = Ready
	case ready.Status == metav1.ConditionUnknown:
		outcome.State = Working
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		outcome.State = Stalled
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReconciling):
		outcome.State = Waiting
	default:
		outcome.State = Ended
	}
	return outcome
}

// Time returns t as the API stores it, in whole seconds, so that a status
// compares equal to itself when it is read back.
func Time(t time.Time) *metav1.Time {
	return &metav1.Time{Time: t.Truncate(time.Second)}
}

// Clip shortens text to at most limit bytes of valid UTF-8.
func Clip(text string, limit int) string {
	const ellipsis = "…"
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(text, "")
}
