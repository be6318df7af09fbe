package ledger

import (
	"slices"

	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// Witnesses returns the entries that verified the artifacts, the latest first. It returns
// none unless the destination had them all at one time, and none was rolled back.
func (r Record) Witnesses(set artifact.Set) []*Entry {
	if r.Provers(set, released) == nil {
		return nil
	}
	for e := range r.Backward() {
		if !Verified(e) {
			continue
		}
		var witnesses []*Entry
		for _, a := range set {
			witness := r.UpTo(e).Witness(a)
			if witness == nil {
				break
			}
			witnesses = append(witnesses, witness)
		}
		if len(witnesses) == len(set) {
			slices.SortFunc(witnesses, func(a, b *Entry) int { return r.Index(b) - r.Index(a) })
			return slices.Compact(witnesses)
		}
	}
	return nil
}

// released reports whether an entry came by the Pipeline's route, and was verified. A
// rollback proves less: it may bring back what was only found in Git.
func released(e *Entry) bool { return Verified(e) && e.Restores == "" }

// Witness returns the entry that verified an artifact which the destination still has, or nil.
func (r Record) Witness(a artifact.Artifact) *Entry {
	for e := range r.Backward() {
		switch set := Artifacts(e); {
		case !set.Has(a, artifact.SameSlot):
		case !set.Has(a, artifact.Same):
			return nil
		case Verified(e) && !e.RolledBack && set.Has(a, artifact.Identical):
			return e
		}
	}
	return nil
}

// Tested sorts the versions that are live. Those that a release has brought and verified
// come first. Others have replaced such a version, or are of what was never released here.
func (r Record) Tested() (verified, replacing, unreleased artifact.Set) {
	r = r.UpTo(r.Running())
	for _, live := range r.State().Where(artifact.Versioned) {
		release := r.Last(func(e *Entry) bool {
			return released(e) && Artifacts(e).Has(live, artifact.Same) && r.Witness(own(e, live)) != nil
		})
		switch {
		case release != nil:
			verified = append(verified, own(release, live))
		case r.Last(func(e *Entry) bool { return released(e) && Artifacts(e).Has(live, artifact.SameSlot) }) != nil:
			replacing = append(replacing, live)
		default:
			unreleased = append(unreleased, live)
		}
	}
	return verified, replacing, unreleased
}

// own returns an entry's artifact in the slot of another, which it must have.
func own(e *Entry, a artifact.Artifact) artifact.Artifact {
	return Artifacts(e).Among(artifact.Set{a}, artifact.SameSlot)[0]
}

// Merged returns the config commits that are verified and have not been taken out, oldest first.
func (r Record) Merged() (commits artifact.Set) {
	for e := range r.standing() {
		if released(e) && !e.RolledBack {
			commits = commits.Fill(Artifacts(e).Where(func(a artifact.Artifact) bool { return !artifact.Versioned(a) }))
		}
	}
	slices.Reverse(commits)
	return commits
}
