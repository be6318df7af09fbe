package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PromotionAction is something that a person asks of a Pipeline, and the record of who did.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Pipeline",type=string,JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.spec.bundle`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.createdBy`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PromotionAction struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec cannot be changed"
	Spec PromotionActionSpec `json:"spec"`
}

// Action is what is asked.
// +kubebuilder:validation:Enum=promote;retry;abort;pause;resume
type Action string

// The actions.
const (
	// ActionPromote sends a Bundle on to an environment beyond its target, or to
	// one from which it is held back.
	ActionPromote Action = "promote"
	// ActionRetry starts a failed promotion again.
	ActionRetry Action = "retry"
	// ActionAbort fails a promotion that has no verdict.
	ActionAbort Action = "abort"
	// ActionPause only records who set spec.paused.
	ActionPause Action = "pause"
	// ActionResume only records who cleared it.
	ActionResume Action = "resume"
)

// PromotionActionSpec names the action and what it is for.
// +kubebuilder:validation:XValidation:rule="self.action in ['pause', 'resume'] || (has(self.bundle) && has(self.bundleUID) && has(self.environment))",message="promote, retry and abort need bundle, bundleUID and environment"
type PromotionActionSpec struct {
	// Pipeline is the Pipeline's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Pipeline string `json:"pipeline"`
	// Action is what is asked.
	Action Action `json:"action"`
	// Bundle is the Bundle's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Bundle string `json:"bundle,omitempty"`
	// BundleUID keeps the action from reaching a later Bundle of the same name.
	// +optional
	BundleUID types.UID `json:"bundleUID,omitempty"`
	// Environment is the environment's name.
	// +optional
	Environment EnvironmentName `json:"environment,omitempty"`
	// Reason is kept for the record.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`
	// CreatedBy must be the user name of whoever creates the object.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	CreatedBy string `json:"createdBy,omitempty"`
}

// PromotionActionList is a list of objects of the kind PromotionAction.
// +kubebuilder:object:root=true
type PromotionActionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PromotionAction `json:"items"`
}

// PipelineName returns the Pipeline that the action is for.
func (o *PromotionAction) PipelineName() string { return o.Spec.Pipeline }
