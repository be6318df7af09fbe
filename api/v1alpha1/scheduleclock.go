package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ScheduleClock writes the time into its status at an interval, which makes
// gates be evaluated again. Soak and window edges need no clock.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Interval",type=string,JSONPath=`.spec.interval`
// +kubebuilder:printcolumn:name="Tick",type=string,JSONPath=`.status.tick`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ScheduleClock struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec ScheduleClockSpec `json:"spec,omitzero"`
	// +optional
	Status ScheduleClockStatus `json:"status,omitzero"`
}

// ScheduleClockSpec says how often the clock ticks.
type ScheduleClockSpec struct {
	// Interval is the time between ticks.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Interval Duration `json:"interval,omitempty"`
}

// ScheduleClockStatus holds the latest tick.
type ScheduleClockStatus struct {
	CommonStatus `json:",inline"`

	// Tick is when the clock last ticked.
	// +optional
	Tick *metav1.Time `json:"tick,omitempty"`
}

// ScheduleClockList is a list of ScheduleClocks.
// +kubebuilder:object:root=true
type ScheduleClockList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ScheduleClock `json:"items"`
}

// Common returns the status fields that all kinds share.
func (c *ScheduleClock) Common() *CommonStatus { return &c.Status.CommonStatus }
