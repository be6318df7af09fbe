package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Approval lets a change land that waits with approval: manual, or on a branch with no forge.
// Creating one needs the RBAC verb "approve" on the Pipeline.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.spec.bundle`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.createdBy`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Approval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec cannot be changed"
	Spec ApprovalSpec `json:"spec"`
}

// ApprovalSpec names the promotion that is approved.
type ApprovalSpec struct {
	// Pipeline narrows the right that is needed to one Pipeline. Without it the
	// creator must be allowed to approve for the whole namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Pipeline string `json:"pipeline,omitempty"`

	Decision `json:",inline"`
}

// Decision is a person's word on one Bundle at one environment.
type Decision struct {
	// Bundle is the Bundle's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Bundle string `json:"bundle"`
	// BundleUID keeps the decision from reaching a later Bundle of the same name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	BundleUID types.UID `json:"bundleUID"`
	// Environment is the environment's name.
	Environment EnvironmentName `json:"environment"`
	// CreatedBy must be the user name of whoever creates the object.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	CreatedBy string `json:"createdBy,omitempty"`
}

// ApprovalList is a list of objects of the kind Approval.
// +kubebuilder:object:root=true
type ApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Approval `json:"items"`
}
