package ledger

import (
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// UndoneBy returns the rollback that last took an entry out, or nil.
func (r Record) UndoneBy(e *Entry) *Entry {
	if !e.RolledBack {
		return nil
	}
	return r.Since(e).Last(func(later *Entry) bool { return later.Restores != "" && later.Provenance.RollbackOf == e.Name })
}

// Setback returns the last release that failed and was rolled back, with its rollback.
// Both are nil once a release has been verified or found since.
func (r Record) Setback() (failed, rollback *Entry) {
	for e := range r.Backward() {
		if Restorable(e) && e.Restores == "" {
			break
		}
		if rollback := r.UndoneBy(e); rollback != nil && e.Phase == v1alpha1.StepFailed {
			return e, rollback
		}
	}
	return nil, nil
}

// lineage returns the good entries that what is live builds on, the latest first. The
// entry that a rollback restored stands for it, and what came between them is left out.
func (r Record) lineage() (entries []*Entry) {
	var backTo *Entry
	for e := range r.Backward() {
		if backTo != nil && e != backTo || !Restorable(e) {
			continue
		}
		if backTo = r.Before(e).Named(e.Restores); backTo == nil || !Restorable(backTo) {
			entries, backTo = append(entries, e), nil
		}
	}
	return entries
}

// Lacks returns the entries of an upstream record that are live there and have not come
// here, the latest first. A destination that has gone past one does not lack it.
func (r Record) Lacks(upstream Record) []*Entry {
	own, state := r.lineage(), r.State()
	var live artifact.Set
	for _, here := range own {
		live = live.Fill(here.Artifacts)
	}
	return slices.DeleteFunc(upstream.lineage(), func(e *Entry) bool {
		wanted := Artifacts(e).Without(live, artifact.Same)
		if e.Found {
			// What was found may include images that only the other environment runs, for all that is known here.
			wanted = wanted.Among(state, artifact.SameSlot)
		}
		for _, here := range own {
			// An earlier release of the same version is no longer what runs here.
			if e.Found || here.Sequence >= e.Sequence {
				wanted = wanted.Without(here.Artifacts, artifact.Same)
			}
			if e.Found && here.WrittenAt.After(e.WrittenAt.Time) || !e.Found && here.Sequence > e.Sequence {
				wanted = wanted.Without(here.Artifacts, artifact.SameSlot)
			}
		}
		return len(wanted) == 0
	})
}
