package promotionstep

import (
	"cmp"
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/pace"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// stop ends an attempt from outside, unless its change turns out to have landed.
// Where the remote cannot say, it is ended and says so: a bad URL must not make it endless. But one
// that would start again, and so could write twice, waits for a remote that the next release needs as well.
func (d *driver) stop(ctx context.Context, phase v1alpha1.StepPhase, outcome condition.Outcome) (step.Result, error) {
	status := &d.current.Status
	// With no pull request, the push follows the wait for approval in the same pass.
	pushes := status.Phase == v1alpha1.StepPromoting || status.Phase.Running() && status.PullRequest == nil
	if !pushes || d.current.Written() || status.Plan == nil {
		return d.conclude(ctx, step.Result{Phase: phase, Outcome: outcome})
	}
	now := d.snapshot.Plan(d.lane.environment)
	landed, err := d.Runner.Landed(ctx, d.promotion(true))
	if err != nil && now != nil && now.Git.URL != status.Plan.Git.URL && status.PullRequest == nil {
		// The repository may have moved, and the commit with it.
		status.Plan = new(*status.Plan)
		status.Plan.Git = now.Git
		landed, err = d.Runner.Landed(ctx, d.promotion(true))
	}
	switch {
	case landed:
		d.landedAnyway = true
		return step.Result{Phase: status.Phase}, nil
	case err != nil && phase.Finished():
		outcome.Message += step.MayHaveLanded
	case git.KindOf(err) == git.RemoteUnreachable && now != nil && now.Git.URL == status.Plan.Git.URL:
		return d.conclude(ctx, step.Result{Phase: status.Phase, Retry: true, Outcome: condition.Outcome{
			State: condition.Stalled, Reason: halt.Misconfiguration(err), Message: outcome.Message + ", but its own push may have landed: " + err.Error(),
		}})
	}
	return d.conclude(ctx, step.Result{Phase: phase, Outcome: outcome})
}

// conclude stores a result, and returns the one that holds. A promotion may let go
// of its environment only once its pull request is closed.
func (d *driver) conclude(ctx context.Context, result step.Result) (step.Result, error) {
	if d.current.Phase().Running() && !result.Phase.Running() && !d.current.Written() && d.current.Status.PullRequest != nil {
		merged, err := d.withdraw(ctx, result.Message)
		switch {
		case merged: // Its PRStatus closes it, if need be.
			d.landedAnyway = true
			return step.Result{Phase: d.current.Phase(), Retry: true}, d.Track(ctx)
		case err != nil:
			result = step.Result{Phase: d.current.Phase(), Retry: true, Outcome: condition.Outcome{
				State:   condition.Stalled,
				Reason:  cmp.Or(halt.Misconfiguration(err), halt.ReasonRetrying),
				Message: result.Message + ", but its pull request cannot be closed: " + err.Error(),
			}}
		case d.release.PullRequest(d.lane.environment) != nil:
			if err := d.Track(ctx); err != nil {
				return result, err
			}
		}
	}
	if result.Phase == v1alpha1.StepPending {
		d.reset()
	}
	d.settle(result.Phase, result.Outcome)
	if pace.OnlyRollout(d.stored, d.current) && d.hushes.keep(d.lane) {
		return result, nil
	}
	return result, d.Checkpoint(ctx)
}

func (d *driver) withdraw(ctx context.Context, why string) (merged bool, err error) {
	tracked, err := proposal.Track(ctx, d.Runner.Repos, d.release.NewPRStatus(d.current), d.snapshot.Pipeline)
	if err != nil {
		return false, err
	}
	return tracked.Withdraw(ctx, why, d.Clock.Now())
}

// reset forgets all but what must outlast an attempt.
func (d *driver) reset() {
	old := d.current.Status
	status := v1alpha1.PromotionStepStatus{CommonStatus: old.CommonStatus, Attempt: old.Attempt, Handled: old.Handled, Paths: old.Paths}
	status.Inventory, status.Apply, status.Hooks = old.Inventory, old.Apply, old.Hooks
	// Gates go on judging the change while it waits outside, and people read it.
	if status.Change = old.Change; old.Change != nil {
		status.Diff, status.Findings = old.Diff, old.Findings
	}
	if status.EarlierCommit = cmp.Or(old.Commit, old.EarlierCommit); status.EarlierCommit != "" {
		status.Turn, status.SourceCommit, status.Shared, status.Overtaken = old.Turn, old.SourceCommit, old.Shared, old.Overtaken
		status.Bypassed = old.Bypassed
	}
	// The next attempt must not take this one's commit or pull request for its own.
	if old.Phase == v1alpha1.StepFailed || old.Commit != "" || old.PullRequest != nil && (d.announced || old.PullRequest.Commit != "") {
		status.Attempt++
	}
	d.current.Status = status
	if old.Phase == v1alpha1.StepFailed {
		d.markHandled()
	}
}

// settle puts the promotion in a phase, with all that goes with it.
func (d *driver) settle(phase v1alpha1.StepPhase, outcome condition.Outcome) {
	now, status := d.Clock.Now(), &d.current.Status
	if phase.Finished() {
		d.markHandled()
		status.Restores = d.snapshot.Restores(d.release)
		status.CompletedAt = condition.Time(now)
		for i := range status.Steps {
			if record := &status.Steps[i]; record.State == v1alpha1.StateRunning {
				record.State, record.Message, record.CompletedAt = v1alpha1.StateFailed, outcome.Message, status.CompletedAt
			}
		}
	}
	status.Phase = phase
	condition.Set(d.current, outcome, now)
}

// markHandled closes every retry and abort so far, as an attempt ends or begins.
func (d *driver) markHandled() {
	d.current.Status.Handled = nil
	for _, request := range d.release.Requests(d.lane.environment) {
		d.current.Status.Handled = append(d.current.Status.Handled, request.Name)
	}
}
