package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GateOverride opens one gate for one Bundle at one environment, for a while.
// Creating one needs the RBAC verb "override" on the gate.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Gate",type=string,JSONPath=`.spec.gate.name`
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.spec.bundle`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.createdBy`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expiresAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GateOverride struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec cannot be changed"
	Spec GateOverrideSpec `json:"spec"`
}

// GateOverrideSpec names the gate and the promotion.
type GateOverrideSpec struct {
	// Gate is the gate to open.
	Gate GateReference `json:"gate"`

	Decision `json:",inline"`

	// Reason is kept for the record.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason"`
	// ExpiresAt is when the gate counts again.
	ExpiresAt metav1.Time `json:"expiresAt"`
}

// GateReference names a PolicyGate, or a ChangeWindow that blocks without one.
type GateReference struct {
	// Kind is PolicyGate, the default, or ChangeWindow for a window that blocks without a gate.
	// +optional
	// +kubebuilder:default=PolicyGate
	// +kubebuilder:validation:Enum=PolicyGate;ChangeWindow
	Kind string `json:"kind,omitempty"`
	// Name is the gate's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Namespace defaults to the override's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// GateOverrideList is a list of objects of the kind GateOverride.
// +kubebuilder:object:root=true
type GateOverrideList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GateOverride `json:"items"`
}
