package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
)

// pass is one walk through a promotion's steps. It keeps their order, their records
// and their time limits, and is alone in writing the status.
type pass struct {
	Driver
	status *v1alpha1.PromotionStepStatus
	in     input
	// step is the running one, and record its entry in the status.
	step   step
	record *v1alpha1.StepStatus
}

func (r *Runner) newPass(promo *Promotion) *pass {
	env := r.Environment(promo.Snapshot.Pipeline, promo.Status.Plan)
	env.Site.Wake = promo.Driver.Wake
	p := &pass{Driver: promo.Driver, status: promo.Status}
	past := historyOf(promo.Snapshot, promo.Release, promo.Status)
	past.clock, past.found = r.Clock, promo.Found
	p.in = input{
		builder:  newBuilder(env, past, promo.Status),
		snapshot: promo.Snapshot, release: promo.Release,
		driver: p, clock: r.Clock, conversations: &r.conversations, sources: &r.sources, looks: &r.looks, interval: r.interval(),
	}
	p.in.resumed = promo.Resumed
	return p
}

func (p *pass) run(ctx context.Context) error {
	steps := p.in.steps
	handedOver := p.status.Commit != "" || recordOf(p.status, promotion.StepOpenPR) != nil
	if len(p.status.Steps) < len(steps) {
		p.status.Steps = Pending(p.status.Plan, p.in.change.Bundle)
	}
	for i, s := range steps {
		if p.status.Steps[i].State == v1alpha1.StateSucceeded && (handedOver || !s.repeated) {
			continue
		}
		if err := p.runStep(ctx, s, i); err != nil {
			p.forgetAfter(i)
			return err
		}
	}

	// Gates come and go, so their step joins the list only when it is needed.
	final := v1alpha1.Step{Uses: promotion.StepFinalGates}
	if len(p.status.Steps) == len(steps) {
		if bypassed, postDeploy := p.in.finalGates(); len(bypassed)+len(postDeploy) == 0 && !p.in.release.MergedUnapproved(p.in.history.env) {
			return nil
		}
		p.status.Steps = append(p.status.Steps, pending(final)...)
	}
	return p.runStep(ctx, resolve(final), len(steps))
}

func (p *pass) runStep(ctx context.Context, s step, i int) error {
	p.step, p.record = s, &p.status.Steps[i]
	began := condition.Time(p.in.clock.Now())
	// A long pause must not fail the step that waited it out.
	if p.record.StartedAt == nil || s.pausable && p.wasPaused() {
		p.record.StartedAt = began
	}
	// A repeated step keeps its times, so that a retry writes nothing new.
	completedAt := p.record.CompletedAt
	p.record.State, p.record.CompletedAt = v1alpha1.StateRunning, nil
	if !p.deadline().IsZero() {
		// Later steps read views that this one opens, so its context must outlive
		// it. Only a step that overruns ends the context.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer time.AfterFunc(p.allowed(), cancel).Stop()
	}

	r, err := p.call(ctx, i)
	p.keep(r)
	if err != nil {
		if completedAt != nil {
			// The time that later steps have taken since is not this one's.
			p.record.StartedAt = began
		}
		if r.restart {
			p.record.StartedAt = nil
		}
		return err
	}
	if completedAt == nil {
		completedAt = condition.Time(p.in.clock.Now())
	}
	p.record.State, p.record.CompletedAt = v1alpha1.StateSucceeded, completedAt
	p.record.Message = condition.Clip(r.message, maxStepMessage)
	return nil
}

func (p *pass) call(ctx context.Context, i int) (r result, err error) {
	if err := p.in.steps.fault(); err != nil {
		return r, err
	}
	if p.step.build != nil {
		r.message, err = p.in.do(ctx, p.step.build)
		return r, err
	}
	in := p.in
	in.spec, in.index, in.status, in.began = p.step.spec, i, *p.status, p.record.StartedAt.Time
	if p.step.pausable && in.snapshot.Pipeline.Spec.Paused {
		in.paused = halt.Hold(in.snapshot.Paused())
	}
	return p.step.run(ctx, &in)
}

// wasPaused reports whether this is the first pass after a pause.
func (p *pass) wasPaused() bool {
	stored := p.in.release.Steps[p.status.Plan.Environment.Name]
	return !p.in.snapshot.Pipeline.Spec.Paused && stored != nil && condition.Of(stored).Reason == promotion.ReasonPaused
}

// keep writes a result, and the change as it stands, into the status.
func (p *pass) keep(r result) {
	status, c := p.status, p.in.change
	status.Images, status.Charts, status.Shared, status.Change = c.Used, c.UsedCharts, c.Shared, c.Summary
	status.Proof, status.Paths, status.Diff, status.Findings = c.Proof, c.Paths, c.Diff, c.Findings
	if r.proposal != nil {
		status.PullRequest, status.Bypassed, r.landed = r.proposal.PullRequest, r.proposal.Bypassed, r.proposal.Landed
	}
	if r.landed.Commit != "" && status.Commit == "" {
		status.Commit, status.Branch = r.landed.Commit, r.landed.Branch
		p.in.history.takeTurn()
	}
	status.SourceCommit = cmp.Or(r.sourceCommit, status.SourceCommit)
	if r.applied != nil {
		status.Inventory, status.Apply, status.Hooks = r.applied.Inventory, r.applied.Apply, r.applied.Hooks
	}
	if r.health != nil {
		status.Check, status.Bake, status.Workloads = r.health.Check, r.health.Bake, r.health.Workloads
	}
	if r.outputs != nil {
		status.Outputs = r.outputs
	}
}

func (p *pass) Admit(ctx context.Context) error { return p.confirm(ctx, (*promotion.Snapshot).Admit) }

func (p *pass) MayLand(ctx context.Context) error {
	return p.confirm(ctx, (*promotion.Snapshot).MayLand)
}

// confirm first records the files that the change writes, since gates judge those.
func (p *pass) confirm(ctx context.Context, rule Rule) error {
	p.keep(result{})
	return p.Confirm(ctx, rule)
}

func (p *pass) note() { p.keep(result{}) }

func (p *pass) checkpoint(ctx context.Context, r result) error {
	p.keep(r)
	return p.Checkpoint(ctx)
}

// forgetAfter marks the repeated steps after one that stopped as not having run.
func (p *pass) forgetAfter(stopped int) {
	for i, s := range p.in.steps {
		if i > stopped && s.repeated {
			p.status.Steps[i] = pending(s.spec)[0]
		}
	}
}

// allowed is stepTimeoutSeconds. StartedAt is rounded down to a second, which must not shorten it.
func (p *pass) allowed() time.Duration {
	return time.Duration(p.status.Plan.Environment.StepTimeoutSeconds+1) * time.Second
}

// deadline returns when the running step is out of time, or zero for never.
func (p *pass) deadline() time.Time {
	if p.status.Plan.Environment.StepTimeoutSeconds == 0 || p.step.patient {
		return time.Time{}
	}
	deadline := p.record.StartedAt.Add(p.allowed())
	if p.step.grace != nil {
		deadline = deadline.Add(p.step.grace(p.status))
	}
	return deadline
}

// limit classes a step's error, and applies stepTimeoutSeconds if the step has not ended.
func (p *pass) limit(err error) Result {
	result, deadline := halt.Classify(err), p.deadline()
	if !deadline.IsZero() && errors.Is(err, context.Canceled) {
		result.Message = "it was still waiting for an answer"
	}
	switch {
	case deadline.IsZero() || result.Phase != "" || result.Reason == promotion.ReasonPaused:
	case p.in.clock.Now().Before(deadline):
		result.Deadline = promotion.Earliest(result.Deadline, deadline)
	default:
		result = halt.Classify(halt.Fail(ReasonStepTimeout, fmt.Errorf("%s did not succeed in %d s: %s", p.step.spec.Uses, p.status.Plan.Environment.StepTimeoutSeconds, result.Message)))
	}
	return result
}

// phase returns the promotion's phase while it waits at the running step.
func (p *pass) phase() v1alpha1.StepPhase {
	if recordOf(p.status, promotion.StepHealthCheck) != nil {
		return v1alpha1.StepHealthChecking
	}
	return cmp.Or(p.step.phase, v1alpha1.StepPromoting)
}

// misledByCache reports whether the step that stopped the pass may have done so
// only because the branch has moved since it was last fetched.
func (p *pass) misledByCache() bool { return p.step.repeated && p.in.change.MayBeStale() }

func (p *pass) verified() Result {
	outcome := condition.Outcome{State: condition.Ready, Reason: promotion.ReasonUnchecked, Message: "landed as " + convention.Short(p.status.Commit) + "; health is not checked"}
	if record := recordOf(p.status, promotion.StepHealthCheck); record != nil {
		if outcome.Message = record.Message; !p.status.Check.Unchecked {
			outcome.Reason = promotion.ReasonVerified
		}
	}
	if proof := p.status.Proof; proof != nil && !proof.Proved {
		outcome.Message += "; " + change.NotProved
	}
	return Result{Phase: v1alpha1.StepVerified, Outcome: outcome}
}

// recordOf returns the record of a step that has succeeded, or nil.
func recordOf(status *v1alpha1.PromotionStepStatus, name string) *v1alpha1.StepStatus {
	for i := range status.Steps {
		if record := &status.Steps[i]; record.Name == name && record.State == v1alpha1.StateSucceeded {
			return record
		}
	}
	return nil
}
