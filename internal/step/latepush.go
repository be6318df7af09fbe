package step

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/git"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// lastLookTimeout bounds the look at the remote that comes before a failure.
const lastLookTimeout = 30 * time.Second

// adoptPush records a push that has landed though no pass saw it succeed, and
// reports whether there was one. It does not go through the branch's writer, which
// may still be waiting for that very push's answer.
func (p *pass) adoptPush(ctx context.Context) (bool, error) {
	push, branch := promotion.StepGitPush, p.targetBranch()
	switch {
	case p.spec.Uses == promotion.StepPushSource:
		push, branch = promotion.StepPushSource, p.Status.Plan.Git.Branch
	case p.Status.Commit != "" || p.has(promotion.StepOpenPR) || !p.Resumed && p.spec.Uses != push:
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	repo, err := p.repository(ctx)
	if err != nil {
		return false, err
	}
	landed, err := repo.Find(ctx, branch, p.trailers())
	if err != nil || landed == nil {
		return false, err
	}

	if push == promotion.StepPushSource {
		p.Status.SourceCommit = landed.Commit
	} else {
		if err := p.notePathsOf(ctx, landed.Branch, landed.Commit); err != nil {
			return false, err
		}
		p.Status.Commit, p.Status.Branch = landed.Commit, landed.Branch
		if len(p.Status.Images) == 0 {
			p.Status.Images = imageStrings(p.Images)
		}
	}
	// Every step before the push had succeeded when that was made.
	last := slices.IndexFunc(p.steps, func(step v1alpha1.Step) bool { return step.Uses == push })
	for i := range last + 1 {
		if record := &p.Status.Steps[i]; record.State != v1alpha1.StateSucceeded {
			record.State, record.Message, record.CompletedAt = v1alpha1.StateSucceeded, "", condition.Time(p.Clock.Now())
			if record.StartedAt == nil {
				record.StartedAt = record.CompletedAt
			}
		}
	}
	p.Status.Steps[last].Message = pushed(git.Landing{Commit: landed.Commit, Changed: true}, landed.Branch)
	return true, nil
}
