package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ComponentProfile is a preset that says what is installed in a tenant cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Includes",type=string,JSONPath=`.spec.include`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ComponentProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ComponentProfileSpec `json:"spec"`
}

// ComponentProfileSpec is node groups and add-ons.
type ComponentProfileSpec struct {
	// Include names profiles to start from. Of two node groups or components with
	// one name the later replaces the earlier, and this profile's own come last.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Include []string `json:"include,omitempty"`

	// Version is that of clusters which name none.
	// +optional
	Version KubernetesVersion `json:"version,omitempty"`

	// NodeGroups are the kinds of node, and the bounds within which a cluster may choose.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[a-z]([-a-z0-9]{0,18}[a-z0-9])?$'))",message="a node group's name must start with a letter, and have at most 20 lower-case letters, digits and dashes"
	NodeGroups map[string]NodeGroup `json:"nodeGroups,omitempty"`

	// Components are Helm charts.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Components []Component `json:"components,omitempty"`
}

// NodeGroup is a set of like nodes. Without bounds it has one node.
type NodeGroup struct {
	Replicas `json:",inline"`
	// CPU is the number of cores of a node. The default is 2.
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Memory is that of a node. The default is 4Gi.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
	// GPUs has a device's resource name, as KubeVirt knows it, for each GPU of a node.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	GPUs []string `json:"gpus,omitempty"`
	// Image is the container disk that nodes boot from. ${KUBERNETES_VERSION}
	// stands for the cluster's version. The default is
	// quay.io/capk/ubuntu-2404-container-disk:${KUBERNETES_VERSION}.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
}

// ChartSource is one version of a Helm chart.
type ChartSource struct {
	// Chart is oci://HOST/PATH/NAME, https://REPOSITORY/NAME,
	// git+https://HOST/REPOSITORY//FOLDER, builtin:kpssh, builtin:jupyter or
	// builtin:kubevirt-csi.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^(oci://|(git\+)?https?://|builtin:)[^\s@?#]+$`
	Chart string `json:"chart"`
	// Version is exact. For Git it is a tag, a commit or a branch. A built-in chart has none.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`
}

// RunsOn is the side on which a component is installed.
// +kubebuilder:validation:Enum=cluster;management
type RunsOn string

// The sides.
const (
	RunsOnCluster    RunsOn = "cluster"
	RunsOnManagement RunsOn = "management"
)

// Component is an add-on.
type Component struct {
	// Name is also the Helm release's.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name        string `json:"name"`
	ChartSource `json:",inline"`

	// Namespace is made if need be. It defaults to the name. Unless it is default, it is exempt
	// from Pod Security.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// Values are the chart's. In them ${CLUSTER_NAME} stands for the cluster's name,
	// and ${MACHINERY_NAMESPACE} for the namespace of its machinery.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// DependsOn names the components that must be ready first.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	DependsOn []string `json:"dependsOn,omitempty"`

	// Provisioners are those whose clusters get the component; others list it as
	// skipped. Empty means all.
	// +optional
	// +kubebuilder:validation:MaxItems=8
	Provisioners []Provisioner `json:"provisioners,omitempty"`

	// Retired keeps the component in the clusters that have it, until they set
	// dropRetired, and installs it in no other.
	// +optional
	Retired bool `json:"retired,omitempty"`

	// RunsOn is cluster, the default, or management: in the namespace of the
	// cluster's machinery, with rights there alone.
	// +optional
	RunsOn RunsOn `json:"runsOn,omitempty"`
}

// ComponentProfileList is a list of ComponentProfiles.
// +kubebuilder:object:root=true
type ComponentProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ComponentProfile `json:"items"`
}
