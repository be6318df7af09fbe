// Package proposal looks after a change that waits to be merged: a pull request,
// or a branch where there is no forge.
package proposal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/proposal/evidence"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// The reasons that a pull request gives.
const (
	ReasonWaitingForMerge = "WaitingForMerge"
	ReasonMerging         = "Merging"
	// ReasonRemovedFromQueue stalls what the forge's merge queue has given up on.
	ReasonRemovedFromQueue = "RemovedFromQueue"
	// ReasonRetargeted is a PRStatus's reason for counting as closed what has been
	// given another base, where a merge would not bring the release to its environment.
	ReasonRetargeted = "Retargeted"
	// ReasonReleaseRemoved is that for what was merged and has not brought the release to its base.
	ReasonReleaseRemoved = "ReleaseRemoved"
)

// Record is what a promotion's status keeps of its pull request.
type Record struct {
	PullRequest *v1alpha1.PullRequest
	// Bypassed names the gates that were closed when someone merged it.
	Bypassed []string
	// Landed is set once the base has the release.
	Landed change.Landing
}

// Driver is what a proposal needs from the promotion that it belongs to.
type Driver interface {
	// Admit returns an error if the change may not be proposed at this moment, and
	// MayLand if it may not be merged.
	Admit(ctx context.Context) error
	MayLand(ctx context.Context) error
	// Announce stores a pull request before its branch is pushed.
	Announce(ctx context.Context, pr *v1alpha1.PullRequest) error
	// Track has the pull request followed, and read again at once.
	Track(ctx context.Context) error
	// Rebuild is a [change.Rebuild].
	Rebuild(ctx context.Context, extent change.Extent) error
	// Follow brings what gates read of the change up to date with the pull request's head and
	// base, if that is due or must be. It returns when it is due again, or zero for never.
	Follow(ctx context.Context, pr *v1alpha1.PullRequest, head string, must bool) (next time.Time, err error)
	// Merged makes what gates read of the change that which a merge has done.
	Merged(ctx context.Context, pr *v1alpha1.PullRequest, commit string) error
	// Evidence returns what reviewers are told.
	Evidence() evidence.Evidence
}

// Proposal is a change's pull request for one step of one pass. It keeps its Record up to date.
type Proposal struct {
	Record
	Change  *change.Change
	Attempt int32
	// Retried says that an earlier attempt has landed.
	Retried bool
	// Snapshot and Release answer for gates, approvals and the PRStatus.
	Snapshot *promotion.Snapshot
	Release  *promotion.Release
	Driver   Driver
	Clock    clock.PassiveClock
	// Began is when the step first ran.
	Began time.Time
}

func (p *Proposal) env() *v1alpha1.Environment { return &p.Change.Plan.Environment }

// Push puts the change on a branch of its own.
func (p *Proposal) Push(ctx context.Context) (string, error) { return p.push(ctx, (*git.Repo).Propose) }

func (p *Proposal) push(ctx context.Context, how change.Proposing) (string, error) {
	untracked := p.PullRequest != nil && p.Release.PullRequest(p.env().Name) == nil
	if p.PullRequest == nil {
		// Stored first, so that the branch is cleaned up whatever happens next.
		p.PullRequest = &v1alpha1.PullRequest{Branch: p.reviewBranch(), Base: p.Change.Base()}
		if err := p.Driver.Announce(ctx, p.PullRequest); err != nil {
			return "", err
		}
	}
	landing, err := p.Change.Propose(ctx, how, p.PullRequest.Branch, p.Driver.Admit)
	if err == nil && !landing.Changed && untracked {
		err = p.discard(ctx)
	}
	switch {
	case err != nil:
		return "", err
	case landing.Changed:
		p.PullRequest.Commit = landing.Commit
	case p.PullRequest.Commit == "":
		p.Landed, p.PullRequest = landing, nil
	default:
		p.Landed, err = p.arrival(ctx, landing)
	}
	return landing.String(), err
}

// discard removes the branch and the pull request that an earlier pass may have made, once the base has the release.
func (p *Proposal) discard(ctx context.Context) error {
	proposed, err := p.asTracked(ctx)
	if err == nil {
		err = proposed.CloseLanded(ctx)
	}
	if err != nil {
		return err
	}
	return proposed.Discard(ctx)
}

func (p *Proposal) asTracked(ctx context.Context) (*Tracked, error) {
	repo, err := p.Change.Repo(ctx)
	return &Tracked{
		spec: v1alpha1.PRStatusSpec{PullRequest: *p.PullRequest}, identity: p.Change.Trailers.Identity, repo: repo,
		openHost: func() (forge.Forge, error) { return p.Change.Forge(ctx) },
	}, err
}

// arrival returns the commit that brought the proposed change to a base which has the release.
// If the base has that in another form, it returns the head, as unchanged.
func (p *Proposal) arrival(ctx context.Context, head change.Landing) (change.Landing, error) {
	proposed, err := p.asTracked(ctx)
	if err != nil {
		return change.Landing{}, err
	}
	commit, _, err := proposed.landing(ctx, &forge.PullRequest{})
	if err != nil {
		return change.Landing{}, err
	} else if commit != "" {
		head.Commit, head.Changed = commit, true
	}
	return head, nil
}

// reviewBranch names the branch of one attempt. The UID makes it unique; the rest
// is for people.
func (p *Proposal) reviewBranch() string {
	name := convention.BranchPrefix + fmt.Sprintf("%s/%s/%.8s", strings.ReplaceAll(p.Change.Pipeline.Name, ".", "-"), p.env().Name, p.Change.Bundle.UID)
	if p.Attempt > 0 {
		name += fmt.Sprintf("-%d", p.Attempt+1)
	}
	return name
}

// Open opens the pull request, or adopts the one that the branch has. paused, if
// set, is the error with which to wait instead.
func (p *Proposal) Open(ctx context.Context, paused error) (string, error) {
	pr := p.PullRequest
	if p.Landed.Commit != "" {
		return "nothing to review", nil
	}
	if forges.ProviderOf(p.Change.Remote()) == v1alpha1.ProviderGit {
		return "the change waits on branch " + pr.Branch, p.Driver.Track(ctx)
	}
	opened, err := p.ensure(ctx, paused)
	if err != nil {
		return "", err
	}
	pr.Number, pr.URL = opened.Number, opened.URL
	return "opened " + pr.URL, p.Driver.Track(ctx)
}

func (p *Proposal) ensure(ctx context.Context, paused error) (forge.PullRequest, error) {
	if paused != nil {
		return forge.PullRequest{}, paused
	}
	host, err := p.Change.Forge(ctx)
	if err != nil {
		return forge.PullRequest{}, err
	}
	pr := p.PullRequest
	words := p.Change.Wording()
	return host.Ensure(ctx, forge.Request{Head: pr.Branch, Base: pr.Base, Title: words.Title, Labels: words.Labels, Body: p.body(p.gateAnswers())})
}

func (p *Proposal) gateAnswers() []evidence.Gate {
	var answers []evidence.Gate
	for _, g := range p.Snapshot.GatesFor(p.Release, p.env().Name, v1alpha1.GatePreDeploy) {
		answers = append(answers, evidence.Gate{Policy: g, Answer: p.Snapshot.Follow(p.Release, p.env().Name, g, p.Clock.Now())})
	}
	return answers
}

func (p *Proposal) body(answers []evidence.Gate) string {
	told := p.Driver.Evidence()
	told.Approvals = p.env().Approvals
	return told.Text(answers, p.Clock.Now())
}
