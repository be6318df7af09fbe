package v1alpha1

import "path"

// Environment is one stop of a Pipeline.
type Environment struct {
	// Name is unique in the Pipeline.
	Name EnvironmentName `json:"name"`

	// Path is the environment's folder. The default is environments/<name>.
	// +optional
	Path RepositoryPath `json:"path,omitempty"`

	// Labels describe the environment to gates.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`

	// DependsOn names the environments that must have verified a release before
	// it comes here. The default is the environment listed before this one; an
	// empty list means none.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	DependsOn []EnvironmentName `json:"dependsOn,omitzero"`

	// Wave groups environments that are promoted side by side. A wave waits for
	// the previous one; the first waits for the environment listed before it.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Wave int32 `json:"wave,omitempty"`

	// Approval is how a change reaches the branch.
	// +optional
	// +kubebuilder:default=auto
	Approval ApprovalMode `json:"approval,omitempty"`

	// Update is how the release is written into the environment's files.
	// +optional
	// +kubebuilder:default={}
	Update Update `json:"update,omitzero"`

	// Apply makes Sluice apply the landed commit itself. Leave it out where
	// Argo CD, Flux or something else syncs.
	// +optional
	Apply *Apply `json:"apply,omitempty"`

	// Health is how the release is proved healthy.
	// +optional
	// +kubebuilder:default={}
	Health Health `json:"health,omitzero"`

	// Shard hands this environment to the controller started with --shard NAME.
	// +optional
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Shard string `json:"shard,omitempty"`
}

// EnvironmentName is the name of an environment: a DNS label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type EnvironmentName = string

// Dir returns the environment's folder as a clean path.
func (e *Environment) Dir() string {
	if e.Path == "" {
		return "environments/" + e.Name
	}
	return path.Clean(string(e.Path))
}

// ApprovalMode is how a change reaches the branch.
// +kubebuilder:validation:Enum=auto
type ApprovalMode string

// ApprovalAuto pushes to the branch.
const ApprovalAuto ApprovalMode = "auto"

// UpdateStrategy is the kind of files that an environment is made of.
// +kubebuilder:validation:Enum=kustomize;helm;yaml
type UpdateStrategy string

// The update strategies.
const (
	UpdateKustomize UpdateStrategy = "kustomize"
	UpdateHelm      UpdateStrategy = "helm"
	UpdateYAML      UpdateStrategy = "yaml"
)

// Update is how a release is written into an environment's files.
// +kubebuilder:validation:XValidation:rule="!has(self.helm) || (has(self.strategy) && self.strategy == 'helm')",message="update.helm needs update.strategy: helm"
type Update struct {
	// Strategy is kustomize for an overlay, helm for a values file, or yaml for
	// plain manifests.
	// +optional
	// +kubebuilder:default=kustomize
	Strategy UpdateStrategy `json:"strategy,omitempty"`

	// Helm says where the values are.
	// +optional
	Helm *HelmUpdate `json:"helm,omitempty"`
}

// HelmUpdate says where a chart's image values are.
type HelmUpdate struct {
	// Chart is the chart's folder from the repository's root, for rendering. The
	// default is the environment's folder, if that holds a Chart.yaml.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Chart string `json:"chart,omitempty"`

	// ReleaseName is the release's name in rendering. The default is
	// <pipeline>-<environment>.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	ReleaseName string `json:"releaseName,omitempty"`

	// ValuesFile is the file to edit, from the environment's folder: plain
	// values, a Flux HelmRelease or an Argo CD Application.
	// +optional
	// +kubebuilder:default=values.yaml
	// +kubebuilder:validation:MaxLength=512
	ValuesFile string `json:"valuesFile,omitempty"`

	// ImagePathTemplate is where the tag goes when Images is empty.
	// +optional
	// +kubebuilder:default=.image.tag
	// +kubebuilder:validation:MaxLength=512
	ImagePathTemplate string `json:"imagePathTemplate,omitempty"`

	// Images says where each image's tag and digest go.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Images []HelmImage `json:"images,omitempty"`
}

// HelmImage ties an image to its place in the values.
// +kubebuilder:validation:XValidation:rule="has(self.tagPath) || has(self.digestPath)",message="needs tagPath or digestPath"
type HelmImage struct {
	// Repository is the image as a Bundle names it.
	// +kubebuilder:validation:MinLength=1
	Repository string `json:"repository"`
	// TagPath is the values path of the tag, such as .api.image.tag.
	// +optional
	TagPath string `json:"tagPath,omitempty"`
	// DigestPath is the values path of the digest.
	// +optional
	DigestPath string `json:"digestPath,omitempty"`
}

// Apply is how Sluice applies an environment's rendered objects.
type Apply struct {
	// Namespace is for objects that name none. The default is the Pipeline's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// Prune deletes what Sluice applied here before and Git no longer holds.
	// +optional
	// +kubebuilder:default=true
	Prune *bool `json:"prune,omitempty"`
}
