// Package nodeclass holds SSHNodeClass, the one kind of kpssh that Karpenter
// reads. It is apart so that clients of the others need not link Karpenter's
// libraries.
//
// +kubebuilder:object:generate=true
// +groupName=karpenter.dklesev.github.io
// +versionName=v1beta1
package nodeclass

import (
	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Kind is what a NodePool's nodeClassRef names.
const Kind = "SSHNodeClass"

// AddToScheme registers every kind of the group.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(v1beta1.GroupVersion, &SSHNodeClass{}, &SSHNodeClassList{})
	return v1beta1.AddToScheme(scheme)
}

// SSHNodeClass ties a NodePool to hosts and to a join profile.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=snc,categories=kpssh;karpenter
// +kubebuilder:printcolumn:name=Profile,type=string,JSONPath=`.status.profile`
// +kubebuilder:printcolumn:name=Hosts,type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type SSHNodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec v1beta1.SSHNodeClassSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// Status says whether nodes of the class can be launched.
type Status struct {
	v1alpha1.CommonStatus `json:",inline"`

	// Profile is the name@version that new nodes join with.
	// +optional
	Profile string `json:"profile,omitempty"`
	// Hosts is how many hosts the class selects.
	// +optional
	Hosts int32 `json:"hosts"`
}

// Common returns the conditions.
func (c *SSHNodeClass) Common() *v1alpha1.CommonStatus { return &c.Status.CommonStatus }

// GetConditions returns the conditions in Karpenter's type.
func (c *SSHNodeClass) GetConditions() []status.Condition {
	conditions := make([]status.Condition, len(c.Status.Conditions))
	for i, condition := range c.Status.Conditions {
		conditions[i] = status.Condition(condition)
	}
	return conditions
}

// SetConditions replaces the conditions.
func (c *SSHNodeClass) SetConditions(conditions []status.Condition) {
	c.Status.Conditions = make([]metav1.Condition, len(conditions))
	for i, condition := range conditions {
		c.Status.Conditions[i] = metav1.Condition(condition)
	}
}

// StatusConditions is how Karpenter reads Ready.
func (c *SSHNodeClass) StatusConditions(options ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(c, options...)
}

// SSHNodeClassList is a list of SSHNodeClasses.
// +kubebuilder:object:root=true
type SSHNodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SSHNodeClass `json:"items"`
}
