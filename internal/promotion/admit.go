package promotion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// Block is why a release may not go on.
type Block struct {
	condition.Outcome
	// Recheck is when time alone may lift the block. It is zero if it cannot.
	Recheck time.Time
	// OnChange says that a gate on the change is closed, so another head of the branch, or a source that is back, may lift the block.
	OnChange bool
}

// Error lets a block end a write that is under way.
func (b *Block) Error() string { return b.Message }

func waiting(reason, message string) *Block {
	return &Block{Outcome: condition.Outcome{State: condition.Waiting, Reason: reason, Message: message}}
}

func stalled(reason, message string) *Block {
	return &Block{Outcome: condition.Outcome{State: condition.Stalled, Reason: reason, Message: message}}
}

// Admit returns why the release's change to the environment may not be made or proposed
// now, or nil. It reads the Pipeline and the gates themselves, not the Graph or a gate's
// recorded answer. [Snapshot.MayLand] has the last word before the change lands.
func (s *Snapshot) Admit(r *Release, env string, now time.Time) *Block {
	route, block := s.Route(r)
	if block != nil {
		return block
	}
	if !route.Has(env) {
		return waiting(ReasonUnknownEnvironment, env+" is no longer on this Bundle's route")
	}
	if behind := r.unverified(route.Upstream[env]); len(behind) > 0 {
		return waitingFor(behind)
	}
	if at := r.abandonedAt(); at != "" && at != env {
		return &Block{Outcome: notPromoted([]string{at})}
	}
	if s.Pipeline.Spec.Paused {
		return s.Paused()
	}
	if block := cmp.Or(s.heldBack(r, env), s.maySkip(r, route, now)); block != nil {
		return block
	}
	entrance, landing := s.gatesBefore(r, env)
	if block := s.Pass(r, env, entrance, now); block != nil || len(landing) == 0 || ShownFirst(&s.planOf(env, r.Steps[env]).Environment) {
		return block
	}
	// Where nothing is proposed, a change that has been judged waits outside, so that others can pass it.
	// One that has yet to be built goes in, unless its gate is closed whatever it turns out to be.
	return s.passLanding(r, env, slices.DeleteFunc(landing, func(g *v1alpha1.PolicyGate) bool {
		return !gate.ReadsChange(g.Spec.GateRule).In(r.Change(env)) && s.Ask(r, env, g, now).Awaiting
	}), now)
}

// Paused returns the block of a paused Pipeline.
func (s *Snapshot) Paused() *Block {
	return waiting(ReasonPaused, fmt.Sprintf("the Pipeline is paused; resume it with: sluice resume %s -n %s", s.Name.Name, s.Name.Namespace))
}

// Pass returns the block of the first of the gates that is closed, or nil.
func (s *Snapshot) Pass(r *Release, env string, gates []*v1alpha1.PolicyGate, now time.Time) *Block {
	for _, g := range gates {
		if answer := s.Ask(r, env, g, now); !answer.Open {
			block := gateBlock(g.Name, answer.Reason, answer.Invalid)
			block.Recheck, block.OnChange = answer.Recheck, gate.ReadsChange(g.Spec.GateRule).Any()
			return block
		}
	}
	return nil
}

// maySkip holds back a release that leaves out an environment with an
// organisation gate, unless an organisation gate of that environment permits it.
func (s *Snapshot) maySkip(r *Release, route *Route, now time.Time) *Block {
	for _, env := range route.Skipped {
		var guard string
		var recheck time.Time
		permitted := false
		for _, g := range s.applying(env, nil) {
			switch {
			case !s.Organisational(g):
			case g.Spec.SkipPermission:
				answer := s.Ask(r, env, g, now)
				permitted, recheck = permitted || answer.Open, Earliest(recheck, answer.Recheck)
			default:
				guard = cmp.Or(guard, g.Name)
			}
		}
		if guard != "" && !permitted {
			block := stalled(ReasonSkipNotPermitted, fmt.Sprintf(
				"%s has the organisation gate %s, and no organisation gate with skipPermission lets this Bundle skip it", env, guard))
			block.Recheck = recheck
			return block
		}
	}
	return nil
}

func notPromoted(failed []string) condition.Outcome {
	return condition.Outcome{State: condition.Ended, Reason: ReasonUpstreamStopped, Message: "not promoted: the release did not pass " + strings.Join(failed, ", ")}
}

func (r *Release) unverified(environments []string) []string {
	var behind []string
	for _, env := range environments {
		if r.Steps[env].Phase() != v1alpha1.StepVerified {
			behind = append(behind, env)
		}
	}
	return behind
}

func waitingFor(upstream []string) *Block {
	return waiting(ReasonWaitingForUpstream, "waiting for "+strings.Join(upstream, ", "))
}

func gateBlock(name, reason string, invalid bool) *Block {
	if invalid {
		return stalled(ReasonInvalidGate, fmt.Sprintf("gate %s cannot be evaluated: %s", name, reason))
	}
	return waiting(ReasonGateBlocked, fmt.Sprintf("gate %s is closed: %s", name, reason))
}

// MayStart returns why a release that has no Graph must stay in the queue, or nil.
func (s *Snapshot) MayStart(r *Release) *Block {
	limit := int(s.Pipeline.Spec.MaxConcurrentPromotions)
	if limit == 0 || s.urgent(r) {
		return nil
	}
	promoting := 0
	for _, other := range s.Releases {
		if other.Graph != nil && !other.Bundle.Status.Phase.Finished() && !s.stuckOnHold(other) {
			promoting++
		}
	}
	if promoting < limit {
		return nil
	}
	return waiting(ReasonQueued, fmt.Sprintf("waiting for a place: maxConcurrentPromotions is %d", limit))
}

// stuckOnHold reports whether a release has come to an environment that holds it back.
func (s *Snapshot) stuckOnHold(r *Release) bool {
	return slices.ContainsFunc(r.Graph.Spec.Nodes, func(node v1alpha1.GraphNode) bool {
		return node.IsEnvironment() && r.arrived(node) && !r.Steps[node.Name].Written() && s.heldBack(r, node.Name) != nil
	})
}
