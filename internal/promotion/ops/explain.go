package ops

import (
	"cmp"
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
	// Hidden names the policy that the caller may not read. Gates then give the
	// answers that the controller last recorded.
	Hidden []string `json:"hidden,omitempty"`
	// Waits run by Bundle, oldest first, and then along its route. There are none
	// where nothing is waiting, moving or newly failed.
	Waits []Wait `json:"waits"`
	// Circles name the Pipelines whose closed gates wait for each other, in a sentence each.
	Circles []string `json:"circles,omitempty"`
	// Subscriptions make Bundles for the Pipeline, and say why a tag has none.
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
}

// Wait is why one release has not passed one environment.
type Wait struct {
	// Environment is empty for a Bundle that has not started.
	Environment string `json:"environment,omitempty"`
	Release
	// Step names the step that is running or has failed.
	Step string `json:"step,omitempty"`
	// Output is what that step's Job or webhook printed, if it has failed.
	Output string `json:"output,omitempty"`
	// SharedCommit is that of the shared files which were rendered, with the branch layout.
	SharedCommit string `json:"sharedCommit,omitempty"`
	// Holder is the other release that has the environment until its verdict.
	Holder      *Release     `json:"holder,omitempty"`
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
	Approvals   *Approvals   `json:"approvals,omitempty"`
	Bake        *Bake        `json:"bake,omitempty"`
	// Gates are those that the release meets there, before and after it is written.
	Gates []GateCheck `json:"gates"`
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
	explanation := explain(snapshot, env, s.clock.Now())
	if explanation.Circles, err = s.circles(ctx, snapshot, explanation.Waits, s.clock.Now()); err != nil {
		return explanation, err
	}
	explanation.Subscriptions, err = s.Subscriptions(ctx, name)
	return explanation, err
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
		Hidden:      snapshot.Hidden,
		Waits:       []Wait{},
	}
	for _, r := range snapshot.Releases {
		explanation.Waits = append(explanation.Waits, e.waits(r)...)
	}
	return explanation
}

func (e *explainer) problem() *Cause {
	if _, err := e.Validate(); err != nil {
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
	// A failure is news until another release takes that environment, and while its retry waits.
	freshFailure := func(env v1alpha1.BundleEnvironmentStatus) bool {
		return env.Phase == v1alpha1.StepFailed && (slices.Contains(e.current[env.Name], r) || e.AwaitsRetry(r, env.Name))
	}
	var waits []Wait
	for _, env := range environments {
		if e.only != "" && env.Name != e.only {
			continue
		}
		switch {
		case env.Reason == promotion.ReasonUpstreamStopped && !slices.ContainsFunc(environments, freshFailure):
		case env.Phase.Finished() && !freshFailure(env):
		default:
			waits = append(waits, target{e.Snapshot, r, env.Name, e.now}.wait(e.lanes[env.Name]))
		}
	}
	return waits
}

func (t target) wait(lane promotion.Lane) Wait {
	progress, started := t.progress()
	current := currentStep(stepsOf(t.step()))
	wait := Wait{
		Environment: t.env,
		Release:     releaseOf(t.release, newProgress(progress)),
		Step:        current.Name,
		Output:      current.Output,
		PullRequest: t.pullRequest(),
		Bake:        t.bake(),
		Gates:       []GateCheck{},
	}
	if step := t.step(); step != nil && step.Status.Shared != nil {
		wait.SharedCommit = step.Status.Shared.Commit
	}
	switch {
	case !started && queued(t.release):
		wait.Progress = pending(whyQueued(t.Snapshot, t.release))
		return wait
	case !started:
		wait.Progress = pending(Cause{Reason: ReasonNotOnRoute, Message: "this Bundle does not go to " + t.env})
		wait.State = StateStopped
		return wait
	case wait.State == StateStopped:
		return wait
	case progress.Phase == v1alpha1.StepPending:
		t.atEntrance(lane, &wait)
	case t.awaitsRetry() && len(t.Hidden) == 0:
		wait.Message, _ = promotion.WithRetry(t.release.Steps[t.env], lane.Block(t.release))
	}
	wait.Progress, wait.Gates, wait.Approvals = t.inHindsight(wait.Progress), t.gates(), t.approvals()
	return wait
}

// atEntrance asks the rules afresh, since what was recorded may be behind. Where
// policy is hidden the rules lack facts, and the record is the better word.
func (t target) atEntrance(lane promotion.Lane, wait *Wait) {
	block := t.Admit(t.release, t.env, t.now)
	if len(t.Hidden) > 0 {
		if block != nil && (block.Reason == promotion.ReasonPaused || block.Reason == promotion.ReasonHeldBack) {
			wait.Progress = pending(causeOf(block.Outcome))
		}
		return
	}
	block = cmp.Or(lane.Block(t.release), block)
	switch {
	case block != nil:
		wait.Progress = pending(causeOf(block.Outcome))
	case wait.State != StatePromoting:
		wait.Progress = pending(Cause{Reason: promotion.ReasonPromoting, Message: "nothing is in the way; the controller starts it next"})
	}
	if wait.Reason == promotion.ReasonWaitingForTurn && lane.Holder != nil {
		t.release = lane.Holder
		if progress, ok := t.progress(); ok {
			wait.Holder = new(releaseOf(t.release, newProgress(progress)))
		}
	}
}
