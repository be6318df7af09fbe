package v1alpha1

import (
	"crypto/sha256"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The presets of a cluster that names none.
const (
	DefaultIsolationProfile = "standard"
	DefaultComponentProfile = "standard-addons"
)

// Where a cluster's administrator credential is kept.
const (
	// AccessSecret, in the machinery's namespace, is the one that Sluice uses.
	AccessSecret = "sluice-access"
	// KubeconfigKey is the key in that Secret, and in the tenant's copy.
	KubeconfigKey = "value"
)

// Provisioner is what makes a cluster.
// +kubebuilder:validation:Enum=kamaji;existing;local
type Provisioner string

// The provisioners.
const (
	ProvisionerKamaji   Provisioner = "kamaji"
	ProvisionerExisting Provisioner = "existing"
	ProvisionerLocal    Provisioner = "local"
)

// Kubernetes is a cluster of the tenant that owns the namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=kuberneteses,singular=kubernetes,categories=sluice
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="metadata.name must start with a letter, and have at most 40 lower-case letters, digits and dashes"
// +kubebuilder:printcolumn:name="Isolation",type=string,JSONPath=`.spec.isolationProfile`
// +kubebuilder:printcolumn:name="Components",type=string,JSONPath=`.spec.componentProfile`
// +kubebuilder:printcolumn:name="Provisioner",type=string,JSONPath=`.status.provisioner`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Kubernetes struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec KubernetesSpec `json:"spec"`
	// +optional
	Status KubernetesStatus `json:"status,omitzero"`
}

// KubernetesSpec names two presets, and chooses within what they allow.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.provisioner) || has(self.provisioner) && self.provisioner == oldSelf.provisioner",message="provisioner cannot be changed"
type KubernetesSpec struct {
	// IsolationProfile says how far the cluster is trusted. It cannot be changed.
	// +optional
	// +kubebuilder:default=standard
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="isolationProfile cannot be changed; create another cluster"
	IsolationProfile string `json:"isolationProfile,omitempty"`

	// ComponentProfile says what is installed in the cluster.
	// +optional
	// +kubebuilder:default=standard-addons
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ComponentProfile string `json:"componentProfile,omitempty"`

	// DropRetired uninstalls the components that the ComponentProfile has retired.
	// +optional
	DropRetired bool `json:"dropRetired,omitempty"`

	// Version defaults to the ComponentProfile's.
	// +optional
	Version KubernetesVersion `json:"version,omitempty"`

	// Provisioner defaults to the controller's --default-provisioner. It cannot be changed.
	// +optional
	Provisioner Provisioner `json:"provisioner,omitempty"`

	// KubeconfigSecretRef names the cluster that the provisioner existing adopts.
	// +optional
	KubeconfigSecretRef *KubeconfigReference `json:"kubeconfigSecretRef,omitempty"`

	// NodeGroups narrows the bounds of the ComponentProfile's node groups.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeGroups map[string]Replicas `json:"nodeGroups,omitempty"`

	// Egress lists the Services of this namespace that the nodes may reach where
	// egress is scoped.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Egress []Egress `json:"egress,omitempty"`
}

// KubernetesVersion is a release of Kubernetes, such as v1.34.1.
// +kubebuilder:validation:Pattern=`^v?1\.[0-9]{1,3}\.[0-9]{1,3}$`
type KubernetesVersion string

// Replicas bounds the size of a node group.
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas may not be above maxReplicas"
type Replicas struct {
	// MinReplicas is the fewest nodes.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// MaxReplicas is the most nodes.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// Egress is a port of a Service in the cluster's own namespace.
type Egress struct {
	// Service is the Service's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Service string `json:"service"`
	// Port is one of the Service's ports.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// KubernetesStatus is what has been made, and what it guarantees.
type KubernetesStatus struct {
	CommonStatus `json:",inline"`

	// Provisioner is the one that made the cluster.
	// +optional
	Provisioner Provisioner `json:"provisioner,omitempty"`
	// Namespace holds the cluster's machinery. The tenant has no rights there.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Endpoint is the address of the cluster's API server.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
	// Version is the one that the API server reports.
	// +optional
	Version string `json:"version,omitempty"`
	// KubeconfigSecret holds the administrator's kubeconfig under the key value,
	// in this namespace. It is empty where that is withheld.
	// +optional
	KubeconfigSecret string `json:"kubeconfigSecret,omitempty"`
	// ViewerSecret holds a kubeconfig that can only read, under the key value, where
	// the administrator's is withheld.
	// +optional
	ViewerSecret string `json:"viewerSecret,omitempty"`
	// ManagedDataplane says that the tenant has no administrator's credential and no cluster-scoped rights.
	// +optional
	ManagedDataplane bool `json:"managedDataplane,omitempty"`
	// PodSecurity is the level that is enforced in workload namespaces, if any.
	// +optional
	PodSecurity PodSecurityLevel `json:"podSecurity,omitempty"`
	// Limitations are the guarantees that the cluster does not give, and the parts
	// of its spec that have no effect.
	// +optional
	Limitations []string `json:"limitations,omitempty"`
	// Components are the add-ons, in the order of installing.
	// +optional
	Components []ComponentStatus `json:"components,omitempty"`
	// Furnished says that the add-ons have all been installed once. From then on the
	// cluster takes work whatever state they are in.
	// +optional
	Furnished bool `json:"furnished,omitempty"`
	// Inventory is what the provisioner made in the machinery's namespace.
	// +optional
	Inventory []ObjectReference `json:"inventory,omitempty"`
	// DeletionDeadline is when a deletion stops waiting for what was placed on the cluster to go.
	// +optional
	DeletionDeadline *metav1.Time `json:"deletionDeadline,omitempty"`
}

// ComponentStatus is the state of one add-on.
type ComponentStatus struct {
	// Name is the component's.
	Name string `json:"name"`
	// RunsOn is where it was installed.
	// +optional
	RunsOn       RunsOn `json:"runsOn,omitempty"`
	Installation `json:",inline"`
}

// InstallState is how far a chart has got.
type InstallState string

// The states of a release.
const (
	ChartWaiting    InstallState = "Waiting"
	ChartInstalling InstallState = "Installing"
	ChartReady      InstallState = "Ready"
	ChartDegraded   InstallState = "Degraded"
	ChartFailed     InstallState = "Failed"
	ChartSkipped    InstallState = "Skipped"
	ChartRemoving   InstallState = "Removing"
)

// Installer is who installs a chart.
type Installer string

// The installers.
const (
	InstallerFlux   Installer = "Flux"
	InstallerSluice Installer = "Sluice"
)

// Installation is the state of one installation of a chart.
type Installation struct {
	// State is Waiting, Installing, Ready, Degraded, Failed, Skipped or Removing.
	// +optional
	State InstallState `json:"state,omitempty"`
	// Message says why.
	// +optional
	Message string `json:"message,omitempty"`
	// Version is the chart's, as last applied.
	// +optional
	Version string `json:"version,omitempty"`
	// Delivery is Flux or Sluice. It stays the same while anything is installed.
	// +optional
	Delivery Installer `json:"delivery,omitempty"`
	// Digest identifies the chart and values that were last applied in full.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Inventory is what was applied: the chart's objects, or Flux's.
	// +optional
	Inventory []ObjectReference `json:"inventory,omitempty"`
	// Apply is how far the last apply has come.
	// +optional
	Apply *ApplyStatus `json:"apply,omitempty"`
	// Hooks are the Helm hooks that the last apply has run, in order.
	// +optional
	Hooks []HookStatus `json:"hooks,omitempty"`
}

// KubernetesList is a list of clusters.
// +kubebuilder:object:root=true
type KubernetesList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Kubernetes `json:"items"`
}

// Common returns the status fields that all kinds share.
func (k *Kubernetes) Common() *CommonStatus { return &k.Status.CommonStatus }

// MachineryNamespace names the namespace of the cluster's machinery. The hash
// keeps the clusters of different tenants apart, whatever they are called.
func (k *Kubernetes) MachineryNamespace() string {
	hash := sha256.Sum256([]byte(k.Namespace + "/" + k.Name))
	return fmt.Sprintf("sluice-cluster-%.30s-%x", k.Name, hash[:8])
}

// AdminSecret names the Secret that holds the administrator's kubeconfig.
func (k *Kubernetes) AdminSecret() string { return k.Name + "-admin-kubeconfig" }

// ViewerSecret names the Secret that holds the read-only kubeconfig.
func (k *Kubernetes) ViewerSecret() string { return k.Name + "-viewer-kubeconfig" }
