package step

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/sluice-cd/sluice/internal/git"
	"github.com/sluice-cd/sluice/internal/health"
)

// atOurCommit applies a rule that asks which commits carry the release. If Git
// cannot tell, there is no verdict.
func (in *inspection) atOurCommit(ctx context.Context, rule func(health.Release) health.Verdict) (health.Verdict, error) {
	var failure error
	answers := map[string]bool{in.Status.Commit: true}
	verdict := rule(health.Release{
		Repository: in.Status.Plan.Git.URL,
		Commit:     in.Status.Commit,
		Images:     in.release,
		Carries: func(commit string) bool {
			if _, known := answers[commit]; !known {
				var err error
				answers[commit], err = in.carries(ctx, commit)
				failure = cmp.Or(failure, err)
			}
			return answers[commit]
		},
	})
	return verdict, failure
}

// carries reports whether a commit descends from the landed one, and has neither
// reverted nor overwritten what that changed.
func (in *inspection) carries(ctx context.Context, commit string) (bool, error) {
	landed, err := in.landedView(ctx)
	if err != nil {
		return false, err
	}
	later, err := in.repo.At(ctx, in.Status.Branch, commit)
	if git.KindOf(err) == git.CommitNotFound {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if descends, err := in.repo.IsAncestor(ctx, landed.Commit, commit); err != nil || !descends {
		return false, err
	}

	before, paths, err := in.origin(landed)
	if err != nil {
		return false, err
	}
	for _, name := range paths {
		var versions [3]health.Fields
		for i, view := range []*git.View{before, landed, later} {
			data, err := view.ReadFile(name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return false, err
			}
			versions[i] = health.FieldsOfFile(name, data)
		}
		change := health.Diff(versions[0], versions[1])
		if change.Empty() {
			// An image that needed no edit is the release all the same.
			change.Set = versions[1].Pinning(in.release)
		}
		if !change.KeptIn(versions[2]) {
			return false, nil
		}
	}
	return true, nil
}

// origin returns the commit that the release changed, and the files concerned.
// Where the branch held the release already, those are the environment's.
func (in *inspection) origin(landed *git.View) (before *git.View, paths []string, err error) {
	if len(in.Status.Paths) > 0 {
		before, err = landed.Parent()
		return before, in.Status.Paths, err
	}
	err = fs.WalkDir(landed, in.env.Dir(), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, name)
		}
		return err
	})
	return landed, paths, err
}

func (in *inspection) landedView(ctx context.Context) (*git.View, error) {
	repo, err := in.repository(ctx)
	if err != nil {
		return nil, err
	}
	return repo.At(ctx, in.Status.Branch, in.Status.Commit)
}
