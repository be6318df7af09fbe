package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LabelSubscription on a Bundle names the Subscription that created it.
const LabelSubscription = "sluice.dev/subscription"

// Subscription watches an image repository, a Helm chart or a Git branch, and creates
// a Bundle for each new artifact.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Pipeline",type=string,JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.status.lastBundleCreated`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Subscription struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SubscriptionSpec `json:"spec"`
	// +optional
	Status SubscriptionStatus `json:"status,omitzero"`
}

// SubscriptionType is what a Subscription watches.
// +kubebuilder:validation:Enum=image;chart;git
type SubscriptionType string

// The types of Subscription.
const (
	SubscriptionImage SubscriptionType = "image"
	SubscriptionChart SubscriptionType = "chart"
	SubscriptionGit   SubscriptionType = "git"
)

// SubscriptionSpec says what to watch and where its releases go.
// +kubebuilder:validation:XValidation:rule="(self.type == 'image') == has(self.image)",message="image is needed for type image, and only there"
// +kubebuilder:validation:XValidation:rule="(self.type == 'git') == has(self.git)",message="git is needed for type git, and only there"
// +kubebuilder:validation:XValidation:rule="(self.type == 'chart') == has(self.chart)",message="chart is needed for type chart, and only there"
type SubscriptionSpec struct {
	// Type is what is watched.
	Type SubscriptionType `json:"type"`

	// Pipeline names the Pipeline, in this namespace, that the Bundles take.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Pipeline string `json:"pipeline"`

	// SecretRef names a Secret. For images and charts it has the key .dockerconfigjson,
	// or username and password, or token; and optionally ca.crt. For Git it has
	// the keys of a Pipeline's Secret. Its key webhookSecret admits calls to
	// /webhook/registry.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Image is the image repository to watch.
	// +optional
	Image *ImageSubscription `json:"image,omitempty"`
	// Chart is the Helm chart to watch.
	// +optional
	Chart *ChartSubscription `json:"chart,omitempty"`
	// Git is the branch to watch.
	// +optional
	Git *GitSubscription `json:"git,omitempty"`
}

// TagStrategy is how a Subscription tells which image is newer.
// +kubebuilder:validation:Enum=semver;lexical;numeric;newest;digest
type TagStrategy string

// The strategies.
const (
	// TagSemver orders tags as versions.
	TagSemver TagStrategy = "semver"
	// TagLexical orders tags as text.
	TagLexical TagStrategy = "lexical"
	// TagNumeric orders tags as whole numbers.
	TagNumeric TagStrategy = "numeric"
	// TagNewest orders images by when they were built.
	TagNewest TagStrategy = "newest"
	// TagDigest follows one tag as it moves.
	TagDigest TagStrategy = "digest"
)

// ImageSubscription selects the releases among a repository's tags.
type ImageSubscription struct {
	// Registry is the image's name without tag or digest. With http:// in front,
	// or on loopback, the registry is reached without TLS.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule=`self.matches('^((https?://)?([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')`,message="must be an image name in lower case, without tag or digest, such as registry.example/team/app"
	Registry string `json:"registry"`

	// With names further repositories, as registry does. A tag is released once
	// all of them have it, and their images go in one Bundle.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=63
	// +kubebuilder:validation:items:MaxLength=255
	// +kubebuilder:validation:items:XValidation:rule=`self.matches('^((https?://)?([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')`,message="must be an image name in lower case, without tag or digest, such as registry.example/team/app"
	With []string `json:"with,omitempty"`

	// TagFilter is a regular expression that tags must match. It is not anchored. A group named order
	// picks the part that is sorted, and that semver applies to. For the strategy
	// digest the filter picks the one tag to follow, by default latest.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	TagFilter string `json:"tagFilter,omitempty"`

	// Semver is a range, such as ">=1.2 <2", that tags must lie in. Pre-releases count
	// only in a range that names one, such as ">=1.0.0-0".
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Semver string `json:"semver,omitempty"`

	// Strategy is how to tell which image is newer.
	// +optional
	// +kubebuilder:default=semver
	Strategy TagStrategy `json:"strategy,omitempty"`

	// Interval is the time between polls.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Interval Duration `json:"interval,omitempty"`
}

// ChartSubscription selects the releases among a Helm chart's versions.
type ChartSubscription struct {
	// Repository is the chart's address, which ends in its name: oci://HOST/NAME in a
	// registry, or https://HOST/NAME in a chart repository.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(oci|https?)://([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?(/[a-zA-Z0-9_~%+-][a-zA-Z0-9._~%+-]*)+$')`,message="must be oci://HOST/NAME or https://HOST/NAME, with no version and no login"
	Repository string `json:"repository"`

	// Semver is a range, such as ">=1.2 <2", that versions must lie in. The default is every final version.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Semver string `json:"semver,omitempty"`

	// Interval is the time between polls.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Interval Duration `json:"interval,omitempty"`
}

// GitSubscription selects the releases among a branch's commits.
type GitSubscription struct {
	// RepoURL is the repository's HTTPS or SSH address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-zA-Z+]+://[^/@]*:[^/@]*@')",message="may not hold a password; put it in the Secret that secretRef names"
	RepoURL string `json:"repoURL"`

	// Branch defaults to the remote's HEAD.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Branch string `json:"branch,omitempty"`

	// PathGlob leaves out the commits that change no file that it matches, and
	// none in a folder that it matches.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	PathGlob string `json:"pathGlob,omitempty"`

	// Interval is the time between polls.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Interval Duration `json:"interval,omitempty"`
}

// SubscriptionStatus says how far the source has been read.
type SubscriptionStatus struct {
	CommonStatus `json:",inline"`

	// LastSeen is the newest artifact that has been dealt with. Only what comes
	// after it is released.
	// +optional
	LastSeen *SubscriptionCursor `json:"lastSeen,omitempty"`
	// LastBundleCreated names the latest Bundle, which may since have been removed.
	// +optional
	LastBundleCreated string `json:"lastBundleCreated,omitempty"`
	// PassedOver counts the tags that match the filter and were not released.
	// +optional
	// +listType=map
	// +listMapKey=reason
	PassedOver []PassedOver `json:"passedOver,omitempty"`
}

// PassReason is why a tag was not released.
type PassReason string

// The reasons for passing over a tag.
const (
	PassIncomplete  PassReason = "Incomplete"
	PassOlder       PassReason = "Older"
	PassSameImage   PassReason = "SameImage"
	PassPrerelease  PassReason = "Prerelease"
	PassOutOfRange  PassReason = "OutOfRange"
	PassNotAVersion PassReason = "NotAVersion"
	PassNotANumber  PassReason = "NotANumber"
	PassBareNumber  PassReason = "BareNumber"
	PassLatest      PassReason = "Latest"
	PassNotFollowed PassReason = "NotFollowed"
)

// PassedOver is the tags that were not released for one reason.
type PassedOver struct {
	// Reason is why, in one word.
	Reason PassReason `json:"reason"`
	// Count is how many there are.
	Count int32 `json:"count"`
	// Example is the one with the highest numbers in it.
	Example string `json:"example"`
}

// SubscriptionCursor is a place in a source's history.
type SubscriptionCursor struct {
	// Source is a hash of the part of the spec that gives this place its meaning.
	Source string `json:"source"`
	// Tag is the image's tag, or the chart's version.
	// +optional
	Tag string `json:"tag,omitempty"`
	// Digest is the image's digest.
	// +optional
	Digest string `json:"digest,omitempty"`
	// With are the digests of the images in image.with.
	// +optional
	With []string `json:"with,omitempty"`
	// Below is the highest tag that was seen below this one, and empty if there was
	// none. If this one is deleted, only what comes after that is new.
	// +optional
	Below *string `json:"below,omitempty"`
	// Released are the latest tags that were released, oldest first.
	// +optional
	Released []string `json:"released,omitempty"`
	// BuiltAt is when the image was built, for the strategy newest.
	// +optional
	BuiltAt *metav1.MicroTime `json:"builtAt,omitempty"`
	// Moves counts how often a tag was found with another digest. It tells a
	// tag's return to an earlier image from that image's first release.
	// +optional
	Moves int64 `json:"moves,omitempty"`
	// Commit is the commit.
	// +optional
	Commit string `json:"commit,omitempty"`
}

// SubscriptionList is a list of Subscriptions.
// +kubebuilder:object:root=true
type SubscriptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Subscription `json:"items"`
}

// Common returns the status fields that all kinds share.
func (s *Subscription) Common() *CommonStatus { return &s.Status.CommonStatus }

// Repositories returns the addresses of all that the Subscription watches.
func (s *SubscriptionSpec) Repositories() []string {
	switch {
	case s.Image != nil:
		return append([]string{s.Image.Registry}, s.Image.With...)
	case s.Chart != nil:
		return []string{s.Chart.Repository}
	case s.Git != nil:
		return []string{s.Git.RepoURL}
	}
	return nil
}
