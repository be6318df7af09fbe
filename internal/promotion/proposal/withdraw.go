package proposal

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/proposal/evidence"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const baseHasRelease = "Closed by Sluice: the base branch has this release."

// Withdraw closes the pull request of a promotion that will not go on, and deletes
// its branch. If it has been merged meanwhile it is left alone, and the promotion
// must go on after all.
func Withdraw(ctx context.Context, opener *repos.Opener, pr *v1alpha1.PRStatus, pipeline *v1alpha1.Pipeline, why string, now time.Time) (merged bool, err error) {
	t, err := Track(ctx, opener, pr, pipeline)
	if err != nil {
		return false, err
	}
	var closeErr error
	if t.host != nil {
		closeErr = t.host.Close(ctx, pr.Spec.Number, "Closed by Sluice: "+evidence.Code(why))
	}
	// Only the state after closing counts, since someone may merge at any moment before.
	state, err := t.Read(ctx, now)
	if state.Merged {
		return true, nil
	}
	if err := errors.Join(closeErr, err); err != nil {
		return false, err
	}
	return false, deleteBranch(ctx, t.repo, pr.Spec.Branch, t.identity)
}

// Discard deletes the branch of a merged pull request whose promotion is no longer there to do so.
func Discard(ctx context.Context, opener *repos.Opener, pr *v1alpha1.PRStatus, pipeline *v1alpha1.Pipeline) error {
	t, err := Track(ctx, opener, pr, pipeline)
	if err != nil {
		return err
	}
	return deleteBranch(ctx, t.repo, pr.Spec.Branch, t.identity)
}

// deleteBranch leaves a branch that has someone else's commits on it.
func deleteBranch(ctx context.Context, repo *git.Repo, branch string, trailers []git.Trailer) error {
	if err := repo.DeleteBranch(ctx, branch, trailers); git.KindOf(err) != git.BranchNotOurs {
		return err
	}
	return nil
}
