package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// homeOf returns the paths that are an environment's own. Every other file is shared.
func (e *Environment) homeOf(env *v1alpha1.Environment) []string {
	if env.Update.Strategy != v1alpha1.UpdateHelm {
		return []string{env.Dir()}
	}
	// Environments may keep their values files in one folder, such as the chart's.
	if slices.ContainsFunc(e.Pipeline.Spec.Environments, func(other v1alpha1.Environment) bool {
		return other.Dir() == env.Dir() && valuesFile(&other) != valuesFile(env)
	}) {
		return []string{valuesFile(env)}
	}
	return []string{env.Dir(), valuesFile(env)}
}

// within reports whether a file is one of some paths, or in one of them.
func within(name string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return path == "." || name == path || strings.HasPrefix(name, path+"/") })
}

// stage returns the environment's own files as head has them, among some shared files.
func (e *Environment) stage(ctx context.Context, head *git.View, shared v1alpha1.SharedFiles) (*git.View, error) {
	if shared.Commit == "" || shared.Commit == head.Commit {
		return head, nil
	}
	pinned, err := e.repo.At(ctx, head.Branch, shared.Commit)
	if err != nil {
		return nil, err
	}
	staged, err := head.Over(pinned, slices.Concat(e.homeOf(e.env), shared.Except)...)
	if err != nil {
		return nil, fileError(err)
	}
	return staged, nil
}

// chooseShared holds the change's staging against the history of the source branch.
func (c *Change) chooseShared(ctx context.Context) (shared v1alpha1.SharedFiles, err error) {
	staging, head := c.Staging, c.head
	// The cache may still have a commit that the remote has lost, so finding it proves nothing.
	precedes := func(a, b string) (is bool) {
		if is = a == b; !is && err == nil {
			is, err = c.repo.IsAncestor(ctx, a, b)
		}
		return is
	}
	shared.Commit = cmp.Or(staging.Commit, head.Commit)
	switch {
	case shared.Commit == head.Commit:
	case precedes(shared.Commit, head.Commit):
		if floor := staging.Floor; floor != "" && precedes(floor, head.Commit) && precedes(shared.Commit, floor) {
			shared.Commit = floor
		}
	case err != nil:
	case staging.Landed:
		shared.Commit = head.Commit
	default:
		return shared, halt.Stall(ReasonSharedCommitGone, fmt.Errorf("%s is to get the shared files of commit %s, and branch %s no longer has that commit, as after a force-push; restore it, or abort this Bundle and release a new one through every environment",
			c.env.Name, convention.Short(shared.Commit), head.Branch))
	}
	if err != nil {
		return shared, err
	}
	shared.Except, err = c.differing(ctx, shared.Commit, staging.Except)
	return shared, err
}

// differing returns those of some files that have changed between a commit and the head.
func (c *Change) differing(ctx context.Context, commit string, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	changed, err := c.repo.ChangedPaths(ctx, commit, c.head.Commit)
	return slices.DeleteFunc(changed, func(name string) bool { return !slices.Contains(names, name) }), err
}

// noteShared records the shared files that have been rendered. One that the change edits is
// the environment's own from now on, or a later rendering would take that edit out.
func (c *Change) noteShared() {
	if c.shared.Commit == "" {
		return
	}
	home := c.homeOf(c.env)
	c.shared.Except = union(c.shared.Except, slices.DeleteFunc(c.draft.Changed(), func(name string) bool { return within(name, home...) }))
	c.Shared = c.shared.DeepCopy()
}

// redoStaged makes the edits in the sources. They are worked out among the shared files that
// were rendered, so that whatever has happened to those since cannot stop them.
func (c *Change) redoStaged(ctx context.Context, draft *git.Draft) error {
	staged, err := c.stage(ctx, draft.Base(), c.shared)
	if err != nil {
		return err
	} else if staged == draft.Base() {
		return c.redo(ctx, draft)
	}
	edited := staged.Draft()
	if err := c.redo(ctx, edited); err != nil {
		return err
	}
	changes, err := readChanges(staged, edited, edited.Changed())
	if err != nil {
		return err
	}
	return merge(ctx, draft, changes)
}

// SharedCommit returns the commit whose shared files the change has, or "" if it has the head's.
func (c *Change) SharedCommit() string {
	if c.head == nil || c.shared.Commit == c.head.Commit {
		return ""
	}
	return c.shared.Commit
}

// NameCommits adds, to a fault in files that come from two commits, which those are.
func (c *Change) NameCommits(err error) error {
	if err == nil || c.SharedCommit() == "" {
		return err
	}
	both := fmt.Sprintf("the shared files of commit %s and %s of commit %s", convention.Short(c.shared.Commit), c.Path(), convention.Short(c.head.Commit))
	switch result := halt.Classify(err); result.Reason {
	case ReasonInvalidManifest, ReasonPathNotFound:
		return halt.Stall(ReasonSourcesDoNotBuild, fmt.Errorf("%s do not build together: %w; correct that, or abort this Bundle and release a new one, which takes the head's shared files through every environment", both, err))
	case ReasonImageNotUsed, ReasonEditRefused:
		return halt.Fail(result.Reason, fmt.Errorf("with %s: %w", both, err))
	}
	return err
}
