// Package ledger holds the rules of one destination's record: what is live there, what
// a rollback would restore, and what may not come back.
//
// Git says what is written, and the record says how it went. Anyone who can push can
// forge a commit's trailers, so an entry found in Git may hold a release back, and may be
// a person's rollback target, but it never counts as verified.
package ledger

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// Entry is one change to a destination.
type Entry = v1alpha1.LedgerEntry

// Record is a Ledger's record. It may share memory with a cache, so its methods return
// changed copies, and the entries that they return must not be changed.
type Record v1alpha1.LedgerRecord

// Artifacts returns what an entry set.
func Artifacts(e *Entry) artifact.Set { return e.Artifacts }

// Verified reports whether Sluice wrote the entry and gave it the verdict Verified.
func Verified(e *Entry) bool { return !e.Found && e.Phase == v1alpha1.StepVerified }

// Outside reports whether the entry's commit does not even claim to be the Pipeline's.
func Outside(e *Entry) bool { return e.Found && e.Environment == "" }

// Backward yields the entries, the latest first.
func (r Record) Backward() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for i := len(r.Entries) - 1; i >= 0 && yield(&r.Entries[i]); {
			i--
		}
	}
}

// Last returns the latest entry of which something holds, or nil.
func (r Record) Last(holds func(*Entry) bool) *Entry {
	for e := range r.Backward() {
		if holds(e) {
			return e
		}
	}
	return nil
}

// Head returns the last entry that is a promotion or set an artifact, or nil.
func (r Record) Head() *Entry {
	return r.Last(func(e *Entry) bool { return !e.Found || len(e.Artifacts) > 0 })
}

// Running returns the last entry that was verified or found, or nil: what is live.
func (r Record) Running() *Entry {
	return r.Last(func(e *Entry) bool { return Verified(e) || e.Found && len(e.Artifacts) > 0 })
}

// Promoted returns the last entry that Sluice wrote, or nil.
func (r Record) Promoted() *Entry { return r.Last(func(e *Entry) bool { return !e.Found }) }

// LastApplied returns the last promotion whose objects Sluice applied and pruned, or nil.
func (r Record) LastApplied() *Entry {
	return r.Last(func(e *Entry) bool { return e.AppliedFrom != nil })
}

// Undecided returns the last promotion if it has no verdict, or else nil.
func (r Record) Undecided() *Entry {
	if e := r.Promoted(); e != nil && e.Phase == "" {
		return e
	}
	return nil
}

// Named returns the latest entry of that name, or else one that claims to be that Bundle's, or nil.
func (r Record) Named(name string) *Entry {
	if name == "" {
		return nil
	}
	return cmp.Or(r.Last(func(e *Entry) bool { return e.Name == name }), r.Last(func(e *Entry) bool { return e.Claims == name }))
}

// Of returns the entry of a Bundle's promotion, or nil.
func (r Record) Of(bundle *v1alpha1.Bundle) *Entry {
	return r.Last(func(e *Entry) bool { return Is(e, bundle) })
}

// Is reports whether an entry is that of a Bundle's promotion.
func Is(e *Entry, bundle *v1alpha1.Bundle) bool {
	return !e.Found && e.BundleUID == bundle.UID && e.Name == bundle.Name
}

// Index returns the place of one of the record's own entries, or -1.
func (r Record) Index(e *Entry) int {
	for i := range r.Entries {
		if &r.Entries[i] == e {
			return i
		}
	}
	return -1
}

// Before returns the record as it was before one of its entries.
func (r Record) Before(e *Entry) Record {
	r.Entries = slices.Clip(r.Entries[:max(0, r.Index(e))])
	return r
}

// UpTo returns the record as one of its entries left it.
func (r Record) UpTo(e *Entry) Record {
	r.Entries = slices.Clip(r.Entries[:r.Index(e)+1])
	return r
}

// Since returns the entries that came after one of the record's.
func (r Record) Since(e *Entry) Record {
	r.Entries = r.Entries[r.Index(e)+1:]
	return r
}

// State returns the latest artifact of each slot.
func (r Record) State() (state artifact.Set) {
	for e := range r.Backward() {
		state = state.Fill(e.Artifacts)
	}
	return state
}

// Setter returns the last entry that set the artifact's slot, or nil.
func (r Record) Setter(a artifact.Artifact) *Entry {
	return r.Last(func(e *Entry) bool { return Artifacts(e).Has(a, artifact.SameSlot) })
}

// Version returns the version by which people know the destination as one of its
// entries left it. That is of the image which releases name first, so neither a config
// commit nor a change to a sidecar hides it.
func (r Record) Version(e *Entry) string {
	r = r.UpTo(e)
	var headline *artifact.Artifact
	for earlier := range r.Backward() {
		if i := slices.IndexFunc(earlier.Artifacts, artifact.Versioned); i >= 0 {
			if headline = &earlier.Artifacts[i]; !Outside(earlier) {
				break
			}
		}
	}
	if headline == nil {
		return Artifacts(e).Spec().Version()
	}
	return artifact.Short(Artifacts(r.Setter(*headline)).Among(artifact.Set{*headline}, artifact.SameSlot)[0])
}
