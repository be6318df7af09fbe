package step

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/verify"
)

// build is a step that only works on the change in memory. It returns what it did.
type build func(ctx context.Context, b *builder) (message string, err error)

// builder is what such a step gets.
type builder struct {
	change  *change.Change
	history history
	steps   list
	// editorsOf returns the editors of the steps that another Bundle has here.
	editorsOf func(*v1alpha1.Bundle) []change.Editor
	// fresh forbids a cached view of the branch.
	fresh bool
	// resumed is [Promotion.Resumed].
	resumed bool
	// showsDiff says that a person reads the change before it lands.
	showsDiff bool
}

func newBuilder(env *change.Environment, h history, status *v1alpha1.PromotionStepStatus) *builder {
	c := newChange(env, h, status)
	steps := listOf(env.Plan, c.Bundle)
	return &builder{
		change: c, history: h, steps: steps, showsDiff: promotion.ShownFirst(&env.Plan.Environment),
		editorsOf: func(bundle *v1alpha1.Bundle) []change.Editor { return listOf(env.Plan, bundle).editors() },
	}
}

func newChange(env *change.Environment, h history, status *v1alpha1.PromotionStepStatus) *change.Change {
	return &change.Change{
		Environment: env, Release: h.change(), Trailers: h.trailers(), Staging: h.snapshot.Staging(h.release, status),
		Record:        change.Record{Used: status.Images, UsedCharts: status.Charts, Proof: status.Proof, Paths: status.Paths, Diff: status.Diff, Findings: status.Findings, Shared: status.Shared, Summary: status.Change},
		WrittenBefore: h.wroteBefore() || status.PullRequest != nil && status.PullRequest.Commit != "",
	}
}

// Rebuild makes the change in memory again, on the branch as it is now. It records nothing.
func (b *builder) Rebuild(ctx context.Context, extent change.Extent) error {
	if err := b.steps.fault(); err != nil {
		return err
	}
	b.fresh = true
	for _, s := range b.steps {
		if s.build == nil || extent == change.Edited && s.stage > editing {
			continue
		}
		if _, err := b.do(ctx, s.build); err != nil {
			return err
		}
	}
	if extent == change.Edited {
		b.change.Ask(b.asked())
	}
	return nil
}

func (b *builder) do(ctx context.Context, step build) (string, error) {
	message, err := step(ctx, b)
	return message, b.change.NameCommits(err)
}

// objectsReader names the first step after the push that needs the rendered objects, or returns "".
func (b *builder) objectsReader() string {
	switch at := b.change.Site; {
	case b.steps.has(promotion.StepApply):
		return promotion.StepApply
	case b.steps.has(promotion.StepHealthCheck) && verify.Target(at.Pipeline.Name, at.Env, at.Namespace()) == nil:
		return promotion.StepHealthCheck
	}
	return ""
}
