package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// Before returns FS as it was when HEAD left a revision. It is the disk with
// the change undone, so what git does not track, such as a chart's downloaded
// dependencies or a submodule's files, is the same on both sides. Changed, which is
// not nil, holds the files that differ.
func (d *Dir) Before(ctx context.Context, revision string) (_ fs.FS, changed []string, _ error) {
	commit, err := source.MergeBase(ctx, revision)
	if err != nil {
		return nil, nil, err
	}
	if root, _ := source.Root(d.wd); !d.inGit || root != d.root {
		return nil, nil, errors.New("to be compared with a revision, all paths must be in the working directory's repository")
	}
	changes, err := d.git(ctx, "diff", "--raw", "--no-renames", "--no-abbrev", "--no-relative", "--ignore-submodules", "-z", commit, "--")
	if err != nil {
		return nil, nil, err
	}
	untracked, err := d.git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, nil, err
	}
	before := newOverlay(d.FS)
	changed = []string{}
	for name := range strings.FieldsFuncSeq(string(untracked), func(r rune) bool { return r == 0 }) {
		before.hidden[strings.TrimSuffix(name, "/")], changed = true, append(changed, strings.TrimSuffix(name, "/"))
	}
	// A change is ":OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS", and then its path.
	for records := strings.Split(string(changes), "\x00"); len(records) >= 2; records = records[2:] {
		fields, name := strings.Fields(records[0]), records[1]
		if len(fields) < 3 {
			return nil, nil, fmt.Errorf("git diff printed %q", records[0])
		}
		changed = append(changed, name)
		content := func() ([]byte, error) { return d.git(ctx, "cat-file", "blob", fields[2]) }
		switch fields[0] {
		case ":000000":
			before.hidden[name] = true
		case ":120000":
			before.put(name, fs.ModeSymlink, content)
		default:
			before.put(name, 0, content)
		}
	}
	return before, changed, nil
}

func (d *Dir) git(ctx context.Context, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", d.root}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return out, err
}
