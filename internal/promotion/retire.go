package promotion

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

const defaultDetailLimit = 3

// Retired reports whether a release is only a record: it has ended without a failure, and has
// lost its Graph and all that belongs to that. Its Bundle and the Ledgers say how it went.
func (r *Release) Retired() bool { return (r.Graph == nil || r.recalled) && r.endedWell() }

func (r *Release) endedWell() bool {
	phase := r.Bundle.Status.Phase
	return phase == v1alpha1.BundleVerified || phase == v1alpha1.BundleSuperseded
}

// Retirable returns the releases beyond the detail limit whose Graphs can go, because no rule
// reads them again. A failure may be retried, and a rollback explains a hold, so those stay whole.
func (s *Snapshot) Retirable() (retirable []*Release) {
	if s.Pipeline == nil {
		return nil
	}
	room := int(ptr.Deref(s.Pipeline.Spec.DetailLimit, defaultDetailLimit))
	for _, r := range slices.Backward(s.Releases) {
		if !r.Bundle.Status.Phase.Finished() {
			continue
		}
		if room--; room >= 0 || r.Graph == nil || r.Graph.DeletionTimestamp != nil || !r.endedWell() {
			continue
		}
		if r.Bundle.Spec.Provenance.RollbackOf == "" && r.Answered() && s.onRecord(r) && !s.mayGoFurther(r) {
			retirable = append(retirable, r)
		}
	}
	return s.withoutNeeded(retirable)
}

// onRecord reports whether the stored Ledgers have the verdict on all that a release has written.
func (s *Snapshot) onRecord(r *Release) bool {
	for env, step := range r.Steps {
		e := s.storedEntry(r, env)
		// One that has passed under the environment's former name took no turn, and has no entry of its own.
		if !step.Phase().Finished() || r.wrote(env) && step.Status.Turn != 0 && (e == nil || e.Phase == "") {
			return false
		}
	}
	return true
}

// storedEntry returns the entry of a release's promotion, in whichever Ledger has it, or nil.
func (s *Snapshot) storedEntry(r *Release, env string) *ledger.Entry {
	for _, l := range s.Ledgers {
		if e := ledger.Record(l.Record).Of(r.Bundle); e != nil && e.Environment == env {
			return e
		}
	}
	return nil
}

// mayGoFurther reports whether someone could still promote a release to an environment that its Graph lacks.
func (s *Snapshot) mayGoFurther(r *Release) bool {
	return slices.ContainsFunc(s.Pipeline.Spec.Environments, func(env v1alpha1.Environment) bool {
		return !r.hasNode(env.Name) && !slices.Contains(r.Bundle.Spec.Intent.SkipEnvironments, env.Name) &&
			!s.startsAfter(r, env.Name) && s.Replaced(r, env.Name) == nil
	})
}

// Recalled returns a retired release with a Graph and PromotionSteps that are made up from
// its Bundle's status, for those who show it. They must not be stored. It returns any other release itself.
func (r *Release) Recalled() *Release {
	if r.Graph != nil || !r.Retired() {
		return r
	}
	own := *r
	own.recalled, own.Graph = true, r.NewGraph(v1alpha1.GraphSpec{BundleReference: r.Reference(), Rollback: r.Bundle.Status.Rollback})
	own.Steps, own.Gates = map[string]*v1alpha1.PromotionStep{}, nil
	var superseded []string
	for _, env := range r.Bundle.Status.Environments {
		node := v1alpha1.GraphNode{Name: env.Name, Environment: env.Name}
		outcome := condition.Outcome{State: condition.Ready, Reason: env.Reason, Message: env.Message}
		if env.Phase == v1alpha1.StepSuperseded {
			superseded, outcome.State = append(superseded, env.Name), condition.Ended
		}
		if env.Phase.Finished() {
			step := own.NewStep(node)
			step.Status = v1alpha1.PromotionStepStatus{Phase: env.Phase, Commit: env.Commit, CompletedAt: env.CompletedAt}
			condition.Set(step, outcome, r.Bundle.CreationTimestamp.Time)
			own.Add(step)
		} else {
			node.DependsOn = superseded
		}
		own.Graph.Spec.Nodes = append(own.Graph.Spec.Nodes, node)
	}
	return &own
}
