package change

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Landed is a release on the branch that its environment is deployed from.
type Landed struct {
	*Environment
	Release
	Record
	// Commit carries the release, on Branch. SourceCommit is the edit on the source
	// branch, with the branch layout.
	Branch, Commit, SourceCommit string
	// Merged says that it came by a pull request.
	Merged bool
	// Identity is that of the first attempt's commit, which those of later ones have too.
	Identity []git.Trailer
}

// Relate says how a commit stands to the landed one. Overwritten is set for a
// descendant that has reverted or replaced some of what that changed, and names it.
func (l *Landed) Relate(ctx context.Context, commit string) (relation health.Relation, overwritten string, err error) {
	if commit == l.Commit {
		return health.Carries, "", nil
	}
	landed, err := l.View(ctx)
	if err != nil {
		return health.Foreign, "", err
	}
	other, err := l.repo.At(ctx, l.Branch, commit)
	if git.KindOf(err) == git.CommitNotFound {
		return health.Foreign, "", nil
	} else if err != nil {
		return health.Foreign, "", err
	}
	if descends, err := l.repo.IsAncestor(ctx, landed.Commit, commit); err != nil {
		return health.Foreign, "", err
	} else if !descends {
		if precedes, err := l.repo.IsAncestor(ctx, commit, landed.Commit); !precedes {
			return health.Foreign, "", err
		}
		return health.Lacks, "", nil
	}

	changes, err := l.fileChanges(ctx, landed)
	if err != nil {
		return health.Foreign, "", err
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if fields, err := fieldsIn(other, name); err != nil || !changes[name].KeptIn(fields) {
			return health.Lacks, name, err
		}
	}
	return health.Carries, "", nil
}

// fileChanges returns what the release does to each file that it concerns.
func (l *Landed) fileChanges(ctx context.Context, landed *git.View) (map[string]health.Change, error) {
	before, paths, err := l.origin(ctx, landed)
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
			// A version that needed no edit is the release all the same.
			change.Set = now.Pinning(ImageRefs(l.Used), chart.Refs(l.UsedCharts)...)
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
func (l *Landed) origin(ctx context.Context, landed *git.View) (before fs.FS, paths []string, err error) {
	if parent, err := l.replaced(landed); err != nil || parent != nil {
		return parent, l.Paths, err
	}
	before = landed
	if len(l.Config) > 0 {
		draft, err := l.layout.withoutConfig(ctx, l, landed)
		if err != nil {
			return nil, nil, err
		}
		if draft != nil {
			before, paths = draft, draft.Changed()
		}
	}
	err = fs.WalkDir(landed, l.Plan.DeployedDir(), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
		return err
	})
	return before, paths, err
}

// replaced returns the parent of the landed commit if some attempt at this
// promotion made that commit, and nil if it is only the head that was found.
func (l *Landed) replaced(landed *git.View) (*git.View, error) {
	if len(l.Paths) == 0 {
		return nil, nil
	}
	// A forge's merge commit has no trailers.
	if !l.Merged {
		if ours, err := landed.HasTrailers(l.Identity); !ours {
			return nil, err
		}
	}
	return landed.Parent()
}

// View returns the landed commit.
func (l *Landed) View(ctx context.Context) (*git.View, error) {
	repo, err := l.Repo(ctx)
	if err != nil {
		return nil, err
	}
	return repo.At(ctx, l.Branch, l.Commit)
}

// WithoutRelease renders the environment without the release's commit, and without
// its configuration. The two differ where the branch had the configuration already:
// from an earlier attempt, another Bundle or a person.
func (l *Landed) WithoutRelease(ctx context.Context, landed *git.View) ([]Rendering, error) {
	var versions []*git.Draft
	parent, err := l.replaced(landed)
	if err != nil {
		return nil, err
	} else if parent != nil {
		versions = append(versions, parent.Draft())
	}
	if len(l.Config) > 0 {
		switch without, err := l.layout.withoutConfig(ctx, l, landed); {
		case git.KindOf(err) == git.CommitNotFound && parent != nil:
			// The config commit may have gone with its branch, and ours is proof enough.
		case err != nil:
			return nil, err
		case without != nil:
			versions = append(versions, without)
		}
	}

	var earlier []Rendering
	for _, files := range versions {
		objects, _, err := l.Objects(ctx, files, l.Paths...)
		if err != nil {
			return nil, err
		}
		// What does not render shows every field as changed, so it is the last resort.
		if len(objects) > 0 {
			earlier = append(earlier, objects)
		}
	}
	if len(earlier) == 0 && len(versions)+len(l.Config) > 0 {
		earlier = append(earlier, nil)
	}
	return earlier, nil
}

// StandDownIfOverwritten ends the promotion, with no rollback, if the branch no
// longer has the release. What runs then is somebody else's, and so is its health.
// A remote that is away must not keep a failure quiet, so that ends nothing; a
// rollback looks again as it writes.
func (l *Landed) StandDownIfOverwritten(ctx context.Context) error {
	var head *git.View
	var overwritten string
	repo, err := l.Repo(ctx)
	if err == nil {
		head, err = repo.Head(ctx, l.Branch, 0)
	}
	if err == nil {
		_, overwritten, err = l.Relate(ctx, head.Commit)
	}
	if err != nil || overwritten == "" {
		return nil
	}
	return halt.Fail(promotion.ReasonOverwritten, fmt.Errorf("standing down, with no rollback: %s at %s no longer has this release, since someone has changed %s",
		head.Branch, convention.Short(head.Commit), overwritten))
}

// RenderToApply renders the landed commit with a chart's revision and lookup.
func (l *Landed) RenderToApply(ctx context.Context, how render.Chart) (Rendering, error) {
	view, err := l.View(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := l.layout.objects(view, how)
	if err == nil || halt.Has[*git.Error](err) || halt.Is(err) || halt.Has[*render.LookupError](err) || ctx.Err() != nil {
		return objects, err
	}
	return nil, l.CannotRender(promotion.StepApply, err)
}
