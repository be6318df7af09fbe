package promotion

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

const defaultFailureThreshold = 3

// RollsBack reports whether an environment rolls back by itself, and how many
// failed checks in a row end a bake there. A policy that names the environment wins
// over one for all, and among equals the strictest does.
func (s *Snapshot) RollsBack(env *v1alpha1.Environment) (enabled bool, failureThreshold int32) {
	enabled, failureThreshold = env.OnHealthFailure == v1alpha1.FailureRollback, defaultFailureThreshold
	for _, scope := range []string{"", env.Name} {
		var thresholds []int32
		for _, policy := range s.RollbackPolicies {
			if policy.Spec.Environment == scope {
				thresholds = append(thresholds, policy.Spec.FailureThreshold)
			}
		}
		if len(thresholds) > 0 {
			enabled, failureThreshold = true, max(1, slices.Min(thresholds))
		}
	}
	if env.AutoRollback != nil && env.AutoRollback.FailureThreshold > 0 {
		failureThreshold = env.AutoRollback.FailureThreshold
	}
	return enabled, failureThreshold
}

// Aftermath says what will follow when the release, which is written to an
// environment, fails there for a reason. It is empty if nothing will. The words are
// kept with the failure, so they must still be true long afterwards.
func (s *Snapshot) Aftermath(r *Release, env *v1alpha1.Environment, reason string) string {
	enabled, _ := s.RollsBack(env)
	rollback := s.automatic(env.Name)
	switch {
	case !enabled || !releaseAtFault(reason):
		return ""
	case s.Restores(r) != "":
		return "this was itself a rollback, so no other is started"
	case rollback == nil:
		return "there is no earlier good release to roll back to"
	default:
		return "this calls for a rollback to " + rollback.Spec.Version()
	}
}

// automatic returns the Bundle that would roll an environment back, or nil if
// there is nothing that it can go back to.
func (s *Snapshot) automatic(env string) *v1alpha1.Bundle {
	// What has been found since is somebody else's, and the rollback does not write over it.
	record := s.Record(env)
	record = record.UpTo(record.Promoted())
	if target := record.Target(ledger.Automatically); target != nil {
		bundle := s.NewRollback(env, record, target, ledger.Automatically)
		// A chart that was pinned to a range has no version to go back to.
		idle := len(ledger.Artifacts(record.Head()).Charts()) > 0 && record.State().Covers(artifact.Of(&bundle.Spec), artifact.Identical) && len(record.ConfigSince(target)) == 0
		if !idle && s.Restores(NewRelease(bundle)) != "" {
			return bundle
		}
	}
	return nil
}

// Rollback is a Bundle to create, and the failure that it answers.
type Rollback struct {
	// Bundle has the same name however often it is asked for.
	Bundle *v1alpha1.Bundle
	// Failed is to get [v1alpha1.AnnotationRollback] once the Bundle exists.
	Failed *v1alpha1.PromotionStep
}

// DueRollbacks returns the rollbacks that should be started and have not been.
func (s *Snapshot) DueRollbacks() []Rollback {
	if s.Pipeline == nil {
		return nil
	}
	var due []Rollback
	for i := range s.Pipeline.Spec.Environments {
		if rollback := s.dueRollback(&s.Pipeline.Spec.Environments[i]); rollback != nil {
			due = append(due, *rollback)
		}
	}
	return due
}

func (s *Snapshot) dueRollback(env *v1alpha1.Environment) *Rollback {
	bad := s.failedLive(env.Name)
	if enabled, _ := s.RollsBack(env); !enabled || bad == nil {
		return nil
	}
	step := bad.Steps[env.Name]
	name := s.rollbackName(step)
	if step.Annotations[v1alpha1.AnnotationRollback] == name || s.Restores(bad) != "" || s.beingReplaced(env.Name) || !s.witnessed(step, env.Name) {
		return nil
	}
	bundle := s.automatic(env.Name)
	if bundle == nil {
		return nil
	}
	bundle.Name = name
	return &Rollback{bundle, step}
}

// witnessed reports whether an environment's Ledger is older than a failure. One that
// comes later may know of more to go back to, and making it must write nothing to Git.
func (s *Snapshot) witnessed(failed *v1alpha1.PromotionStep, env string) bool {
	// The two times are by different clocks.
	const skew = 2 * time.Second
	l := s.stored(env, DestinationOf(s.planOf(env, nil)))
	return l != nil && (failed.Status.CompletedAt == nil || !l.CreationTimestamp.After(failed.Status.CompletedAt.Add(skew)))
}

func (s *Snapshot) rollbackName(failed *v1alpha1.PromotionStep) string {
	return hashed(s.Name.Name+"-rollback-"+failed.Spec.Environment, fmt.Sprint(failed.UID, failed.Status.Attempt), validation.LabelValueMaxLength)
}

// Answers returns the failed promotion for which Sluice itself started a rollback,
// or nil if r is no such rollback.
func (s *Snapshot) Answers(r *Release) *v1alpha1.PromotionStep {
	bad := s.Release(r.Bundle.Spec.Provenance.RollbackOf)
	if bad == nil {
		return nil
	}
	// The annotation comes after the Bundle, and the name changes with a retry.
	step := bad.Steps[r.Bundle.Spec.Intent.TargetEnvironment]
	if step == nil || step.Annotations[v1alpha1.AnnotationRollback] != r.Bundle.Name && s.rollbackName(step) != r.Bundle.Name {
		return nil
	}
	return step
}

// ToWrite returns the artifacts that a release sets in an environment. An automatic rollback
// leaves alone those that Sluice last wrote in the very version that it would restore, and
// those that someone else has set and the failed release did not touch.
func (s *Snapshot) ToWrite(r *Release, env string) artifact.Set {
	all := r.Carried(env)
	failed := s.Undone(r)
	if failed == nil || s.Answers(r) == nil {
		return all
	}
	record := s.earlier(r, env)
	changed := all.Where(func(a artifact.Artifact) bool {
		own := record.Last(func(e *ledger.Entry) bool { return !e.Found && ledger.Artifacts(e).Has(a, artifact.SameSlot) })
		if !artifact.Versioned(a) || own == nil {
			return !artifact.Versioned(a)
		}
		return !ledger.Artifacts(own).Has(a, artifact.Identical) && (own.Name == failed.Name || !record.Setter(a).Found)
	})
	if len(changed.Where(artifact.Versioned)) == 0 && len(s.ConfigUndone(r, env)) == 0 {
		// It then has only these to show that the environment is healthy.
		return all
	}
	return changed
}

// failedLive returns the release that Sluice last wrote to an environment if it is unhealthy, or nil.
func (s *Snapshot) failedLive(env string) *Release {
	if !slices.ContainsFunc(s.Releases, func(r *Release) bool { return unhealthy(r.Steps[env]) }) {
		return nil
	}
	if last := s.Record(env).Promoted(); last != nil && last.Phase == v1alpha1.StepFailed {
		if r := s.releaseOf(last); r != nil && unhealthy(r.Steps[env]) {
			return r
		}
	}
	return nil
}

// awaitRollback holds back a release that would leave some of an unhealthy one in
// place, until the rollback that is about to come has reached the environment. Going
// first, it would hide the failure, and fail for a fault that is not its own.
func (s *Snapshot) awaitRollback(r *Release, env string, now time.Time) *Block {
	bad := s.failedLive(env)
	if bad == nil || s.urgent(r) || s.covers(r, bad, env) {
		return nil
	}
	name, coming := bad.Steps[env].Annotations[v1alpha1.AnnotationRollback], false
	if due := s.dueRollback(s.Pipeline.Environment(env)); due != nil {
		name, coming = due.Bundle.Name, true
	}
	if rollback := s.Release(name); rollback != nil {
		coming = rollback.Steps[env] == nil && s.Admit(rollback, env, now) == nil
	}
	if !coming {
		return nil
	}
	return waiting(ReasonWaitingForTurn, "waiting for the rollback of Bundle "+bad.Bundle.Name)
}

// beingReplaced reports whether another release is writing to the environment.
func (s *Snapshot) beingReplaced(env string) bool {
	return slices.ContainsFunc(s.Releases, func(r *Release) bool {
		step := r.Steps[env]
		return step.Phase() == v1alpha1.StepPromoting && condition.Of(step).Reason == ReasonPromoting
	})
}

func unhealthy(step *v1alpha1.PromotionStep) bool {
	return step.Phase() == v1alpha1.StepFailed && releaseAtFault(condition.Of(step).Reason)
}

func releaseAtFault(reason string) bool {
	return reason == ReasonUnhealthy || reason == ReasonHealthTimeout || reason == ReasonBakeFailed
}

// abandonedAt returns the environment whose failure stops the release everywhere, or "".
func (r *Release) abandonedAt() string {
	var at string
	for env, step := range r.Steps {
		if unhealthy(step) && step.Status.Plan != nil && step.Status.Plan.Environment.OnHealthFailure == v1alpha1.FailureAbort {
			at = max(at, env)
		}
	}
	return at
}
