package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IsolationProfile is a preset that says how far a tenant cluster is trusted.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Managed",type=boolean,JSONPath=`.spec.managedDataplane`
// +kubebuilder:printcolumn:name="Pod Security",type=string,JSONPath=`.spec.podSecurity`
// +kubebuilder:printcolumn:name="Egress",type=string,JSONPath=`.spec.network.egress`
// +kubebuilder:printcolumn:name="Mesh",type=boolean,JSONPath=`.spec.network.mesh`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type IsolationProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec IsolationProfileSpec `json:"spec"`
}

// IsolationProfileSpec is what a cluster's tenant and its workloads may do.
// +kubebuilder:validation:XValidation:rule="!(has(self.managedDataplane) && self.managedDataplane && has(self.network) && has(self.network.mesh) && self.network.mesh)",message="a managed dataplane never joins a mesh"
type IsolationProfileSpec struct {
	// ManagedDataplane withholds every administrator's credential from the tenant,
	// whose work is then applied without cluster-scoped rights.
	// +optional
	ManagedDataplane bool `json:"managedDataplane,omitempty"`

	// PodSecurity is enforced in every workload namespace, present and future.
	// +optional
	PodSecurity PodSecurityLevel `json:"podSecurity,omitempty"`

	// Network is what the nodes may reach.
	// +optional
	Network NetworkIsolation `json:"network,omitzero"`

	// Provisioners are those allowed. Empty allows all.
	// +optional
	// +kubebuilder:validation:MaxItems=8
	Provisioners []Provisioner `json:"provisioners,omitempty"`
}

// PodSecurityLevel is one of Kubernetes' Pod Security Standards.
// +kubebuilder:validation:Enum=privileged;baseline;restricted
type PodSecurityLevel string

// PodSecurityPrivileged is the level that forbids nothing.
const PodSecurityPrivileged PodSecurityLevel = "privileged"

// EgressMode says whether nodes may reach what has not been listed.
// +kubebuilder:validation:Enum=open;scoped
type EgressMode string

// The egress modes.
const (
	EgressOpen   EgressMode = "open"
	EgressScoped EgressMode = "scoped"
)

// NetworkIsolation is enforced on the management side, on the pods of the nodes' VMs.
type NetworkIsolation struct {
	// Egress is open, the default, or scoped. Scoped nodes reach only their control
	// plane, each other, DNS and what is listed. Open ones also reach the internet,
	// and the tenant's own namespace and clusters.
	// +optional
	Egress EgressMode `json:"egress,omitempty"`

	// Mesh lets a TenantMeshLink open further Services.
	// +optional
	Mesh bool `json:"mesh,omitempty"`

	// PlatformEgress is what every cluster of this profile may reach, such as
	// registries. An entry is CIDR, CIDR:PORT or NAMESPACE/SERVICE:PORT.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=140
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[0-9a-fA-F.:]+/[0-9]{1,3}(:[0-9]{1,5})?$') || self.matches('^[-a-z0-9]+/[-a-z0-9]+:[0-9]{1,5}$')",message="must be CIDR, CIDR:PORT or NAMESPACE/SERVICE:PORT; network policies cannot name hosts"
	PlatformEgress []string `json:"platformEgress,omitempty"`

	// ClientRanges are the CIDRs from which the cluster's Services of type LoadBalancer
	// can be reached, beside the tenant's namespace. Empty means anywhere, or with a
	// managed dataplane nowhere.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=50
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a CIDR, such as 192.0.2.0/24"
	ClientRanges []string `json:"clientRanges,omitempty"`

	// RegistryMirrors are where new nodes pull images from. PlatformEgress must open the way to them.
	// +optional
	// +listType=map
	// +listMapKey=registry
	// +kubebuilder:validation:MaxItems=32
	RegistryMirrors []RegistryMirror `json:"registryMirrors,omitempty"`
}

// RegistryMirror is a server that has the images of a registry.
type RegistryMirror struct {
	// Registry is a host as images name it, such as docker.io, or * for all that are not listed.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^(\*|[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?)$`
	Registry string `json:"registry"`
	// URL is the mirror's. A path, if it has one, takes the place of /v2.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://[-.a-zA-Z0-9]+(:[0-9]{1,5})?(/[-._a-zA-Z0-9]+)*/?$`
	URL string `json:"url"`
	// CA holds the PEM certificates to trust for it, beside those of the node's image.
	// +optional
	// +kubebuilder:validation:MaxLength=10240
	// +kubebuilder:validation:Pattern=`^(\s*-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----)+\s*$`
	CA string `json:"ca,omitempty"`
}

// IsolationProfileList is a list of IsolationProfiles.
// +kubebuilder:object:root=true
type IsolationProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IsolationProfile `json:"items"`
}
