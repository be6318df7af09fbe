package change

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// fileChange is what a commit did to one file, at its path in the environment.
// A version that does not exist is nil.
type fileChange struct {
	path          string
	before, after []byte
}

// MergeConfig is the [Editor] that merges the config commit's change into the
// environment's folder. A rollback's commits are taken out instead.
func MergeConfig(ctx context.Context, e *Environment, release Release) (Edit, error) {
	commits, err := e.readConfigs(ctx, release)
	var changes []fileChange
	var effect Effect
	for _, commit := range commits {
		changes = append(changes, commit.own...)
		if len(commit.others) > 0 && !release.Rollback {
			effect.Notes = append(effect.Notes, fmt.Sprintf("config commit %s also changes %s, which %s does not take", convention.Short(commit.id), proof.List(commit.others), e.env.Name))
		}
	}
	return func(ctx context.Context, draft *git.Draft) (Effect, error) {
		if _, err := fs.Stat(draft, e.env.Dir()); err != nil {
			return Effect{}, fileError(err)
		}
		return effect, merge(ctx, draft, changes)
	}, err
}

// CarrySharedConfig returns the shared files that the release's config changes, and
// fails unless this change brings that to the environment.
func (c *Change) CarrySharedConfig(ctx context.Context) (names []string, err error) {
	if c.Rollback || c.Staging.Landed {
		return nil, nil
	}
	commits, err := c.readConfigs(ctx, c.Release)
	for _, commit := range commits {
		if len(commit.shared) > 0 && err == nil {
			names, err = append(names, pathsOf(commit.shared)...), c.layout.carry(ctx, c, commit)
		}
	}
	return names, err
}

// unmerge takes the release's config out of a draft that has it. A file that
// conflicts becomes what the config commit started from.
func (e *Environment) unmerge(ctx context.Context, draft *git.Draft, release Release) error {
	commits, err := e.readConfigs(ctx, release)
	if err != nil {
		return err
	}
	var changes []fileChange
	for _, commit := range commits {
		changes = slices.Concat(changes, commit.own, commit.shared)
	}
	for _, change := range slices.Backward(changes) {
		switch err = merge(ctx, draft, []fileChange{{change.path, change.after, change.before}}); {
		case err == nil || halt.Classify(err).Reason != ReasonMergeConflict:
		case change.before == nil:
			err = draft.Remove(change.path)
		default:
			err = draft.WriteFile(change.path, change.before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// merge applies changes to a draft, three ways.
func merge(ctx context.Context, draft *git.Draft, changes []fileChange) error {
	var conflicts []string
	for _, change := range changes {
		ours, err := readIfPresent(draft, change.path)
		if err != nil {
			return fileError(err)
		}
		merged, conflict := change.after, false
		switch {
		case same(ours, change.after):
			continue
		case same(ours, change.before):
		case ours == nil || change.after == nil:
			conflict = true
		default:
			if merged, conflict, err = git.MergeFile(ctx, change.before, ours, change.after); err != nil {
				return err
			}
		}

		switch {
		case conflict:
			conflicts = append(conflicts, change.path)
		case change.after == nil:
			err = draft.Remove(change.path)
		default:
			err = draft.WriteFile(change.path, merged)
		}
		if err != nil {
			return fileError(err)
		}
	}
	if len(conflicts) > 0 {
		return halt.Fail(ReasonMergeConflict, fmt.Errorf("the config commit conflicts with %s", strings.Join(conflicts, ", ")))
	}
	return nil
}
