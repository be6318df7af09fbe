package proposal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// AwaitMerge waits until the change is on its base, and merges it itself where
// the approval mode or an Approval says so.
func (p *Proposal) AwaitMerge(ctx context.Context) (string, error) {
	if p.Landed.Commit != "" {
		p.noteUnreviewed()
		return "nothing to merge", nil
	}
	tracked := p.Release.PullRequest(p.env().Name)
	if tracked == nil {
		if err := p.Driver.Track(ctx); err != nil {
			return "", err
		}
		tracked = p.Release.PullRequest(p.env().Name)
	}

	var deadline time.Time
	if timeout := p.env().WaitForMergeTimeout.Or(0); timeout > 0 {
		deadline = p.Began.Add(timeout + time.Second)
	}
	switch state := tracked.Status; {
	case state.Merged:
		if err := p.Driver.Merged(ctx, p.PullRequest, state.MergeCommit); err != nil {
			return "", err
		}
		p.noteBypass(state)
		return p.merged(ctx, state.MergeCommit, state.MergedBy)
	case state.Closed && slices.Contains([]string{ReasonRetargeted, ReasonReleaseRemoved}, condition.Of(tracked).Reason):
		return "", halt.Fail(promotion.ReasonRejected, fmt.Errorf("%s was %s", p.subject(), condition.Of(tracked).Message))
	case state.Closed:
		return "", halt.Fail(promotion.ReasonRejected, fmt.Errorf("%s was closed without being merged", p.subject()))
	case !deadline.IsZero() && !p.Clock.Now().Before(deadline):
		return "", halt.Fail(promotion.ReasonRejected, fmt.Errorf("%s was not merged within %s", p.subject(), p.env().WaitForMergeTimeout))
	}

	head := p.PullRequest.Commit
	if tracked.Status.ObservedGeneration == tracked.Generation {
		head = cmp.Or(tracked.Status.HeadCommit, head)
	}
	again, err := p.Driver.Follow(ctx, p.PullRequest, head, false)
	if err != nil {
		return "", err
	}
	deadline = promotion.Earliest(deadline, again)

	message, err := p.attend(ctx, tracked)
	if block, ok := errors.AsType[*promotion.Block](err); ok {
		err = halt.Hold(block)
	}
	if h, ok := errors.AsType[*halt.Error](err); ok {
		h.Deadline = promotion.Earliest(h.Deadline, deadline)
	}
	return message, err
}

// attend looks after a change that is still open.
func (p *Proposal) attend(ctx context.Context, tracked *v1alpha1.PRStatus) (string, error) {
	pr, now := p.PullRequest, p.Clock.Now()
	block := p.Snapshot.MayLand(p.Release, p.env().Name, now)
	if pr.Number == 0 {
		return p.attendBranch(ctx, block)
	}
	host, err := p.Change.Forge(ctx)
	if err != nil {
		return "", err
	}
	// The forge's word is about the commit that it saw, which may have been rebuilt since.
	current := tracked.Status.ObservedGeneration == tracked.Generation
	var foreign error
	if current && (block == nil || p.Snapshot.Admit(p.Release, p.env().Name, now) == nil) {
		switch err := p.mend(ctx, host, tracked.Status); {
		case git.KindOf(err) == git.BranchNotOurs:
			// A person has to merge it now, and may need the gates' status for that.
			foreign = err
		case p.Landed.Commit != "":
			p.noteUnreviewed()
			return p.needless(), err
		case err != nil:
			return "", err
		}
		// A change that was made again may get another answer.
		if current = pr.Commit == tracked.Spec.Commit; !current {
			block = p.Snapshot.MayLand(p.Release, p.env().Name, now)
		}
	}
	seen := v1alpha1.PRStatusStatus{HeadCommit: pr.Commit}
	if current {
		seen = tracked.Status
	}

	answers := p.gateAnswers()
	err = p.publish(ctx, host, seen, block, answers)
	if block != nil {
		err = cmp.Or(p.leaveQueue(ctx, host, tracked.Status), err)
	}
	if err != nil {
		return "", err
	}
	if block != nil {
		return "", block
	}
	if foreign != nil {
		return "", foreign
	}
	var closes time.Time
	for _, a := range answers {
		closes = promotion.Earliest(closes, a.Recheck)
	}
	if p.env().Approval == v1alpha1.ApprovalPRAuto {
		return p.mergeItself(ctx, host, closes)
	}
	if outcome := condition.Of(tracked); current && outcome.State == condition.Stalled {
		return "", &halt.Error{Result: halt.Result{Outcome: outcome}}
	}
	return "", halt.Wait(ReasonWaitingForMerge, "waiting for someone to merge "+pr.URL, closes)
}

// mergeItself merges Sluice's own commit, and nothing that was put on top of it. closes
// is when time may close a gate, which a merge queue must then be told at once.
func (p *Proposal) mergeItself(ctx context.Context, host forge.Forge, closes time.Time) (string, error) {
	pr := p.PullRequest
	if _, err := p.Driver.Follow(ctx, pr, pr.Commit, true); err != nil {
		return "", err
	}
	if err := p.Driver.MayLand(ctx); err != nil {
		return "", err
	}
	outcome := condition.Outcome{State: condition.Working, Reason: ReasonMerging, Message: "merging " + pr.URL}
	err := p.merge(ctx, host)
	switch {
	case errors.Is(err, forge.ErrQueued):
		outcome.Message, err = "waiting for the merge queue to merge "+pr.URL, nil
	case errors.Is(err, forge.ErrBehind):
		if err = p.rebuildProposal(ctx, host, (*git.Repo).Rebuild); p.Landed.Commit != "" {
			return p.needless(), err
		}
	case errors.Is(err, forge.ErrNotMergeable):
		outcome.Message, err = fmt.Sprintf("waiting until the forge allows %s to be merged: %v", pr.URL, err), nil
	case err == nil:
		err = p.Driver.Track(ctx)
	}
	pause := max(mergePause(p.Clock.Since(p.Began)), host.Rest(false))
	return "", cmp.Or[error](err, &halt.Error{Result: halt.Result{Outcome: outcome, Deadline: closes, Retry: true, RetryAfter: pause}})
}

// merge asks for the merge, but puts a commit in a merge queue only once: what the
// queue has dropped would fail there again, and hold up those behind it.
func (p *Proposal) merge(ctx context.Context, host forge.Forge) error {
	pr := p.PullRequest
	if pr.Queued != pr.Commit {
		err := host.Merge(ctx, pr.Number, pr.Commit, p.Change.Wording().MergeSubject)
		if errors.Is(err, forge.ErrQueued) {
			pr.Queued = pr.Commit
		}
		return err
	}
	if dropped, err := host.Dropped(ctx, pr.Number); err != nil || !dropped {
		return cmp.Or(err, forge.ErrQueued)
	}
	return halt.Stall(ReasonRemovedFromQueue, fmt.Errorf("%s was removed from the merge queue: see why there, and add it to the queue again or close it", pr.URL))
}

// leaveQueue takes a blocked pull request out of the merge queue, whoever put it there.
// The groups behind it hold its change too, so a status on its own would not stop it.
// One that has no group yet cannot be merged, and is taken out when it gets one.
func (p *Proposal) leaveQueue(ctx context.Context, host forge.Forge, seen v1alpha1.PRStatusStatus) error {
	if p.PullRequest.Queued == "" && len(seen.MergeGroups) == 0 {
		return nil
	}
	if err := host.Dequeue(ctx, p.PullRequest.Number); err != nil {
		return err
	}
	p.PullRequest.Queued = ""
	return nil
}

// mergePause is the time until a refused merge is asked for again. It grows with
// the wait, since forges count refusals against a credential's budget.
func mergePause(waited time.Duration) time.Duration { return min(waited/10, 3*time.Minute) }

// attendBranch lands a change that has no forge, once it is approved.
func (p *Proposal) attendBranch(ctx context.Context, block *promotion.Block) (string, error) {
	if block != nil {
		return "", block
	}
	approvers := strings.Join(p.Snapshot.Tally(p.Release, p.env().Name).Counted, ", ")
	landing, err := p.Change.LandApproved(ctx, p.PullRequest, approvers, p.Driver.Rebuild, p.Driver.MayLand)
	if err != nil {
		return "", err
	}
	if _, err := p.merged(ctx, landing.Commit, approvers); err != nil {
		return "", err
	}
	return landing.String(), p.Driver.Track(ctx)
}

// noteBypass records the gates that were closed when someone merged the change, and
// whether it lacked approvals.
func (p *Proposal) noteBypass(state v1alpha1.PRStatusStatus) {
	at := p.Clock.Now()
	if state.MergedAt != nil && state.MergedAt.Add(time.Second).Before(at) {
		at = state.MergedAt.Add(time.Second)
	}
	p.Bypassed = nil
	for _, g := range p.Snapshot.GatesFor(p.Release, p.env().Name, v1alpha1.GatePreDeploy) {
		if !p.Snapshot.Ask(p.Release, p.env().Name, g, at).Open {
			p.Bypassed = append(p.Bypassed, promotion.GateID(g.Namespace, g.Name))
		}
	}
	if slices.Contains(p.Snapshot.Unreviewed(p.Release, p.env().Name, at), promotion.BypassedApprovals) {
		p.Bypassed = append(p.Bypassed, promotion.BypassedApprovals)
	}
}

// noteUnreviewed is noteBypass where the base has the release with no merge of this attempt's.
// Whoever put it there has not spared it its reviews. A retry lacks only what its first attempt did.
func (p *Proposal) noteUnreviewed() {
	earlier := p.Bypassed
	p.Bypassed = p.Snapshot.Unreviewed(p.Release, p.env().Name, p.Clock.Now())
	if p.Retried {
		p.Bypassed = slices.DeleteFunc(p.Bypassed, func(id string) bool { return !slices.Contains(earlier, id) })
	}
}

// merged records where the change landed, and deletes its branch.
func (p *Proposal) merged(ctx context.Context, commit, by string) (string, error) {
	pr := p.PullRequest
	repo, err := p.Change.Repo(ctx)
	if err != nil {
		return "", err
	}
	p.Landed = change.Landing{Landing: git.Landing{Commit: commit, Changed: true}, Branch: pr.Base}
	pr.MergedBy = by
	message := "merged as " + convention.Short(commit)
	if by != "" {
		message += " by " + by
	}
	if len(p.Bypassed) > 0 {
		message += ", " + promotion.DescribeBypass(p.Bypassed)
	}
	// The release is live whether or not the branch goes.
	if err := deleteBranch(ctx, repo, pr.Branch, p.Change.Trailers.Identity); err != nil {
		message += "; its branch could not be deleted: " + err.Error()
	}
	return message, nil
}

func (p *Proposal) subject() string {
	return cmp.Or(p.PullRequest.URL, "branch "+p.PullRequest.Branch)
}
