package source

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, content string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func runGit(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "core.excludesFile="}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func TestWalkIgnoresWhatGitDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	runGit(t, "init", "-q")
	write(t, "\ufeff*.log\r\n# comment\n!keep.log\n/top\nbuild/\ndoc/*.tmp\n**/deep/x\nall/**\n!all/one\n{a,b}\n\\#hash\nspace\\ \npadded  \n[\n!build/back\n", ".gitignore")
	write(t, "!again.log\n/local\n", "sub/.gitignore")
	write(t, "private\n", ".git/info/exclude")
	for name := range strings.SplitSeq("x.log|keep.log|again.log|top|build/back|f/build|doc/a.tmp|doc/b/a.tmp|q/deep/x|all/one|all/two|a|{a,b}|#hash|space |padded|local|private", "|") {
		write(t, "", name, "sub/"+name)
	}
	for _, dir := range []string{".", "sub", "doc"} {
		t.Chdir(dir)
		want := strings.FieldsFunc(runGit(t, "ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		files, errs := Walk(nil, nil)
		var got []string
		for _, file := range files {
			got = append(got, file.Path)
		}
		if !slices.Equal(got, want) || errs != nil {
			t.Errorf("in %s got %q and %v, want %q", dir, got, errs, want)
		}
	}
}

func TestWalkGivesEachFileOnce(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, "", "d/b.yaml", "d/c.txt", "d/ignored.yaml", "elsewhere/e.yaml")
	write(t, "ignored.yaml", ".gitignore")
	for link, target := range map[string]string{"d/a.yaml": "b.yaml", "d/loop": "..", "d/broken.yaml": "absent", "d/e.yaml": "../elsewhere/e.yaml"} {
		must(t, os.Symlink(target, link))
	}
	files, errs := Walk([]string{"./d", "absent", filepath.Join(dir, "d"), "d/ignored.yaml"}, IsYAML)
	if want := []File{{"d/b.yaml", false}, {"d/e.yaml", false}, {"d/ignored.yaml", true}}; !slices.Equal(files, want) {
		t.Errorf("got %v, want %v", files, want)
	}
	if len(errs) != 1 || errs[0].Error() != "absent: no such file or directory" {
		t.Errorf("got %v", errs)
	}
}

func TestReadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.yaml")
	write(t, "", path)
	must(t, os.Truncate(path, yamldoc.MaxSize+1))
	if _, err := Read(path); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestReplaceKeepsModeAndLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "old", "d/file")
	must(t, os.Chmod("d/file", 0o750))
	must(t, os.Symlink("d/file", "link"))
	must(t, Replace("link", []byte("new")))

	content, err := Read("d/file")
	must(t, err)
	info, err := os.Stat("d/file")
	must(t, err)
	entries, err := os.ReadDir("d")
	must(t, err)
	if _, err := os.Readlink("link"); err != nil || string(content) != "new" || info.Mode() != 0o750 || len(entries) != 1 {
		t.Errorf("got link error %v, content %q, mode %v and entries %v", err, content, info.Mode(), entries)
	}
}

func TestChangedLeavesOutWhatTheBaseGained(t *testing.T) {
	t.Chdir(t.TempDir())
	commit := func() { runGit(t, "add", "-A"); runGit(t, "commit", "-qm", "step") }
	runGit(t, "init", "-qb", "main")
	write(t, "same", "old", "kept")
	commit()
	runGit(t, "branch", "change")
	write(t, "", "theirs")
	commit()
	runGit(t, "switch", "-q", "change")
	runGit(t, "mv", "old", "né w")
	commit()
	write(t, "", "untracked")
	if got, err := Changed(t.Context(), "main", false); err != nil || !slices.Equal(got, []string{"né w", "old", "untracked"}) {
		t.Errorf("got %q and %v", got, err)
	}
}
