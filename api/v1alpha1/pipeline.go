package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Pipeline is the route that an application's releases take: a Git repository
// and the environments in it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name may have at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Paused",type=boolean,JSONPath=`.spec.paused`
// +kubebuilder:printcolumn:name="Live",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Pipeline struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PipelineSpec `json:"spec"`
	// +optional
	Status PipelineStatus `json:"status,omitzero"`
}

// PipelineSpec says where releases are written and in which order.
type PipelineSpec struct {
	// Git is the repository that holds the environments.
	Git Git `json:"git"`

	// Environments are the stops of a release, by default in this order.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +listType=map
	// +listMapKey=name
	Environments []Environment `json:"environments"`

	// RemoteSources are the credentials for private bases, charts and submodules, and for images' signatures.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=url
	RemoteSources []RemoteSource `json:"remoteSources,omitempty"`

	// Sources are where images are built from, so that a promotion can list its commits.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=image
	Sources []Source `json:"sources,omitempty"`

	// Conventions are the team's wording of commits and pull requests.
	// +optional
	Conventions *Conventions `json:"conventions,omitempty"`

	// Paused stops every write that has not yet been made.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// HistoryLimit is how many finished Bundles are kept. Those that are live,
	// or that an environment would roll back to, are never removed.
	// +optional
	// +kubebuilder:default=50
	// +kubebuilder:validation:Minimum=1
	HistoryLimit *int32 `json:"historyLimit,omitempty"`

	// DetailLimit is how many of the newest finished Bundles keep their Graph, PromotionSteps
	// and gate instances. Failures, rollbacks and Bundles that may still be needed always do.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	DetailLimit *int32 `json:"detailLimit,omitempty"`

	// MaxConcurrentPromotions caps how many Bundles are Promoting at once; the
	// others stay Available and start in order. One that waits at a gate counts. Zero means no cap.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxConcurrentPromotions int32 `json:"maxConcurrentPromotions,omitempty"`

	// ServiceAccountName is whose rights apply to applies and health reads.
	// Naming another than "default" needs the RBAC verb "use" on it.
	// +optional
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// Git names a branch of a repository and how to write to it.
type Git struct {
	// URL is the repository's HTTPS or SSH address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-zA-Z+]+://[^/@]*:[^/@]*@')",message="may not hold a password; put it in the Secret that git.secretRef names"
	URL string `json:"url"`

	// Branch defaults to the remote's HEAD.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Branch string `json:"branch,omitempty"`

	// Provider is the forge that hosts the repository, or git for none. It is
	// inferred for the well-known hosts.
	// +optional
	// +kubebuilder:validation:Enum=github;gitlab;gitea;forgejo;azuredevops;bitbucket;git
	Provider string `json:"provider,omitempty"`

	// APIURL is the forge's API, where that cannot be told from the URL.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^@\s]+$`
	APIURL string `json:"apiURL,omitempty"`

	// Layout is the default for the environments. With directory, the default, Sluice edits
	// their folders. With branch it also writes their rendered YAML to the branch env/<name>.
	// +optional
	Layout Layout `json:"layout,omitempty"`

	// SecretRef names a Secret with the key token; username and password; identity
	// and known_hosts; or githubAppID, githubAppInstallationID and
	// githubAppPrivateKey. It may also hold ca.crt, webhookSecret and signingKey.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Author is who the commits are from. The default is Sluice, at sluice@sluice.invalid.
	// +optional
	Author *GitAuthor `json:"author,omitempty"`
}

// Conventions are texts with placeholders: {{summary}}, {{action}}, {{pipeline}},
// {{environment}}, {{version}}, {{bundle}}, {{sourceCommit}} and {{annotations.KEY}}.
type Conventions struct {
	// CommitSubject is the first line of each commit. The default is {{summary}}.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	CommitSubject string `json:"commitSubject,omitempty"`

	// PullRequestTitle defaults to the commit's subject.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	PullRequestTitle string `json:"pullRequestTitle,omitempty"`

	// PullRequestLabels are put on each pull request as it is opened.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	PullRequestLabels []string `json:"pullRequestLabels,omitempty"`
}

// RemoteSource binds a Secret to the addresses that it may be sent to.
type RemoteSource struct {
	// URL is a prefix of the addresses, in whole path segments.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?|oci)://[^/@\s?#]+(/[^\s?#]*)?$`
	URL string `json:"url"`

	// SecretRef names a Secret with the key token; username and password; or
	// .dockerconfigjson.
	SecretRef LocalReference `json:"secretRef"`
}

// ProviderGit is a repository with no forge.
const ProviderGit = "git"

// Layout is where a release is written.
// +kubebuilder:validation:Enum=directory;branch
type Layout string

// The layouts.
const (
	// LayoutDirectory edits the environment's folder. It is the default.
	LayoutDirectory Layout = "directory"
	// LayoutBranch writes rendered YAML to the branch env/<name>, and makes the
	// edit once that has landed.
	LayoutBranch Layout = "branch"
)

// GitAuthor is the author and committer of a promotion's commit.
type GitAuthor struct {
	// Name is the author's name.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[^<>\x00-\x1f]*$`
	Name string `json:"name,omitempty"`
	// Email is the author's address.
	// +optional
	// +kubebuilder:validation:MaxLength=254
	// +kubebuilder:validation:Pattern=`^[^<> \x00-\x1f]*$`
	Email string `json:"email,omitempty"`
}

// PipelineStatus says what is live where.
// +structType=atomic
type PipelineStatus struct {
	CommonStatus `json:",inline"`

	// Summary is the version that each environment was last given, on one line.
	// +optional
	Summary string `json:"summary,omitempty"`

	// PolicyNamespaces are where the organisation's gates are.
	// +optional
	PolicyNamespaces []string `json:"policyNamespaces,omitempty"`

	// Environments are in the order of the spec.
	// +optional
	// +listType=map
	// +listMapKey=name
	Environments []PipelineEnvironmentStatus `json:"environments,omitempty"`
}

// PipelineEnvironmentStatus is the state of one environment.
type PipelineEnvironmentStatus struct {
	// Name is the environment's name.
	Name string `json:"name"`

	// The release that was last written here, or what was found in Git since.
	ReleaseStatus `json:",inline"`

	// Live is the last release that was seen running, or what was found in Git
	// since. Its version is an image's, also after a release of configuration.
	// +optional
	Live *ReleaseStatus `json:"live,omitempty"`

	// Incoming is the newest release that has reached this environment and has
	// not been written.
	// +optional
	Incoming *ReleaseStatus `json:"incoming,omitempty"`

	// Failed are up to five other releases that failed here, and that nothing has made up for.
	// +optional
	Failed []ReleaseStatus `json:"failed,omitempty"`

	// RolledBack is the release that failed here and was rolled back. It stays until
	// another release is verified here, or is found in Git.
	// +optional
	RolledBack *RolledBackStatus `json:"rolledBack,omitempty"`

	// Uses are the images that the environment's files used when Git was last read.
	// +optional
	Uses *Uses `json:"uses,omitempty"`

	// Delivery is worked out from the Ledger's entries.
	// +optional
	Delivery *DeliveryFigures `json:"delivery,omitempty"`
}

// RolledBackStatus is a failed release, and the rollback that took it out.
type RolledBackStatus struct {
	ReleaseStatus `json:",inline"`

	// Rollback names the rollback's Bundle.
	Rollback string `json:"rollback"`
}

// Uses are the images that a release could set in an environment.
type Uses struct {
	// Images are repositories, under every name that a Bundle could give them.
	// +optional
	Images []string `json:"images,omitempty"`
	// Partial is true where there may be others, since not all could be rendered.
	// +optional
	Partial bool `json:"partial,omitempty"`
	// Refresh is the Pipeline's annotation sluice.dev/refresh as it was at that time.
	// +optional
	Refresh string `json:"refresh,omitempty"`
}

// DeliveryFigures say how often, how fast and how safely releases reach an
// environment. Rollbacks are not counted as deployments.
type DeliveryFigures struct {
	// Deployments is how many releases were written and got a verdict.
	Deployments int32 `json:"deployments"`
	// Interval is the median time between them: the inverse of their frequency.
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// LeadTime is the median time from a release's build to its verification.
	// +optional
	LeadTime Duration `json:"leadTime,omitempty"`
	// FailurePercent is the share that failed here or were rolled back.
	FailurePercent int32 `json:"failurePercent"`
	// TimeToRestore is the median time from a failure to the next verified release.
	// +optional
	TimeToRestore Duration `json:"timeToRestore,omitempty"`
}

// ReleaseStatus is how far one Bundle has come in one environment.
type ReleaseStatus struct {
	// Bundle is the Bundle's name.
	// +optional
	Bundle string `json:"bundle,omitempty"`
	// Version is the Bundle's version.
	// +optional
	Version string `json:"version,omitempty"`
	// Config is the start of the config commit, where the version is an earlier image's.
	// +optional
	Config string `json:"config,omitempty"`
	// Found is true for what was found in Git. It has no Bundle, and is unchecked.
	// +optional
	Found bool `json:"found,omitempty"`

	Progress `json:",inline"`
}

// PipelineList is a list of Pipelines.
// +kubebuilder:object:root=true
type PipelineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Pipeline `json:"items"`
}

// Common returns the status fields that all kinds share.
func (p *Pipeline) Common() *CommonStatus { return &p.Status.CommonStatus }

// PipelineName returns the Pipeline's own name.
func (p *Pipeline) PipelineName() string { return p.Name }

// Environment returns the environment of that name, or nil.
func (p *Pipeline) Environment(name string) *Environment {
	for i := range p.Spec.Environments {
		if p.Spec.Environments[i].Name == name {
			return &p.Spec.Environments[i]
		}
	}
	return nil
}
