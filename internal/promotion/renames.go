package promotion

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// A promotion goes on under the name that its environment had when it began. These rules
// keep it and the environment's new name on one Ledger, and in order.

// handedTo returns another name's Ledger as an environment takes it over. It keeps the former
// name until the promotion under way has ended, since it hears only of those under its own.
func (s *Snapshot) handedTo(env string, l *v1alpha1.Ledger) *v1alpha1.Ledger {
	if r, former := s.lingering(l); r != nil {
		env = former
	}
	if l.Spec.Environment != env {
		l = new(*s.upToDate(l))
		l.Spec.Environment = env
	}
	return l
}

// lingering returns the release that is being promoted to a Ledger's destination under a
// name that is no longer there, and that name. It returns nil if there is none.
func (s *Snapshot) lingering(l *v1alpha1.Ledger) (_ *Release, former string) {
	for _, r := range s.Releases {
		for name, step := range r.Steps {
			if !step.Phase().Running() || step.Status.Plan == nil || !isAbout(l, DestinationOf(step.Status.Plan)) {
				continue
			}
			if now := s.planOf(name, nil); now == nil || !isAbout(l, DestinationOf(now)) {
				return r, name
			}
		}
	}
	return nil, ""
}

// renamed returns the present plan of the environment that has taken the place of an older
// plan's, or nil. One that applies the same files in another way is no such heir.
func (s *Snapshot) renamed(plan *v1alpha1.Plan) *v1alpha1.Plan {
	if s.Pipeline == nil {
		return nil
	}
	destination := DestinationOf(plan)
	if now := s.planOf(plan.Environment.Name, nil); now != nil && DestinationOf(now) == destination {
		return nil
	}
	for i := range s.Pipeline.Spec.Environments {
		heir := s.planOf(s.Pipeline.Spec.Environments[i].Name, nil)
		if DestinationOf(heir) == destination && equality.Semantic.DeepEqual(heir.Environment.Apply, plan.Environment.Apply) {
			return heir
		}
	}
	return nil
}
