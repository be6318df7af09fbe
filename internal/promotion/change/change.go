package change

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Release is what a Bundle changes in one environment.
type Release struct {
	Bundle *v1alpha1.Bundle
	// Images and Charts are those of the Bundle's that may be written here.
	Images []image.Ref
	Charts []chart.Ref
	// Config has the commits to merge, or for a rollback those to take out.
	Config   []v1alpha1.ConfigRef
	Rollback bool
	// PinnedBy names a gate that has verified the images' digests, so that no tag may stand for one.
	PinnedBy string
}

// Edit changes a draft. It may be called again on another draft, from another goroutine.
type Edit func(ctx context.Context, draft *git.Draft) (Effect, error)

// Effect is what edits have done about a release's images and charts.
type Effect struct {
	// Used are the images that the files use, as they are pulled, and Charts the charts that they pin.
	Used   []image.Ref
	Charts []chart.Ref
	// Unproved says what no rendering has shown, and Notes what was left out.
	Unproved, Notes []string
}

func (e Effect) and(more Effect) Effect {
	return Effect{union(e.Used, more.Used), union(e.Charts, more.Charts), union(e.Unproved, more.Unproved), union(e.Notes, more.Notes)}
}

func union[T comparable](some, more []T) []T {
	for _, one := range more {
		if !slices.Contains(some, one) {
			some = append(slices.Clip(some), one)
		}
	}
	return some
}

const (
	// NotProved is what a status says where an edit goes by the files' structure alone.
	NotProved = "the edit was not proved"

	maxProofMessage = 2048
)

// Versions returns the charts and the images that were set.
func (e Effect) Versions() []string { return append(chart.Strings(e.Charts), ImageStrings(e.Used)...) }

// Proof sums the effect up. It is nil where nothing was set or left out.
func (e Effect) Proof() *v1alpha1.EditProof {
	if len(e.Versions())+len(e.Notes) == 0 {
		return nil
	}
	message := strings.Join(slices.Concat(e.Unproved, e.Notes), "; ")
	return &v1alpha1.EditProof{Proved: len(e.Unproved) == 0, Message: condition.Clip(message, maxProofMessage)}
}

// Editor returns the edit that puts one kind of a release's artifacts into the sources.
type Editor func(context.Context, *Environment, Release) (Edit, error)

// Record is what a promotion's status keeps of its change.
type Record struct {
	// Used are the release's images that the environment uses, and UsedCharts its charts.
	Used, UsedCharts []string
	Proof            *v1alpha1.EditProof
	// Paths are the files that the change writes.
	Paths    []string
	Diff     string
	Findings []v1alpha1.Finding
	// Shared is set once the branch layout has a commit to make.
	Shared *v1alpha1.SharedFiles
	// Summary is what gates read as change. It is nil where nothing asks for one.
	Summary *v1alpha1.Change
}

// Change is one release's change to an environment, as it is built in memory.
type Change struct {
	*Environment
	Release
	Record
	Trailers Trailers
	Staging  promotion.Staging
	// WrittenBefore says that the promotion has pushed the change already, to its
	// branch in an earlier attempt or to that of a pull request.
	WrittenBefore bool

	// asked is what Summary is to have, and summarised the commit that it was worked out on.
	asked      Asked
	summarised *git.View

	work
}

// work is what [Change.Open] starts afresh.
type work struct {
	// head is the source branch. The draft starts from that, or with the branch layout
	// from the environment's own files there, among the shared ones.
	head   *git.View
	shared v1alpha1.SharedFiles
	// draft has the edits so far. They are kept in edits, to be made again on
	// whichever commit the branch's writer builds on.
	draft  *git.Draft
	edits  []Edit
	effect Effect
	// caughtUp names the other Bundles whose edits the draft has.
	caughtUp []string
	// output is the rendered files of the branch layout.
	output map[string][]byte
	commit git.Change
}

// Open starts the change on a view of the source branch, whose name it returns. The
// view is no older than maxAge.
func (c *Change) Open(ctx context.Context, maxAge time.Duration) (string, error) {
	c.work = work{}
	repo, err := c.Repo(ctx)
	if err != nil {
		return "", err
	}
	if c.head, err = repo.Head(ctx, c.Plan.Git.Branch, c.layout.maxAge(maxAge)); err != nil {
		return "", err
	}
	if c.shared, err = c.layout.sharedFiles(ctx, c); err != nil {
		return "", err
	}
	view, err := c.stage(ctx, c.head, c.shared)
	if err != nil {
		return "", err
	}
	c.draft = view.Draft()
	return view.Branch, nil
}

// Opened reports whether the change has a draft.
func (c *Change) Opened() bool { return c.draft != nil }

// MayBeStale reports whether the change is unfinished, and on a view of the branch
// that was not fetched for it.
func (c *Change) MayBeStale() bool {
	return c.draft != nil && c.draft.Base().Cached && c.commit.Edit == nil
}

// Edit adds an editor's edit. It returns the paths that differ from the branch only since.
func (c *Change) Edit(ctx context.Context, editor Editor) (effect Effect, changed []string, err error) {
	earlier := c.draft.Changed()
	edit, err := editor(ctx, c.Environment, c.Release)
	if err == nil {
		effect, err = edit(ctx, c.draft)
	}
	if err != nil {
		return Effect{}, nil, err
	}
	c.edits, c.effect = append(c.edits, edit), c.effect.and(effect)
	return effect, slices.DeleteFunc(c.draft.Changed(), func(name string) bool { return slices.Contains(earlier, name) }), nil
}

// add does something to the draft that sets no image, and keeps it for the writer.
func (c *Change) add(ctx context.Context, do func(context.Context, *git.Draft) error) error {
	c.edits = append(c.edits, func(ctx context.Context, draft *git.Draft) (Effect, error) { return Effect{}, do(ctx, draft) })
	return do(ctx, c.draft)
}

// redo makes the edits on another draft.
func (c *Change) redo(ctx context.Context, draft *git.Draft) error {
	var all Effect
	for _, edit := range c.edits {
		effect, err := edit(ctx, draft)
		if err != nil {
			return err
		}
		all = all.and(effect)
	}
	c.effect = all
	return nil
}

// noteEffect records what the edits did when they were last made.
func (c *Change) noteEffect() {
	c.Used, c.UsedCharts, c.Proof = ImageStrings(c.effect.Used), chart.Strings(c.effect.Charts), c.effect.Proof()
}

// Caveat returns what a reader must know of a proof, which may be nil, or else "".
func Caveat(proof *v1alpha1.EditProof) string {
	switch {
	case proof == nil:
		return ""
	case proof.Proved:
		return proof.Message
	}
	return NotProved + ": " + proof.Message
}
