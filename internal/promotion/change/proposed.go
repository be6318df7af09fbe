package change

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Proposed is what a proposed commit does to its files. It tells whether another
// commit holds the release, however that came about and whatever its message says.
type Proposed []fileChange

// ReadProposed reads a commit that Sluice has made.
func ReadProposed(ctx context.Context, repo *git.Repo, commit *git.View) (Proposed, error) {
	parent, err := commit.Parent()
	if err != nil {
		return nil, err
	}
	paths, err := repo.ChangedPaths(ctx, parent.Commit, commit.Commit)
	if err != nil {
		return nil, err
	}
	return readChanges(parent, commit, paths)
}

func readChanges(from, to fs.FS, paths []string) ([]fileChange, error) {
	changes := make([]fileChange, len(paths))
	for i, name := range paths {
		before, errBefore := readIfPresent(from, name)
		after, errAfter := readIfPresent(to, name)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		changes[i] = fileChange{name, before, after}
	}
	return changes, nil
}

// MissingFrom returns the first file that lacks its change, or "" if the files hold the release.
func (p Proposed) MissingFrom(ctx context.Context, files fs.FS) (string, error) {
	for _, change := range p {
		ours, err := readIfPresent(files, change.path)
		if err != nil {
			return "", err
		}
		if held, err := change.heldBy(ctx, ours); err != nil || !held {
			return change.path, err
		}
	}
	return "", nil
}

// Arrival returns the commit since which a branch has held the release, or "" if its head does not.
func (p Proposed) Arrival(ctx context.Context, head *git.View) (commit string, err error) {
	for at := head; at.Commit != ""; {
		if missing, err := p.MissingFrom(ctx, at); err != nil || missing != "" {
			return commit, err
		}
		commit = at.Commit
		if at, err = at.Parent(); err != nil {
			return "", err
		}
	}
	return commit, nil
}

// heldBy reports whether a version of the file has the change. Its fields tell that
// where lines nearby were edited too, and its lines where fields have moved or none changed.
func (c fileChange) heldBy(ctx context.Context, ours []byte) (bool, error) {
	if same(ours, c.after) || same(ours, c.before) || ours == nil || c.after == nil {
		return same(ours, c.after), nil
	}
	fields, change := health.FieldsOfFile(c.path, ours), health.Diff(health.FieldsOfFile(c.path, c.before), health.FieldsOfFile(c.path, c.after))
	held := !change.Empty() && change.KeptIn(fields)
	for at := range change.Removed {
		held = held && fields[at] == nil
	}
	if held {
		return true, nil
	}
	merged, conflict, err := git.MergeFile(ctx, c.before, ours, c.after)
	return !conflict && bytes.Equal(merged, ours), err
}
