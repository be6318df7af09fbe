package v1beta1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phase names one of a profile's scripts.
type Phase string

// The phases. Uninstall is for an operator to run by hand.
const (
	PhaseInstall   Phase = "install"
	PhaseJoin      Phase = "join"
	PhaseLeave     Phase = "leave"
	PhaseUninstall Phase = "uninstall"
)

// SSHJoinProfile holds the scripts that make a machine a node, and undo that.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=sjp,categories=kpssh;karpenter
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type SSHJoinProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SSHJoinProfileSpec `json:"spec"`
}

// SSHJoinProfileSpec is a version of the scripts.
type SSHJoinProfileSpec struct {
	// Version, when it changes, replaces the profile's nodes and repeats install.
	// +optional
	// +kubebuilder:default="1"
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9._]{1,63}$`
	Version string `json:"version,omitempty"`
	// Scripts run as root in bash, and must be safe to repeat.
	Scripts Scripts `json:"scripts"`
	// Signatures are what "ssh-keygen -Y sign -n kpssh" makes of the scripts.
	// +optional
	Signatures Signatures `json:"signatures,omitzero"`
	// Timeouts bound the scripts.
	// +optional
	// +kubebuilder:default={}
	Timeouts Timeouts `json:"timeouts,omitzero"`
}

// Scripts holds a script a phase.
type Scripts struct {
	// Install prepares a machine. It runs once for each name@version.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	Install string `json:"install,omitempty"`
	// Join starts the kubelet.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=262144
	Join string `json:"join"`
	// Leave stops the kubelet for good, and keeps what install put there.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=262144
	Leave string `json:"leave"`
	// Uninstall undoes install. kpssh never runs it.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	Uninstall string `json:"uninstall,omitempty"`
}

// Signature is an armored SSH signature.
// +kubebuilder:validation:MaxLength=16384
type Signature string

// Signatures holds a signature a phase.
type Signatures struct {
	// +optional
	Install Signature `json:"install,omitempty"`
	// +optional
	Join Signature `json:"join,omitempty"`
	// +optional
	Leave Signature `json:"leave,omitempty"`
	// +optional
	Uninstall Signature `json:"uninstall,omitempty"`
}

// Timeout is a length of time such as 90s or 1h30m.
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}[smh])+$`
// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be more than zero"
type Timeout string

// Duration returns the length of time. The API server admits none that is invalid.
func (t Timeout) Duration() time.Duration {
	duration, _ := time.ParseDuration(string(t))
	return duration
}

// Timeouts holds a timeout a phase.
type Timeouts struct {
	// +optional
	// +kubebuilder:default="10m"
	Install Timeout `json:"install,omitempty"`
	// +optional
	// +kubebuilder:default="5m"
	Join Timeout `json:"join,omitempty"`
	// +optional
	// +kubebuilder:default="3m"
	Leave Timeout `json:"leave,omitempty"`
	// Uninstall is for whoever runs that script.
	// +optional
	Uninstall Timeout `json:"uninstall,omitempty"`
}

// Script is all that a profile says about one phase.
type Script struct {
	// Text is the script itself.
	Text string `json:"text"`
	// Signature signs the text.
	// +optional
	Signature Signature `json:"signature,omitempty"`
	// Timeout bounds a run.
	Timeout Timeout `json:"timeout"`
}

// ID returns name@version.
func (p *SSHJoinProfile) ID() string { return p.Name + "@" + p.Spec.Version }

// Script returns a phase's script, whose text is empty if there is none.
func (p *SSHJoinProfile) Script(phase Phase) Script {
	text, signed, within := p.Spec.Scripts, p.Spec.Signatures, p.Spec.Timeouts
	return map[Phase]Script{
		PhaseInstall:   {text.Install, signed.Install, within.Install},
		PhaseJoin:      {text.Join, signed.Join, within.Join},
		PhaseLeave:     {text.Leave, signed.Leave, within.Leave},
		PhaseUninstall: {text.Uninstall, signed.Uninstall, within.Uninstall},
	}[phase]
}

// Phases returns the phases that kpssh runs and the profile has, in order.
func (p *SSHJoinProfile) Phases() []Phase {
	if p.Spec.Scripts.Install == "" {
		return []Phase{PhaseJoin, PhaseLeave}
	}
	return []Phase{PhaseInstall, PhaseJoin, PhaseLeave}
}

// SSHJoinProfileList is a list of SSHJoinProfiles.
// +kubebuilder:object:root=true
type SSHJoinProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SSHJoinProfile `json:"items"`
}
