package promotion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// maxFailed bounds the earlier failures in an environment's status.
const maxFailed = 5

// Environments says of each of the Pipeline's environments what is live there, what was
// written last, and what is about to enter.
func (s *Snapshot) Environments() []v1alpha1.PipelineEnvironmentStatus {
	summaries := map[*Release]map[string]v1alpha1.Progress{}
	statusOf := func(r *Release, env string) *v1alpha1.ReleaseStatus {
		if r == nil || r.Graph == nil {
			return nil
		}
		if summaries[r] == nil {
			summaries[r] = map[string]v1alpha1.Progress{}
			for _, e := range r.Summary().Environments {
				summaries[r][e.Name] = e.Progress
			}
		}
		if progress, ok := summaries[r][env]; ok && Reached(progress) {
			return &v1alpha1.ReleaseStatus{Bundle: r.Bundle.Name, Version: r.Bundle.Spec.Version(), Progress: progress}
		}
		return nil
	}

	statuses := make([]v1alpha1.PipelineEnvironmentStatus, len(s.Pipeline.Spec.Environments))
	for i := range statuses {
		env, status := s.Pipeline.Spec.Environments[i].Name, &statuses[i]
		record := s.Record(env)
		status.Name, status.Uses, status.Delivery = env, record.Uses, ledger.Delivery(record)
		head := record.Head()
		if head != nil {
			status.ReleaseStatus = *cmp.Or(statusOf(s.releaseOf(head), head.Environment), EntryStatus(record, head))
		}
		if live := record.Running(); live != nil {
			status.Live = EntryStatus(record, live)
			if own := status.Live.Version; !slices.ContainsFunc(live.Artifacts, artifact.Versioned) && record.Version(live) != own {
				status.Live.Version, status.Live.Config = record.Version(live), own
			}
		}
		if failed, rollback := record.Setback(); failed != nil {
			status.RolledBack = &v1alpha1.RolledBackStatus{ReleaseStatus: *EntryStatus(record, failed), Rollback: rollback.Name}
		}
		// A failure before the write is news only until a newer release is written.
		passed := false
		for _, r := range slices.Backward(s.Releases) {
			step := r.Steps[env]
			passed = passed || step.Written() || head != nil && head.Sequence > r.Bundle.Status.Sequence
			if step.Written() || step.Phase() == v1alpha1.StepSuperseded || passed && r.Bundle.Status.Phase.Finished() {
				continue
			}
			if status.Incoming = statusOf(r, env); status.Incoming != nil {
				break
			}
		}
		for _, r := range slices.Backward(s.Releases) {
			name := r.Bundle.Name
			shown := name == status.Bundle || status.Incoming != nil && name == status.Incoming.Bundle
			if shown || len(status.Failed) == maxFailed || !r.failureStands(env, record) {
				continue
			}
			if failed := statusOf(r, env); failed != nil {
				status.Failed = append(status.Failed, *failed)
			}
		}
	}
	return statuses
}

// failureStands reports whether a release has failed in an environment, by no choice of a
// person's, and some part of it has been neither rolled back nor set again since.
func (r *Release) failureStands(env string, record ledger.Record) bool {
	step := r.Steps[env]
	if step.Phase() != v1alpha1.StepFailed || condition.Of(step).Reason == ReasonAborted {
		return false
	}
	own := record.Of(r.Bundle)
	if own != nil && own.RolledBack {
		return false
	}
	later := func(e *ledger.Entry) bool {
		if own != nil {
			return record.Index(e) > record.Index(own)
		}
		return e.Sequence > r.Bundle.Status.Sequence || e.Found && step.Status.CompletedAt.Before(&e.WrittenAt)
	}
	return slices.ContainsFunc(r.Carried(env), func(a artifact.Artifact) bool {
		// Nothing has a config commit's slot but itself, so any later one stands for its correction.
		setter := record.Last(func(e *ledger.Entry) bool {
			return ledger.Artifacts(e).Has(a, artifact.SameSlot) || !artifact.Versioned(a) && ledger.Artifacts(e).Spec().ConfigRef != nil
		})
		return setter == nil || !later(setter)
	})
}

// EntryStatus returns one of a record's entries in the terms of a status.
func EntryStatus(record ledger.Record, e *ledger.Entry) *v1alpha1.ReleaseStatus {
	if e.Found {
		return &v1alpha1.ReleaseStatus{Version: record.Version(e), Found: true, Progress: EntryProgress(e)}
	}
	return &v1alpha1.ReleaseStatus{Bundle: e.Name, Version: ledger.Artifacts(e).Spec().Version(), Progress: EntryProgress(e)}
}

// OneLine sums up environments by what was written last, and marks what is not verified.
func OneLine(environments []v1alpha1.PipelineEnvironmentStatus) string {
	parts := make([]string, len(environments))
	for i, env := range environments {
		parts[i] = env.Name + "=" + cmp.Or(env.Version, "-")
		switch {
		case env.Found:
			parts[i] += "(Found)"
		case env.Bundle != "" && env.Phase != v1alpha1.StepVerified:
			parts[i] += "(" + string(env.Phase) + ")"
		case env.Live != nil && env.Live.Config != "":
			parts[i] = env.Name + "=" + env.Live.Version + "+" + env.Live.Config
		}
	}
	return strings.Join(parts, " ")
}
