package promotion

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// Staging says which shared files a release renders in an environment with the branch
// layout, so that an edit to a base takes the same route as an image.
type Staging struct {
	// SharedFiles has no Commit where that is to be the source branch's head.
	v1alpha1.SharedFiles
	// Floor is the destination's own commit. It is taken instead if it is the later one.
	Floor string
	// Kept says why the release brings no shared files of its own, or is "".
	Kept string
	// Landed says that the files have been rendered and written.
	Landed bool
}

// Staging returns that of a promotion, given its status as it stands.
func (s *Snapshot) Staging(r *Release, status *v1alpha1.PromotionStepStatus) Staging {
	if status.Plan.Layout() != v1alpha1.LayoutBranch {
		return Staging{}
	}
	if status.Commit != "" && status.Shared != nil {
		return Staging{SharedFiles: *status.Shared, Landed: true}
	}
	record := s.recordOf(status.Plan)
	present := record.Shared()
	staging := Staging{SharedFiles: present, Landed: status.Commit != ""}
	commit, recorded := s.sharedCommit(r, status)
	switch restored := record.Named(status.Restores); {
	case restored != nil:
		then := record.UpTo(restored).Shared()
		staging.Commit = cmp.Or(then.Commit, present.Commit)
		staging.Except = slices.Compact(slices.Sorted(slices.Values(slices.Concat(then.Except, present.Except))))
	case present.Commit != "" && len(r.Bundle.Spec.Intent.SkipEnvironments) > 0:
		staging.Kept = "skips environments"
	case present.Commit != "" && !recorded:
		staging.Kept = "has no record of what its first environment rendered"
	default:
		staging.Commit, staging.Floor = commit, present.Commit
	}
	return staging
}

// sharedCommit returns the source commit that a release's first environment has rendered,
// or "" if the promotion with this status is the first. Where an environment has been
// written and that is not recorded, the commit is only the nearest that is known.
func (s *Snapshot) sharedCommit(r *Release, own *v1alpha1.PromotionStepStatus) (commit string, recorded bool) {
	statuses := map[string]*v1alpha1.PromotionStepStatus{}
	for name, step := range r.Steps {
		if plan := step.Status.Plan; plan != nil && plan.Git.Branch == own.Plan.Git.Branch && giturl.Same(plan.Git.URL, own.Plan.Git.URL) {
			statuses[name] = &step.Status
		}
	}
	statuses[own.Plan.Environment.Name] = own

	var order []string
	if route, err := s.Validate(); err == nil {
		order = route.Order
	}
	names := slices.Sorted(maps.Keys(statuses))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
	recorded = true
	for _, name := range names {
		switch status := statuses[name]; {
		case status.Shared != nil && recorded:
			return status.Shared.Commit, true
		case status == own || status.Commit == "" || commit != "":
		case status.Plan.Layout() == v1alpha1.LayoutDirectory:
			commit = status.Commit
		default:
			commit, recorded = status.SourceCommit, false
		}
	}
	if after := r.Bundle.Spec.Intent.StartAfter; after != "" {
		commit = s.testedCommit(r, after)
		return commit, commit != ""
	}
	return commit, recorded
}

// testedCommit returns the source commit with which an environment verified a tested set, or "".
func (s *Snapshot) testedCommit(r *Release, env string) string {
	switch witnesses := s.Witnesses(r, env); {
	case len(witnesses) == 0:
		return ""
	case s.planOf(env, nil).Layout() == v1alpha1.LayoutDirectory:
		return witnesses[0].Commit
	default:
		return ledger.SharedOf(witnesses[0]).Commit
	}
}
