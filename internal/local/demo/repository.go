package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed repository
var repositoryFiles embed.FS

// history is that of the shop's code. A version is the tag of the commit that it is built from.
var history = []struct{ subject, version string }{
	{"Open the shop", firstVersion},
	{"Show the total in the basket", ""},
	{"Round prices to the cent", secondVersion},
	{"Remember the delivery address", ownVersion},
}

// writeManifests fills the GitOps repository.
func writeManifests(w workTree) error {
	files, err := fs.Sub(repositoryFiles, "repository")
	if err != nil {
		return err
	}
	if err := os.CopyFS(w.dir, files); err != nil {
		return err
	}
	return w.commit("Describe the shop's environments")
}

// writeHistory fills the repository that the images are said to be built from.
func writeHistory(w workTree) error {
	var notes []byte
	for _, change := range history {
		notes = fmt.Appendln(notes, change.subject)
		if err := os.WriteFile(filepath.Join(w.dir, "NEWS"), notes, 0o600); err != nil {
			return err
		}
		if err := w.commit(change.subject); err != nil {
			return err
		}
		if change.version == "" {
			continue
		}
		if _, err := git(w.ctx, w.dir, "tag", change.version); err != nil {
			return err
		}
	}
	return nil
}

// createRepository makes a bare repository, unless it exists. It is moved into
// place whole, so a start that was interrupted leaves no half of one.
func createRepository(ctx context.Context, path string, fill func(workTree) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	scratch := path + ".new"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if _, err := git(ctx, "", "init", "--quiet", "--initial-branch=main", scratch); err != nil {
		return err
	}
	if err := fill(workTree{ctx, scratch}); err != nil {
		return err
	}
	if _, err := git(ctx, scratch, "config", "core.bare", "true"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, ".git"), path)
}

// workTree is a repository while it is being filled.
type workTree struct {
	ctx context.Context
	dir string
}

func (w workTree) commit(subject string) error {
	if _, err := git(w.ctx, w.dir, "add", "."); err != nil {
		return err
	}
	_, err := git(w.ctx, w.dir, "-c", "user.name=Sluice demo", "-c", "user.email=demo@sluice.invalid", "commit", "--quiet", "--message="+subject)
	return err
}

// git runs the program with none of the machine's settings.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output)), nil
}
