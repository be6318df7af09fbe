package step

import (
	"context"
	"errors"

	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
)

func reviewChange(ctx context.Context, b *builder) (string, error) {
	return b.change.Review(ctx, b.history.sourced())
}

// gitCommit refuses a list of steps that would leave a part of the release
// unwritten, and then take the old release's health for this one's.
func gitCommit(ctx context.Context, b *builder) (string, error) {
	if !b.change.SetsVersions() {
		return "", halt.Fail(halt.ReasonInvalidStep, errors.New("the release has images or charts, and steps has no step that sets them"))
	}
	if len(b.change.Config) > 0 && !b.steps.has(promotion.StepConfigMerge) {
		return "", halt.Fail(halt.ReasonInvalidStep, errors.New("the release changes configuration, and steps lacks "+promotion.StepConfigMerge))
	}
	asked := b.asked()
	needs := change.Needs{Objects: b.objectsReader(), Diff: b.showsDiff || asked.Rendered, Sourced: b.history.sourced(), Answers: b.history.answers()}
	needs.Apart, needs.Route = b.history.neighbours()
	if err := b.change.Commit(ctx, needs); err != nil {
		return "", err
	}
	return b.change.Wording().Subject, b.change.Summarise(ctx, asked, b.resumed)
}
