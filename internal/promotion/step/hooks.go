package step

import (
	"context"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/hook"
)

// integrationTest configures the step that runs the Job in its inputs.
func integrationTest(s *step) error {
	job, err := hook.JobIn(s.spec)
	s.run = func(ctx context.Context, in *input) (result, error) {
		h := hook.Job{Hook: in.hook(), Owner: in.history.applied().Owner, Images: change.ImageStrings(in.change.Images), Charts: chart.Strings(in.change.Charts), Commit: in.status.Commit}
		message, err := h.Run(ctx, job)
		return result{message: message}, err
	}
	return err
}

func customStep(ctx context.Context, in *input) (result, error) {
	h := hook.Webhook{Hook: in.hook(), Conversations: in.conversations, Clock: in.clock, Began: in.start(), Outputs: in.status.Outputs}
	message, err := h.Run(ctx)
	return result{message: message, outputs: h.Outputs}, err
}

func (in *input) hook() hook.Hook {
	return hook.Hook{Step: in.spec, Index: in.index, Attempt: in.status.Attempt, Site: in.change.Site, Bundle: in.change.Bundle, Paused: in.paused}
}
