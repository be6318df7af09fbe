package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BakePolicy is what a lapse in health does to a bake.
// +kubebuilder:validation:Enum=reset-on-alarm;fail-on-alarm
type BakePolicy string

// The bake policies.
const (
	BakeResetOnAlarm BakePolicy = "reset-on-alarm"
	BakeFailOnAlarm  BakePolicy = "fail-on-alarm"
)

// Bake is how long a release must stay healthy without a break.
// +kubebuilder:validation:XValidation:rule="has(self.minutes) != has(self.duration)",message="give minutes or duration"
type Bake struct {
	// Minutes is the length in minutes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Minutes int32 `json:"minutes,omitempty"`
	// Duration is the length in any unit.
	// +optional
	Duration Duration `json:"duration,omitempty"`
	// Policy is what a lapse in health does.
	// +optional
	// +kubebuilder:default=reset-on-alarm
	Policy BakePolicy `json:"policy,omitempty"`
}

// Length returns how long the bake lasts.
func (b *Bake) Length() time.Duration { return b.Duration.Or(time.Duration(b.Minutes) * time.Minute) }

// BakeStatus is the state of a bake.
type BakeStatus struct {
	// HealthySince is when the present healthy stretch began, moved on by any
	// time for which health was unknown. An alarm clears it.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`
	// UnsettledSince is when something routine, such as a scale-up, began to keep
	// the checks from passing.
	// +optional
	UnsettledSince *metav1.Time `json:"unsettledSince,omitempty"`
	// UnknownSince is when health could last be read, if it cannot be now.
	// +optional
	UnknownSince *metav1.Time `json:"unknownSince,omitempty"`
	// Failures is how many checks in a row have failed.
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// LastFailure is when the last of them was counted.
	// +optional
	LastFailure *metav1.Time `json:"lastFailure,omitempty"`
	// Resets is how often an alarm has started the bake again.
	// +optional
	Resets int32 `json:"resets,omitempty"`
	// Replicas is each workload's size when it was last healthy.
	// +optional
	Replicas map[string]int32 `json:"replicas,omitempty"`
	// Attempt is the promotion's attempt that this bake belongs to.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
}
