package testkit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAChildDiesWithTheTestBinary(t *testing.T) {
	if pipe := os.Getenv("TESTKIT_TEST_PIPE"); pipe != "" {
		p := Start(t, "/bin/sh", "-c", `exec sleep 600 >"$0"`, pipe)
		fmt.Println("started")
		t.Fatal(p.Wait())
	}
	// The grandchild holds a named pipe open, so its end shows as the pipe's end.
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TESTKIT_TEST_PIPE", pipe)
	parent := Start(t, os.Args[0], "-test.run", "^"+t.Name()+"$")
	Eventually(t, func() error {
		if !strings.Contains(parent.Output(), "started") {
			return errors.New("the grandchild has not started")
		}
		return nil
	})
	held, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	parent.Kill()

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, held)
	}()
	select {
	case <-ended:
	case <-time.After(patience):
		t.Error("the grandchild outlived its parent")
	}
}
