// Package v1beta1 holds the kinds of kpssh, the Karpenter provider for machines
// that are reachable over SSH.
//
// It imports nothing of Karpenter. SSHNodeClass has to implement one of
// Karpenter's interfaces, so that kind is in package nodeclass, and only its
// spec is here.
//
// +kubebuilder:object:generate=true
// +groupName=karpenter.dklesev.github.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is the API group, and the prefix of every label and annotation.
const Group = "karpenter.dklesev.github.io"

// DefaultNamespace holds the hosts and their Secrets unless another is chosen.
const DefaultNamespace = "kpssh-system"

// Keys in the metadata of objects.
const (
	// LabelHostClass groups hosts of one size. Their Nodes carry it too.
	LabelHostClass = Group + "/host-class"
	// LabelManaged is "true" on every Node that kpssh joined.
	LabelManaged = Group + "/managed"
	// AnnotationMaintenance, whatever its value, keeps a host from being claimed.
	AnnotationMaintenance = Group + "/maintenance"
	// AnnotationHost names the host of a NodeClaim and of its Node.
	AnnotationHost = Group + "/host"
	// FinalizerRelease keeps an SSHHost, and the Secret with its key, until its machine has been released.
	FinalizerRelease = Group + "/release"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1beta1"}

// AddToScheme registers SSHHost and SSHJoinProfile.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SSHHost{}, &SSHHostList{}, &SSHJoinProfile{}, &SSHJoinProfileList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Reference names an object whose kind and namespace the field implies.
type Reference struct {
	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}
