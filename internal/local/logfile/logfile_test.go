package logfile

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/klog/v2"
)

// TestMain lets the test binary play a program that redirects its standard error.
func TestMain(m *testing.M) {
	ending := os.Getenv("LOGFILE_TEST_ENDING")
	if ending == "" {
		os.Exit(m.Run())
	}
	finish, err := Redirect(os.Getenv("LOGFILE_TEST_PATH"))
	if err != nil {
		panic(err)
	}
	klog.Info("chatter")
	switch ending {
	case "panic":
		panic("last words")
	case "fatal":
		klog.Fatal("last words")
	}
	finish()
	klog.Info("late chatter")
	_, _ = fmt.Fprintln(Terminal(), "last words")
}

func run(t *testing.T, ending, path string) (terminal, log string, failed bool) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "LOGFILE_TEST_ENDING="+ending, "LOGFILE_TEST_PATH="+path)
	out, runErr := cmd.CombinedOutput()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(out), string(text), runErr != nil
}

func TestOnlyTheEndReachesTheTerminal(t *testing.T) {
	for _, c := range []struct {
		why, ending, terminal, log string
		fails                      bool
	}{
		{"the program's own error comes after finish", "return", "last words", "chatter", false},
		{"a crash must not be silent", "panic", "panic: last words", "starts at", true},
		{"nor must a fatal error in Kubernetes", "fatal", "the cause is at the end of", "last words", true},
	} {
		t.Run(c.why, func(t *testing.T) {
			terminal, log, failed := run(t, c.ending, filepath.Join(t.TempDir(), "x.log"))
			if failed != c.fails || !strings.Contains(terminal, c.terminal) || strings.Contains(terminal, "chatter") {
				t.Errorf("failed: %t; terminal:\n%s", failed, terminal)
			}
			if !strings.Contains(log, c.log) {
				t.Errorf("the log lacks %q:\n%s", c.log, log)
			}
		})
	}
}

func TestAFullLogIsRotated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.log")
	if err := os.WriteFile(path, bytes.Repeat([]byte("\n"), maxMegabytes<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, log, _ := run(t, "return", path); len(log) > 1<<10 || !strings.Contains(log, "chatter") {
		t.Errorf("the log has %d bytes, want only the last run", len(log))
	}
}
