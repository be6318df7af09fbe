package ledger

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

const (
	// minEntries is what gates look back over. Between the two, historyLimit decides.
	minEntries, maxEntries = 10, 100
	// maxDecided bounds the older entries that stay for their decisions or config commits.
	maxDecided = 200
	// maxNotes bounds the outside changes that set no artifact.
	maxNotes = 10
	maxHolds = 50
	// maxBytes leaves room in one object for the holds and a large inventory.
	maxBytes = 400 << 10
)

// With returns the record with a promotion's entry. A Bundle has one: a later state of the
// same attempt takes its place, and a later attempt moves it to the end.
func (r Record) With(e Entry) Record {
	at := slices.IndexFunc(r.Entries, func(old Entry) bool { return !old.Found && old.BundleUID == e.BundleUID && old.Name == e.Name })
	r.Entries = append(make([]Entry, 0, len(r.Entries)+1), r.Entries...)
	if at >= 0 && r.Entries[at].Attempt == e.Attempt {
		e.RolledBack = r.Entries[at].RolledBack
		r.Entries[at] = e
		return r.lift(&e)
	}
	if at >= 0 {
		r.Entries = slices.Delete(r.Entries, at, at+1)
	}
	if undone := r.Named(e.Provenance.RollbackOf); undone != nil && len(undone.Artifacts) > 0 && !Artifacts(undone).Equal(e.Artifacts) {
		undone.RolledBack = true
		r = r.hold(v1alpha1.Hold{Artifacts: undone.Artifacts, By: e.Name, At: *e.CreatedAt})
	}
	// Git may have shown the commit before the promotion knew of it, as after a merge.
	if at = slices.IndexFunc(r.Entries, func(old Entry) bool { return old.Found && old.Commit == e.Commit }); at >= 0 && !r.Entries[at].Adopted && len(e.Paths) > 0 {
		r.Entries[at] = e
	} else {
		r.Entries = append(r.Entries, e)
	}
	return r.lift(&e)
}

// Held returns the hold on a release, or nil.
func (r Record) Held(release artifact.Set) *v1alpha1.Hold {
	if i := slices.IndexFunc(r.Holds, func(h v1alpha1.Hold) bool { return release.Equal(h.Artifacts) }); i >= 0 {
		return &r.Holds[i]
	}
	return nil
}

// WithHolds returns the record with those of the holds that it lacks.
func (r Record) WithHolds(holds []v1alpha1.Hold) Record {
	for _, h := range holds {
		if r.Held(h.Artifacts) == nil {
			r = r.hold(h)
		}
	}
	return r
}

func (r Record) hold(h v1alpha1.Hold) Record {
	r.Holds = append(r.unheld(h.Artifacts), h)
	if len(r.Holds) > maxHolds {
		// Forged holds must not push out true ones.
		i := max(0, slices.IndexFunc(r.Holds, func(h v1alpha1.Hold) bool { return strings.HasPrefix(h.By, foundPrefix) }))
		r.Holds = slices.Delete(r.Holds, i, i+1)
	}
	return r
}

// lift ends the hold on a release that has been let in again and verified, alone or in a set.
func (r Record) lift(e *Entry) Record {
	lifted := func(h v1alpha1.Hold) bool { return Artifacts(e).Covers(h.Artifacts, artifact.Same) }
	if Verified(e) && !e.RolledBack && slices.ContainsFunc(r.Holds, lifted) {
		r.Holds = slices.DeleteFunc(slices.Clone(r.Holds), lifted)
	}
	return r
}

func (r Record) unheld(release artifact.Set) []v1alpha1.Hold {
	return slices.DeleteFunc(slices.Clone(r.Holds), func(h v1alpha1.Hold) bool { return release.Equal(h.Artifacts) })
}

// Trim returns the record as it is stored: with about limit entries, and with those that
// the rules need however old they are.
func (r Record) Trim(limit int) Record {
	if live := r.Running(); live != nil {
		r.Live = r.Version(live)
	}
	if len(r.Entries) <= minEntries {
		return r
	}
	limit = min(max(limit, minEntries), maxEntries)
	needed := r.needed()
	kept := make([]Entry, 0, len(r.Entries))
	var count, notes, size int
	for e := range r.Backward() {
		room, used := limit, &count
		if len(e.Artifacts) == 0 {
			room, used = maxNotes, &notes
		} else if len(e.Decisions) > 0 || len(Artifacts(e).Where(artifact.Versioned)) < len(e.Artifacts) {
			room = maxDecided
		}
		if weight := weigh(e); needed[e] || *used < room && size+weight <= maxBytes {
			kept, *used, size = append(kept, *e), *used+1, size+weight
		}
	}
	slices.Reverse(kept)
	r.Entries = kept
	return r
}

// needed returns the entries that say what each image is now, which release wrote it last,
// what was applied last, and what a rollback would return it to.
func (r Record) needed() map[*Entry]bool {
	needed := map[*Entry]bool{r.Promoted(): true, r.Running(): true, r.LastApplied(): true, r.Target(ByPerson): true, r.Target(Automatically): true}
	type slot struct {
		latest, good      *artifact.Artifact
		released, earlier bool
	}
	slots := map[string]*slot{}
	for e := range r.Backward() {
		for i, a := range e.Artifacts {
			if !artifact.Versioned(a) {
				continue
			}
			name := artifact.Slot(a)
			if slots[name] == nil {
				slots[name], needed[e] = &slot{latest: &e.Artifacts[i]}, true
			}
			s := slots[name]
			if !s.released && !e.Found && e.Restores == "" {
				s.released, needed[e] = true, true
			}
			if s.earlier || !Automatically.trusts(e) || r.Held(e.Artifacts) != nil {
				continue
			}
			if s.good == nil || !artifact.Same(*s.good, a) {
				s.good, s.earlier, needed[e] = &e.Artifacts[i], !artifact.Same(*s.latest, a), true
			}
		}
	}
	return needed
}

// weigh returns about as many bytes as an entry takes.
func weigh(e *Entry) int {
	size := 600 + len(e.Message) + len(e.PRURL) + len(e.Provenance.CIRunURL)
	if from := e.AppliedFrom; from != nil {
		size += 200 + len(from.Chart)
	}
	for _, a := range e.Artifacts {
		size += 50 + len(a.Name) + len(a.Version) + len(a.Digest)
	}
	for _, d := range e.Decisions {
		size += 70 + len(d.By) + len(d.Reason)
	}
	for _, path := range e.Paths {
		size += len(path)
	}
	return size
}
