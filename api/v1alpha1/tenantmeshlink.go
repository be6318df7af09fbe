package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LabelShared, with the value "true", lets any tenant link to a Service. Only the operator may set it.
const LabelShared = "sluice.dev/shared"

// TenantMeshLink lets the nodes of a cluster reach Services of the management cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TenantMeshLink struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TenantMeshLinkSpec `json:"spec"`
	// +optional
	Status TenantMeshLinkStatus `json:"status,omitzero"`
}

// TenantMeshLinkSpec is a cluster and what it may reach.
type TenantMeshLinkSpec struct {
	// Cluster names a Kubernetes in this namespace whose IsolationProfile allows a mesh.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Cluster string `json:"cluster"`

	// Services are the tenant's own, or have the label sluice.dev/shared: "true".
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Services []MeshService `json:"services"`
}

// MeshService is a port of a Service.
type MeshService struct {
	// Namespace defaults to the link's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// Name is the Service's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Port is one of the Service's ports.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// TenantMeshLinkStatus says whether every Service is open.
type TenantMeshLinkStatus struct {
	CommonStatus `json:",inline"`
}

// TenantMeshLinkList is a list of TenantMeshLinks.
// +kubebuilder:object:root=true
type TenantMeshLinkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TenantMeshLink `json:"items"`
}

// Common returns the status fields that all kinds share.
func (l *TenantMeshLink) Common() *CommonStatus { return &l.Status.CommonStatus }
