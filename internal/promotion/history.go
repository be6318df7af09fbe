package promotion

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const defaultHistoryLimit = 50

// Written returns the releases that were written to an environment, the latest
// write first.
func (s *Snapshot) Written(env string) []*Release {
	var written []*Release
	for _, r := range slices.Backward(s.Releases) {
		if step := r.Steps[env]; step.Written() || step != nil && step.Status.EarlierCommit != "" {
			written = append(written, r)
		}
	}
	slices.SortStableFunc(written, func(a, b *Release) int { return cmp.Compare(b.Steps[env].Status.Turn, a.Steps[env].Status.Turn) })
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

// Expired returns the finished releases beyond the history limit that nothing
// depends on.
func (s *Snapshot) Expired() []*Release {
	if s.Pipeline == nil {
		return nil
	}
	finished := slices.DeleteFunc(slices.Clone(s.Releases), func(r *Release) bool { return !r.Bundle.Status.Phase.Finished() })
	excess := len(finished) - s.historyLimit()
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
	// A rollback that stays needs the release that it holds back, and while it runs
	// the one that makes it a rollback.
	for _, r := range slices.Backward(s.Releases) {
		if needed[r] || !slices.Contains(finished[:excess], r) {
			needed[s.Undone(r)] = true
		}
		if !r.Bundle.Status.Phase.Finished() {
			needed[s.Release(s.Restores(r))], needed[s.original(r)] = true, true
		}
	}
	return slices.DeleteFunc(finished[:excess], func(r *Release) bool { return needed[r] })
}

// ExpiredActions returns the records of pauses and resumes beyond the history limit.
func (s *Snapshot) ExpiredActions() []v1alpha1.PromotionAction {
	records := slices.DeleteFunc(slices.Clone(s.Actions), func(a v1alpha1.PromotionAction) bool { return a.Spec.BundleUID != "" })
	return records[:max(0, len(records)-s.historyLimit())]
}

func (s *Snapshot) historyLimit() int {
	if s.Pipeline == nil {
		return defaultHistoryLimit
	}
	return int(ptr.Deref(s.Pipeline.Spec.HistoryLimit, defaultHistoryLimit))
}
