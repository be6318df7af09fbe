package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// TestReview runs the real program, with nothing on PATH but git and what a script puts in $WORK/bin.
func TestReview(t *testing.T) {
	sluice := testkit.Binary(t, "sluice")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/review",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			programs := map[string]string{"sluice": sluice, "git": locate.Program(t, "git")}
			if filepath.Base(t.Name()) == "helm" {
				programs["helm"] = locate.Program(t, "helm")
			}
			bin := t.TempDir()
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+filepath.Join(env.WorkDir, "bin"))
			for name, path := range programs {
				if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
					return err
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
