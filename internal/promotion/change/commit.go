package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Needs is what the rest of a promotion asks of its commit.
type Needs struct {
	// Objects names a step after the push that reads the rendered objects, or is empty.
	Objects string
	// Diff says that a person reads how they change.
	Diff bool
	// Apart are the environments whose versions the change must leave as they are.
	Apart []*v1alpha1.Plan
	// Route is set at a release's first stop. Each image and chart must be used here, or in one of these.
	Route []*v1alpha1.Plan
	// Sourced has what earlier releases were rendered from, the latest first.
	Sourced []Sourced
	// Answers is set for an automatic rollback.
	Answers *Failure
}

// Failure is where the release that an automatic rollback undoes was written.
type Failure struct{ Commit, SourceCommit string }

// Landing is a commit that carries the release, on a branch.
type Landing struct {
	git.Landing
	Branch string
}

func (l Landing) String() string {
	if !l.Changed {
		return fmt.Sprintf("no commit needed: %s at %s has this release", l.Branch, convention.Short(l.Commit))
	}
	return fmt.Sprintf("pushed %s to %s", convention.Short(l.Commit), l.Branch)
}

// SetsVersions reports whether the release has no images or charts, or an edit has set some.
func (c *Change) SetsVersions() bool {
	return len(c.Images)+len(c.Charts) == 0 || len(c.effect.Versions()) > 0
}

// Commit checks the change and describes its commit. The branch's writer makes it.
func (c *Change) Commit(ctx context.Context, needs Needs) error {
	if err := c.checkRoute(ctx, needs.Route); err != nil {
		return err
	}
	if err := c.add(ctx, c.keepApart(needs.Apart)); err != nil {
		return err
	}
	if err := c.preflight(ctx, needs); err != nil {
		return err
	}
	c.noteEffect()
	c.notePaths(slices.Concat(c.draft.Changed(), slices.Sorted(maps.Keys(c.output))))
	c.noteShared()
	c.commit = c.layout.commit(c)
	if needs.Answers == nil {
		return nil
	}
	return c.spareOthersWork(ctx, *needs.Answers)
}

// Base returns the branch that the commit is for.
func (c *Change) Base() string { return c.commit.Branch }

// Land pushes the commit, if admit allows it at that moment. resumed says that an
// earlier call may have done so.
func (c *Change) Land(ctx context.Context, admit func(context.Context) error, resumed bool) (Landing, error) {
	landing, err := c.land(ctx, c.summarising(c.commit), admit, resumed)
	if err == nil && landing.Changed && resumed {
		err = c.notePathsOf(ctx, landing.Branch, landing.Commit)
	}
	if err != nil {
		return Landing{}, err
	}
	c.noteEffect()
	return landing, nil
}

// LandSources pushes the edits to the source branch.
func (c *Change) LandSources(ctx context.Context, resumed bool) (Landing, error) {
	return c.land(ctx, c.ofSources(), nil, resumed)
}

// Extent is how far a change is built.
type Extent int

// A change is Edited before anything is rendered, and Committed before it is pushed.
const (
	Edited Extent = iota
	Committed
)

// Rebuild makes a change again, on the branch as it is now.
type Rebuild func(context.Context, Extent) error

// LandApproved pushes a proposed change to the present head of its base.
func (c *Change) LandApproved(ctx context.Context, pr *v1alpha1.PullRequest, approvers string, rebuild Rebuild, admit func(context.Context) error) (Landing, error) {
	commit, err := c.layout.approved(ctx, c, pr, rebuild)
	if err != nil {
		return Landing{}, err
	}
	commit.Body += item("approved by", approvers)
	return c.land(ctx, c.summarising(commit), admit, true)
}

func (c *Change) land(ctx context.Context, commit git.Change, admit func(context.Context) error, resumed bool) (Landing, error) {
	commit.Check, commit.MayHaveLanded = admit, resumed
	landing, err := c.repo.Land(ctx, commit)
	return Landing{landing, commit.Branch}, err
}

// Proposing is [git.Repo.Propose] or [git.Repo.Rebuild].
type Proposing func(*git.Repo, context.Context, git.Change, string) (git.Proposal, error)

// Propose puts the commit on a branch of its own. If the base has the release, the
// landing is the base's head, and unchanged.
func (c *Change) Propose(ctx context.Context, how Proposing, branch string, admit func(context.Context) error) (Landing, error) {
	c.commit.Check = admit
	proposed, err := how(c.repo, ctx, c.summarising(c.commit), branch)
	if err == nil && proposed.Changed && len(c.Paths) == 0 {
		err = c.notePathsOf(ctx, branch, proposed.Commit)
	}
	if err != nil {
		return Landing{}, err
	}
	c.noteEffect()
	if !proposed.Changed {
		return Landing{git.Landing{Commit: proposed.Commit}, c.Base()}, nil
	}
	c.WrittenBefore = true
	return Landing{git.Landing{Commit: proposed.Commit, Changed: true}, branch}, nil
}

// Adopt records a commit that has landed though no call saw it succeed.
func (c *Change) Adopt(ctx context.Context, landed *git.View) error {
	if err := c.notePathsOf(ctx, landed.Branch, landed.Commit); err != nil {
		return err
	}
	if len(c.Used)+len(c.UsedCharts) == 0 {
		c.Used, c.UsedCharts = ImageStrings(c.Images), chart.Strings(c.Charts)
	}
	return nil
}

// FindPush returns the promotion's commit on a branch, or nil. If its push is still
// under way it is heard out, since nothing can call it back. A limit, if not zero,
// bounds each look at the remote.
func (c *Change) FindPush(ctx context.Context, branch string, limit time.Duration) (*git.View, error) {
	repo, err := c.Repo(ctx)
	if err != nil {
		return nil, err
	}
	look := func(ctx context.Context) (*git.View, error) {
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
			defer cancel()
		}
		return repo.Find(ctx, branch, c.Trailers.Identity)
	}
	ended := repo.Pushing(c.Trailers.Identity)
	if landed, err := look(ctx); landed != nil || ended == nil {
		return landed, err
	}
	select {
	case <-ended:
		return look(ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// notePaths records the files that the change writes. Where there are none because
// the promotion has written them before, gates must go on judging those.
func (c *Change) notePaths(paths []string) {
	if len(paths) > 0 || !c.WrittenBefore {
		c.Paths = paths
	}
}

// notePathsOf records the files of a commit that an earlier pass may have made,
// which this pass's draft then had already.
func (c *Change) notePathsOf(ctx context.Context, branch, commit string) error {
	view, err := c.repo.At(ctx, branch, commit)
	if err != nil {
		return err
	}
	parent, err := view.Parent()
	if err != nil {
		return err
	}
	paths, err := c.repo.ChangedPaths(ctx, parent.Commit, commit)
	if err != nil {
		return err
	}
	c.Paths = c.layout.paths(paths, c.Paths)
	return nil
}
