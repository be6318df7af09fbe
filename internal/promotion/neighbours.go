package promotion

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Apart returns the environments whose versions a write to one must not change. Those with
// the same upstreams, gates and approval may share files with it, since a release passes the
// same checks on its way to each. One that is deployed from a rendered branch is not reached.
func (s *Snapshot) Apart(env string) (apart []*v1alpha1.Plan) {
	own := s.Pipeline.Environment(env)
	route, err := s.Validate()
	for _, other := range s.Pipeline.Spec.Environments {
		alike := err == nil && own != nil && cmp.Or(other.Approval, v1alpha1.ApprovalAuto) == cmp.Or(own.Approval, v1alpha1.ApprovalAuto) &&
			equality.Semantic.DeepEqual(other.Approvals, own.Approvals) &&
			sets.New(route.Upstream[env]...).Equal(sets.New(route.Upstream[other.Name]...)) && s.sameGates(env, other.Name)
		// An environment that has lost its name in the course of a promotion is not its own neighbour.
		renamed := own == nil && slices.ContainsFunc(s.Releases, func(r *Release) bool {
			step := r.Steps[env]
			return step != nil && step.Status.Plan != nil && sameDestination(step.Status.Plan, s.Plan(other.Name))
		})
		if other.Name == env || alike || renamed {
			continue
		}
		if plan := s.Plan(other.Name); plan.Layout() != v1alpha1.LayoutBranch {
			apart = append(apart, plan)
		}
	}
	return apart
}

func (s *Snapshot) sameGates(a, b string) bool {
	return slices.EqualFunc(s.GatesAt(a), s.GatesAt(b), func(x, y *v1alpha1.PolicyGate) bool {
		return x.Namespace == y.Namespace && x.Name == y.Name
	})
}

// RouteFrom returns the environments on a release's route if that starts at env, and nothing
// otherwise. A rollback restores what has been there, and a tested set began earlier, so they have none.
func (s *Snapshot) RouteFrom(r *Release, env string) (plans []*v1alpha1.Plan) {
	route, block := s.Route(r)
	if block != nil || s.Restores(r) != "" || r.Bundle.Spec.Intent.StartAfter != "" || !route.Has(env) || len(route.Upstream[env]) > 0 {
		return nil
	}
	for _, name := range route.Order {
		plans = append(plans, s.Plan(name))
	}
	return plans
}
