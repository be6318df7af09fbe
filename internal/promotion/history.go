package promotion

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const defaultHistoryLimit = 50

// Written returns the releases that were written to an environment, the latest
// write first.
func (s *Snapshot) Written(env string) []*Release {
	var written []*Release
	for _, r := range slices.Backward(s.Releases) {
		if step := r.Steps[env]; step.Written() && step.Status.StartedAt != nil {
			written = append(written, r)
		}
	}
	slices.SortStableFunc(written, func(a, b *Release) int {
		return b.Steps[env].Status.StartedAt.Compare(a.Steps[env].Status.StartedAt.Time)
	})
	return written
}

// Inventory returns what Sluice has applied to an environment and not pruned.
func (s *Snapshot) Inventory(env string) []v1alpha1.ObjectReference {
	if r := s.lastApplied(env); r != nil {
		return r.Steps[env].Status.Inventory
	}
	return nil
}

func (s *Snapshot) lastApplied(env string) *Release {
	for _, r := range s.Written(env) {
		if len(r.Steps[env].Status.Inventory) > 0 {
			return r
		}
	}
	return nil
}

// RollbackTarget returns the last release verified in an environment that
// differs from the one that is live there, or nil.
func (s *Snapshot) RollbackTarget(env string) *Release {
	written := s.Written(env)
	for _, r := range written {
		if r.Steps[env].Phase() == v1alpha1.StepVerified && !equality.Semantic.DeepEqual(r.Bundle.Spec.Images, written[0].Bundle.Spec.Images) {
			return r
		}
	}
	return nil
}

// Expired returns the finished releases beyond the history limit that nothing
// depends on.
func (s *Snapshot) Expired() []*Release {
	if s.Pipeline == nil {
		return nil
	}
	finished := slices.DeleteFunc(slices.Clone(s.Releases), func(r *Release) bool { return !r.Bundle.Status.Phase.Finished() })
	excess := len(finished) - int(ptr.Deref(s.Pipeline.Spec.HistoryLimit, defaultHistoryLimit))
	if excess <= 0 {
		return nil
	}

	needed := map[*Release]bool{}
	for _, env := range s.Pipeline.Spec.Environments {
		needed[s.RollbackTarget(env.Name)] = true
		needed[s.lastApplied(env.Name)] = true
		var seen []string
		for _, r := range s.Written(env.Name) {
			if live := without(r.carried(env.Name), seen); len(live) > 0 {
				needed[r] = true
				seen = append(seen, live...)
			}
		}
	}
	return slices.DeleteFunc(finished[:excess], func(r *Release) bool { return needed[r] })
}
