package promotion

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// NewRollback returns the Bundle, without a name, that takes an environment from the
// head of its record back to one of the entries.
func (s *Snapshot) NewRollback(env string, record ledger.Record, to *ledger.Entry, asker ledger.Asker) *v1alpha1.Bundle {
	spec := record.Restoring(to, asker).Spec()
	spec.Pipeline, spec.Provenance, spec.Intent.TargetEnvironment = s.Name.Name, *to.Provenance.DeepCopy(), env
	spec.Provenance.RollbackOf = record.Head().Name
	return &v1alpha1.Bundle{Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Namespace:       s.Name.Namespace,
		Labels:          map[string]string{v1alpha1.LabelPipeline: s.Name.Name},
		OwnerReferences: []metav1.OwnerReference{OwnedBy(s.Pipeline, "Pipeline")},
	}}
}

// Restores returns the name of the entry that r brings back, or "" if r is not a
// rollback. Anyone can set rollbackOf, so it counts only where every artifact was once
// verified or found in the very files that r would write.
func (s *Snapshot) Restores(r *Release) string {
	env := r.Bundle.Spec.Intent.TargetEnvironment
	if r.Bundle.Spec.Provenance.RollbackOf == "" || env == "" {
		return ""
	}
	if step := r.Steps[env]; step.Written() || step.Phase().Finished() {
		return step.Status.Restores
	}
	if restored := s.Record(env).Restored(r.Artifacts(), ledger.Restorable); restored != nil {
		return restored.Name
	}
	return ""
}

// IsRollback reports whether r is a rollback, or was one when it ended with no write.
func (s *Snapshot) IsRollback(r *Release) bool {
	return r.Graph != nil && r.Graph.Spec.Rollback || s.Restores(r) != ""
}

// followed returns the record of the destination that a release has written to in an
// environment, or else would.
func (s *Snapshot) followed(r *Release, env string) ledger.Record {
	return s.recordOf(s.planOf(env, r.Steps[env]))
}

// exempt reports whether a gate lets a rollback pass. It does only what has been verified
// within that gate's scope before: a folder may have been linked elsewhere since.
func (s *Snapshot) exempt(r *Release, env string, g *v1alpha1.PolicyGate) bool {
	if !g.Spec.ExemptRollbacks || s.Restores(r) == "" {
		return false
	}
	then := *s.planOf(env, r.Steps[env])
	return s.earlier(r, env).Provers(r.Artifacts(), func(e *ledger.Entry) bool {
		then.Environment.Name = e.Environment
		return ledger.Verified(e) && s.applies(g, &then, e.Paths)
	}) != nil
}

// earlier returns an environment's record as it was before the release wrote there.
func (s *Snapshot) earlier(r *Release, env string) ledger.Record {
	record := s.followed(r, env)
	if own := record.Of(r.Bundle); own != nil {
		return record.Before(own)
	}
	return record
}

// verifiedAs returns the verified entry that a rollback brings back, in the record before
// it. It is nil where r is no rollback, or some of its artifacts were only found in Git.
func (s *Snapshot) verifiedAs(r *Release) (*ledger.Entry, ledger.Record) {
	if s.Restores(r) == "" {
		return nil, ledger.Record{}
	}
	record := s.earlier(r, r.Bundle.Spec.Intent.TargetEnvironment)
	return record.Restored(r.Artifacts(), ledger.Verified), record
}

// original follows a rollback back to the release that crossed the Pipeline, or to nil.
func (s *Snapshot) original(r *Release) *ledger.Entry {
	e, record := s.verifiedAs(r)
	for e != nil && e.Restores != "" {
		record = record.Before(e)
		e = record.Restored(e.Artifacts, ledger.Verified)
	}
	return e
}

// urgent reports whether the release takes an environment at once.
func (s *Snapshot) urgent(r *Release) bool {
	return r.Bundle.Spec.Intent.Preempt || s.Restores(r) != ""
}

// Undone returns the entry that a rollback undoes, or nil.
func (s *Snapshot) Undone(rollback *Release) *ledger.Entry {
	if s.Restores(rollback) == "" {
		return nil
	}
	bad := s.followed(rollback, rollback.Bundle.Spec.Intent.TargetEnvironment).Named(rollback.Bundle.Spec.Provenance.RollbackOf)
	if bad == nil || rollback.Artifacts().Equal(bad.Artifacts) {
		return nil
	}
	return bad
}

// ConfigUndone returns the config commits that a rollback takes out of an
// environment, the latest first: those that have come since the entry that it restores.
func (s *Snapshot) ConfigUndone(r *Release, env string) []v1alpha1.ConfigRef {
	name := s.Restores(r)
	if name == "" {
		return nil
	}
	record := s.earlier(r, env)
	if restored := record.Named(name); restored != nil {
		return record.ConfigSince(restored)
	}
	return nil
}

// RollingBack returns the rollback of an environment to these artifacts that has no verdict yet, or nil.
func (s *Snapshot) RollingBack(env string, to artifact.Set) *Release {
	i := slices.IndexFunc(s.Releases, func(r *Release) bool {
		return r.Bundle.Spec.Intent.TargetEnvironment == env && !r.Steps[env].Phase().Finished() && s.Restores(r) != "" && r.Artifacts().Equal(to)
	})
	if i < 0 {
		return nil
	}
	return s.Releases[i]
}
