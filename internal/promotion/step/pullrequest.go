package step

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
	"github.com/sluice-cd/sluice/internal/promotion/proposal/evidence"
)

func openPR(ctx context.Context, in *input) (result, error) {
	p := in.proposal()
	message, err := p.Open(ctx, in.paused)
	return result{message: message, proposal: &p.Record}, err
}

func waitForMerge(ctx context.Context, in *input) (result, error) {
	p := in.proposal()
	message, err := p.AwaitMerge(ctx)
	return result{message: message, proposal: &p.Record}, err
}

func (in *input) proposal() *proposal.Proposal {
	p := &proposal.Proposal{
		Record: proposal.Record{PullRequest: in.status.PullRequest, Bypassed: in.status.Bypassed},
		Change: in.change, Attempt: in.status.Attempt, Retried: in.status.EarlierCommit != "", Snapshot: in.snapshot, Release: in.release,
		Driver: proposer{in, in.driver}, Clock: in.clock, Began: in.began,
	}
	p.Landed.Commit, p.Landed.Branch = in.status.Commit, in.status.Branch
	return p
}

// proposer is a [proposal.Driver].
type proposer struct {
	*input
	recorder
}

func (p proposer) Announce(ctx context.Context, pr *v1alpha1.PullRequest) error {
	return p.checkpoint(ctx, result{proposal: &proposal.Record{PullRequest: pr, Bypassed: p.status.Bypassed}})
}

func (p proposer) Evidence() evidence.Evidence {
	c, reviewed := p.change, recordOf(&p.status, promotion.StepReview)
	replaces, outside := p.history.replaces()
	return evidence.Evidence{
		Pipeline: c.Pipeline, Environment: c.Plan.Environment.Name, Bundle: c.Bundle, Rollback: c.Rollback,
		RestoresFound: c.Rollback && p.history.restoresFound(), Replaces: replaces, Outside: outside, Rerenders: c.Plan.Layout() == v1alpha1.LayoutBranch,
		Stops: p.history.stops(), Findings: c.Findings, Diff: c.Diff, Proof: c.Proof, Shared: c.Shared, Change: c.Summary,
		Reviewed: reviewed != nil && reviewed.Message != change.NotReviewed, Checked: p.steps.has(promotion.StepHealthCheck),
	}
}
