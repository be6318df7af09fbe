package subscription

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// ownWork tells the commits that bring Sluice's promotions to a branch. Most have
// its trailer, but a forge may word a squash without it.
type ownWork struct {
	repo   *git.Repo
	branch string
	// merged are the commits with which pull requests are known to have landed.
	merged map[string]bool
	// open are the pull requests whose merge may have gone unnoticed so far.
	open []v1alpha1.PullRequest
}

func (r *Reconciler) ownWork(ctx context.Context, s *v1alpha1.Subscription, repo *git.Repo, branch string) (ownWork, error) {
	var (
		pulls   v1alpha1.PRStatusList
		ledgers v1alpha1.LedgerList
	)
	own, here := ownWork{repo: repo, branch: branch, merged: map[string]bool{}}, client.InNamespace(s.Namespace)
	if err := errors.Join(r.Store.List(ctx, &pulls, here), r.Store.List(ctx, &ledgers, here, client.UnsafeDisableDeepCopy)); err != nil {
		return own, err
	}
	for _, pull := range pulls.Items {
		switch {
		case pull.Status.Merged:
			own.merged[pull.Status.MergeCommit] = true
		case !pull.Status.Closed && pull.Spec.Commit != "" && pull.Spec.Base == branch && giturl.Same(pull.Spec.Git.URL, s.Spec.Git.RepoURL):
			own.open = append(own.open, pull.Spec.PullRequest)
		}
	}
	repository := giturl.Parse(s.Spec.Git.RepoURL).Repository().String()
	ledgers.Items = slices.DeleteFunc(ledgers.Items, func(l v1alpha1.Ledger) bool { return l.Spec.Destination.Repository != repository })
	if err := store.Unpack(&ledgers); err != nil {
		return own, err
	}
	for _, ledger := range ledgers.Items {
		for _, entry := range ledger.Record.Entries {
			if entry.PRURL != "" {
				own.merged[entry.Commit] = true
			}
		}
	}
	return own, nil
}

func (o ownWork) has(ctx context.Context, commit string) (bool, error) {
	if o.merged[commit] {
		return true, nil
	}
	if own, err := o.repo.OnlyBrings(ctx, commit, ownTrailer); own || err != nil {
		return own, err
	}
	for _, pull := range o.open {
		// If its branch has gone, the pull request is about to be known as merged or closed.
		if own, err := o.brings(ctx, commit, pull); own || err != nil {
			return own, err
		}
	}
	return false, nil
}

// brings reports whether the branch got a pull request's change with this commit.
func (o ownWork) brings(ctx context.Context, commit string, pull v1alpha1.PullRequest) (bool, error) {
	proposal, err := o.repo.At(ctx, pull.Branch, pull.Commit)
	if err != nil {
		return false, fmt.Errorf("comparing new commits with Sluice's own on branch %s: %w", pull.Branch, err)
	}
	proposed, err := change.ReadProposed(ctx, o.repo, proposal)
	if err != nil {
		return false, err
	}
	view, err := o.repo.At(ctx, o.branch, commit)
	if err != nil {
		return false, err
	}
	arrival, err := proposed.Arrival(ctx, view)
	return arrival == commit, err
}
