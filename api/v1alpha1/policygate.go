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
// +kubebuilder:validation:XValidation:rule="has(self.expression) || has(self.verify)",message="needs expression, verify or both"
type PolicyGateSpec struct {
	GateRule `json:",inline"`

	// AppliesTo narrows the gate. With neither this nor the label
	// sluice.dev/applies-to, it applies to every environment.
	// +optional
	AppliesTo *Scope `json:"appliesTo,omitempty"`

	// Verify keeps the gate closed unless each of the release's images has this signer's signature.
	// +optional
	Verify *Signer `json:"verify,omitempty"`
}

// GateRule is what a gate asks.
type GateRule struct {
	// Expression is CEL that gives true where the release may pass. Only a gate with verify may leave it out.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression,omitempty"`

	// Message is shown while the gate is closed. The default is the expression.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// Timezone is the IANA zone of schedule.*. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Timezone string `json:"timezone,omitempty"`

	// RecheckInterval evaluates the gate at least this often, but at most once a second. Without it the gate
	// is evaluated when what it reads changes, time included.
	// +optional
	RecheckInterval Duration `json:"recheckInterval,omitempty"`

	// When is pre-deploy to hold back the write, or post-deploy to hold back the
	// verdict on a release that has been written.
	// +optional
	// +kubebuilder:default=pre-deploy
	When GateTiming `json:"when,omitempty"`

	// SkipPermission makes this a gate that lets a release skip the environments
	// that it applies to, while it is true. It counts only in a policy namespace.
	// +optional
	SkipPermission bool `json:"skipPermission,omitempty"`

	// ExemptRollbacks lets a rollback pass while the gate is closed.
	// +optional
	ExemptRollbacks bool `json:"exemptRollbacks,omitempty"`
}

// GateTiming is when in a promotion a gate is asked.
// +kubebuilder:validation:Enum=pre-deploy;post-deploy
type GateTiming string

// The timings of a gate. The empty one means GatePreDeploy.
const (
	GatePreDeploy  GateTiming = "pre-deploy"
	GatePostDeploy GateTiming = "post-deploy"
)

// Scope selects environments. All that is given must match; names may be globs.
type Scope struct {
	// Environments are the names to match.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Environments []string `json:"environments,omitempty"`
	// ExceptEnvironments are the names to leave out. An exception wins over a match.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ExceptEnvironments []string `json:"exceptEnvironments,omitempty"`
	// Targets match what is written, whatever the environment is called. One of
	// them must match.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Targets []ScopeTarget `json:"targets,omitempty"`
	// Placements are the clusters to match, or ManagementPlane.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Placements []string `json:"placements,omitempty"`
	// NamespaceSelector matches the labels of the Pipeline's namespace.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// PipelineSelector matches the Pipeline's labels.
	// +optional
	PipelineSelector *metav1.LabelSelector `json:"pipelineSelector,omitempty"`
}

// ScopeTarget is a place in Git. Each field is a glob, and one that is left out
// matches all.
// +kubebuilder:validation:MinProperties=1
type ScopeTarget struct {
	// Repo is a repository in any spelling of its URL, or a host or group that
	// holds it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Repo string `json:"repo,omitempty"`
	// Branch is the branch that is written.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Branch string `json:"branch,omitempty"`
	// Path is a folder or file. It matches an environment whose folder lies in
	// it, and one whose folder holds it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Path string `json:"path,omitempty"`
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
