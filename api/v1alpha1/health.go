package v1alpha1

// HealthType is what Sluice asks about a release's health.
// +kubebuilder:validation:Enum=resource;none
type HealthType string

// The health types.
const (
	// HealthResource checks Deployments, StatefulSets and DaemonSets.
	HealthResource HealthType = "resource"
	// HealthNone checks nothing, and the release is shown as unchecked.
	HealthNone HealthType = "none"
)

// Health is how a release is proved healthy. With neither a resource nor a
// label selector, the environment's rendered workloads are checked.
// +kubebuilder:validation:XValidation:rule="!(has(self.labelSelector) && has(self.resource) && has(self.resource.name))",message="give health.resource.name or health.labelSelector, not both"
type Health struct {
	// Type is what to ask.
	// +optional
	// +kubebuilder:default=resource
	Type HealthType `json:"type,omitempty"`

	// Timeout is how long the release may take to become healthy.
	// +optional
	// +kubebuilder:default="10m"
	Timeout Duration `json:"timeout,omitempty"`

	// Resource is the object to check.
	// +optional
	Resource *HealthTarget `json:"resource,omitempty"`

	// LabelSelector checks every object of the resource's kind and namespace
	// that has these labels.
	// +optional
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	LabelSelector map[string]string `json:"labelSelector,omitempty"`
}

// HealthTarget names the object whose health counts.
type HealthTarget struct {
	// Kind defaults to Deployment.
	// +optional
	// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet
	Kind string `json:"kind,omitempty"`
	// Name defaults to the Pipeline's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// Namespace defaults to apply.namespace, else to the Pipeline's namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Delivery names the controller that rolls a release out.
type Delivery struct {
	// Delegate is another spelling of health.type.
	// +optional
	// +kubebuilder:validation:Enum=none;argoRollouts;flagger
	Delegate string `json:"delegate,omitempty"`
}

// HealthType returns what the environment asks about health.
func (e *Environment) HealthType() HealthType { return e.Health.Type }
