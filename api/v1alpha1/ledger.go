package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Ledger is the record of what one destination of a Pipeline holds, and of how it
// came there. It outlasts the Pipeline and its Bundles. Only the controller writes it.
//
// It has no status subresource, so that one write makes it, and a backup restores it whole.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:selectablefield:JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Pipeline",type=string,JSONPath=`.spec.pipeline`
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="Live",type=string,JSONPath=`.record.live`
// +kubebuilder:printcolumn:name="Path",type=string,JSONPath=`.spec.destination.path`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Ledger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LedgerSpec `json:"spec"`
	// +optional
	Record LedgerRecord `json:"record,omitzero"`
}

// LedgerSpec says what a Ledger is about.
// +structType=atomic
type LedgerSpec struct {
	// Pipeline is the Pipeline's name.
	Pipeline string `json:"pipeline"`
	// Environment last had the destination. It follows a rename.
	Environment string `json:"environment"`
	// Destination is what the Ledger is known by.
	Destination Destination `json:"destination"`
}

// Destination is where an environment's releases go.
type Destination struct {
	// Repository is the host and path, which all of a repository's URLs share.
	Repository string `json:"repository"`
	// Branch is deployed from. It is empty for the repository's default branch.
	// +optional
	Branch string `json:"branch,omitempty"`
	// Path is the environment's folder, or the values file that it names.
	Path string `json:"path"`
	// Placement is the tenant cluster, and empty for the management cluster.
	// +optional
	Placement string `json:"placement,omitempty"`
}

// LedgerRecord is what has happened at a destination.
// +structType=atomic
type LedgerRecord struct {
	// Live is the version that was last seen running, or found in Git.
	// +optional
	Live string `json:"live,omitempty"`
	// Entries are the latest ones, the oldest first. They begin at the last promotion, or at an earlier
	// found entry that fewer than three promotions have followed.
	// +optional
	Entries []LedgerEntry `json:"entries,omitempty"`
	// Older has the entries before those, as a JSON list that gzip has compressed.
	// +optional
	Older []byte `json:"older,omitempty"`
	// Holds are the releases that were rolled back here.
	// +optional
	Holds []Hold `json:"holds,omitempty"`
	// Applied is what Sluice has applied to the cluster.
	// +optional
	Applied Applied `json:"applied,omitzero"`
	// Seen is how far the Ledger has been compared with Git. It is not set before the first time.
	// +optional
	Seen *Seen `json:"seen,omitempty"`
	// Uses are the images that the environment's files use.
	// +optional
	Uses *Uses `json:"uses,omitempty"`
	// Turn is that of the last promotion which has an entry.
	// +optional
	Turn int64 `json:"turn,omitempty"`
}

// ArtifactKind is a kind of thing that a release carries.
type ArtifactKind string

// The kinds of artifact.
const (
	ArtifactImage  ArtifactKind = "image"
	ArtifactChart  ArtifactKind = "chart"
	ArtifactConfig ArtifactKind = "config"
)

// Artifact is one version of one thing that a release carries.
type Artifact struct {
	// Kind is image, chart or config.
	Kind ArtifactKind `json:"kind"`
	// Name is an image's or a chart's repository, or a config commit's if that is not the Pipeline's.
	// +optional
	Name string `json:"name,omitempty"`
	// Version is an image's tag, a chart's version, or a config commit's ID.
	// +optional
	Version string `json:"version,omitempty"`
	// Digest pins the content.
	// +optional
	Digest string `json:"digest,omitempty"`
}

// LedgerEntry is one change to a destination: a promotion, or a commit found in Git.
type LedgerEntry struct {
	// Name is the Bundle's, or git- and the start of the commit that was found.
	Name string `json:"name"`
	// Found marks an entry that was read from Git. It is unchecked, and no evidence for a gate.
	// +optional
	Found bool `json:"found,omitempty"`
	// FoundAt is when the commit was found, if it came after the Ledger's first look at Git.
	// +optional
	FoundAt *metav1.Time `json:"foundAt,omitempty"`
	// Claims names the Bundle that the trailers of a found commit say it is of.
	// +optional
	Claims string `json:"claims,omitempty"`
	// Adopted marks the found entry that was the newest when the Ledger began.
	// +optional
	Adopted bool `json:"adopted,omitempty"`
	// Artifacts are those that the change set.
	// +optional
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// Commit carries the change.
	Commit string `json:"commit"`
	// WrittenAt is when the promotion began, or the time of the commit that was found.
	WrittenAt metav1.Time `json:"writtenAt"`
	// LandedAt is when the promotion's commit reached the branch, if that is known.
	// +optional
	LandedAt *metav1.Time `json:"landedAt,omitempty"`
	// By created the Bundle, or is the author of the commit that was found.
	// +optional
	By string `json:"by,omitempty"`
	// CreatedAt is when the Bundle was created. It orders releases, with Sequence.
	// +optional
	CreatedAt *metav1.Time `json:"createdAt,omitempty"`
	// Sequence is the Bundle's.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`
	// BundleUID is the Bundle's.
	// +optional
	// +kubebuilder:validation:Type=string
	BundleUID types.UID `json:"bundleUID,omitempty"`
	// Provenance is the Bundle's. Its rollbackOf is set only for a true rollback.
	// +optional
	Provenance Provenance `json:"provenance,omitzero"`
	// Environment is the name that the environment had. A change made outside Sluice has none.
	// +optional
	Environment string `json:"environment,omitempty"`
	// Attempt counts how often the promotion was started again.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
	// SourceCommit is the edit on the source branch, with the branch layout.
	// +optional
	SourceCommit string `json:"sourceCommit,omitempty"`
	// Shared says which shared files were rendered, with the branch layout.
	// +optional
	Shared *SharedFiles `json:"shared,omitempty"`
	// AppliedFrom is set once Sluice has applied and pruned the promotion's objects.
	// +optional
	AppliedFrom *AppliedFrom `json:"appliedFrom,omitempty"`
	// Paths are the first few of the files that the promotion wrote.
	// +optional
	Paths []string `json:"paths,omitempty"`
	// PRURL links to the pull request.
	// +optional
	PRURL string `json:"prURL,omitempty"`
	// Restores names the entry that a rollback brought back.
	// +optional
	Restores string `json:"restores,omitempty"`
	// RolledBack is true once a rollback has undone the change.
	// +optional
	RolledBack bool `json:"rolledBack,omitempty"`
	// Phase is the promotion's verdict, and not set while there is none.
	// +optional
	Phase StepPhase `json:"phase,omitempty"`
	// Reason is the cause of the verdict, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message is the start of a failure's, or the subject of the commit that was found.
	// +optional
	Message string `json:"message,omitempty"`
	// CompletedAt is when the verdict came.
	// +optional
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
	// Decisions are what people said to let the change in. A found entry has none.
	// +optional
	Decisions []LedgerDecision `json:"decisions,omitempty"`
}

// DecisionKind is what a person did.
type DecisionKind string

// The kinds of decision.
const (
	DecisionApproved   DecisionKind = "Approved"
	DecisionMerged     DecisionKind = "Merged"
	DecisionOverridden DecisionKind = "Overridden"
	DecisionRolledBack DecisionKind = "RolledBack"
)

// LedgerDecision is a person's word on one change.
type LedgerDecision struct {
	// Kind is Approved, Merged, Overridden or RolledBack.
	Kind DecisionKind `json:"kind"`
	// By is a user of the cluster or of the forge.
	// +optional
	By string `json:"by,omitempty"`
	// Reason is the person's own, after the gate for an override.
	// +optional
	Reason string `json:"reason,omitempty"`
	// At is when.
	At metav1.Time `json:"at"`
}

// Hold keeps a release that was rolled back out of a destination, and of those after it.
type Hold struct {
	// Artifacts are the release's.
	Artifacts []Artifact `json:"artifacts"`
	// By names the rollback's entry.
	By string `json:"by"`
	// At is when the rollback was asked for.
	At metav1.Time `json:"at"`
}

// Applied is what the apply step has made in a cluster.
type Applied struct {
	// Owner is the mark on the objects. It stays when the environment is renamed.
	// +optional
	Owner string `json:"owner,omitempty"`
	// Inventory is what has been applied and not pruned.
	// +optional
	Inventory []ObjectReference `json:"inventory,omitempty"`
	// Keep is true where the last apply had prune: false.
	// +optional
	Keep bool `json:"keep,omitempty"`
	// Last is the apply that came furthest.
	// +optional
	Last *ApplyStatus `json:"last,omitempty"`
}

// AppliedFrom is what an apply has rendered: a commit, with the settings that the environment had.
type AppliedFrom struct {
	// Commit was rendered. A later attempt that applied nothing may have another.
	Commit string `json:"commit"`
	// Strategy is update.strategy.
	// +optional
	Strategy string `json:"strategy,omitempty"`
	// Chart is update.helm.chart.
	// +optional
	Chart string `json:"chart,omitempty"`
	// ReleaseName is update.helm.releaseName, or its default.
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`
	// Namespace is apply.namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// Seen is a state of the branch.
type Seen struct {
	// Branch is the branch's name, also where it is the default.
	// +optional
	Branch string `json:"branch,omitempty"`
	// Commit is the head that it had. It is empty where there was no such branch.
	// +optional
	Commit string `json:"commit,omitempty"`
	// Content is Git's ID for what the path held. It is empty where there was no such path.
	// +optional
	Content string `json:"content,omitempty"`
	// Turn is the record's at that time.
	// +optional
	Turn int64 `json:"turn,omitempty"`
}

// LedgerList is a list of Ledgers.
// +kubebuilder:object:root=true
type LedgerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Ledger `json:"items"`
}

// PipelineName returns the Pipeline that the Ledger belongs to.
func (l *Ledger) PipelineName() string { return l.Spec.Pipeline }
