package sight

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/remote/git"
)

// inputs returns what the environment's rendering reads outside the destination's path, as a
// base or a chart. A change there can set a version too. head may be nil.
func (k Look) inputs(ctx context.Context, head *git.View, path string) ([]string, error) {
	if head == nil || head.Commit == "" || path == "." {
		return nil, nil
	}
	names, err := k.Env.Inputs(ctx, head)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name+"/", path+"/") }), err
}

// inputsDiffer reports whether a commit has other inputs than the head. One that a forced push
// has taken away counts as different.
func (k Look) inputsDiffer(ctx context.Context, head *git.View, commit, path string) (bool, error) {
	if head == nil || commit == "" || commit == head.Commit {
		return false, nil
	}
	names, err := k.inputs(ctx, head, path)
	if err != nil || len(names) == 0 {
		return false, err
	}
	other, err := k.at(ctx, head.Branch, commit)
	if other == nil {
		return true, err
	}
	for _, name := range names {
		if differs, err := differ(head, other, name); differs || err != nil {
			return differs, err
		}
	}
	return false, nil
}

// onlyInputs reports whether a commit has left the destination's own path as it was.
func onlyInputs(commit *git.View, path string) (bool, error) {
	parent, err := commit.Parent()
	if err != nil {
		return false, err
	}
	differs, err := differ(commit, parent, path)
	return !differs, err
}

func differ(a, b *git.View, path string) (bool, error) {
	one, err := a.ContentID(path)
	if err != nil {
		return false, err
	}
	other, err := b.ContentID(path)
	return one != other, err
}

// at returns nil for a commit that a forced push has taken away.
func (k Look) at(ctx context.Context, branch, commit string) (*git.View, error) {
	repo, err := k.Env.Repo(ctx)
	if err != nil {
		return nil, err
	}
	view, err := repo.At(ctx, branch, commit)
	if kind := git.KindOf(err); kind == git.CommitNotFound || kind == git.BranchNotFound {
		return nil, nil
	}
	return view, err
}
