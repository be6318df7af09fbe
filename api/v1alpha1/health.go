package v1alpha1

// HealthType is what Sluice asks about a release's health.
// +kubebuilder:validation:Enum=resource;argocd;flux;argoRollouts;flagger;none
type HealthType string

// The health types.
const (
	// HealthResource checks Deployments, StatefulSets and DaemonSets.
	HealthResource HealthType = "resource"
	// HealthArgoCD checks an Argo CD Application.
	HealthArgoCD HealthType = "argocd"
	// HealthFlux checks a Flux Kustomization or HelmRelease.
	HealthFlux HealthType = "flux"
	// HealthArgoRollouts checks an Argo Rollout.
	HealthArgoRollouts HealthType = "argoRollouts"
	// HealthFlagger checks a Flagger Canary.
	HealthFlagger HealthType = "flagger"
	// HealthNone checks nothing, and the release is shown as unchecked.
	HealthNone HealthType = "none"
)

// Health is how a release is proved healthy. With the type resource, and neither
// a resource nor a label selector, the environment's rendered workloads are checked.
// +kubebuilder:validation:XValidation:rule="!(has(self.labelSelector) && has(self.resource) && has(self.resource.name))",message="give health.resource.name or health.labelSelector, not both"
// +kubebuilder:validation:XValidation:rule="!(has(self.cluster) && has(self.kubeconfigSecretRef))",message="give health.cluster or health.kubeconfigSecretRef, not both"
type Health struct {
	// Type is what to ask. The default, resource, gives way to a type that
	// resource.kind, argocd, flux, argoRollouts, flagger or delivery.delegate implies.
	// +optional
	// +kubebuilder:default=resource
	Type HealthType `json:"type,omitempty"`

	// Timeout is how long the release may take to become healthy.
	// +optional
	// +kubebuilder:default="10m"
	Timeout Duration `json:"timeout,omitempty"`

	// AllowIdle accepts a release that nothing has run, such as a workload with no
	// replicas, or a config change that cannot be proved. The release is then shown
	// as unchecked.
	// +optional
	AllowIdle bool `json:"allowIdle,omitempty"`

	// Resource is the object to check.
	// +optional
	Resource *HealthTarget `json:"resource,omitempty"`

	// LabelSelector checks every object of the resource's kind and namespace
	// that has these labels.
	// +optional
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	LabelSelector map[string]string `json:"labelSelector,omitempty"`

	// Cluster names a Secret with the kubeconfig of the cluster to look in. The
	// default is the environment's placement.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Cluster string `json:"cluster,omitempty"`

	// KubeconfigSecretRef is another spelling of cluster, which can name the key.
	// +optional
	KubeconfigSecretRef *KubeconfigReference `json:"kubeconfigSecretRef,omitempty"`

	// ArgoCD is another spelling of resource, and implies the type argocd.
	// +optional
	ArgoCD *HealthObject `json:"argocd,omitempty"`
	// Flux is another spelling of resource, and implies the type flux.
	// +optional
	Flux *HealthObject `json:"flux,omitempty"`
	// ArgoRollouts is another spelling of resource, and implies the type argoRollouts.
	// +optional
	ArgoRollouts *HealthObject `json:"argoRollouts,omitempty"`
	// Flagger is another spelling of resource, and implies the type flagger.
	// +optional
	Flagger *HealthObject `json:"flagger,omitempty"`
}

// KubeconfigReference names a kubeconfig in a Secret of the same namespace.
type KubeconfigReference struct {
	LocalReference `json:",inline"`

	// Key defaults to the first of kubeconfig, value and value.yaml that is there.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// HealthObject names an object whose kind follows from the health type.
type HealthObject struct {
	// Name is the object's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// Namespace is the object's namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// HealthTarget names the object whose health counts.
type HealthTarget struct {
	// Kind defaults to Deployment, Application, Kustomization, Rollout or Canary,
	// by the health type. A kind implies its type.
	// +optional
	// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet;Application;Kustomization;HelmRelease;Rollout;Canary
	Kind string `json:"kind,omitempty"`
	// Name defaults to <pipeline>-<environment> for Argo CD and Flux, and else to
	// the Pipeline's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// Namespace defaults to argocd for Argo CD and flux-system for Flux, and else
	// to apply.namespace or the Pipeline's namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Delivery names the controller that rolls a release out.
type Delivery struct {
	// Delegate is another spelling of health.type. With none it says nothing.
	// +optional
	// +kubebuilder:validation:Enum=none;argoRollouts;flagger
	Delegate string `json:"delegate,omitempty"`
}
