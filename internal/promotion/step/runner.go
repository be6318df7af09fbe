// Package step carries out the steps of one promotion.
//
// [Runner.Run] makes one pass: it goes on until a step has to wait, and returns.
// All that a later pass needs is in the PromotionStep's status. A step that has
// succeeded is not run again, except that those which only build the change in
// memory are repeated until it has been handed over, to the branch or to a pull
// request.
//
// A step is a row in table.go and a function from an input to a result. Only the
// pass writes the status. The work is done by packages change, proposal, hook and verify.
package step

import (
	"context"
	"errors"
	"time"

	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/hook"
	"github.com/sluice-cd/sluice/internal/promotion/verify"
)

// The reasons that this package's own steps give.
const (
	ReasonStepTimeout   = "StepTimeout"
	ReasonApplyRejected = "ApplyRejected"
	// ReasonApplying says that the apply step waits for a hook, or for an object to be deleted.
	ReasonApplying   = "Applying"
	ReasonGateFailed = "GateFailed"
)

// MayHaveLanded ends the message of a promotion that has ended with no commit, and could not look for one.
const MayHaveLanded = "; the remote cannot say whether a push has landed"

const maxStepMessage = 4096

// Runner holds what outlasts a pass. It is safe for concurrent use.
type Runner struct {
	change.Services
	Clock clock.PassiveClock
	// PollInterval is how often the branch is read for a change that waits at a gate which reads it.
	PollInterval time.Duration

	looks         looks
	conversations hook.Conversations
	sources       verify.Sources
}

// Result is where a pass ended.
type Result = halt.Result

// Promotion is one Bundle on its way into one environment.
type Promotion struct {
	// Snapshot is the caller's own, and is given what Git adds to the Ledger.
	Snapshot    *promotion.Snapshot
	Release     *promotion.Release
	Environment string
	// Status is changed in memory; the caller stores it. Its Plan, and not the
	// Pipeline as it stands now, is what the promotion follows.
	Status *v1alpha1.PromotionStepStatus
	// Resumed says that an earlier pass may have pushed without recording it.
	Resumed bool
	Driver  Driver
	// Found, if set, gets the Ledger where Git had more to tell than Snapshot knew.
	// If someone else has written that Ledger first, it returns theirs, to be compared again.
	Found func(context.Context, *v1alpha1.Ledger) (newer *v1alpha1.Ledger)
}

// Rule says why a release may not go on at an environment, or returns nil.
type Rule func(s *promotion.Snapshot, r *promotion.Release, env string, now time.Time) *promotion.Block

// Driver is what steps need from the controller that runs them.
type Driver interface {
	// Confirm returns an error, usually the rule's block, if a write may not be made
	// at this moment.
	Confirm(ctx context.Context, rule Rule) error
	// Checkpoint stores Status now, ahead of something that must not be forgotten.
	Checkpoint(ctx context.Context) error
	// Track has Status.PullRequest followed, and read again at once.
	Track(ctx context.Context) error
	// Wake asks for another pass.
	Wake()
}

// Run makes one pass over the promotion's steps.
func (r *Runner) Run(ctx context.Context, promo *Promotion) Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := r.newPass(promo)
	err := p.run(ctx)
	if err != nil && p.misledByCache() {
		p = r.newPass(promo)
		p.in.fresh = true
		err = p.run(ctx)
	}
	if err == nil {
		r.sources.Forget(p.in.change.Site.Subscriber())
		return p.verified()
	}

	result := p.limit(err)
	if result.Phase == v1alpha1.StepFailed {
		// A push is adopted once, so this ends.
		if adopted, err := p.adoptPush(ctx); adopted {
			return r.Run(ctx, promo)
		} else if err != nil && result.Reason == ReasonStepTimeout {
			result.Message += MayHaveLanded
		}
	}
	p.record.Message, p.record.Output = condition.Clip(result.Message, maxStepMessage), result.Output
	switch result.Phase {
	case v1alpha1.StepFailed:
		r.sources.Forget(p.in.change.Site.Subscriber())
		p.record.State, p.record.CompletedAt = v1alpha1.StateFailed, condition.Time(r.Clock.Now())
	case "":
		result.Phase = p.phase()
	}
	return result
}

// Landed reports whether a promotion that has recorded no commit has made one all
// the same, as after a crash between its push and its status.
func (r *Runner) Landed(ctx context.Context, promo *Promotion) (bool, error) {
	c := newChange(r.Environment(promo.Snapshot.Pipeline, promo.Status.Plan), historyOf(promo.Snapshot, promo.Release, promo.Status), promo.Status)
	// The look may have to fill an empty cache, so it has only git's own limits.
	landed, err := c.FindPush(ctx, c.Branch(), 0)
	return err == nil && landed != nil, err
}

// Preview builds a release's change to one of the Pipeline's environments by the
// steps that a promotion runs, and writes nothing. It calls no webhook and runs no
// Job. The error is what the promotion would stop at.
func Preview(ctx context.Context, services change.Services, snapshot *promotion.Snapshot, release *promotion.Release, env string) (change.Preview, error) {
	status := newStatus(snapshot, release, env)
	b := newBuilder(services.Environment(snapshot.Pipeline, status.Plan), historyOf(snapshot, release, status), status)
	b.showsDiff = true
	stopped := b.Rebuild(ctx, change.Committed)
	preview, err := b.change.Preview()
	return preview, errors.Join(stopped, err)
}

// Pending returns the records with which a promotion starts.
func Pending(plan *v1alpha1.Plan, bundle *v1alpha1.Bundle) []v1alpha1.StepStatus {
	return pending(promotion.Steps(plan, &bundle.Spec)...)
}

func pending(steps ...v1alpha1.Step) []v1alpha1.StepStatus {
	records := make([]v1alpha1.StepStatus, len(steps))
	for i, step := range steps {
		records[i] = v1alpha1.StepStatus{Name: step.Uses, State: v1alpha1.StatePending}
	}
	return records
}
