package step

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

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

	changes, err := in.fileChanges(ctx, landed)
	if err != nil {
		return false, err
	}
	for name, change := range changes {
		if fields, err := fieldsIn(later, name); err != nil || !change.KeptIn(fields) {
			return false, err
		}
	}
	return true, nil
}

// fileChanges returns what the release does to each file that it concerns.
func (in *inspection) fileChanges(ctx context.Context, landed *git.View) (map[string]health.Change, error) {
	before, paths, err := in.origin(ctx, landed)
	if err != nil {
		return nil, err
	}
	changes := map[string]health.Change{}
	for _, name := range paths {
		was, errBefore := fieldsIn(before, name)
		now, errAfter := fieldsIn(landed, name)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		change := health.Diff(was, now)
		if change.Empty() {
			// An image that needed no edit is the release all the same.
			change.Set = now.Pinning(in.release)
		}
		changes[name] = change
	}
	return changes, nil
}

// fieldsIn returns no fields for a file that does not exist.
func fieldsIn(files fs.FS, name string) (health.Fields, error) {
	data, err := readIfPresent(files, name)
	return health.FieldsOfFile(name, data), err
}

// origin returns the files as they were without the release, and those concerned.
// Where the branch held the release already, those are the environment's.
func (in *inspection) origin(ctx context.Context, landed *git.View) (before fs.FS, paths []string, err error) {
	if parent, err := in.replaced(landed); err != nil || parent != nil {
		return parent, in.Status.Paths, err
	}
	before = landed
	if len(in.configRefs()) > 0 {
		draft, err := in.withoutConfig(ctx, landed)
		if err != nil {
			return nil, nil, err
		}
		if draft != nil {
			before, paths = draft, draft.Changed()
		}
	}
	err = fs.WalkDir(landed, in.env.Dir(), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
		return err
	})
	return before, paths, err
}

// replaced returns the parent of the landed commit if some attempt at this
// promotion made that commit, and nil if it is only the head that was found.
func (in *inspection) replaced(landed *git.View) (*git.View, error) {
	if len(in.Status.Paths) == 0 {
		return nil, nil
	}
	// A forge's merge commit has no trailers.
	if in.Status.PullRequest == nil {
		if ours, err := landed.HasTrailers(Trailers(in.Bundle.Namespace, in.Release.Reference(), in.env.Name, 0)); !ours {
			return nil, err
		}
	}
	return landed.Parent()
}

// withoutConfig returns the landed files with the release's configuration taken
// out, whichever commit brought it. It is nil if the branch layout's sources
// cannot be rendered without it.
func (in *inspection) withoutConfig(ctx context.Context, landed *git.View) (*git.Draft, error) {
	draft := landed.Draft()
	if !in.branchLayout() {
		return draft, in.unmerge(ctx, draft)
	}
	view, err := in.repo.At(ctx, in.Status.Plan.Git.Branch, in.Status.SourceCommit)
	if err != nil {
		return nil, err
	}
	sources := view.Draft()
	if err := in.unmerge(ctx, sources); err != nil {
		return nil, err
	}
	objects, err := in.render(sources)
	if is[*git.Error](err) || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	} else if err != nil {
		return nil, nil
	}
	files, err := asFiles(objects, in.env.Dir())
	if err != nil {
		return nil, err
	}
	return draft, replaceRendered(draft, in.env.Dir(), files)
}

func (in *inspection) landedView(ctx context.Context) (*git.View, error) {
	repo, err := in.repository(ctx)
	if err != nil {
		return nil, err
	}
	return repo.At(ctx, in.Status.Branch, in.Status.Commit)
}
