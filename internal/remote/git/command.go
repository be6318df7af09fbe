package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	listTimeout = time.Minute
	pushTimeout = 3 * time.Minute
	// longTimeout allows for a first fetch. A stalled transfer ends much sooner.
	longTimeout  = 15 * time.Minute
	suspectAfter = 10 * time.Second

	maxWorking = 4
)

// inherited are the only variables that git gets from our environment.
var inherited = []string{"PATH", "TMPDIR", "GIT_EXEC_PATH"}

// command is one run of git on a cache.
type command struct {
	args  []string
	stdin string
	// config holds key=value settings.
	config []string
	// online commands get the credentials and a remote called origin. No other
	// can reach the network, so git never fetches behind our back.
	online  bool
	timeout time.Duration
	// started is called once the process exists.
	started func()
}

// exitError is a run of git that failed.
type exitError struct {
	code   int
	stderr string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("git exited with status %d: %s", e.code, e.stderr)
}

// run returns git's output, on failure too.
func (r *Repo) run(ctx context.Context, c command) (string, error) {
	if err := r.engine.enter(); err != nil {
		return "", err
	}
	defer r.engine.work.Done()
	defer r.use()()
	if !c.online {
		select {
		case r.working <- struct{}{}:
			defer func() { <-r.working }()
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(c.timeout, longTimeout))
	defer cancel()
	defer context.AfterFunc(r.engine.ctx, cancel)()

	var stdout bytes.Buffer
	var stderr cappedBuffer
	cmd := exec.CommandContext(limited, r.engine.program, c.args...)
	cmd.Dir, cmd.WaitDelay = "/", 5*time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
	var way connection
	defer way.close()
	if c.online {
		if err := r.connect(limited, cmd, &way); err != nil {
			return "", err
		}
		defer r.watch(limited, cancel)()
	}
	c.config = slices.Concat(c.config, way.config)
	cmd.Env = append(r.environment(c), way.env...)
	err := cmd.Start()
	if err == nil {
		if c.started != nil {
			c.started()
		}
		err = cmd.Wait()
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
	case r.engine.interrupted(ctx) != nil:
		err = r.engine.interrupted(ctx)
	case limited.Err() != nil && c.online:
		err = r.unreachable(context.DeadlineExceeded)
	case way.relay.failure() != nil:
		err = r.unreachable(way.relay.failure())
	case exited:
		err = &exitError{code: exit.ExitCode(), stderr: way.redact(r.redact(string(stderr)))}
	}
	return stdout.String(), err
}

// watch cancels a slow command if the remote has stopped taking connections,
// which git would take minutes to notice.
func (r *Repo) watch(ctx context.Context, cancel func()) (stop func() bool) {
	return time.AfterFunc(suspectAfter, func() {
		if KindOf(r.probe(ctx, reading)) == RemoteUnreachable {
			cancel()
		}
	}).Stop
}

// environment carries all configuration, so that no secret is in argv or in the cache.
func (r *Repo) environment(c command) []string {
	env := []string{
		"GIT_DIR=" + r.dir, "HOME=" + os.DevNull, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	config := append([]string{"core.hooksPath=" + os.DevNull, "core.fsync=none", "gc.auto=0", "maintenance.auto=false"}, c.config...)
	for i, setting := range config {
		key, value, _ := strings.Cut(setting, "=")
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(config)))
}

// guard makes cmd and its children die when it is cancelled or when we die, by
// kill -9 too. A parent-death signal would miss git's transport helpers, and
// macOS has none; so a shell leads the process group, and kills it when our end
// of a pipe closes.
func guard(cmd *exec.Cmd) (dismiss func(), err error) {
	leader := exec.Command("/bin/sh", "-c", "read _; kill -s KILL 0")
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	kill := func() error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }
	cmd.SysProcAttr, cmd.Cancel = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}, kill
	return func() { _, _ = kill(), leader.Wait() }, nil
}

// cappedBuffer keeps the start of what a remote may send without end.
type cappedBuffer []byte

func (b *cappedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 16<<10-len(*b))]...)
	return len(p), nil
}
