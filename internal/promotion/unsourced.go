package promotion

import (
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Unsourced returns the other releases that reached an environment's rendered
// branch and not its source branch, oldest first. A promotion of r by the plan must
// make their edits too, or its rendering would take them out. So one that reached
// the source branch has brought all before it there.
func (s *Snapshot) Unsourced(r *Release, plan *v1alpha1.Plan) []*Release {
	if plan.Layout() != v1alpha1.LayoutBranch {
		return nil
	}
	env := plan.Environment.Name
	var releases []*Release
	for _, other := range s.Written(env) {
		// One that waits to be retried has no plan.
		status := &other.Steps[env].Status
		if status.SourceCommit != "" || status.Plan != nil && !sameSources(status.Plan, plan) {
			break
		}
		if other != r {
			releases = append(releases, other)
		}
	}
	slices.Reverse(releases)
	return releases
}

func sameSources(a, b *v1alpha1.Plan) bool {
	return a.Git.URL == b.Git.URL && a.Git.Branch == b.Git.Branch && a.Layout() == b.Layout() && a.Environment.Dir() == b.Environment.Dir()
}
