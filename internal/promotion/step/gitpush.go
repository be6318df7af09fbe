package step

import (
	"context"

	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
)

// gitPush hands the change to the branch's writer, or puts it on a branch of its
// own for a pull request.
func gitPush(ctx context.Context, in *input) (result, error) {
	if in.steps.has(promotion.StepOpenPR) {
		p := in.proposal()
		message, err := p.Push(ctx)
		return result{message: message, proposal: &p.Record}, err
	}
	// After a crash, the head that was rendered could not be told from a later one, nor what
	// the change was, and a change that has landed must not wait for approval again.
	if in.change.Shared != nil || in.change.Summary != nil || in.steps.has(promotion.StepWaitForApproval) {
		if err := in.driver.checkpoint(ctx, result{}); err != nil {
			return result{}, err
		}
	}
	landing, err := in.change.Land(ctx, in.driver.MayLand, in.resumed)
	return result{message: landing.String(), landed: landing}, err
}

// pushSource makes the edit on the source branch, once the rendered files have
// landed on the environment's own.
func pushSource(ctx context.Context, in *input) (result, error) {
	if in.paused != nil {
		return result{}, in.paused
	}
	if !in.change.Opened() {
		if err := in.Rebuild(ctx, change.Edited); err != nil {
			return result{}, err
		}
	}
	landing, err := in.change.LandSources(ctx, in.resumed)
	return result{message: landing.String(), sourceCommit: landing.Commit}, err
}
