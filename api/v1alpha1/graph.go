package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Graph is the route of one Bundle, with a node for each environment, each of
// its gates, and each MetricCheck that a gate reads. Only the controller writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Pipeline",type=string,JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Graph struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec GraphSpec `json:"spec"`
	// +optional
	Status GraphStatus `json:"status,omitzero"`
}

// BundleReference ties an object to one Bundle, and not to a later one of the
// same name.
type BundleReference struct {
	// Pipeline is the Pipeline's name.
	Pipeline string `json:"pipeline"`
	// Bundle is the Bundle's name.
	Bundle string `json:"bundle"`
	// BundleUID is the Bundle's UID.
	BundleUID types.UID `json:"bundleUID"`
}

// GraphSpec is a Pipeline and its gates, translated for one Bundle.
// +structType=atomic
type GraphSpec struct {
	BundleReference `json:",inline"`

	// Rollback is true for the Graph of a rollback, which never takes another route.
	// +optional
	Rollback bool `json:"rollback,omitempty"`

	// Nodes are in the order in which a release reaches them.
	// +listType=map
	// +listMapKey=name
	Nodes []GraphNode `json:"nodes"`
}

// GraphNode is an environment, which becomes a PromotionStep; a gate, which becomes
// a PolicyGateInstance; or a MetricCheck, which is sampled for a gate.
type GraphNode struct {
	// Name is the environment's name, ENVIRONMENT/NAMESPACE/GATE for a gate, or
	// ENVIRONMENT/NAMESPACE/GATE/CHECK for a MetricCheck.
	Name string `json:"name"`
	// Environment is the environment that the node is, or guards.
	Environment string `json:"environment"`
	// DependsOn names the nodes that must be ready first.
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`
	// Gate is set on a gate's node.
	// +optional
	Gate *BoundGate `json:"gate,omitempty"`

	// MetricCheck is set on a MetricCheck's node.
	// +optional
	MetricCheck *BoundMetricCheck `json:"metricCheck,omitempty"`
}

// IsEnvironment reports whether the node is the promotion itself.
func (n *GraphNode) IsEnvironment() bool { return n.Gate == nil && n.MetricCheck == nil }

// BoundMetricCheck names a MetricCheck and the gate that reads it.
type BoundMetricCheck struct {
	// Name is the MetricCheck's name.
	Name string `json:"name"`

	// Namespace is the MetricCheck's namespace, which is the gate's.
	Namespace string `json:"namespace"`

	// ReadBy names the gate's node, whose state this node has. The gate does not
	// depend on this node, since its answer may not need the metric.
	ReadBy string `json:"readBy"`
}

// NodeState is how far a node has come.
// +kubebuilder:validation:Enum=Waiting;Active;Ready;Failed;Superseded;Stopped
type NodeState string

// The states of a node.
const (
	// NodeWaiting has nodes before it that are not ready.
	NodeWaiting NodeState = "Waiting"
	// NodeActive is a promotion under way, or a gate that is closed.
	NodeActive NodeState = "Active"
	// NodeReady is a verified promotion, or a gate that is open.
	NodeReady NodeState = "Ready"
	// NodeFailed is a failed promotion.
	NodeFailed NodeState = "Failed"
	// NodeSuperseded gave way to a newer Bundle.
	NodeSuperseded NodeState = "Superseded"
	// NodeStopped is downstream of a node that failed or was superseded.
	NodeStopped NodeState = "Stopped"
)

// GraphStatus is the state of each node.
// +structType=atomic
type GraphStatus struct {
	CommonStatus `json:",inline"`

	// Nodes are in the order of the spec.
	// +optional
	// +listType=map
	// +listMapKey=name
	Nodes []GraphNodeStatus `json:"nodes,omitempty"`
}

// GraphNodeStatus is the state of one node.
type GraphNodeStatus struct {
	// Name is the node's name.
	Name string `json:"name"`
	// State is how far the node has come.
	State NodeState `json:"state"`
}

// GraphList is a list of Graphs.
// +kubebuilder:object:root=true
type GraphList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Graph `json:"items"`
}

// Common returns the status fields that all kinds share.
func (g *Graph) Common() *CommonStatus { return &g.Status.CommonStatus }

// PipelineName returns the Pipeline that the Graph belongs to.
func (g *Graph) PipelineName() string { return g.Spec.Pipeline }
