package proposal

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// State is a pull request by the forge's word and by Git's. It is Merged exactly if
// its base has got the release, so it may be Open as well.
type State struct {
	forge.PullRequest
	// Reason and Message are set where it counts as closed, whatever the forge says.
	Reason, Message string
	// Rest is how long to wait at least before asking the forge again unprompted.
	Rest time.Duration
}

// replicaLag is how long a base may lack what the forge says that it has merged.
const replicaLag = 5 * time.Minute

// Tracked is the pull request that a PRStatus names.
type Tracked struct {
	spec     v1alpha1.PRStatusSpec
	identity []git.Trailer
	repo     *git.Repo
	// host is nil where only a branch is known. openHost fails where there is no forge.
	host     forge.Forge
	openHost func() (forge.Forge, error)
}

// Track opens a PRStatus's repository, with the Pipeline's present credential.
func Track(ctx context.Context, opener *repos.Opener, pr *v1alpha1.PRStatus, pipeline *v1alpha1.Pipeline) (_ *Tracked, err error) {
	t := &Tracked{spec: pr.Spec, identity: change.Identity(pr.Namespace, pr.Spec.BundleReference, pr.Spec.Environment, pr.Spec.Attempt)}
	remote := repos.Remote(pr.Spec.Git, pipeline)
	t.openHost = func() (forge.Forge, error) { return opener.Forge(ctx, pr, remote) }
	if t.repo, err = opener.Open(ctx, pr, remote); err == nil && pr.Spec.Number != 0 {
		t.host, err = t.openHost()
	}
	return t, err
}

// Read asks the forge and then Git, so that a merge which deletes the branch is not taken for a close.
func (t *Tracked) Read(ctx context.Context, now time.Time) (state State, err error) {
	if t.host != nil {
		state.PullRequest, err = t.host.Get(ctx, t.spec.Number)
		state.Rest = t.host.Rest(false)
	} else if _, err = t.repo.Head(ctx, t.spec.Branch, 0); git.KindOf(err) == git.BranchNotFound {
		err = nil
	} else {
		state.Open = true
	}
	if err != nil || t.spec.Commit == "" {
		return state, err
	}
	if t.host != nil && state.Base != t.spec.Base {
		state = State{PullRequest: forge.PullRequest{HeadSHA: state.HeadSHA}, Reason: ReasonRetargeted, Message: "moved from branch " + t.spec.Base + " to " + state.Base}
	}

	landed, missing, err := t.landing(ctx, &state.PullRequest)
	switch {
	case err != nil:
		return State{Rest: state.Rest}, err
	case landed != "":
		state.Merged, state.MergeCommit, state.Reason, state.Message = true, landed, "", ""
	case missing != "":
		state.Reason, state.Message = ReasonReleaseRemoved, fmt.Sprintf("merged as %s without the release: someone has changed %s", convention.Short(state.MergeCommit), missing)
		state.Merged, state.Open = false, false
	case state.Merged && now.Sub(state.MergedAt) < replicaLag:
		return State{Rest: state.Rest}, fmt.Errorf("the forge says that it is merged, and branch %s does not have the release yet", t.spec.Base)
	case state.Merged:
		state.Reason, state.Message = ReasonReleaseRemoved, fmt.Sprintf("merged, but branch %s does not have the release", t.spec.Base)
		state.Merged = false
	}
	return state, nil
}

// landing returns the commit with which the base got the release. If there is none,
// missing names what a merge lacks. It leaves in pull only a merge commit that is on the base.
func (t *Tracked) landing(ctx context.Context, pull *forge.PullRequest) (landed, missing string, err error) {
	named, err := t.onBase(ctx, pull.MergeCommit)
	if err == nil && !named {
		pull.MergeCommit, _, err = t.repo.Merged(ctx, t.spec.Base, t.spec.Commit, t.identity)
	}
	if git.KindOf(err) == git.BranchNotFound {
		pull.MergeCommit = ""
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}

	proposed, err := t.proposed(ctx, pull.HeadSHA)
	if git.KindOf(err) == git.CommitNotFound {
		// It has gone with its branch, and from the cache.
		if pull.MergeCommit != "" && pull.HeadSHA != "" && pull.HeadSHA != t.spec.Commit {
			return "", "its branch, which cannot be compared any more", nil
		}
		return pull.MergeCommit, "", nil
	} else if err != nil {
		return "", "", err
	}
	head, err := t.repo.Head(ctx, t.spec.Base, time.Minute) // It has just been fetched.
	if err != nil {
		return "", "", err
	}
	if pull.MergeCommit != "" {
		whole := named
		if pull.Merged && !named {
			if pull.MergeCommit, whole, err = t.endOfRebase(ctx, pull.MergeCommit, pull.HeadSHA, head); err != nil {
				return "", "", err
			}
		}
		if missing, err = t.missingFromMerge(ctx, proposed, pull.MergeCommit, whole, head); err != nil || missing == "" {
			return pull.MergeCommit, "", err
		}
	}
	landed, err = proposed.Arrival(ctx, head)
	return landed, missing, err
}

// onBase reports, from a fresh look, whether the base has a commit, which may be empty.
func (t *Tracked) onBase(ctx context.Context, commit string) (bool, error) {
	if commit == "" {
		return false, nil
	}
	head, err := t.repo.Head(ctx, t.spec.Base, 0)
	if err != nil {
		return false, err
	}
	return t.repo.IsAncestor(ctx, commit, head.Commit)
}

// proposed reads the commit on record, or the head if that is a rebuild which is not on record yet.
func (t *Tracked) proposed(ctx context.Context, head string) (change.Proposed, error) {
	if head != "" && head != t.spec.Commit {
		if view, err := t.repo.At(ctx, t.spec.Branch, head); err == nil {
			if rebuilt, _ := view.MadeFor(t.identity); rebuilt {
				return change.ReadProposed(ctx, t.repo, view)
			}
		}
	}
	view, err := t.repo.At(ctx, t.spec.Branch, t.spec.Commit)
	if err != nil {
		return nil, err
	}
	return change.ReadProposed(ctx, t.repo, view)
}

// missingFromMerge judges a merge's commit. whole says that the merge is known to have ended there.
func (t *Tracked) missingFromMerge(ctx context.Context, proposed change.Proposed, commit string, whole bool, head *git.View) (string, error) {
	merge, err := t.repo.At(ctx, t.spec.Base, commit)
	if err != nil {
		return "", err
	}
	// After an Approval Sluice makes the change again, which may not give the same bytes.
	sameAuthor := t.hasOurAuthor(ctx, merge)
	if own, err := merge.MadeFor(t.identity); own && sameAuthor && t.host == nil && merge.Commit != t.spec.Commit || err != nil {
		return "", err
	}
	missing, err := proposed.MissingFrom(ctx, merge)
	if missing != "" || err != nil || whole || !sameAuthor {
		return missing, err
	}
	// Git cannot tell where a fast-forward ended, and the branch's later commits came with it.
	return proposed.MissingFrom(ctx, head)
}

// hasOurAuthor reports whether a commit has the proposed one's author, as that commit has
// when it is rebased or made again. A person's merge, squash or copy of its message has not.
func (t *Tracked) hasOurAuthor(ctx context.Context, commit *git.View) bool {
	proposed, err := t.repo.At(ctx, t.spec.Branch, t.spec.Commit)
	if err != nil {
		return false
	}
	ours, errOurs := proposed.Note(ledger.KeyPrefix)
	theirs, errTheirs := commit.Note(ledger.KeyPrefix)
	return errOurs == nil && errTheirs == nil && ours.Author == theirs.Author
}

// CloseLanded closes a pull request whose base has got the release in another way.
func (t *Tracked) CloseLanded(ctx context.Context) error {
	if !t.findPull(ctx) {
		return nil
	}
	return t.host.Close(ctx, t.spec.Number, baseHasRelease)
}
