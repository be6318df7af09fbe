package ops

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// Explanation says why a Pipeline's releases are where they are.
type Explanation struct {
	Namespace string `json:"namespace"`
	Pipeline  string `json:"pipeline"`
	// Environment is set where only one was asked about.
	Environment string `json:"environment,omitempty"`
	// At is the time at which the gates were evaluated.
	At     time.Time `json:"at"`
	Paused bool      `json:"paused"`
	// Problem is set unless the Pipeline is known to be valid.
	Problem *Cause `json:"problem,omitempty"`
	// Waits run by Bundle, oldest first, and then along its route. There are none
	// where nothing is waiting, moving or newly failed.
	Waits []Wait `json:"waits"`
}

// Wait is why one release has not passed one environment.
type Wait struct {
	// Environment is empty for a Bundle that has not started.
	Environment string `json:"environment,omitempty"`
	Release
	// Step names the step that is running or has failed.
	Step string `json:"step,omitempty"`
	// Holder is the other release that has the environment until its verdict.
	Holder *Release `json:"holder,omitempty"`
	// Gates are all in front of the environment, while the release is still before them.
	Gates []GateCheck `json:"gates"`
}

// GateCheck is one gate's answer for one release.
type GateCheck struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	v1alpha1.GateRule
	Open bool `json:"open"`
	// Invalid is true where the gate is closed because it cannot be evaluated.
	Invalid bool   `json:"invalid,omitempty"`
	Reason  string `json:"reason"`
	// Values are what the expression read.
	Values []v1alpha1.GateValue `json:"values"`
	// OpensAt is set where the release is at a closed gate that time alone opens.
	OpensAt time.Time `json:"opensAt,omitzero"`
}

// Explain says why a Pipeline is not moving, in one environment or, if env is
// empty, in all. It evaluates the gates as they are now.
func (s *Service) Explain(ctx context.Context, name types.NamespacedName, env string) (Explanation, error) {
	snapshot, err := s.load(ctx, name)
	if err != nil {
		return Explanation{}, err
	}
	if err := checkEnvironment(snapshot.Pipeline, env); err != nil {
		return Explanation{}, err
	}
	return explain(snapshot, env, s.clock.Now()), nil
}

type explainer struct {
	*promotion.Snapshot
	now time.Time
	// only is the environment that was asked about, or empty.
	only  string
	lanes map[string]promotion.Lane
	// current are the releases that are live or incoming, by environment.
	current map[string][]*promotion.Release
}

func explain(snapshot *promotion.Snapshot, only string, now time.Time) Explanation {
	e := &explainer{Snapshot: snapshot, now: now, only: only, lanes: map[string]promotion.Lane{}, current: map[string][]*promotion.Release{}}
	for _, env := range snapshot.Environments() {
		e.lanes[env.Name] = snapshot.Lane(env.Name, now)
		e.current[env.Name] = []*promotion.Release{snapshot.Release(env.Bundle)}
		if env.Incoming != nil {
			e.current[env.Name] = append(e.current[env.Name], snapshot.Release(env.Incoming.Bundle))
		}
	}
	explanation := Explanation{
		Namespace:   snapshot.Name.Namespace,
		Pipeline:    snapshot.Name.Name,
		Environment: only,
		At:          now.UTC().Truncate(time.Second),
		Paused:      snapshot.Pipeline.Spec.Paused,
		Problem:     e.problem(),
		Waits:       []Wait{},
	}
	for _, r := range snapshot.Releases {
		explanation.Waits = append(explanation.Waits, e.waits(r)...)
	}
	return explanation
}

func (e *explainer) problem() *Cause {
	if _, err := promotion.Validate(&e.Pipeline.Spec); err != nil {
		return &Cause{Reason: promotion.ReasonInvalidPipeline, Message: err.Error(), Stalled: true}
	}
	if view := newPipeline(e.Pipeline, nil); !view.Ready {
		return &view.Cause
	}
	return nil
}

func (e *explainer) waits(r *promotion.Release) []Wait {
	if r.Graph == nil {
		route, block := e.Route(r)
		if !queued(r) || block == nil && e.only != "" && !route.Has(e.only) {
			return nil
		}
		return []Wait{{Release: releaseOf(r, pending(whyQueued(e.Snapshot, r))), Gates: []GateCheck{}}}
	}

	environments := r.Summary().Environments
	// A failure is news until another release takes that environment.
	freshFailure := func(env v1alpha1.BundleEnvironmentStatus) bool {
		return env.Phase == v1alpha1.StepFailed && slices.Contains(e.current[env.Name], r)
	}
	var waits []Wait
	for _, env := range environments {
		if e.only != "" && env.Name != e.only {
			continue
		}
		wait := Wait{
			Environment: env.Name,
			Release:     releaseOf(r, newProgress(env.Progress)),
			Step:        currentStep(stepsOf(r.Steps[env.Name])),
			Gates:       []GateCheck{},
		}
		switch {
		case wait.State == StateStopped:
			if !slices.ContainsFunc(environments, freshFailure) {
				continue
			}
		case env.Phase == v1alpha1.StepPending:
			e.atEntrance(r, &wait)
		case env.Phase.Finished() && !freshFailure(env):
			continue
		}
		waits = append(waits, wait)
	}
	return waits
}

// atEntrance asks the rules afresh, since what was recorded may be behind.
func (e *explainer) atEntrance(r *promotion.Release, wait *Wait) {
	env, lane := wait.Environment, e.lanes[wait.Environment]
	block := e.Admit(r, env, e.now)
	for _, decision := range slices.Concat(lane.Ended, lane.Waiting) {
		if decision.Release == r {
			block = decision.Block
		}
	}
	switch {
	case block != nil:
		wait.Progress = pending(causeOf(block.Outcome))
	case wait.State != StatePromoting:
		wait.Progress = pending(Cause{Reason: promotion.ReasonPromoting, Message: "nothing is in the way; the controller starts it next"})
	}
	if wait.Reason == promotion.ReasonWaitingForTurn {
		wait.Holder = holderOf(lane.Holder, env)
	}

	route, block := e.Route(r)
	if block != nil || !route.Has(env) {
		return
	}
	for _, g := range e.GatesFor(r, env, v1alpha1.GatePreDeploy) {
		wait.Gates = append(wait.Gates, checkGate(g, e.Ask(r, env, g, e.now), wait.Reason != promotion.ReasonWaitingForUpstream))
	}
}

func holderOf(holder *promotion.Release, env string) *Release {
	if holder.Graph == nil {
		return nil
	}
	for _, status := range holder.Summary().Environments {
		if status.Name == env {
			return new(releaseOf(holder, newProgress(status.Progress)))
		}
	}
	return nil
}

// checkGate gives an opening time only once the release has arrived, since that
// can depend on when it does.
func checkGate(g *v1alpha1.PolicyGate, answer promotion.Answer, arrived bool) GateCheck {
	check := GateCheck{Namespace: g.Namespace, Name: g.Name, GateRule: g.Spec.GateRule, Values: []v1alpha1.GateValue{}}
	check.Open, check.Invalid, check.Reason = answer.Open, answer.Invalid, answer.Reason
	check.Values = append(check.Values, answer.Values...)
	if arrived {
		check.OpensAt = answer.OpensAt.UTC()
	}
	return check
}
