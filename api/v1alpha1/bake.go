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
	// HealthySince is when the present healthy stretch began.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`
}
