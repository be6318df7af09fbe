package proposal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/internal/promotion/proposal/evidence"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const baseHasRelease = "Closed by Sluice: the base branch has this release."

// Withdraw closes the pull request of a promotion that will not go on, and deletes
// its branch. If it has been merged meanwhile it is left alone, and the promotion
// must go on after all. err then says only that it could not be closed, which one needs
// whose base has got the release in another way.
func (t *Tracked) Withdraw(ctx context.Context, why string, now time.Time) (merged bool, err error) {
	var closeErr error
	if t.findPull(ctx) {
		closeErr = t.host.Close(ctx, t.spec.Number, "Closed by Sluice: "+evidence.Code(why))
	}
	// Only the state after closing counts, since someone may merge at any moment before.
	state, err := t.Read(ctx, now)
	if state.Merged {
		return true, closeErr
	}
	if err := errors.Join(closeErr, err); err != nil {
		return false, err
	}
	return false, t.Discard(ctx)
}

// findPull reports whether there is a pull request. With no number it looks for an open one from the branch, since
// an answer may have been lost. A forge that cannot be asked may be the reason why there is none, so that is no error.
func (t *Tracked) findPull(ctx context.Context) bool {
	if t.host != nil {
		return true
	}
	host, err := t.openHost()
	if err != nil {
		return false
	}
	heads, _ := host.Heads(ctx, t.spec.Base)
	if i := slices.IndexFunc(heads, func(h forge.Head) bool { return h.Branch == t.spec.Branch }); i >= 0 {
		t.host, t.spec.Number = host, heads[i].Number
	}
	return t.host != nil
}

// Discard deletes the pull request's branch, if it is still there.
func (t *Tracked) Discard(ctx context.Context) error {
	return deleteBranch(ctx, t.repo, t.spec.Branch, t.identity)
}

// deleteBranch leaves a branch that has someone else's commits on it.
func deleteBranch(ctx context.Context, repo *git.Repo, branch string, trailers []git.Trailer) error {
	if err := repo.DeleteBranch(ctx, branch, trailers); git.KindOf(err) != git.BranchNotOurs {
		return err
	}
	return nil
}
