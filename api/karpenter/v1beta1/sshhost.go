package v1beta1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The keys of the Secret that sshKeySecretRef names.
const (
	SecretPrivateKey = "privateKey"
	SecretKnownHost  = "knownHost"
)

// The defaults that a client needs before the API server has applied them.
const (
	DefaultHostClass   = "default"
	DefaultShimCommand = "/opt/kpssh/kpssh-shim"
)

// ExecMode says how scripts reach a host.
// +kubebuilder:validation:Enum=Raw;Verified
type ExecMode string

// The ways to run a script.
const (
	// ExecRaw hands scripts to bash.
	ExecRaw ExecMode = "Raw"
	// ExecVerified hands signed scripts to kpssh-shim.
	ExecVerified ExecMode = "Verified"
)

// HostState is where a host is in its cycle.
// +kubebuilder:validation:Enum=Pending;Available;Claimed;InUse;Leaving;Unhealthy;Maintenance
type HostState string

// The states of a host. Only an Available one can be claimed.
const (
	HostPending     HostState = "Pending"
	HostAvailable   HostState = "Available"
	HostClaimed     HostState = "Claimed"
	HostInUse       HostState = "InUse"
	HostLeaving     HostState = "Leaving"
	HostUnhealthy   HostState = "Unhealthy"
	HostMaintenance HostState = "Maintenance"
)

// SSHHost is a machine that Karpenter may join to the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kpssh;karpenter
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=`.spec.address`
// +kubebuilder:printcolumn:name=Class,type=string,JSONPath=`.metadata.labels.karpenter\.dklesev\.github\.io/host-class`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Claim,type=string,JSONPath=`.status.claimRef.name`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Installed,type=string,JSONPath=`.status.installedProfile`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type SSHHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SSHHostSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={state:Pending}
	Status SSHHostStatus `json:"status,omitzero"`
}

// SSHHostSpec says how to reach a machine, and what it offers.
// +kubebuilder:validation:XValidation:rule="self.execMode != 'Verified' || has(self.trustedSigners) && size(self.trustedSigners) > 0",message="execMode Verified needs trustedSigners"
type SSHHostSpec struct {
	// Address is the machine's DNS name or IP address, with no port or brackets.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="address is immutable: leave would run on another machine"
	// +kubebuilder:validation:XValidation:rule="isIP(self) || self.matches('^[A-Za-z0-9_][-A-Za-z0-9_.]*$')",message="must be a DNS name or an IP address, with no port or brackets"
	Address string `json:"address"`

	// Port is where its SSH server listens.
	// +optional
	// +kubebuilder:default=22
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// User is who logs in. Anyone but root needs sudo without a password.
	// +optional
	// +kubebuilder:default=root
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	User string `json:"user,omitempty"`

	// SSHKeySecretRef names a Secret with the key privateKey, and perhaps knownHost.
	SSHKeySecretRef Reference `json:"sshKeySecretRef"`

	// NodeAddress is the Node's IP address, if that is not the one dialled.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="size(self) == 0 || isIP(self)",message="must be an IP address"
	NodeAddress string `json:"nodeAddress,omitempty"`

	// Capacity is what the machine offers: cpu, memory and any extended resources.
	// Add ephemeral-storage if pods ask for it.
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="'cpu' in self && 'memory' in self",message="needs cpu and memory"
	Capacity corev1.ResourceList `json:"capacity"`

	// ExecMode is Raw, or Verified to run only signed scripts through kpssh-shim.
	// +optional
	// +kubebuilder:default=Raw
	ExecMode ExecMode `json:"execMode,omitempty"`

	// TrustedSigners are the OpenSSH public keys whose scripts a Verified host runs.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=8192
	TrustedSigners []string `json:"trustedSigners,omitempty"`

	// ShimCommand starts kpssh-shim on a Verified host, where no ForceCommand overrides it.
	// +optional
	// +kubebuilder:default="/opt/kpssh/kpssh-shim"
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_./][-A-Za-z0-9_./=+@:, ]*$`
	ShimCommand string `json:"shimCommand,omitempty"`
}

// SSHHostStatus is all that kpssh remembers about a machine.
type SSHHostStatus struct {
	v1alpha1.CommonStatus `json:",inline"`

	// State is where the host is in its cycle.
	// +optional
	State HostState `json:"state,omitempty"`
	// ClaimRef is the NodeClaim that holds the host.
	// +optional
	ClaimRef *ClaimReference `json:"claimRef,omitempty"`
	// Join is the latest join that may have changed the machine.
	// +optional
	Join *JoinRecord `json:"join,omitempty"`
	// LeavingSince is when the host became Leaving.
	// +optional
	LeavingSince *metav1.Time `json:"leavingSince,omitempty"`
	// LastFailure is the latest failed join, until one succeeds.
	// +optional
	LastFailure *JoinFailure `json:"lastFailure,omitempty"`
	// BootstrapTokenIDs are the public halves of the tokens still to be deleted.
	// +optional
	BootstrapTokenIDs []string `json:"bootstrapTokenIDs,omitempty"`
	// InstalledProfile is the name@version whose install last succeeded.
	// +optional
	InstalledProfile string `json:"installedProfile,omitempty"`
	// HostKey is the pinned public key of the SSH server.
	// +optional
	HostKey string `json:"hostKey,omitempty"`
	// ObservedCapacity is the CPUs and memory that the last probe found.
	// +optional
	ObservedCapacity corev1.ResourceList `json:"observedCapacity,omitempty"`
	// ObservedArch is the machine's architecture, as Kubernetes names it.
	// +optional
	ObservedArch string `json:"observedArch,omitempty"`
}

// ClaimReference is a NodeClaim's hold on a host.
type ClaimReference struct {
	// Name is the NodeClaim's name.
	Name string `json:"name"`
	// UID tells it from a later NodeClaim of the same name.
	UID types.UID `json:"uid"`
	// InstanceType is what the host was launched as.
	// +optional
	InstanceType string `json:"instanceType,omitempty"`
	// ProviderID is empty until a Node is adopted, if the node class adopts.
	// +optional
	ProviderID string `json:"providerID,omitempty"`
}

// JoinPhase is how far a join has come.
// +kubebuilder:validation:Enum=Started;Joined;Left
type JoinPhase string

// The phases of a join. Leave is owed in all but the last.
const (
	JoinStarted JoinPhase = "Started"
	JoinJoined  JoinPhase = "Joined"
	JoinLeft    JoinPhase = "Left"
)

// JoinRecord holds what it takes to undo a join once its profile and node class
// have changed or gone.
type JoinRecord struct {
	// Phase is how far the join has come.
	Phase JoinPhase `json:"phase"`
	// Profile is the profile's name@version.
	Profile string `json:"profile"`
	// NodeClassHash covers the fields of the node class that shape a node.
	// +optional
	NodeClassHash string `json:"nodeClassHash,omitempty"`
	// ClaimCreated is when the NodeClaim was made. No older Node is adopted.
	// +optional
	ClaimCreated *metav1.Time `json:"claimCreated,omitempty"`
	// ProviderID is the Node's, once it is known.
	// +optional
	ProviderID string `json:"providerID,omitempty"`
	// Variables are the scripts' input, but for the token and the secrets.
	// +optional
	Variables map[string]string `json:"variables,omitempty"`
	// SecretName names the node class's join Secret.
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// Leave is the profile's leave script as it was then.
	Leave Script `json:"leave"`
}

// JoinFailure describes a run of failed joins.
type JoinFailure struct {
	// Count is how many have failed in a row.
	Count int32 `json:"count"`
	// Time is when the last one failed.
	Time metav1.Time `json:"time"`
	// Reason is the cause in a word.
	Reason string `json:"reason"`
	// Message holds the end of the script's output, with secrets masked.
	Message string `json:"message"`
}

// Common returns the conditions.
func (h *SSHHost) Common() *v1alpha1.CommonStatus { return &h.Status.CommonStatus }

// Class returns the host's class.
func (h *SSHHost) Class() string { return cmp.Or(h.Labels[LabelHostClass], DefaultHostClass) }

// SSHHostList is a list of SSHHosts.
// +kubebuilder:object:root=true
type SSHHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SSHHost `json:"items"`
}
