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
		if r.wrote(env) {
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
		for _, r := range s.dependedOn(env.Name) {
			needed[r] = true
		}
	}
	// A rollback that stays needs the release that it holds back, and the one whose
	// record it inherits.
	for _, r := range slices.Backward(s.Releases) {
		if needed[r] || !slices.Contains(finished[:excess], r) {
			needed[s.Undone(r)], needed[s.Release(s.Restores(r))] = true, true
		}
	}
	return slices.DeleteFunc(finished[:excess], func(r *Release) bool { return needed[r] })
}

// dependedOn returns the releases that say what is live in an environment, and those
// that a rollback there would restore or take out.
func (s *Snapshot) dependedOn(env string) []*Release {
	written, sound := s.Written(env), s.sound(env)
	target := s.targetAmong(sound, env)
	needed := []*Release{target, s.lastApplied(env)}
	for _, r := range written[:max(0, slices.Index(written, target))] {
		if r.Config(env) != nil {
			needed = append(needed, r)
		}
	}
	live, earlier := map[string]string{}, map[string]bool{}
	for _, r := range written {
		for name, version := range r.slots(env) {
			if _, known := live[name]; !known {
				needed, live[name] = append(needed, r), version
			} else if !earlier[name] && version != live[name] && slices.Contains(sound, r) {
				needed, earlier[name] = append(needed, r), true
			}
		}
	}
	return needed
}

// slots returns the version that a release writes of each image, and under the empty
// name its config commit.
func (r *Release) slots(env string) map[string]string {
	slots := map[string]string{}
	for _, ref := range r.Images(env) {
		slots[ref.Name()] = ref.Tag + "@" + ref.Digest
	}
	if ref := r.Config(env); ref != nil {
		slots[""] = ref.CommitSHA
	}
	return slots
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
