package promotion

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// Unstored returns the Ledgers to write, in order, for an environment's present one to be
// stored. The others are of destinations that it has left.
func (s *Snapshot) Unstored(present *v1alpha1.Ledger) (unstored []*v1alpha1.Ledger) {
	add := func(l *v1alpha1.Ledger) {
		if !slices.Contains(s.Ledgers, l) && (l.UID != "" || l.Record.Seen != nil || len(l.Record.Entries) > 0) {
			l = new(*l)
			l.Record = v1alpha1.LedgerRecord(ledger.Record(l.Record).Trim(s.historyLimit()))
			unstored = append(unstored, l)
		}
	}
	add(present)
	if present.Record.Seen == nil && len(unstored) == 0 {
		return nil
	}
	for _, l := range s.former(present.Spec.Environment, present) {
		current := s.upToDate(l)
		if len(current.Record.Holds) > 0 {
			current = new(*current)
			current.Record.Holds = nil
		}
		if len(l.Record.Applied.Inventory) > 0 && l.Spec.Destination.Placement == present.Spec.Destination.Placement && ledger.Record(l.Record).Undecided() == nil {
			current = new(*current)
			current.Record.Applied = v1alpha1.Applied{Owner: l.Record.Applied.Owner}
		}
		add(current)
	}
	return unstored
}

// upToDate adds the promotions that a Ledger has yet to hear of. It returns the Ledger
// itself if there is none.
func (s *Snapshot) upToDate(l *v1alpha1.Ledger) *v1alpha1.Ledger {
	record, changed := ledger.Record(l.Record), false
	if open := record.Undecided(); open != nil {
		// It may be under the name that the environment had when it began.
		if r := s.releaseOf(open); r == nil || r.Steps[open.Environment] == nil {
			record, changed = record.With(unfinished(*open, "its Bundle was deleted before the verdict")), true
		} else {
			record, changed = r.enter(record, open.Environment)
		}
	}

	env := l.Spec.Environment
	var news []*Release
	for _, r := range s.Releases {
		if r.wrote(env) && r.Steps[env].Status.Turn > record.Turn {
			news = append(news, r)
		}
	}
	slices.SortStableFunc(news, func(a, b *Release) int { return cmp.Compare(a.Steps[env].Status.Turn, b.Steps[env].Status.Turn) })
	for _, r := range news {
		status := &r.Steps[env].Status
		if status.Plan == nil || isAbout(l, DestinationOf(status.Plan)) {
			record, _ = r.enter(record, env)
			record.Turn, changed = status.Turn, true
		} else if l.UID == "" && len(s.former(env, l)) == 0 && DestinationOf(status.Plan).Placement == l.Spec.Destination.Placement {
			record.Applied, changed = applied(record.Applied, status), true
		}
	}
	if !changed {
		return l
	}
	l = new(*l)
	l.Record = v1alpha1.LedgerRecord(record)
	return l
}

// enter brings a record up to date on the release's promotion, and reports whether that changed it.
func (r *Release) enter(record ledger.Record, env string) (_ ledger.Record, changed bool) {
	step, old := r.Steps[env], record.Of(r.Bundle)
	var e ledger.Entry
	switch {
	case old != nil && (old.Attempt > step.Status.Attempt || old.Attempt == step.Status.Attempt && !step.Written()):
		// The reader has an older step than the Ledger's writer had.
		return record, false
	case old != nil && old.Phase != "" && (!step.Written() || old.Attempt == step.Status.Attempt):
		return record, false
	case step.Written():
		e = r.entry(env)
		if e.Restores != "" {
			e.Artifacts = withoutSpared(e.Artifacts, slices.Concat(step.Status.Images, step.Status.Charts), record, old)
		}
		if old != nil {
			// A retry finds its change merged, and has no pull request of its own.
			e.PRURL, e.Decisions = cmp.Or(e.PRURL, old.PRURL), inOrder(append(e.Decisions, old.Decisions...))
			e.AppliedFrom = cmp.Or(e.AppliedFrom, old.AppliedFrom)
			if e.Commit == old.Commit {
				e.LandedAt = cmp.Or(old.LandedAt, e.LandedAt)
			}
		}
	case old != nil:
		e = unfinished(*old, "it gave way before the verdict")
	default:
		e = r.entry(env)
		e.Commit, e.Attempt = step.Status.EarlierCommit, step.Status.Attempt-1
		e = unfinished(e, "it was started again")
	}
	now := applied(record.Applied, &step.Status)
	if old != nil && equality.Semantic.DeepEqual(*old, e) && equality.Semantic.DeepEqual(now, record.Applied) {
		return record, false
	}
	record.Applied = now
	return record.With(e), true
}

// applied returns what has been applied after a promotion.
func applied(before v1alpha1.Applied, status *v1alpha1.PromotionStepStatus) v1alpha1.Applied {
	next, last := status.Apply, before.Last
	if next != nil && (last == nil || next.Revision > last.Revision || next.Revision == last.Revision && next.Objects != "") {
		before.Last = next
	}
	if len(status.Inventory) > 0 {
		before.Inventory = status.Inventory
		if plan := status.Plan; plan != nil && plan.Environment.Apply != nil {
			before.Keep = plan.Environment.Apply.Prune != nil && !*plan.Environment.Apply.Prune
		}
	}
	return before
}

// releaseOf returns the release that an entry is of, or nil if its Bundle has gone.
func (s *Snapshot) releaseOf(e *ledger.Entry) *Release {
	for _, r := range slices.Backward(s.Releases) {
		if e != nil && ledger.Is(e, r.Bundle) {
			return r
		}
	}
	return nil
}

// NextTurn returns the turn of the next promotion to write by a plan. It counts the
// environment's present Ledger too, which is another if the environment has moved meanwhile.
func (s *Snapshot) NextTurn(plan *v1alpha1.Plan) int64 {
	env := plan.Environment.Name
	last := max(s.recordOf(plan).Turn, s.Record(env).Turn)
	for _, r := range s.Releases {
		if step := r.Steps[env]; step != nil {
			last = max(last, step.Status.Turn)
		}
	}
	return last + 1
}

func without[T comparable](all, unwanted []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return slices.Contains(unwanted, one) })
}
