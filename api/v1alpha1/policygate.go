package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LabelAppliesTo on a PolicyGate is shorthand for appliesTo.environments with
// one name.
const LabelAppliesTo = "sluice.dev/applies-to"

// DefaultPolicyNamespace holds the gates that apply to every Pipeline, unless the
// controller is told of others.
const DefaultPolicyNamespace = "platform-policies"

// PolicyGate is a CEL expression that must be true before a release is written
// to an environment.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Expression",type=string,JSONPath=`.spec.expression`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PolicyGate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PolicyGateSpec `json:"spec"`
	// +optional
	Status PolicyGateStatus `json:"status,omitzero"`
}

// PolicyGateSpec is a rule and where it applies.
type PolicyGateSpec struct {
	GateRule `json:",inline"`

	// AppliesTo narrows the gate. With neither this nor the label
	// sluice.dev/applies-to, it applies to every environment.
	// +optional
	AppliesTo *Scope `json:"appliesTo,omitempty"`
}

// GateRule is what a gate asks.
type GateRule struct {
	// Expression is CEL that gives true where the release may pass.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression"`

	// Message is shown while the gate is closed.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// Timezone is the IANA zone of schedule.*. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Timezone string `json:"timezone,omitempty"`

	// RecheckInterval evaluates the gate at least this often. Without it the gate
	// is evaluated when what it reads changes, time included.
	// +optional
	RecheckInterval Duration `json:"recheckInterval,omitempty"`
}

// Scope selects environments. All that is given must match; names may be globs.
type Scope struct {
	// Environments are the names to match.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Environments []string `json:"environments,omitempty"`
	// ExceptEnvironments are the names to leave out.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ExceptEnvironments []string `json:"exceptEnvironments,omitempty"`
}

// PolicyGateStatus says whether the gate is valid. An invalid gate blocks.
type PolicyGateStatus struct {
	CommonStatus `json:",inline"`
}

// PolicyGateList is a list of PolicyGates.
// +kubebuilder:object:root=true
type PolicyGateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PolicyGate `json:"items"`
}

// Common returns the status fields that all kinds share.
func (g *PolicyGate) Common() *CommonStatus { return &g.Status.CommonStatus }
