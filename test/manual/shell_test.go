package manual_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// shell is a user's terminal. Exported variables and the working directory last
// from one script to the next, and nothing of the machine's settings gets in.
type shell struct {
	home, state string
	env         []string
}

// newShell opens a terminal in the checkout, with these folders in front of PATH.
func newShell(t *testing.T, home string, path ...string) *shell {
	t.Helper()
	search := os.Getenv("PATH")
	for _, dir := range path {
		search = dir + string(filepath.ListSeparator) + search
	}
	s := &shell{home: home, state: filepath.Join(t.TempDir(), "state"), env: []string{
		"HOME=" + home, "PATH=" + search, "TMPDIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Reader", "GIT_AUTHOR_EMAIL=reader@example.com", "GIT_COMMITTER_NAME=Reader", "GIT_COMMITTER_EMAIL=reader@example.com",
	}}
	must(t, os.WriteFile(s.state, fmt.Appendf(nil, "cd '%s'\n", locate.Root(t)), 0o600))
	return s
}

// try runs a script up to its first failure, and returns what it printed and its exit status.
func (s *shell) try(t *testing.T, script string) (output string, status int) {
	t.Helper()
	const frame = `. "$0"; trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$0"' EXIT` + "\n"
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, locate.Program(t, "bash"), "-e", "-o", "pipefail", "-c", frame+script, s.state)
	cmd.Env, cmd.WaitDelay = s.env, time.Second
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}

// run is try for a script that must succeed.
func (s *shell) run(t *testing.T, script string) string {
	t.Helper()
	output, status := s.try(t, script)
	if status != 0 {
		t.Fatalf("exit status %d from:\n%s\n%s", status, script, output)
	}
	return output
}

// programs returns the folder that a reader has on PATH.
func programs(t *testing.T) string {
	t.Helper()
	locate.Program(t, "kubectl")
	testkit.Binary(t, "sluice-local")
	return filepath.Dir(testkit.Binary(t, "sluice"))
}

// instance is a running sluice up.
type instance struct{ home, kubeconfig string }

// up runs the command that starts Sluice, in a new home folder, until the test ends.
func up(t *testing.T, script string) instance {
	t.Helper()
	terminal := newShell(t, t.TempDir(), programs(t))
	args := append(append([]string{"-i"}, terminal.env...), locate.Program(t, "bash"), "-c", "exec "+script)
	process := testkit.Start(t, "env", args...)
	var printed []string
	testkit.Eventually(t, func() error {
		if process.Exited() {
			t.Fatalf("%s ended: %v", script, process.Wait())
		}
		if printed = captures(`export KUBECONFIG=(.+)\n`, process.Output()); printed == nil {
			return fmt.Errorf("%s has printed no KUBECONFIG", script)
		}
		return nil
	})
	return instance{home: terminal.home, kubeconfig: printed[0]}
}

// admin opens a terminal that is connected to the instance, with a home of its own.
func (i instance) admin(t *testing.T) *shell {
	t.Helper()
	terminal := newShell(t, t.TempDir(), programs(t))
	terminal.run(t, "export KUBECONFIG="+i.kubeconfig)
	return terminal
}
