package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PolicyGateInstance is one gate's answer for one Bundle at one environment.
// Only the controller writes it. Once the release is written it stays as the
// record of what the gate saw.
//
// It has no status subresource, so that one write makes it with its answer.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Gate",type=string,JSONPath=`.spec.gate.name`
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.spec.bundle`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="Ready",type=boolean,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PolicyGateInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PolicyGateInstanceSpec `json:"spec"`
	// +optional
	Status PolicyGateInstanceStatus `json:"status,omitzero"`
}

// PolicyGateInstanceSpec names the gate, the Bundle and the environment.
// +structType=atomic
type PolicyGateInstanceSpec struct {
	BundleReference `json:",inline"`

	// Environment is the environment that the gate guards.
	Environment string `json:"environment"`
	// Gate is the gate.
	Gate BoundGate `json:"gate"`
}

// BoundGate is a copy of a PolicyGate's rule, with its origin.
type BoundGate struct {
	// Name is the PolicyGate's name.
	Name string `json:"name"`
	// Namespace is the PolicyGate's namespace.
	Namespace string `json:"namespace"`

	GateRule `json:",inline"`
}

// PolicyGateInstanceStatus is a gate's answer.
// +structType=atomic
type PolicyGateInstanceStatus struct {
	CommonStatus `json:",inline"`

	// Ready is true while the gate is open.
	// +optional
	Ready bool `json:"ready"`
	// Reason is the error if there is one, the message of a closed gate, who overrode it
	// and why, or else the expression.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Values are what the expression read when it gave this answer: at most 32, each cut
	// to 256 bytes. A missing key shows as null.
	// +optional
	Values []GateValue `json:"values,omitempty"`
	// OpensAt is when a closed gate will open, if time alone opens it.
	// +optional
	OpensAt *metav1.Time `json:"opensAt,omitempty"`
}

// GateValue is one value that an expression read.
type GateValue struct {
	// Name is the value as the expression spells it, such as schedule.hour.
	Name string `json:"name"`
	// Value is in CEL's notation.
	Value string `json:"value"`
}

// PolicyGateInstanceList is a list of PolicyGateInstances.
// +kubebuilder:object:root=true
type PolicyGateInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PolicyGateInstance `json:"items"`
}

// Common returns the status fields that all kinds share.
func (i *PolicyGateInstance) Common() *CommonStatus { return &i.Status.CommonStatus }

// PipelineName returns the Pipeline that the instance belongs to.
func (i *PolicyGateInstance) PipelineName() string { return i.Spec.Pipeline }
