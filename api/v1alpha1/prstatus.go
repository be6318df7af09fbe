package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FinalizerPullRequest keeps a PRStatus until its pull request is over and its branch has gone.
// From just before the branch is pushed until there is a PRStatus, the PromotionStep has it.
const FinalizerPullRequest = "sluice.dev/pull-request"

// PRStatus is what the forge last said about a promotion's pull request. Only the
// controller writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.spec.bundle`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="Open",type=boolean,JSONPath=`.status.open`
// +kubebuilder:printcolumn:name="Merged",type=boolean,JSONPath=`.status.merged`
// +kubebuilder:printcolumn:name="Approvals",type=integer,JSONPath=`.status.approvalCount`
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PRStatus struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PRStatusSpec `json:"spec"`
	// +optional
	Status PRStatusStatus `json:"status,omitzero"`
}

// PRStatusSpec names the pull request.
type PRStatusSpec struct {
	BundleReference `json:",inline"`

	// Environment is the environment's name.
	Environment string `json:"environment"`
	// Attempt is the promotion's.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
	// Git is the repository.
	Git Git `json:"git"`

	PullRequest `json:",inline"`
}

// PRStatusStatus is the state of a pull request.
type PRStatusStatus struct {
	CommonStatus `json:",inline"`

	// HandledRefresh is the value of sluice.dev/refresh at the last reading.
	// +optional
	HandledRefresh string `json:"handledRefresh,omitempty"`

	// Open is true until it is merged or closed.
	// +optional
	Open bool `json:"open"`
	// Merged is true once its base has got the release.
	// +optional
	Merged bool `json:"merged"`
	// Closed is true if it ended without that.
	// +optional
	Closed bool `json:"closed,omitempty"`
	// Conflicted is true while it cannot be merged into its base.
	// +optional
	Conflicted bool `json:"conflicted,omitempty"`
	// HeadCommit is the tip of its branch.
	// +optional
	HeadCommit string `json:"headCommit,omitempty"`
	// CheckRun names the run of checks that counts for that commit, where the forge can
	// start another: on GitLab, the pipeline's ID.
	// +optional
	CheckRun string `json:"checkRun,omitempty"`
	// MergeGroups are the commits that a merge queue has made of it.
	// +optional
	// +listType=atomic
	MergeGroups []string `json:"mergeGroups,omitempty"`
	// MergeCommit is the commit that landed on the base.
	// +optional
	MergeCommit string `json:"mergeCommit,omitempty"`
	// MergedBy is the forge's name for who merged it.
	// +optional
	MergedBy string `json:"mergedBy,omitempty"`
	// MergedAt is when it was merged.
	// +optional
	MergedAt *metav1.Time `json:"mergedAt,omitempty"`
	// Approved is true while it has an approval and nobody asks for changes.
	// +optional
	Approved bool `json:"approved"`
	// ApprovalCount counts the reviewers who have write access, and whose latest review approves.
	// +optional
	ApprovalCount int32 `json:"approvalCount"`
	// Reviewers are the first 20 reviewers who are counted, by name.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	Reviewers []Reviewer `json:"reviewers,omitempty"`
	// Uncounted names the first 20 who approve, and are not known to have write access.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Uncounted []string `json:"uncounted,omitempty"`
}

// Reviewer is someone whose latest review of a pull request approves.
type Reviewer struct {
	// Name is the forge's name for them.
	Name string `json:"name"`
	// Comment is what they wrote with the approval, cut to 256 bytes.
	// +optional
	Comment string `json:"comment,omitempty"`
}

// PRStatusList is a list of objects of the kind PRStatus.
// +kubebuilder:object:root=true
type PRStatusList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PRStatus `json:"items"`
}

// Common returns the status fields that all kinds share.
func (o *PRStatus) Common() *CommonStatus { return &o.Status.CommonStatus }

// PipelineName returns the Pipeline that the pull request belongs to.
func (o *PRStatus) PipelineName() string { return o.Spec.Pipeline }
