package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProviderIDSource says who chooses a Node's provider ID.
// +kubebuilder:validation:Enum=Static;Adopt
type ProviderIDSource string

// The sources of a provider ID.
const (
	// ProviderIDStatic is kpssh://NAMESPACE/HOST, which join gives to the kubelet.
	ProviderIDStatic ProviderIDSource = "Static"
	// ProviderIDAdopt is that of the Node which registers with the host's address.
	ProviderIDAdopt ProviderIDSource = "Adopt"
)

// SSHNodeClassSpec says which hosts a NodePool draws on, and how they join.
type SSHNodeClassSpec struct {
	// HostSelector narrows the pool. Without it every host is selected.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty"`

	// JoinProfileRef names the SSHJoinProfile.
	JoinProfileRef Reference `json:"joinProfileRef"`

	// Vars reach scripts as KPSSH_VAR_<key>. They are not secret.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^[A-Za-z0-9_]+$'))",message="keys may hold only letters, digits and underscores"
	Vars map[string]Var `json:"vars,omitempty"`

	// JoinSecretRef names a Secret in the pool's namespace, whose entries reach
	// scripts as KPSSH_SECRET_<KEY>.
	// +optional
	JoinSecretRef *Reference `json:"joinSecretRef,omitempty"`

	// ProviderIDSource is Static, or Adopt where the join chooses the provider ID.
	// +optional
	// +kubebuilder:default=Static
	ProviderIDSource ProviderIDSource `json:"providerIDSource,omitempty"`

	// PricePerCPUHour is what Karpenter weighs when it chooses and consolidates.
	// +optional
	// +kubebuilder:default="0.02"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?$`
	PricePerCPUHour string `json:"pricePerCPUHour,omitempty"`

	// KubeReserved is the part of a host that pods cannot have. Unless given, cpu
	// is 80m and memory 300Mi.
	// +optional
	// +kubebuilder:validation:MaxProperties=8
	KubeReserved corev1.ResourceList `json:"kubeReserved,omitempty"`

	// MaxPods is how many pods a node holds.
	// +optional
	// +kubebuilder:default=110
	// +kubebuilder:validation:Minimum=1
	MaxPods int32 `json:"maxPods,omitempty"`

	// Cluster is what nodes join. What it leaves out comes from the ConfigMap
	// kube-public/cluster-info.
	// +optional
	Cluster Cluster `json:"cluster,omitzero"`
}

// Var is the value of a variable.
// +kubebuilder:validation:MaxLength=8192
type Var string

// Cluster says how a node finds and trusts the API server.
type Cluster struct {
	// Endpoint is the API server's URL, as hosts reach it.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https://[^\s"'\\]+$`
	Endpoint string `json:"endpoint,omitempty"`
	// CABundle is the cluster's certificate authority in PEM, base64-encoded.
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`
}

// JoinSecretName returns the join Secret's name, which is empty if there is none.
func (s *SSHNodeClassSpec) JoinSecretName() string {
	if s.JoinSecretRef == nil {
		return ""
	}
	return s.JoinSecretRef.Name
}
