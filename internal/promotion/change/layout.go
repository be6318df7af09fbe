package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// layout is how an environment's sources come to the branch that it is deployed from.
type layout interface {
	// branch is the one that the environment is deployed from.
	branch() string
	// objects returns what a commit of that branch holds, rendered anew. knownObjects may take
	// those that the pass has rendered before, so they must not be changed.
	objects(files fs.FS, how render.Chart) (Rendering, error)
	knownObjects(files *git.Draft) (Rendering, error)
	// deployed is the view in which such a commit is read.
	deployed() view
	// holder returns the file of such a commit that has objects in place of a chart's values, or "".
	holder(files fs.FS) string

	// maxAge returns how old a view of the sources may be, given what the steps allow.
	maxAge(allowed time.Duration) time.Duration
	// sharedFiles returns those that a change renders. It is zero where they are whatever the branch has.
	sharedFiles(ctx context.Context, c *Change) (v1alpha1.SharedFiles, error)
	// carry fails unless the change brings what a config commit does to shared files.
	carry(ctx context.Context, c *Change, commit configCommit) error
	// outputDir returns the folder for rendered files, given the one asked for.
	outputDir(asked string) (string, error)
	// addRendered makes what a change's sources render to the rendered files of a folder.
	addRendered(ctx context.Context, c *Change, dir string, build func(fs.FS) (map[string][]byte, error)) error
	// liveSources returns the sources of what the environment has now, and liveObjects
	// its objects. What cannot be rendered counts as none: the change may be what mends it.
	liveSources(ctx context.Context, c *Change, sourced []Sourced) (fs.FS, error)
	liveObjects(ctx context.Context, c *Change) (Rendering, error)
	// commit describes a change's commit to the branch.
	commit(c *Change) git.Change
	// landing returns a draft of the branch with that commit's edit. reviewed returns the sources
	// among such a draft, or nil if it has none.
	landing(ctx context.Context, c *Change) (*git.Draft, error)
	reviewed(landing *git.Draft) *git.Draft
	// delivered returns the view of what goes to the cluster, and whether Sluice renders its
	// files. output is [Asked.Output].
	delivered(output *string) (v view, generated bool, err error)
	// approved describes that of a proposed change, for the base's present head.
	approved(ctx context.Context, c *Change, pr *v1alpha1.PullRequest, rebuild Rebuild) (git.Change, error)
	// paths returns the files of a change, given those of its commit and those on record.
	paths(committed, recorded []string) []string

	// withoutConfig returns the landed files with the release's configuration taken
	// out, whichever commit brought it. It is nil if they cannot be rendered without it.
	withoutConfig(ctx context.Context, l *Landed, landed *git.View) (*git.Draft, error)
}

// directoryLayout deploys from the sources themselves.
type directoryLayout struct{ *Environment }

func (d directoryLayout) branch() string { return d.Plan.Git.Branch }

func (d directoryLayout) objects(files fs.FS, how render.Chart) (Rendering, error) {
	b, err := d.assemble(d.env.Update.Strategy, files, how)
	return b.objects, asUnread(err)
}

func (d directoryLayout) knownObjects(files *git.Draft) (Rendering, error) {
	return d.renderDraft(files)
}

func (d directoryLayout) deployed() view { return d.sources() }

func (d directoryLayout) holder(files fs.FS) string {
	if d.env.Update.Strategy == v1alpha1.UpdateHelm {
		if held, _ := render.File(files, valuesFile(d.env)); len(held) > 0 {
			return valuesFile(d.env)
		}
	}
	return ""
}

func (directoryLayout) maxAge(allowed time.Duration) time.Duration { return allowed }

func (directoryLayout) sharedFiles(context.Context, *Change) (v1alpha1.SharedFiles, error) {
	return v1alpha1.SharedFiles{}, nil
}

func (directoryLayout) carry(_ context.Context, _ *Change, commit configCommit) error {
	return commit.refusal("a change to shared files is live in every environment as soon as it is on the branch, so there is nothing to promote; to stage one, use layout: branch")
}

func (d directoryLayout) outputDir(asked string) (string, error) {
	dir := path.Clean(cmp.Or(asked, path.Join("rendered", d.Pipeline.Name, d.env.Name)))
	if dir == d.env.Dir() {
		return "", fmt.Errorf("with.outputPath %q must not be the environment's own folder", asked)
	}
	return dir, nil
}

func (directoryLayout) addRendered(ctx context.Context, c *Change, dir string, build func(fs.FS) (map[string][]byte, error)) error {
	return c.add(ctx, func(_ context.Context, draft *git.Draft) error {
		files, err := build(draft)
		if err != nil {
			return err
		}
		return replaceRendered(draft, dir, files)
	})
}

func (directoryLayout) liveSources(_ context.Context, c *Change, _ []Sourced) (fs.FS, error) {
	return c.draft.Base(), nil
}

func (d directoryLayout) liveObjects(_ context.Context, c *Change) (Rendering, error) {
	live, err := d.buildLive(c.draft.Base())
	return live.objects, err
}

func (directoryLayout) commit(c *Change) git.Change {
	commit := c.ofSources()
	commit.Edit = func(ctx context.Context, draft *git.Draft) error {
		err := c.redo(ctx, draft)
		if err == nil {
			// Gates judge these, and on this commit a link may lead elsewhere.
			c.notePaths(draft.Changed())
		}
		return err
	}
	return commit
}

func (directoryLayout) landing(_ context.Context, c *Change) (*git.Draft, error) { return c.draft, nil }

func (directoryLayout) reviewed(landing *git.Draft) *git.Draft { return landing }

// Rendered files lag behind their sources until a promotion renders them again.
func (d directoryLayout) delivered(output *string) (view, bool, error) {
	if output == nil || d.env.Apply != nil {
		return d.sources(), false, nil
	}
	dir, err := d.outputDir(*output)
	return d.renderedView(dir), true, err
}

func (directoryLayout) approved(ctx context.Context, c *Change, _ *v1alpha1.PullRequest, rebuild Rebuild) (git.Change, error) {
	err := rebuild(ctx, Committed)
	return c.commit, err
}

func (directoryLayout) paths(committed, _ []string) []string { return committed }

func (d directoryLayout) withoutConfig(ctx context.Context, l *Landed, landed *git.View) (*git.Draft, error) {
	draft := landed.Draft()
	return draft, d.unmerge(ctx, draft, l.Release)
}

// branchLayout deploys from a branch of rendered files. The edit to the sources is a
// second commit, made once those have landed.
type branchLayout struct{ *Environment }

func (b branchLayout) branch() string { return b.Plan.RenderedBranch() }

func (b branchLayout) objects(files fs.FS, _ render.Chart) (Rendering, error) {
	return render.Limited(b.share(), render.Plain, files, b.Plan.DeployedDir())
}

func (b branchLayout) knownObjects(files *git.Draft) (Rendering, error) {
	return b.objects(files, render.Chart{})
}

func (b branchLayout) deployed() view { return b.renderedView(b.Plan.DeployedDir()) }

func (branchLayout) holder(fs.FS) string { return "" }

// The files are rendered once, and not again on the writer's head.
func (branchLayout) maxAge(time.Duration) time.Duration { return 0 }

func (branchLayout) sharedFiles(ctx context.Context, c *Change) (v1alpha1.SharedFiles, error) {
	return c.chooseShared(ctx)
}

// Sluice writes no config to shared files: it only moves on to a commit that has it.
func (b branchLayout) carry(ctx context.Context, c *Change, commit configCommit) error {
	if brought, err := b.repo.IsAncestor(ctx, commit.id, c.shared.Commit); brought || err != nil {
		return err
	}
	// It may have been squashed or rebased.
	if missing, err := Proposed(commit.shared).MissingFrom(ctx, c.draft); missing == "" || err != nil {
		return err
	}
	if why := c.Staging.Kept; why != "" {
		return commit.refusal(fmt.Sprintf("this Bundle %s, so %s keeps the shared files of commit %s; release it through every environment", why, b.env.Name, convention.Short(c.shared.Commit)))
	}
	return commit.refusal(fmt.Sprintf("branch %s lacks that change at commit %s, where shared files are read; merge it, and release it again", c.head.Branch, convention.Short(c.shared.Commit)))
}

func (b branchLayout) outputDir(asked string) (string, error) {
	if asked != "" {
		return "", errors.New("with.outputPath is for the directory layout; the branch layout writes to the environment's renderedPath")
	}
	return b.Plan.DeployedDir(), nil
}

func (branchLayout) addRendered(_ context.Context, c *Change, _ string, build func(fs.FS) (map[string][]byte, error)) (err error) {
	c.output, err = build(c.draft)
	return err
}

// Sourced is what an earlier promotion with the branch layout was made from.
type Sourced struct {
	// Commit is its edit on the source branch.
	Commit string
	Shared v1alpha1.SharedFiles
}

func (b branchLayout) sourcesOf(ctx context.Context, branch string, sourced Sourced) (*git.View, error) {
	view, err := b.repo.At(ctx, branch, sourced.Commit)
	if err != nil {
		return nil, err
	}
	return b.stage(ctx, view, sourced.Shared)
}

// A promotion ships all that its sources have gained since the last.
func (b branchLayout) liveSources(ctx context.Context, c *Change, sourced []Sourced) (fs.FS, error) {
	for _, earlier := range sourced {
		if view, err := b.sourcesOf(ctx, c.head.Branch, earlier); git.KindOf(err) != git.CommitNotFound {
			return view, err
		}
	}
	return c.draft.Base(), nil
}

func (b branchLayout) liveObjects(ctx context.Context, _ *Change) (objects Rendering, err error) {
	if view, headErr := b.repo.Head(ctx, b.branch(), 0); headErr == nil {
		objects, err = render.Limited(b.share(), render.Plain, view, b.Plan.DeployedDir())
	} else if git.KindOf(headErr) != git.BranchNotFound {
		err = headErr
	}
	if halt.Has[*git.Error](err) {
		return nil, err
	}
	return objects, nil
}

func (b branchLayout) commit(c *Change) git.Change {
	commit := b.commitOf(c, c.output)
	commit.CreateBranch, commit.StartSubject = true, c.promotion().StartSubject(c.Pipeline.Spec.Conventions, commit.Branch)
	return commit
}

func (b branchLayout) landing(ctx context.Context, c *Change) (*git.Draft, error) {
	head, err := b.repo.Head(ctx, b.branch(), 0)
	if git.KindOf(err) == git.BranchNotFound {
		head = b.repo.Empty(ctx, b.branch())
	} else if err != nil {
		return nil, err
	}
	draft := head.Draft()
	return draft, replaceRendered(draft, b.Plan.DeployedDir(), c.output)
}

func (branchLayout) reviewed(*git.Draft) *git.Draft { return nil }

func (b branchLayout) delivered(*string) (view, bool, error) { return b.deployed(), true, nil }

// The files are taken as they were approved, since their sources may have moved on.
func (b branchLayout) approved(ctx context.Context, c *Change, pr *v1alpha1.PullRequest, rebuild Rebuild) (git.Change, error) {
	if err := rebuild(ctx, Edited); err != nil {
		return git.Change{}, err
	}
	view, err := b.repo.At(ctx, pr.Branch, pr.Commit)
	if err != nil {
		return git.Change{}, err
	}
	files, err := renderedIn(view, b.Plan.DeployedDir())
	return b.commitOf(c, files), err
}

func (b branchLayout) commitOf(c *Change, files map[string][]byte) git.Change {
	commit := c.ofSources()
	commit.Branch = b.branch()
	commit.Body += item("shared files of", ptr.Deref(c.Shared, v1alpha1.SharedFiles{}).Commit)
	commit.Edit = func(_ context.Context, draft *git.Draft) error {
		return replaceRendered(draft, b.Plan.DeployedDir(), files)
	}
	return commit
}

// The edit to the sources is not in the commit.
func (branchLayout) paths(committed, recorded []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(committed, recorded))))
}

func (b branchLayout) withoutConfig(ctx context.Context, l *Landed, landed *git.View) (*git.Draft, error) {
	view, err := b.sourcesOf(ctx, b.Plan.Git.Branch, Sourced{l.SourceCommit, ptr.Deref(l.Shared, v1alpha1.SharedFiles{})})
	if err != nil {
		return nil, err
	}
	sources := view.Draft()
	if err := b.unmerge(ctx, sources, l.Release); err != nil {
		return nil, err
	}
	objects, err := b.Render(sources)
	if halt.Has[*git.Error](err) || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	} else if err != nil {
		return nil, nil
	}
	files, err := asFiles(objects, b.Plan.DeployedDir())
	if err != nil {
		return nil, err
	}
	draft := landed.Draft()
	return draft, replaceRendered(draft, b.Plan.DeployedDir(), files)
}
