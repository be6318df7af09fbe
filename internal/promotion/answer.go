package promotion

import (
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/gate"
)

// Answer is what a gate says to one release at one environment.
type Answer struct {
	gate.Result
	// OpensAt is when time alone opens a closed gate. It is zero if it never does.
	OpensAt time.Time
	// Recheck is when to ask again if nothing else changes. It is zero for never.
	Recheck time.Time
}

// Ask evaluates a gate. It looks ahead in time only for one that is closed.
func (s *Snapshot) Ask(g *v1alpha1.PolicyGate, input gate.Input) Answer {
	if err := gate.CheckScope(g); err != nil {
		return Answer{Result: gate.Result{Invalid: true, Reason: err.Error()}}
	}
	answer := Answer{Result: gate.Evaluate(g.Spec.GateRule, input)}
	if answer.Open {
		return answer
	}
	if at, ok := gate.NextChange(g.Spec.GateRule, input); ok {
		answer.OpensAt = at
	}
	if at, ok := gate.NextLook(g.Spec.GateRule, input); ok {
		answer.Recheck = at
	}
	return answer
}

// Reconsider evaluates one of the release's gate instances. It returns false
// where the recorded answer stands: the release has been written or has ended,
// or the instance is about to be replaced.
func (s *Snapshot) Reconsider(r *Release, instance *v1alpha1.PolicyGateInstance, now time.Time) (Answer, bool) {
	env, bound := instance.Spec.Environment, instance.Spec.Gate
	route, block := s.Route(r)
	if step := r.Steps[env]; step.Written() || step.Phase().Finished() || block != nil || !route.Has(env) {
		return Answer{}, false
	}
	for _, g := range s.GatesAt(env) {
		if bind(g) == bound {
			input := s.GateInput(r, env, route, now)
			answer := s.Ask(g, input)
			if answer.Open {
				answer.Recheck, _ = gate.NextLook(g.Spec.GateRule, input)
			}
			return answer, true
		}
	}
	return Answer{}, false
}

func bind(g *v1alpha1.PolicyGate) v1alpha1.BoundGate {
	return v1alpha1.BoundGate{Name: g.Name, Namespace: g.Namespace, GateRule: g.Spec.GateRule}
}
