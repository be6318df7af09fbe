package promotion

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

const defaultHistoryLimit = 50

// Expired returns the finished releases beyond the history limit, but for those that are
// live or that a rollback would restore, and those that a Ledger has yet to store.
func (s *Snapshot) Expired() []*Release {
	if s.Pipeline == nil || len(s.Releases) <= s.historyLimit() {
		return nil
	}
	finished := slices.DeleteFunc(slices.Clone(s.Releases), func(r *Release) bool { return !r.Bundle.Status.Phase.Finished() })
	return s.withoutNeeded(finished[:max(0, len(finished)-s.historyLimit())])
}

// withoutNeeded takes out of a list the releases that clean-up spares.
func (s *Snapshot) withoutNeeded(expired []*Release) []*Release {
	for i := 0; i < len(s.Pipeline.Spec.Environments) && len(expired) > 0; i++ {
		plan := s.planOf(s.Pipeline.Spec.Environments[i].Name, nil)
		env, l := plan.Environment.Name, s.Ledger(plan)
		record := ledger.Record(l.Record)
		needed := append(s.Unsourced(nil, plan), record.Promoted(), record.Running(), record.Target(ledger.ByPerson))
		// A rollback's gates see the soak of the release that crossed the Pipeline.
		for e := needed[len(needed)-1]; e != nil && e.Restores != ""; needed = append(needed, e) {
			e = record.Before(e).Named(e.Restores)
		}
		var storedTurn int64
		if stored := s.stored(env, l.Spec.Destination); stored != nil {
			storedTurn = stored.Record.Turn
		}
		expired = slices.DeleteFunc(expired, func(r *Release) bool {
			unstored := record.Of(r.Bundle) != nil && r.wrote(env) && r.Steps[env].Status.Turn > storedTurn
			return unstored || slices.ContainsFunc(needed, func(e *ledger.Entry) bool { return e != nil && ledger.Is(e, r.Bundle) })
		})
	}
	return expired
}

// Unsourced returns the promotions that reached an environment's rendered branch and not
// its source branch, oldest first, but for r's. A promotion of r by the plan must make
// their edits too, or its rendering would take them out. So one that reached the source
// branch has brought all before it there. Deleting a Bundle gives its edit up.
func (s *Snapshot) Unsourced(r *Release, plan *v1alpha1.Plan) (unsourced []*ledger.Entry) {
	if plan.Layout() != v1alpha1.LayoutBranch {
		return nil
	}
	for e := range s.recordOf(plan).Backward() {
		if e.SourceCommit != "" {
			break
		}
		if other := s.releaseOf(e); other != nil && other != r {
			unsourced = append(unsourced, e)
		}
	}
	slices.Reverse(unsourced)
	return unsourced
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
