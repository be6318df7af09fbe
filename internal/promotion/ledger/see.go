package ledger

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

const (
	foundPrefix = "git-"
	// maxText bounds a message, a name or a reason that an entry copies.
	maxText = 256
	// maxArtifacts is as many images and charts as a Bundle can have.
	maxArtifacts = 64 + 16
)

// Sighting is a commit that changed the destination.
type Sighting struct {
	Commit, Author, Subject string
	At                      time.Time
	// Claim is what its trailers say, and nil where they are not this Pipeline's.
	Claim *Claim
	// Holds are artifacts that its files really have, the most telling first.
	Holds artifact.Set
	// Indirect says that it changed only files that the destination reads, such as a base. Those
	// are other environments' too, so it counts only if it has changed a version here.
	Indirect bool
}

// Name returns an entry's name for a message.
func Name(entry string) string {
	if commit, found := strings.CutPrefix(entry, foundPrefix); found {
		return "commit " + commit
	}
	return "Bundle " + entry
}

// Knows reports whether a commit has an entry.
func (r Record) Knows(commit string) bool { return r.indexOf(commit) >= 0 }

func (r Record) indexOf(commit string) int {
	return slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Commit == commit })
}

// See returns the record with an entry for each commit that it does not know. The commits
// run from the oldest to the newest, and those that it knows give the others their places.
func (r Record) See(sightings []Sighting, seen v1alpha1.Seen, now time.Time) Record {
	first := r.Seen == nil
	r.Entries, r.Seen = slices.Clone(r.Entries), &seen
	for i, s := range sightings {
		at := r.indexOf(s.Commit)
		if at < 0 {
			at = len(r.Entries)
			if j := slices.IndexFunc(sightings[i:], func(later Sighting) bool { return r.Knows(later.Commit) }); j >= 0 {
				at = r.indexOf(sightings[i+j].Commit)
			}
			if s.Indirect && len(r.changedBy(Sighting{Holds: s.Holds}, at)) == 0 {
				continue
			}
			e := s.entry(now)
			if e.Artifacts = r.changedBy(s, at); first && len(e.Artifacts) == 0 && s.Claim == nil {
				continue
			}
			if !first {
				e.FoundAt = condition.Time(now)
			}
			r.Entries = slices.Insert(r.Entries, at, e)
		}
		// A rollback's own entry has brought no hold if what it undid was not on record then.
		if s.Claim != nil && len(s.Claim.Holds) > 0 && !r.verifiedSince(at, s.Claim.Holds) && r.Held(s.Claim.Holds) == nil {
			r = r.hold(v1alpha1.Hold{Artifacts: s.Claim.Holds, By: r.Entries[at].Name, At: r.Entries[at].WrittenAt})
		}
	}
	if first {
		r.adopt()
	}
	return r
}

// Learn returns the record knowing the versions that the destination's head gives some
// artifacts, which no entry has. They count as what was found at adoption.
func (r Record) Learn(head Sighting, now time.Time) Record {
	r.Entries = slices.Clone(r.Entries)
	if len(r.Entries) == 0 || !Outside(&r.Entries[0]) || len(r.Entries[0].Artifacts) == 0 {
		head.Claim = nil
		base := head.entry(now)
		base.Adopted = true
		r.Entries = slices.Insert(r.Entries, 0, base)
	}
	r.Entries[0].Artifacts = Artifacts(&r.Entries[0]).Fill(head.Holds)
	return r
}

// Rewind returns the record with an entry for a head whose commit may be known, if
// that holds other versions than the record says.
func (r Record) Rewind(head Sighting, now time.Time) Record {
	head.Claim, r.Entries = nil, slices.Clone(r.Entries)
	e := head.entry(now)
	if e.Artifacts, e.WrittenAt = r.changedBy(head, len(r.Entries)), *condition.Time(now); len(e.Artifacts) > 0 {
		e.FoundAt = condition.Time(now)
		r.Entries = append(r.Entries, e)
	}
	return r
}

// ReadBack returns the record knowing the versions that its last entry, a promotion, has
// changed beside its own: a config commit or a rendering can set any. They are found, so
// unchecked, and stand just before the promotion.
func (r Record) ReadBack(holds artifact.Set) Record {
	at := len(r.Entries) - 1
	own := r.Entries[at]
	r.Entries = slices.Clone(r.Entries)
	if others := r.changedBy(Sighting{Holds: holds}, at+1).Without(own.Artifacts, artifact.SameSlot).Among(r.State(), artifact.SameSlot); len(others) > 0 {
		e := Sighting{Commit: own.Commit, Author: own.By, Subject: "changed along with Bundle " + own.Name, At: own.WrittenAt.Time}.entry(own.WrittenAt.Time)
		e.Environment, e.Claims, e.Artifacts = own.Environment, own.Name, others
		r.Entries = slices.Insert(r.Entries, at, e)
	}
	return r
}

// shadows returns the promotion whose commit a found entry says that it is, or nil.
func (r Record) shadows(e *Entry) *Entry {
	return r.Last(func(own *Entry) bool { return e.Found && !own.Found && own.Name == e.Claims })
}

// entry believes no time that is yet to come, which would hold releases back until then.
func (s Sighting) entry(now time.Time) Entry {
	past := func(t time.Time) metav1.Time {
		return *condition.Time(slices.MinFunc([]time.Time{t, now}, time.Time.Compare))
	}
	e := Entry{
		Name: foundPrefix + s.Commit[:min(len(s.Commit), 7)], Found: true, Commit: s.Commit, WrittenAt: past(s.At),
		By: condition.Clip(s.Author, maxText), Message: condition.Clip(s.Subject, maxText),
	}
	if s.Claim != nil {
		e.Environment, e.Claims = s.Claim.Environment, condition.Clip(s.Claim.Bundle, maxText)
		if !s.Claim.CreatedAt.IsZero() {
			e.CreatedAt = new(past(s.Claim.CreatedAt))
		}
	}
	return e
}

// changedBy returns what a commit that comes at a place in the record has set. Once the
// Pipeline has released some images, only those count: another Pipeline may share the files.
// The first entry is kept up to date on the rest, for the day when one of them is released.
func (r Record) changedBy(s Sighting, at int) artifact.Set {
	// Only what the files show is believed, and they do not show a config commit.
	holds := s.Holds.Where(artifact.Versioned)
	var claimed, released artifact.Set
	if s.Claim != nil {
		claimed = holds.Among(s.Claim.Artifacts, artifact.Identical)
	}
	before := Record{Entries: r.Entries[:at]}
	for e := range before.Backward() {
		if !Outside(e) {
			released = released.Fill(e.Artifacts)
		}
	}
	// A repository may be used at several versions, and is unchanged while one is the known.
	changed := claimed.Fill(holds.Without(before.State().Among(holds, artifact.Same), artifact.SameSlot))
	if len(released) > 0 {
		others := changed.Without(claimed.Fill(released), artifact.SameSlot)
		if base := &r.Entries[0]; Outside(base) && len(others) > 0 {
			updated := Artifacts(base).Without(others, artifact.SameSlot).Fill(others)
			base.Artifacts = updated[:min(len(updated), maxArtifacts)]
		}
		changed = changed.Without(others, artifact.SameSlot)
	}
	return changed[:min(len(changed), maxArtifacts)]
}

func (r Record) verifiedSince(at int, release artifact.Set) bool {
	return slices.ContainsFunc(r.Entries[at:], func(e Entry) bool { return Verified(&e) && release.Equal(e.Artifacts) })
}

// adopt marks what the destination held before the first promotion on record.
func (r Record) adopt() {
	if first := slices.IndexFunc(r.Entries, func(e Entry) bool { return !e.Found }); first >= 0 {
		r.Entries = r.Entries[:first]
	}
	if head := r.Head(); head != nil {
		head.Adopted = true
	}
}
