package v1alpha1

import (
	"cmp"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PromotionStep is the promotion of one Bundle into one environment. Only the
// controller writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Bundle",type=string,JSONPath=`.spec.bundle`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Commit",type=string,JSONPath=`.status.commit`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PromotionStep struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a PromotionStep's spec cannot be changed"
	Spec PromotionStepSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={phase: Pending}
	Status PromotionStepStatus `json:"status,omitzero"`
}

// PromotionStepSpec names the Bundle and the environment.
// +structType=atomic
type PromotionStepSpec struct {
	BundleReference `json:",inline"`

	// Environment is the environment's name.
	Environment string `json:"environment"`
}

// StepPhase is how far a promotion has come.
// +kubebuilder:validation:Enum=Pending;Promoting;WaitingForMerge;HealthChecking;Verified;Failed;Superseded
type StepPhase string

// The phases of a PromotionStep.
const (
	StepPending         StepPhase = "Pending"
	StepPromoting       StepPhase = "Promoting"
	StepWaitingForMerge StepPhase = "WaitingForMerge"
	StepHealthChecking  StepPhase = "HealthChecking"
	StepVerified        StepPhase = "Verified"
	StepFailed          StepPhase = "Failed"
	StepSuperseded      StepPhase = "Superseded"
)

// Finished reports whether the promotion has its verdict.
func (p StepPhase) Finished() bool {
	return p == StepVerified || p == StepFailed || p == StepSuperseded
}

// Running reports whether the promotion has begun and has no verdict yet.
func (p StepPhase) Running() bool {
	return p != "" && p != StepPending && !p.Finished()
}

// PromotionStepStatus is all that a promotion needs in order to resume.
// +structType=atomic
type PromotionStepStatus struct {
	CommonStatus `json:",inline"`

	// Phase is how far the promotion has come.
	// +optional
	Phase StepPhase `json:"phase,omitempty"`

	// Steps are the promotion's steps, in order.
	// +optional
	Steps []StepStatus `json:"steps,omitempty"`

	// Plan is the part of the Pipeline that the promotion follows. It tracks the
	// Pipeline until the commit has landed, and then stays.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Plan *Plan `json:"plan,omitempty"`

	// Commit carries the release. Where the branch held it already, this is the
	// head that was found.
	// +optional
	Commit string `json:"commit,omitempty"`

	// Failure is the last attempt's message, while the conditions say what holds its retry up.
	// +optional
	Failure string `json:"failure,omitempty"`

	// EarlierCommit is the commit of an earlier attempt.
	// +optional
	EarlierCommit string `json:"earlierCommit,omitempty"`

	// Branch is where the commit landed.
	// +optional
	Branch string `json:"branch,omitempty"`

	// SourceCommit is the edit on the source branch, with the branch layout.
	// +optional
	SourceCommit string `json:"sourceCommit,omitempty"`

	// Shared says which shared files were rendered, with the branch layout.
	// +optional
	Shared *SharedFiles `json:"shared,omitempty"`

	// Paths are the files that the change writes, with symbolic links resolved.
	// +optional
	Paths []string `json:"paths,omitempty"`

	// Diff is the change to the rendered objects, without Secrets' values. It is
	// there if the promotion had to render, and is cut at 24 KiB.
	// +optional
	Diff string `json:"diff,omitempty"`

	// Proof says whether a rendering has shown that the edit sets the release's images.
	// +optional
	Proof *EditProof `json:"proof,omitempty"`

	// Findings are the 20 most severe review findings that are new in this change.
	// +optional
	Findings []Finding `json:"findings,omitempty"`

	// Change is what gates read as change, and has the commits that the release brings.
	// +optional
	Change *Change `json:"change,omitempty"`

	// PullRequest is where the change waits to be merged.
	// +optional
	PullRequest *PullRequest `json:"pullRequest,omitempty"`

	// Bypassed names the gates that were closed when the pull request was merged. It
	// has "approvals" if too few people had approved.
	// +optional
	Bypassed []string `json:"bypassed,omitempty"`

	// Outputs are what custom steps have answered.
	// +optional
	Outputs map[string]string `json:"outputs,omitempty"`

	// Check is the state of the health check.
	// +optional
	Check CheckStatus `json:"check,omitzero"`

	// Bake is the state of the bake.
	// +optional
	Bake *BakeStatus `json:"bake,omitempty"`

	// Turn numbers the promotions of an environment in the order in which they
	// wrote to it.
	// +optional
	Turn int64 `json:"turn,omitempty"`

	// Restores names the Ledger's entry that this promotion brings back, if it is a rollback.
	// +optional
	Restores string `json:"restores,omitempty"`

	// Attempt counts how often the promotion has been started again.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Handled names the PromotionActions that have been carried out.
	// +optional
	Handled []string `json:"handled,omitempty"`

	// Images are those of the Bundle's images that the environment uses.
	// +optional
	Images []string `json:"images,omitempty"`

	// Charts are those of the Bundle's charts that the environment pins, as ADDRESS@VERSION.
	// +optional
	Charts []string `json:"charts,omitempty"`

	// Overtaken names the Bundle's artifacts that are left alone, because a newer
	// Bundle wrote them first, here or upstream.
	// +optional
	Overtaken []string `json:"overtaken,omitempty"`

	// Inventory is what Sluice has applied to this environment and may prune.
	// +optional
	Inventory []ObjectReference `json:"inventory,omitempty"`

	// Apply is how far the apply step has come.
	// +optional
	Apply *ApplyStatus `json:"apply,omitempty"`

	// Hooks are the Helm hooks that this attempt has run, in order.
	// +optional
	Hooks []HookStatus `json:"hooks,omitempty"`

	// Workloads are the rendered workloads whose health counts.
	// +optional
	Workloads []Workload `json:"workloads,omitempty"`

	// StartedAt is when the promotion took the environment.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// CompletedAt is when the verdict came.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
}

// Plan is the part of a Pipeline that one promotion follows.
type Plan struct {
	// Git is the repository.
	Git Git `json:"git"`
	// Environment is the environment's spec.
	Environment Environment `json:"environment"`
}

// Layout returns the environment's layout, or else the repository's.
func (p *Plan) Layout() Layout { return cmp.Or(p.Environment.Layout, p.Git.Layout, LayoutDirectory) }

// RenderedBranch returns the branch that the branch layout writes.
func (p *Plan) RenderedBranch() string { return "env/" + p.Environment.Name }

// DeployedDir returns the environment's folder on the branch that it is deployed from.
func (p *Plan) DeployedDir() string {
	if p.Environment.RenderedPath == "" {
		return p.Environment.Dir()
	}
	return path.Clean(string(p.Environment.RenderedPath))
}

// SharedFiles is a state of all that lies outside an environment's own folder, such as a base.
type SharedFiles struct {
	// Commit is the commit of the source branch at which they were read.
	Commit string `json:"commit"`
	// Except are those in which releases set the environment's versions. Like its own
	// folder, they were read at the head.
	// +optional
	Except []string `json:"except,omitempty"`
}

// EditProof is what rendering an environment before and after an edit has shown.
type EditProof struct {
	// Proved is false where the environment, or a chart in it, could not be rendered.
	Proved bool `json:"proved"`
	// Message says why not, and what was left out of the edit.
	// +optional
	Message string `json:"message,omitempty"`
}

// PullRequest is a change that waits on a branch of its own.
type PullRequest struct {
	// Branch holds the change.
	Branch string `json:"branch"`
	// Base is the branch that it is to be merged into.
	Base string `json:"base"`
	// Commit is the change, once it has been pushed.
	// +optional
	Commit string `json:"commit,omitempty"`
	// Number is the forge's, and zero where there is no forge.
	// +optional
	Number int64 `json:"number,omitempty"`
	// URL is the forge's page.
	// +optional
	URL string `json:"url,omitempty"`
	// MergedBy is who merged or approved it.
	// +optional
	MergedBy string `json:"mergedBy,omitempty"`
	// Published identifies the gates' answer that the forge was last told.
	// +optional
	Published string `json:"published,omitempty"`
	// Queued is the commit that Sluice has put in the forge's merge queue.
	// +optional
	Queued string `json:"queued,omitempty"`
}

// Finding is one finding of a review.
type Finding struct {
	// Check is the check's ID.
	Check string `json:"check"`
	// Severity is P0, P1, P2 or P3.
	Severity string `json:"severity"`
	// File is from the repository's root.
	File string `json:"file"`
	// Line is the offending field's.
	// +optional
	Line int32 `json:"line,omitempty"`
	// Message says what is wrong.
	Message string `json:"message"`
}

// CheckStatus is the state of one attempt's health check.
type CheckStatus struct {
	// DeliveredAt is when the release was seen to have reached the cluster, from
	// which health.timeout counts.
	// +optional
	DeliveredAt *metav1.Time `json:"deliveredAt,omitempty"`
	// UnknownSince is when health could last be read, if it cannot be now.
	// +optional
	UnknownSince *metav1.Time `json:"unknownSince,omitempty"`
	// Asked has the time at which each of Argo CD's and Flux's objects was asked to look.
	// +optional
	Asked map[string]metav1.MicroTime `json:"asked,omitempty"`
	// Unchecked says that a part of the release was accepted without having run.
	// +optional
	Unchecked bool `json:"unchecked,omitempty"`
}

// Workload is a rendered workload and the release's images that it must run.
type Workload struct {
	ObjectReference `json:",inline"`

	// Images is empty for a workload that the release does not change.
	// +optional
	Images []string `json:"images,omitempty"`
}

// StepState is how far one step has come.
// +kubebuilder:validation:Enum=Pending;Running;Succeeded;Failed
type StepState string

// The states of a step.
const (
	StatePending   StepState = "Pending"
	StateRunning   StepState = "Running"
	StateSucceeded StepState = "Succeeded"
	StateFailed    StepState = "Failed"
)

// StepStatus is the record of one step.
type StepStatus struct {
	// Name is the step's name, such as git-push.
	Name string `json:"name"`
	// State is how far the step has come.
	State StepState `json:"state"`
	// Message says what the step did, or what it waits for.
	// +optional
	Message string `json:"message,omitempty"`
	// Output is the end of a failed Job's log, or the start of an answer that broke a
	// webhook's protocol. It may hold secrets, so Sluice sends it nowhere.
	// +optional
	Output string `json:"output,omitempty"`
	// StartedAt is when the step first ran.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// CompletedAt is when the step ended.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
}

// PromotionStepList is a list of PromotionSteps.
// +kubebuilder:object:root=true
type PromotionStepList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PromotionStep `json:"items"`
}

// Common returns the status fields that all kinds share.
func (s *PromotionStep) Common() *CommonStatus { return &s.Status.CommonStatus }

// PipelineName returns the Pipeline that the PromotionStep belongs to.
func (s *PromotionStep) PipelineName() string { return s.Spec.Pipeline }

// Written reports whether the release is on the branch. It is false for nil.
func (s *PromotionStep) Written() bool { return s != nil && s.Status.Commit != "" }

// Phase returns the promotion's phase, which is Pending for nil.
func (s *PromotionStep) Phase() StepPhase {
	if s == nil || s.Status.Phase == "" {
		return StepPending
	}
	return s.Status.Phase
}
