package children

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sluice-cd/sluice/internal/local/datadir"
)

const (
	readyPoll = 50 * time.Millisecond
	// stopWithin is how long a child gets to stop by itself. Its etcd recovers from being killed.
	stopWithin = 5 * time.Second
	// The pause before a child is started again grows between these while it never becomes ready.
	minPause, maxPause = 250 * time.Millisecond, 30 * time.Second
)

// child is one control plane, which is started again whenever it exits.
type child struct {
	command []string
	dir     string
	changed func()
	cancel  context.CancelFunc
	done    chan struct{}

	mu         sync.Mutex
	kubeconfig []byte
	failure    error
}

func start(command []string, dir string, changed func()) *child {
	ctx, cancel := context.WithCancel(context.Background())
	c := &child{command: slices.Concat(command, []string{"--data-dir", dir}), dir: dir, changed: changed, cancel: cancel, done: make(chan struct{})}
	go c.supervise(ctx)
	return c
}

func (c *child) stop() {
	c.cancel()
	<-c.done
}

func (c *child) state() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kubeconfig, c.failure
}

func (c *child) report(kubeconfig []byte, failure error) {
	c.mu.Lock()
	c.kubeconfig, c.failure = kubeconfig, failure
	c.mu.Unlock()
	c.changed()
}

func (c *child) supervise(ctx context.Context) {
	defer close(c.done)
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		err := c.run(ctx)
		if kubeconfig, _ := c.state(); kubeconfig != nil {
			pause = minPause
		}
		if ctx.Err() == nil {
			c.report(nil, fmt.Errorf("the control plane is being started again: %w", err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// run returns why the process ended.
func (c *child) run(ctx context.Context) error {
	// A killed process leaves its kubeconfig, which would pass for readiness.
	published := filepath.Join(c.dir, datadir.KubeconfigFile)
	if err := os.Remove(published); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &complaint, stopWithin
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// In a group of its own it misses the terminal's Ctrl-C, and is stopped in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Only this process holds the pipe, so the kernel closes it however this process ends.
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	poll := time.NewTicker(readyPoll)
	defer poll.Stop()
	for {
		select {
		case <-exited:
			return fmt.Errorf("%s %.500s", cmd.ProcessState, bytes.TrimSpace(complaint.Bytes()))
		case <-poll.C:
			if kubeconfig, err := os.ReadFile(published); err == nil {
				poll.Stop()
				c.report(kubeconfig, nil)
			}
		}
	}
}

// ExitWithParent is for a child: it ends the process as soon as the parent has ended.
func ExitWithParent() {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
}
