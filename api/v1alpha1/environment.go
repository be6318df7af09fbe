package v1alpha1

import (
	"path"

	"k8s.io/apimachinery/pkg/runtime"
)

// Environment is one stop of a Pipeline.
// +kubebuilder:validation:XValidation:rule="!has(self.steps) || self.?review.?failOn.orValue('none') == 'none' || self.steps.exists(s, s.uses == 'review')",message="steps must include review, since review.failOn is set"
// +kubebuilder:validation:XValidation:rule="has(self.approval) && self.approval == 'manual' || (!has(self.steps) || !has(self.approval) || self.approval == 'auto' || (self.steps.exists(s, s.uses == 'open-pr') && self.steps.exists(s, s.uses == 'wait-for-merge')))",message="steps must include open-pr and wait-for-merge, since approval asks for a pull request"
type Environment struct {
	// Name is unique in the Pipeline.
	Name EnvironmentName `json:"name"`

	// Path is the environment's folder. The default is environments/<name>.
	// +optional
	Path RepositoryPath `json:"path,omitempty"`

	// Labels are for gates to read.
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

	// Approval is how a change reaches the branch. With auto Sluice pushes it, and with manual it does so
	// once it is approved. With pr-review a person merges its pull request, and with pr-auto Sluice does.
	// +optional
	// +kubebuilder:default=auto
	Approval ApprovalMode `json:"approval,omitempty"`

	// Approvals asks for several people, or for someone other than the release's
	// creator. It needs an approval other than auto.
	// +optional
	Approvals *Approvals `json:"approvals,omitempty"`

	// Supersede says whether a newer Bundle may replace one that waits here.
	// +optional
	// +kubebuilder:default=unlessApproved
	Supersede SupersedePolicy `json:"supersede,omitempty"`

	// WaitForMergeTimeout fails a promotion that has waited this long for a merge or
	// an approval, and closes its pull request. The default is to wait for ever.
	// +optional
	WaitForMergeTimeout Duration `json:"waitForMergeTimeout,omitempty"`

	// Layout overrides git.layout.
	// +optional
	Layout Layout `json:"layout,omitempty"`

	// RenderedPath is where the branch layout writes on the environment's branch. The default
	// is the environment's path, and a dot is the root.
	// +optional
	RenderedPath RepositoryPath `json:"renderedPath,omitempty"`

	// Placement is where apply, health and Jobs look: ManagementPlane, or the name
	// of a Kubernetes cluster in this namespace.
	// +optional
	// +kubebuilder:default=ManagementPlane
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`
	Placement string `json:"placement,omitempty"`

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

	// Delivery is another way to name Argo Rollouts or Flagger as the health type.
	// +optional
	Delivery *Delivery `json:"delivery,omitempty"`

	// Bake is how long the release must stay healthy before it is verified.
	// +optional
	Bake *Bake `json:"bake,omitempty"`

	// OnHealthFailure is what else happens when the release fails its health
	// check. What is downstream always stops. With abort the release also stops wherever it is
	// not yet written, and with rollback Sluice restores the last good release.
	// +optional
	// +kubebuilder:default=none
	OnHealthFailure FailurePolicy `json:"onHealthFailure,omitempty"`

	// AutoRollback tunes onHealthFailure.
	// +optional
	AutoRollback *AutoRollback `json:"autoRollback,omitempty"`

	// Review stops a change that brings new findings.
	// +optional
	Review *Review `json:"review,omitempty"`

	// Steps are run in place of the default steps.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.map(s, {'git-clone': 1, 'config-merge': 2, 'kustomize-set-image': 2, 'helm-set-image': 2, 'yaml-set-image': 2, 'format': 2, 'kustomize-build': 3, 'helm-template': 3, 'review': 4, 'git-commit': 5, 'git-push': 6, 'open-pr': 7, 'wait-for-merge': 8, 'apply': 9, 'health-check': 10}[?s.uses].orValue(0)).filter(stage, stage > 0).isSorted()",message="steps must keep this order: git-clone, the edits, kustomize-build or helm-template, review, git-commit, git-push, open-pr, wait-for-merge, apply, health-check"
	// +kubebuilder:validation:XValidation:rule="['git-clone', 'git-commit', 'git-push'].all(name, self.exists_one(s, s.uses == name))",message="steps must include git-clone, git-commit and git-push, once each"
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Steps []Step `json:"steps,omitempty"`

	// StepTimeoutSeconds fails a step that has not succeeded in this time. Steps
	// that wait for a merge, health, a bake or a gate have limits of their own.
	// +optional
	// +kubebuilder:validation:Minimum=0
	StepTimeoutSeconds int32 `json:"stepTimeoutSeconds,omitempty"`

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
// +kubebuilder:validation:Enum=auto;manual;pr-review;pr-auto
type ApprovalMode string

// The approval modes.
const (
	// ApprovalAuto pushes to the branch.
	ApprovalAuto ApprovalMode = "auto"
	// ApprovalManual waits for an Approval, and then pushes to the branch.
	ApprovalManual ApprovalMode = "manual"
	// ApprovalPRReview opens a pull request for a person.
	ApprovalPRReview ApprovalMode = "pr-review"
	// ApprovalPRAuto opens a pull request and merges it when the forge allows.
	ApprovalPRAuto ApprovalMode = "pr-auto"
)

// Known reports whether the mode is one of those above.
func (m ApprovalMode) Known() bool {
	return m == ApprovalAuto || m == ApprovalManual || m.ByPullRequest()
}

// ByPullRequest reports whether the change waits on a branch of its own.
func (m ApprovalMode) ByPullRequest() bool { return m == ApprovalPRReview || m == ApprovalPRAuto }

// Approvals says who must approve a release. On a forge they are the pull request's
// reviewers who have write access, and elsewhere the users who create an Approval.
type Approvals struct {
	// Count is how many different people must approve.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	Count int32 `json:"count,omitempty"`

	// ExcludeCreator does not count the user who created the Bundle.
	// +optional
	ExcludeCreator bool `json:"excludeCreator,omitempty"`

	// ForgeAccounts gives, for each Kubernetes user who creates Bundles, the forge's name
	// for the same person, so that excludeCreator can tell them from a reviewer. A user
	// that is no person, such as CI's service account, has the empty string.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	ForgeAccounts map[string]string `json:"forgeAccounts,omitempty"`
}

// SupersedePolicy says whether a newer Bundle may replace one that waits.
// +kubebuilder:validation:Enum=unlessApproved;always;never
type SupersedePolicy string

// The supersede policies.
const (
	SupersedeUnlessApproved SupersedePolicy = "unlessApproved"
	SupersedeAlways         SupersedePolicy = "always"
	SupersedeNever          SupersedePolicy = "never"
)

// ManagementPlane is the placement on the cluster in which Sluice runs.
const ManagementPlane = "ManagementPlane"

// FailurePolicy is what follows a failed health check.
// +kubebuilder:validation:Enum=none;abort;rollback
type FailurePolicy string

// The failure policies.
const (
	// FailureNone lets the environments that are not downstream go on.
	FailureNone FailurePolicy = "none"
	// FailureAbort stops the Bundle wherever it has not been written.
	FailureAbort FailurePolicy = "abort"
	// FailureRollback restores the last good release.
	FailureRollback FailurePolicy = "rollback"
)

// AutoRollback tunes what counts as a failure.
type AutoRollback struct {
	// FailureThreshold is how many failed checks in a row end a bake.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	FailureThreshold int32 `json:"failureThreshold,omitempty"`
}

// Review stops a change that brings new findings.
type Review struct {
	// FailOn is the least severe finding that stops the promotion.
	// +optional
	// +kubebuilder:default=none
	// +kubebuilder:validation:Enum=none;P0;P1;P2;P3
	FailOn string `json:"failOn,omitempty"`
}

// Step is one step of a promotion.
type Step struct {
	// Uses names a built-in step, or is any name for a step with a webhook.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Uses string `json:"uses"`

	// With holds the step's inputs.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	With *runtime.RawExtension `json:"with,omitempty"`

	// Webhook makes this a custom step.
	// +optional
	Webhook *StepWebhook `json:"webhook,omitempty"`
}

// StepWebhook is the service that a custom step calls.
type StepWebhook struct {
	// URL is where to POST.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^\s/@]+(/\S*)?$`
	URL string `json:"url"`
	// TimeoutSeconds is how long the service may take to answer pass or fail.
	// +optional
	// +kubebuilder:default=300
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
	// SecretRef names a Secret with the service's credentials.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`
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
