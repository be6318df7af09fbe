package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Bundle is one release: the artifacts that travel through a Pipeline together.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Pipeline",type=string,JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a Bundle's spec cannot be changed; create another Bundle"
	Spec BundleSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={phase: Available}
	Status BundleStatus `json:"status,omitzero"`
}

// BundleType is what a Bundle carries.
// +kubebuilder:validation:Enum=image;chart;config;mixed
type BundleType string

// The types of Bundle.
const (
	BundleImage  BundleType = "image"
	BundleChart  BundleType = "chart"
	BundleConfig BundleType = "config"
	BundleMixed  BundleType = "mixed"
)

// BundleSpec is a release. It cannot be changed.
// +kubebuilder:validation:XValidation:rule="has(self.charts) && self.type != 'config' || (has(self.images) == (self.type != 'config'))",message="images is needed for the types image and mixed, unless there are charts, and not allowed for config"
// +kubebuilder:validation:XValidation:rule="has(self.charts) && !has(self.configRef) && self.type != 'config' || (has(self.configRef) == (self.type != 'image'))",message="configRef is needed for the types config and mixed, and not allowed for image; with charts, only config needs it"
type BundleSpec struct {
	// Pipeline names the Pipeline, in this namespace, that the release takes.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Pipeline string `json:"pipeline"`

	// Type is what the Bundle carries. A mixed one has several of the others.
	// +optional
	// +kubebuilder:default=image
	Type BundleType `json:"type,omitempty"`

	// Images are the release's container images. The first gives its version.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, b.repository == a.repository))",message="names a repository twice"
	Images []Image `json:"images,omitempty"`

	// Charts are the release's Helm charts. With no images, the first gives its version.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, b.repository == a.repository))",message="names a repository twice"
	Charts []ChartVersion `json:"charts,omitempty"`

	// ConfigRef is a commit whose change is merged into each environment's folder.
	// +optional
	ConfigRef *ConfigRef `json:"configRef,omitempty"`

	// Provenance says where the release came from.
	// +optional
	Provenance Provenance `json:"provenance,omitzero"`

	// Intent says how far the release goes, and how urgently.
	// +optional
	Intent Intent `json:"intent,omitzero"`
}

// Image is one container image of a release.
// +kubebuilder:validation:XValidation:rule="has(self.tag) || has(self.digest)",message="needs a tag or a digest"
type Image struct {
	// Repository is the image's name in lower case, without tag or digest.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')`,message="must be an image name in lower case, without tag or digest, such as registry.example/team/app"
	Repository string `json:"repository"`

	// Tag is the image's tag. Quote one that looks like a number.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`
	Tag string `json:"tag,omitempty"`

	// Digest pins the image's content. It starts with sha256: or sha512:.
	// +optional
	// +kubebuilder:validation:MaxLength=135
	// +kubebuilder:validation:Pattern=`^(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128})$`
	Digest string `json:"digest,omitempty"`
}

// ChartVersion is one version of a published Helm chart.
type ChartVersion struct {
	// Repository is the chart's address, which ends in its name: oci://HOST/NAME in a
	// registry, or https://HOST/NAME in a chart repository.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(oci|https?)://([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?(/[a-zA-Z0-9_~%+-][a-zA-Z0-9._~%+-]*)+$')`,message="must be oci://HOST/NAME or https://HOST/NAME, with no version and no login"
	Repository string `json:"repository"`

	// Version is exact, such as 1.2.3.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule=`self.matches('^v?(0|[1-9][0-9]*)[.](0|[1-9][0-9]*)[.](0|[1-9][0-9]*)(-[0-9A-Za-z-]+([.][0-9A-Za-z-]+)*)?([+][0-9A-Za-z-]+([.][0-9A-Za-z-]+)*)?$')`,message="must be an exact version, such as 1.2.3"
	Version string `json:"version"`
}

// ConfigRef names a commit of configuration.
type ConfigRef struct {
	// GitRepo defaults to the Pipeline's repository.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-zA-Z+]+://[^/@]*:[^/@]*@')",message="may not hold a password"
	GitRepo string `json:"gitRepo,omitempty"`
	// CommitSHA is the commit's ID.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{7,40}$`
	CommitSHA string `json:"commitSHA"`
}

// Provenance says where a release came from.
type Provenance struct {
	// CommitSHA is the source commit that was built.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	CommitSHA string `json:"commitSHA,omitempty"`
	// CIRunURL links to the build.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	CIRunURL string `json:"ciRunURL,omitempty"`
	// Author is who made the change.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Author string `json:"author,omitempty"`
	// Timestamp is when it was built.
	// +optional
	Timestamp *metav1.Time `json:"timestamp,omitempty"`
	// RollbackOf names the Bundle that this one undoes. It counts only with
	// intent.targetEnvironment, and only if all of this Bundle's artifacts were once
	// verified or found there.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	RollbackOf string `json:"rollbackOf,omitempty"`
}

// Intent says how far a release goes, and how urgently.
type Intent struct {
	// TargetEnvironment ends the release at this environment, after those that
	// it depends on.
	// +optional
	TargetEnvironment EnvironmentName `json:"targetEnvironment,omitempty"`

	// StartAfter leaves out this environment and those before it. The Bundle starts
	// only once the environment's Ledger has all of its artifacts verified, at one time.
	// +optional
	StartAfter EnvironmentName `json:"startAfter,omitempty"`

	// SkipEnvironments are those to leave out. Skipping one that has an organisation gate
	// needs an organisation gate that permits it.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	SkipEnvironments []EnvironmentName `json:"skipEnvironments,omitempty"`

	// Preempt takes each environment at once from an older Bundle that holds it.
	// It ignores maxConcurrentPromotions. Gates still apply.
	// +optional
	Preempt bool `json:"preempt,omitempty"`
}

// BundlePhase is how far a Bundle has come.
// +kubebuilder:validation:Enum=Available;Promoting;Verified;Failed;Superseded
type BundlePhase string

// The phases of a Bundle. It is Promoting while any environment can still move.
const (
	BundleAvailable  BundlePhase = "Available"
	BundlePromoting  BundlePhase = "Promoting"
	BundleVerified   BundlePhase = "Verified"
	BundleFailed     BundlePhase = "Failed"
	BundleSuperseded BundlePhase = "Superseded"
)

// Finished reports whether no environment can move any more.
func (p BundlePhase) Finished() bool {
	return p == BundleVerified || p == BundleFailed || p == BundleSuperseded
}

// BundleStatus is a release's progress.
// +structType=atomic
type BundleStatus struct {
	CommonStatus `json:",inline"`

	// Phase is how far the Bundle has come.
	// +optional
	Phase BundlePhase `json:"phase,omitempty"`

	// Sequence orders the Bundles of a Pipeline: the higher, the newer.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`

	// Version is the first image's tag or the start of its digest; or else the first
	// chart's version, or the start of the config commit.
	// +optional
	Version string `json:"version,omitempty"`

	// Rollback is true if the Bundle counts as a rollback, which provenance.rollbackOf alone does not prove.
	// +optional
	Rollback bool `json:"rollback,omitempty"`

	// Environments are those on the Bundle's route.
	// +optional
	// +listType=map
	// +listMapKey=name
	Environments []BundleEnvironmentStatus `json:"environments,omitempty"`

	// Signatures has an entry for each gate with verify on the Bundle's route.
	// +optional
	// +listType=map
	// +listMapKey=gate
	Signatures []GateSignatures `json:"signatures,omitempty"`
}

// BundleEnvironmentStatus is a release's progress in one environment.
type BundleEnvironmentStatus struct {
	// Name is the environment's name.
	Name string `json:"name"`

	Progress `json:",inline"`
}

// Progress sums up a PromotionStep, or why there is none yet.
type Progress struct {
	// Phase is the PromotionStep's phase; Pending before there is one.
	// +optional
	Phase StepPhase `json:"phase,omitempty"`
	// Reason is the cause of the phase, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message says what is happening, or what to look at.
	// +optional
	Message string `json:"message,omitempty"`
	// Stalled is true while someone has to change something.
	// +optional
	Stalled bool `json:"stalled,omitempty"`
	// Commit is the commit that carries the release.
	// +optional
	Commit string `json:"commit,omitempty"`
	// PRURL links to the pull request.
	// +optional
	PRURL string `json:"prURL,omitempty"`
	// CompletedAt is when the verdict came.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
}

// BundleList is a list of Bundles.
// +kubebuilder:object:root=true
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Bundle `json:"items"`
}

// Common returns the status fields that all kinds share.
func (b *Bundle) Common() *CommonStatus { return &b.Status.CommonStatus }

// PipelineName returns the Pipeline that the Bundle belongs to.
func (b *Bundle) PipelineName() string { return b.Spec.Pipeline }

// Version returns the first image's tag or the start of its digest; or else the first
// chart's version, or the start of the config commit.
func (s *BundleSpec) Version() string {
	if len(s.Images) == 0 && len(s.Charts) > 0 {
		return s.Charts[0].Version
	}
	if len(s.Images) == 0 && s.ConfigRef != nil {
		return s.ConfigRef.CommitSHA[:min(len(s.ConfigRef.CommitSHA), 7)]
	}
	if len(s.Images) == 0 {
		return ""
	}
	first := s.Images[0]
	if first.Tag != "" {
		return first.Tag
	}
	return first.Digest[:min(len(first.Digest), len("sha256:")+12)]
}
