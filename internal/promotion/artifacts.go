package promotion

import (
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// Artifacts returns all that the release's Bundle has.
func (r *Release) Artifacts() artifact.Set { return artifact.Of(&r.Bundle.Spec) }

// Carried returns the artifacts that the release writes to an environment.
func (r *Release) Carried(env string) artifact.Set {
	if step := r.Steps[env]; step != nil && len(step.Status.Overtaken) > 0 {
		return leaving(r.Artifacts(), step.Status.Overtaken)
	}
	return r.Artifacts()
}

func leaving(set artifact.Set, slots []string) artifact.Set {
	return set.Where(func(a artifact.Artifact) bool { return !slices.Contains(slots, artifact.Slot(a)) })
}

// wrote reports whether any attempt of the release has a commit in an environment.
func (r *Release) wrote(env string) bool {
	step := r.Steps[env]
	return step.Written() || step != nil && step.Status.EarlierCommit != ""
}

// covers reports whether r would overwrite every artifact that another release has
// written to an environment.
func (s *Snapshot) covers(r, written *Release, env string) bool {
	return leaving(r.Artifacts(), s.Overtaken(r, env)).Covers(written.Carried(env), artifact.SameSlot)
}

// Overtaken returns the slots of the artifacts that the release must leave alone in an
// environment. A newer Bundle has written them here; or it did so upstream, where this
// release's versions were therefore never verified.
func (s *Snapshot) Overtaken(r *Release, env string) []string {
	var taken []string
	for _, newer := range s.writtenAfter(r, env) {
		taken = append(taken, ledger.Artifacts(newer).Slots()...)
	}
	if route, block := s.Route(r); block == nil {
		for _, upstream := range route.Upstream[env] {
			if step := r.Steps[upstream]; step != nil {
				taken = append(taken, step.Status.Overtaken...)
			}
		}
	}
	own := r.Artifacts().Slots()
	return without(own, without(own, taken))
}

// writtenAfter returns the promotions to an environment that count as newer than r, the
// latest first. A rollback is newer than no release, so that a fix which is on its way
// goes on; and it gives way to whatever came after the state that it undoes.
func (s *Snapshot) writtenAfter(r *Release, env string) (newer []*ledger.Entry) {
	if s.Restores(r) == "" {
		return s.releasedOver(r, env)
	}
	record := s.Record(env)
	undone := record.Named(r.Bundle.Spec.Provenance.RollbackOf)
	afterUndone := undone != nil
	for e := range record.Backward() {
		begunSince := r.Bundle.CreationTimestamp.Before(&e.WrittenAt)
		counts := begunSince || afterUndone || r.Bundle.Status.Sequence != 0 && e.Sequence > r.Bundle.Status.Sequence
		if e == undone {
			// It has been tried again, and has passed.
			counts, afterUndone = begunSince && ledger.Verified(e), false
		}
		if counts && !e.Found && !ledger.Is(e, r.Bundle) {
			newer = append(newer, e)
		}
	}
	return newer
}

// precedes reports whether an entry is of a newer release than r, and of no rollback.
func (r *Release) precedes(e *ledger.Entry) bool {
	return r.Bundle.Status.Sequence != 0 && e.Sequence > r.Bundle.Status.Sequence && e.Restores == ""
}

// releasedOver returns the promotions of newer releases to an environment, also to the
// destinations that it has had before.
func (s *Snapshot) releasedOver(r *Release, env string) (newer []*ledger.Entry) {
	plan := s.planOf(env, nil)
	if plan == nil {
		return nil
	}
	add := func(record v1alpha1.LedgerRecord) {
		for e := range ledger.Record(record).Backward() {
			if r.precedes(e) {
				newer = append(newer, e)
			}
		}
	}
	present := s.Ledger(plan)
	add(present.Record)
	for _, l := range s.Ledgers {
		// With the branch layout, another name is another branch of the same sources.
		renamed := l.Spec.Destination.Path == present.Spec.Destination.Path && l.Spec.Destination.Repository == present.Spec.Destination.Repository &&
			ledger.Record(present.Record).Promoted() == nil && s.heirOf(l) == ""
		if l.Name != present.Name && (renamed || l.Spec.Environment == env && s.heirOf(l) == env) {
			add(l.Record)
		}
	}
	for _, other := range slices.Backward(s.newerThan(r)) {
		if other.wrote(env) && other.Steps[env].Status.Plan != nil && !isAbout(present, DestinationOf(other.Steps[env].Status.Plan)) {
			add(v1alpha1.LedgerRecord{Entries: []ledger.Entry{other.entry(env)}})
		}
	}
	return newer
}

// Successor is a newer release that makes another needless. Its Bundle may have gone.
type Successor struct{ Bundle, Version string }

// String names it in a message.
func (s *Successor) String() string { return "Bundle " + s.Bundle + " (" + s.Version + ")" }

func (r *Release) succeeding() *Successor { return &Successor{r.Bundle.Name, r.Bundle.Spec.Version()} }

// successor returns the newer release that makes r needless in an environment,
// or nil. That is one which covers all of r's artifacts and has entered the
// environment or is among those ready to, and [Snapshot.outranks] it; or the last
// of several that have written all of them between them.
func (s *Snapshot) successor(r *Release, env string, ready map[*Release]bool) *Successor {
	if s.passedAs(r, env) != nil {
		return nil
	}
	own := r.Artifacts()
	for _, newer := range slices.Backward(s.newerThan(r)) {
		entering := !newer.wrote(env) && (ready[newer] || newer.Steps[env].Phase().Running())
		if entering && newer.Carried(env).Covers(own, artifact.SameSlot) && s.outranks(newer, r, env) && !s.protected(r, env) {
			return newer.succeeding()
		}
	}
	written := s.writtenAfter(r, env)
	if len(written) == 0 || len(leaving(own, s.Overtaken(r, env))) > 0 {
		return nil
	}
	last := written[max(0, slices.IndexFunc(written, func(e *ledger.Entry) bool { return ledger.Artifacts(e).Covers(own, artifact.SameSlot) }))]
	return &Successor{last.Name, ledger.Artifacts(last).Spec().Version()}
}

// outranks reports whether a newer release may end an older one before it has written.
// A rollback ends only a rollback, and is ended only by that or by what people have approved.
func (s *Snapshot) outranks(newer, older *Release, env string) bool {
	if s.Restores(newer) != "" {
		return s.Restores(older) != ""
	}
	return s.Restores(older) == "" || s.fullyApproved(newer, env)
}

// Drops returns the rollbacks that wait in an environment, and would give way to r
// once it is approved or written there.
func (s *Snapshot) Drops(r *Release, env string) (rollbacks []*Release) {
	for _, older := range s.Releases[:max(0, slices.Index(s.Releases, r))] {
		waits := older.Bundle.Spec.Intent.TargetEnvironment == env && !older.Bundle.Status.Phase.Finished() && !older.wrote(env)
		if waits && !r.wrote(env) && s.Restores(older) != "" && r.Carried(env).Covers(older.Artifacts(), artifact.SameSlot) && !s.protected(older, env) {
			rollbacks = append(rollbacks, older)
		}
	}
	return rollbacks
}

// Replaced returns the newer release that has written all of r's artifacts to an
// environment, or is about to, or nil. Where there is one, r cannot be retried.
func (s *Snapshot) Replaced(r *Release, env string) *Successor { return s.successor(r, env, nil) }

// passedAs returns the entry by which a release that has yet to start in an environment has
// been through its destination, or is going through, under the environment's former name.
func (s *Snapshot) passedAs(r *Release, env string) *ledger.Entry {
	if r.Steps[env].Phase() != v1alpha1.StepPending {
		return nil
	}
	if e := s.Record(env).Of(r.Bundle); e != nil && e.Environment != env && (e.Phase == "" || ledger.Verified(e)) {
		return e
	}
	return nil
}
