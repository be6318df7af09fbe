package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ChangeWindow is a freeze, or the hours of the week in which changes may be
// made. Gates in any namespace read it as changewindow.isAllowed("NAME").
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice,scope=Cluster
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Blocked",type=boolean,JSONPath=`.status.blocked`
// +kubebuilder:printcolumn:name="Until",type=string,JSONPath=`.status.nextTransitionAt`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ChangeWindow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ChangeWindowSpec `json:"spec"`
	// +optional
	Status ChangeWindowStatus `json:"status,omitzero"`
}

// ChangeWindowType is how a window tells the time.
// +kubebuilder:validation:Enum=blackout;recurring
type ChangeWindowType string

// The types of window.
const (
	// WindowBlackout blocks from start to end.
	WindowBlackout ChangeWindowType = "blackout"
	// WindowRecurring blocks outside its schedule.
	WindowRecurring ChangeWindowType = "recurring"
)

// ChangeWindowSpec says when changes are blocked.
// +kubebuilder:validation:XValidation:rule="self.type != 'blackout' || has(self.start) || has(self.end)",message="a blackout needs start, end or both"
// +kubebuilder:validation:XValidation:rule="(self.type == 'recurring') == has(self.schedule)",message="schedule is needed for type recurring, and only there"
// +kubebuilder:validation:XValidation:rule="!has(self.start) || !has(self.end) || self.start < self.end",message="end must be after start"
type ChangeWindowSpec struct {
	// Type is blackout to block from start to end, or recurring to block outside
	// the schedule.
	Type ChangeWindowType `json:"type"`

	// Start is the first instant at which the window is in force.
	// +optional
	Start *metav1.Time `json:"start,omitempty"`
	// End is the first instant at which it no longer is.
	// +optional
	End *metav1.Time `json:"end,omitempty"`

	// Reason is shown while the window blocks.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Reason string `json:"reason,omitempty"`

	// Schedule is when a recurring window allows changes.
	// +optional
	Schedule *WindowSchedule `json:"schedule,omitempty"`

	// AppliesTo makes the window block these environments without a gate. An
	// empty one means all of them.
	// +optional
	AppliesTo *Scope `json:"appliesTo,omitempty"`
}

// WindowSchedule is a part of each week, by the wall clock.
// +kubebuilder:validation:XValidation:rule="has(self.allowedDays) || has(self.allowedHours)",message="needs allowedDays, allowedHours or both"
type WindowSchedule struct {
	// Timezone is an IANA zone. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Timezone string `json:"timezone,omitempty"`

	// AllowedDays are the days, such as Mon or Monday, on which the hours begin. The default is all.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:items:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun;Monday;Tuesday;Wednesday;Thursday;Friday;Saturday;Sunday
	AllowedDays []string `json:"allowedDays,omitempty"`

	// AllowedHours is a range such as 09:00-17:00, without its end, which may be 24:00. One such as
	// 22:00-06:00 runs into the next day. The default is the whole day.
	// +optional
	// +kubebuilder:validation:MaxLength=11
	// +kubebuilder:validation:XValidation:rule="self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]-(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$') && !self.endsWith(self.substring(0, 5))",message="must be two different times, such as 09:00-17:00"
	AllowedHours string `json:"allowedHours,omitempty"`
}

// ChangeWindowStatus reports the window for people. Gates go by the spec and the
// clock. Ready says whether the window is valid; an invalid one blocks.
type ChangeWindowStatus struct {
	CommonStatus `json:",inline"`

	// Blocked is true while the window allows no change.
	// +optional
	Blocked bool `json:"blocked"`
	// NextTransitionAt is when blocked will next change.
	// +optional
	NextTransitionAt *metav1.Time `json:"nextTransitionAt,omitempty"`
}

// ChangeWindowList is a list of ChangeWindows.
// +kubebuilder:object:root=true
type ChangeWindowList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ChangeWindow `json:"items"`
}

// Common returns the status fields that all kinds share.
func (w *ChangeWindow) Common() *CommonStatus { return &w.Status.CommonStatus }
