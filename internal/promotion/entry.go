package promotion

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// AnnotationReason keeps a person's reason on the kinds that have no field for it.
const AnnotationReason = "kubernetes.io/description"

// What an entry copies is bounded, since a Ledger holds many.
const maxPaths, maxDecisions, maxFailure = 16, 32, 512

// entry returns the Ledger's entry for a promotion that has written.
func (r *Release) entry(env string) ledger.Entry {
	step := r.Steps[env]
	status, bundle := &step.Status, r.Bundle
	e := ledger.Entry{
		Name: bundle.Name, BundleUID: bundle.UID, Sequence: bundle.Status.Sequence, CreatedAt: new(bundle.CreationTimestamp),
		By: bundle.Annotations[v1alpha1.AnnotationCreatedBy], Provenance: bundle.Spec.Provenance,
		Artifacts: r.Carried(env), Environment: env, Attempt: status.Attempt, Restores: status.Restores,
		Commit: status.Commit, SourceCommit: status.SourceCommit, Shared: status.Shared, Paths: status.Paths[:min(len(status.Paths), maxPaths)],
		WrittenAt: *cmp.Or(status.StartedAt, &bundle.CreationTimestamp), LandedAt: r.landedAt(env), Decisions: r.Decisions(env), AppliedFrom: r.appliedFrom(env),
	}
	if e.Restores == "" {
		e.Provenance.RollbackOf = ""
	}
	if status.PullRequest != nil {
		e.PRURL = status.PullRequest.URL
	}
	if outcome := condition.Of(step); step.Phase().Finished() {
		e.Phase, e.Reason, e.CompletedAt = step.Phase(), outcome.Reason, status.CompletedAt
		if e.Phase != v1alpha1.StepVerified {
			e.Message = condition.Clip(outcome.Message, maxFailure)
		}
	}
	return e
}

// landedAt prefers the forge's word, since Sluice may hear of a merge much later.
func (r *Release) landedAt(env string) (at *metav1.Time) {
	if pr := r.PullRequest(env); pr != nil && pr.Status.MergedAt != nil {
		return pr.Status.MergedAt
	}
	for _, step := range r.Steps[env].Status.Steps {
		if step.Name == StepGitPush || step.Name == StepWaitForMerge {
			at = step.CompletedAt
		}
	}
	return at
}

// unfinished closes the entry of a promotion that was written and will get no verdict.
func unfinished(e ledger.Entry, why string) ledger.Entry {
	e.Phase, e.Reason, e.Message, e.CompletedAt = v1alpha1.StepSuperseded, ReasonSuperseded, why, nil
	return e
}

// Decisions returns what people have said to let the release into an environment.
func (r *Release) Decisions(env string) (decisions []v1alpha1.LedgerDecision) {
	add := func(kind v1alpha1.DecisionKind, by, reason string, at metav1.Time) {
		decisions = append(decisions, v1alpha1.LedgerDecision{Kind: kind, By: by, Reason: reason, At: at})
	}
	step := r.Steps[env]
	if by, reason := r.Bundle.Annotations[v1alpha1.AnnotationCreatedBy], r.Bundle.Annotations[AnnotationReason]; step != nil && step.Status.Restores != "" && by+reason != "" {
		add(v1alpha1.DecisionRolledBack, by, reason, r.Bundle.CreationTimestamp)
	}
	for _, o := range r.Overrides {
		if spec := &o.Spec; spec.Environment == env {
			reason := fmt.Sprintf("gate %s until %s: %s", spec.Gate.Name, spec.ExpiresAt.UTC().Format(time.RFC3339), spec.Reason)
			add(v1alpha1.DecisionOverridden, Actor(spec.CreatedBy), reason, o.CreationTimestamp)
		}
	}
	for _, a := range r.Approvals {
		if r.counts(a, env) {
			add(v1alpha1.DecisionApproved, Actor(a.Spec.CreatedBy), a.Annotations[AnnotationReason], a.CreationTimestamp)
		}
	}
	if pr := r.PullRequest(env); pr != nil && pr.Status.Merged {
		at, bypass := *cmp.Or(pr.Status.MergedAt, &pr.CreationTimestamp), DescribeBypass(step.Status.Bypassed)
		for _, reviewer := range pr.Status.Reviewers {
			add(v1alpha1.DecisionApproved, reviewer.Name, reviewer.Comment, at)
		}
		// With no forge, a merge is usually Sluice's own, and the approval is the decision.
		if pr.Spec.Number != 0 || bypass != "" {
			add(v1alpha1.DecisionMerged, pr.Status.MergedBy, bypass, at)
		}
	}
	// An annotation has no limit of its own.
	const maxReason = 1200
	for i := range decisions {
		decisions[i].Reason = condition.Clip(decisions[i].Reason, maxReason)
	}
	return inOrder(decisions)
}

// Decided is [Release.Decisions] with those that only the Ledger has: of earlier attempts,
// and on the pull request of a retired release.
func (s *Snapshot) Decided(r *Release, env string) []v1alpha1.LedgerDecision {
	decisions := r.Decisions(env)
	if step := r.Steps[env]; step != nil && step.Status.Attempt > 0 {
		if own := s.followed(r, env).Of(r.Bundle); own != nil {
			decisions = inOrder(append(decisions, own.Decisions...))
		}
	} else if r.Retired() {
		if own := s.storedEntry(r, env); own != nil {
			decisions = inOrder(append(decisions, own.Decisions...))
		}
	}
	return decisions
}

// decisionOrder is the order in which a promotion meets decisions. Times have whole
// seconds, so it is all that orders those of one second.
var decisionOrder = []v1alpha1.DecisionKind{v1alpha1.DecisionRolledBack, v1alpha1.DecisionOverridden, v1alpha1.DecisionApproved, v1alpha1.DecisionMerged}

// inOrder returns the latest of some decisions, oldest first, and each once.
func inOrder(decisions []v1alpha1.LedgerDecision) []v1alpha1.LedgerDecision {
	compare := func(a, b v1alpha1.LedgerDecision) int {
		return cmp.Or(a.At.Compare(b.At.Time), slices.Index(decisionOrder, a.Kind)-slices.Index(decisionOrder, b.Kind), cmp.Compare(a.By, b.By), cmp.Compare(a.Reason, b.Reason))
	}
	slices.SortFunc(decisions, compare)
	decisions = slices.CompactFunc(decisions, func(a, b v1alpha1.LedgerDecision) bool { return compare(a, b) == 0 })
	return decisions[max(0, len(decisions)-maxDecisions):]
}

// Claim returns the release's entry as its commit to an environment should carry it.
func (s *Snapshot) Claim(r *Release, env string) *ledger.Claim {
	claim := &ledger.Claim{Bundle: r.Bundle.Name, Environment: env, CreatedAt: r.Bundle.CreationTimestamp.Time, Artifacts: r.Carried(env), Decisions: r.Decisions(env)}
	if undone := s.Undone(r); undone != nil {
		claim.Undoes, claim.Holds = undone.Name, undone.Artifacts
	}
	return claim
}

// EntryProgress returns an entry's verdict in the terms of a status.
func EntryProgress(e *ledger.Entry) v1alpha1.Progress {
	progress := v1alpha1.Progress{Phase: cmp.Or(e.Phase, v1alpha1.StepHealthChecking), Reason: e.Reason, Message: e.Message, Commit: e.Commit, PRURL: e.PRURL, CompletedAt: e.CompletedAt}
	if e.Found {
		progress.Phase, progress.Reason, progress.CompletedAt = v1alpha1.StepVerified, ReasonUnchecked, &e.WrittenAt
		progress.Message = DescribeFound(e)
	}
	return progress
}

// DescribeFound says what an entry that was found in Git is.
func DescribeFound(e *ledger.Entry) string {
	what := ledger.Artifacts(e).String()
	switch {
	case len(e.Artifacts) == 0:
		what = "a change to no released image"
	case len(e.Artifacts) > 3:
		what = fmt.Sprintf("%s and %d more", ledger.Artifacts(e)[:3], len(e.Artifacts)-3)
	}
	return fmt.Sprintf("found in Git, and not checked: %s, committed by %s as %.7s (%s)", what, e.By, e.Commit, e.Message)
}

// Describe names an entry in a message.
func Describe(record ledger.Record, e *ledger.Entry) string {
	if e.Found {
		return fmt.Sprintf("%s (found in Git as %s)", record.Version(e), e.Name)
	}
	return fmt.Sprintf("Bundle %s (%s)", e.Name, ledger.Artifacts(e).Spec().Version())
}

// withoutSpared leaves out of a rollback's artifacts those that it did not write, and that
// someone has set to another version: see [Snapshot.ToWrite]. own is its entry, or nil.
func withoutSpared(set artifact.Set, written []string, record ledger.Record, own *ledger.Entry) artifact.Set {
	if own != nil {
		record = record.Before(own)
	}
	return set.Where(func(a artifact.Artifact) bool {
		setter := record.Setter(a)
		return setter == nil || !setter.Found || ledger.Artifacts(setter).Has(a, artifact.Same) || slices.ContainsFunc(written, func(text string) bool { return isWritten(a, text) })
	})
}

// isWritten reports whether a reference is how an edit may write an artifact: in a mirror, and without its digest.
func isWritten(a artifact.Artifact, text string) bool {
	ref := image.Split(text)
	return text == artifact.Set{a}.String() || a.Kind == v1alpha1.ArtifactImage && ref.Tag == a.Version && (ref.Digest == "" || ref.Digest == a.Digest) && ref.StandsFor(image.Ref{Repository: a.Name})
}
