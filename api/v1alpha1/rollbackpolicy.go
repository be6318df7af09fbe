package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RollbackPolicy restores the last good release where a release fails its health check.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Pipeline",type=string,JSONPath=`.spec.pipelineName`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RollbackPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RollbackPolicySpec `json:"spec"`
	// +optional
	Status RollbackPolicyStatus `json:"status,omitzero"`
}

// RollbackPolicySpec says which environments roll back.
type RollbackPolicySpec struct {
	// PipelineName names a Pipeline in this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	PipelineName string `json:"pipelineName"`
	// Environment narrows the policy to one. The default is all.
	// +optional
	Environment EnvironmentName `json:"environment,omitempty"`
	// FailureThreshold is how many failed checks in a row end a bake.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	FailureThreshold int32 `json:"failureThreshold,omitempty"`
}

// RollbackPolicyStatus says whether the policy is in force, and what it last did.
type RollbackPolicyStatus struct {
	CommonStatus `json:",inline"`

	// LastRollback names the newest rollback Bundle of the policy's environments.
	// +optional
	LastRollback string `json:"lastRollback,omitempty"`
}

// RollbackPolicyList is a list of objects of the kind RollbackPolicy.
// +kubebuilder:object:root=true
type RollbackPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RollbackPolicy `json:"items"`
}

// Common returns the status fields that all kinds share.
func (o *RollbackPolicy) Common() *CommonStatus { return &o.Status.CommonStatus }

// PipelineName returns the Pipeline that the policy is for.
func (o *RollbackPolicy) PipelineName() string { return o.Spec.PipelineName }
