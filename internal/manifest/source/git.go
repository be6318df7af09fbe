package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Changed returns the sorted paths, below the working directory and relative to
// it, that a change touches. Deleted files are among them, and a renamed file
// is there under both names.
//
// With staged, the change is what the next commit would hold. Otherwise it is
// all that the working tree has gained since [MergeBase], untracked files too.
func Changed(ctx context.Context, base string, staged bool) ([]string, error) {
	if _, err := git(ctx, "rev-parse", "--show-toplevel"); err != nil {
		return nil, err
	}
	args := []string{"diff", "--name-only", "--no-renames", "--relative", "--ignore-submodules", "-z"}
	if staged {
		args = append(args, "--cached")
	}
	if base != "" {
		commit, err := MergeBase(ctx, base)
		if err != nil {
			return nil, err
		}
		args = append(args, commit)
	}
	names, err := git(ctx, append(args, "--")...)
	if err != nil {
		return nil, err
	}
	if !staged {
		untracked, err := git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
		if err != nil {
			return nil, err
		}
		names = append(names, untracked...)
	}
	paths := strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 })
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// MergeBase returns the commit at which HEAD left a revision, so that what the
// revision has gained since is not taken for part of the change. Where they
// share no history, as in a shallow clone, it returns the revision's own commit.
func MergeBase(ctx context.Context, revision string) (string, error) {
	if _, err := git(ctx, "rev-parse", "--git-dir"); err != nil {
		return "", err
	}
	out, err := git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil || bytes.HasPrefix(out, []byte("^")) {
		return "", errors.Join(ctx.Err(), fmt.Errorf("%q is not a commit of this repository; a shallow clone may have to fetch it", revision))
	}
	commit := strings.TrimSpace(string(out))
	if shared, err := git(ctx, "merge-base", commit, "HEAD"); err == nil {
		commit = strings.TrimSpace(string(shared))
	}
	return commit, ctx.Err()
}

// Committed returns a file's content in a commit that [MergeBase] gave, or in
// the index if commit is empty. The path is relative to the working directory.
func Committed(ctx context.Context, commit, path string) ([]byte, error) {
	return git(ctx, "cat-file", "blob", "--end-of-options", commit+":./"+path)
}

func git(ctx context.Context, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := strings.Cut(string(exit.Stderr), "\n")
		return nil, fmt.Errorf("git: %s", strings.TrimPrefix(line, "fatal: "))
	}
	if err != nil {
		return nil, fmt.Errorf("running git: %w", err)
	}
	return out, nil
}
