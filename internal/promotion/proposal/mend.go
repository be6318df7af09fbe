package proposal

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// mend rebuilds a pull request's branch that conflicts with its base, or that Sluice
// is to merge and is not at the commit on record. That may be a rebuild which a crash
// kept from being recorded, or anybody's work, so it is not taken on trust.
func (p *Proposal) mend(ctx context.Context, host forge.Forge, seen v1alpha1.PRStatusStatus) error {
	pr := p.PullRequest
	if seen.MergeCommit != "" {
		// It has landed, and the forge has yet to say so.
		return nil
	}
	if p.env().Approval == v1alpha1.ApprovalPRAuto && (seen.Conflicted || seen.HeadCommit != pr.Commit) {
		repo, err := p.Change.Repo(ctx)
		if err != nil {
			return err
		}
		// A forge takes a moment to notice a push.
		tip, err := repo.Head(ctx, pr.Branch, 0)
		if err != nil {
			return err
		}
		if tip.Commit != pr.Commit {
			return p.rebuildProposal(ctx, host, (*git.Repo).Rebuild)
		}
	}
	if !seen.Conflicted {
		return nil
	}
	return p.rebuildProposal(ctx, host, (*git.Repo).Propose)
}

// rebuildProposal makes the change again on the base's present head. If the base turns out to
// have the proposed change, the PRStatus tells how: it may just have been merged. If the base
// has the release in another form, it closes the pull request and records that head.
func (p *Proposal) rebuildProposal(ctx context.Context, host forge.Forge, how change.Proposing) error {
	pr := p.PullRequest
	was, summary := pr.Commit, p.Change.Summary
	defer func() {
		// The summary is of the branch, which may hold others' commits.
		if pr.Commit == was {
			p.Change.Summary = summary
		}
	}()
	if err := p.Driver.Rebuild(ctx, change.Committed); err != nil {
		return err
	}
	if _, err := p.push(ctx, how); err != nil {
		return err
	}
	switch {
	case p.Landed.Changed:
		p.Landed = change.Landing{}
	case p.Landed.Commit != "":
		repo, err := p.Change.Repo(ctx)
		if err != nil {
			return err
		}
		if err = host.Close(ctx, pr.Number, baseHasRelease); err == nil {
			err = deleteBranch(ctx, repo, pr.Branch, p.Change.Trailers.Identity)
		}
		if err != nil {
			p.Landed = change.Landing{}
			return err
		}
	case pr.Commit == was:
		return nil
	}
	return p.Driver.Track(ctx)
}

// needless is what wait-for-merge says once rebuildProposal has closed the pull request.
func (p *Proposal) needless() string {
	return "no merge needed: " + p.PullRequest.Base + " has this release"
}
