package promotion

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/gate"
)

// Block is why a release may not go on.
type Block struct {
	condition.Outcome
	// Recheck is when time alone may lift the block. It is zero if it cannot.
	Recheck time.Time
}

// Error lets a block end a write that is under way.
func (b *Block) Error() string { return b.Message }

func waiting(reason, message string) *Block {
	return &Block{Outcome: condition.Outcome{State: condition.Waiting, Reason: reason, Message: message}}
}

func stalled(reason, message string) *Block {
	return &Block{Outcome: condition.Outcome{State: condition.Stalled, Reason: reason, Message: message}}
}

// Admit returns why the release may not be written to the environment now, or
// nil. It reads the Pipeline and the gates themselves, not the Graph or a gate's
// recorded answer, so it is the last word before a write.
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
	if s.Pipeline.Spec.Paused {
		return waiting(ReasonPaused, fmt.Sprintf("the Pipeline is paused; resume it with: sluice resume %s -n %s", s.Name.Name, s.Name.Namespace))
	}

	input := s.GateInput(r, env, route, now)
	for _, g := range s.GatesAt(env) {
		if answer := s.Ask(g, input); !answer.Open {
			block := gateBlock(g.Name, answer.Reason, answer.Invalid)
			block.Recheck = answer.Recheck
			return block
		}
	}
	return nil
}

// GateInput returns what the gates in front of an environment on the release's
// route may read.
func (s *Snapshot) GateInput(r *Release, env string, route *Route, now time.Time) gate.Input {
	input := gate.Input{Pipeline: s.Pipeline, Bundle: r.Bundle, Environment: s.Pipeline.Environment(env), Now: now}
	for _, upstream := range route.Upstream[env] {
		verifiedAt := now
		if step := r.Steps[upstream]; step.Phase() == v1alpha1.StepVerified && step.Status.CompletedAt != nil {
			verifiedAt = step.Status.CompletedAt.Time
		}
		input.UpstreamVerifiedAt = append(input.UpstreamVerifiedAt, verifiedAt)
	}
	return input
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
	if limit == 0 || r.Bundle.Spec.Intent.Preempt {
		return nil
	}
	promoting := 0
	for _, other := range s.Releases {
		if other.Graph != nil && !other.Bundle.Status.Phase.Finished() {
			promoting++
		}
	}
	if promoting < limit {
		return nil
	}
	return waiting(ReasonQueued, fmt.Sprintf("waiting for a place: maxConcurrentPromotions is %d", limit))
}
