package v1alpha1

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

	// Edits are places that hold an image's version: those that the strategy
	// cannot reach, or those to change where only some are to be.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Edits []Edit `json:"edits,omitempty"`
}

// Edit is a place in a file that holds an image's version.
// +kubebuilder:validation:XValidation:rule="has(self.path) != has(self.match)",message="needs path or match, and not both"
type Edit struct {
	// File is sought from the environment's folder, and then from the repository's root.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	File string `json:"file"`

	// Artifact is the image's or the chart's repository, as a Bundle names it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Artifact string `json:"artifact"`

	// Path leads to the value in a YAML or JSON file, such as .images[0].newTag.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Path string `json:"path,omitempty"`

	// Match is a regular expression with one group, which is replaced in every match.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Match string `json:"match,omitempty"`

	// Value is what is written: the tag, the digest or the whole reference.
	// +optional
	// +kubebuilder:default=tag
	// +kubebuilder:validation:Enum=tag;digest;reference
	Value string `json:"value,omitempty"`
}

// HelmUpdate says where a chart's image values are.
type HelmUpdate struct {
	// Chart is the chart to render: its folder from the repository's root, or
	// ADDRESS@VERSION for a remote one. The default is the environment's folder,
	// if that holds a Chart.yaml.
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

	// ImagePathTemplate is where the tag goes when images is empty. A chart that
	// can be rendered needs neither.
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
