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
)

//go:embed repository
var repositoryFiles embed.FS

// createRepository makes the demo's bare repository, unless it exists. It is
// moved into place whole, so a start that was interrupted leaves no half of one.
func createRepository(ctx context.Context, path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	scratch := path + ".new"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.CopyFS(scratch, repositoryFiles); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	work := filepath.Join(scratch, "repository")
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"add", "."},
		{"-c", "user.name=Sluice demo", "-c", "user.email=demo@sluice.invalid", "commit", "--quiet", "--message=Describe the shop's environments"},
		{"config", "core.bare", "true"},
	} {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir = work
		git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, output)
		}
	}
	return os.Rename(filepath.Join(work, ".git"), path)
}
