package local

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"gopkg.in/natefinch/lumberjack.v2"
	"k8s.io/klog/v2"
)

// logMegabytes is the size at which the log is rotated. One older file is kept.
const logMegabytes = 10

// say prints a line for the person at the terminal.
func (o Options) say(format string, args ...any) {
	_, _ = fmt.Fprintf(o.Out, format+"\n", args...)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellQuote makes a word safe to paste into a shell.
func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// redirectStderr sends the process's standard error to a rotated file until
// restore is called. It replaces the descriptor because some of the embedded
// parts, such as the API server's etcd client, log there with no way to say
// otherwise. Crashes still reach the terminal.
func redirectStderr(path string) (restore func(), err error) {
	log := &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: 1}
	if _, err := fmt.Fprintln(log, "sluice-local starts at", time.Now().Format(time.RFC3339)); err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	}
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("keep standard error: %w", err)
	}
	terminal := os.NewFile(uintptr(fd), "stderr")
	if err := debug.SetCrashOutput(terminal, debug.CrashOptions{}); err != nil {
		return nil, err
	}
	pipe, err := pipeStderr()
	if err != nil {
		return nil, fmt.Errorf("redirect standard error: %w", err)
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(lossyWriter{log}, pipe)
	}()

	restore = sync.OnceFunc(func() {
		_ = unix.Dup2(int(terminal.Fd()), unix.Stderr)
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		// A child process may still hold the pipe's other end.
		_ = pipe.SetReadDeadline(time.Now().Add(time.Second))
		<-drained
		_, _, _ = pipe.Close(), log.Close(), terminal.Close()
	})
	klog.OsExit = func(code int) {
		restore()
		fmt.Fprintf(os.Stderr, "sluice-local: Kubernetes failed; the cause is at the end of %s\n", path)
		os.Exit(code)
	}
	return restore, nil
}

// pipeStderr makes standard error a pipe, and returns the end to read.
func pipeStderr() (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }()
	if err := unix.Dup2(int(w.Fd()), unix.Stderr); err != nil {
		return nil, err
	}
	// Nobody reads while the runtime reports a crash, so a full pipe must not block.
	return r, unix.SetNonblock(unix.Stderr, true)
}

// lossyWriter drops what it cannot write, so that logging resumes once a full
// disk has room again.
type lossyWriter struct{ to io.Writer }

func (w lossyWriter) Write(p []byte) (int, error) {
	_, _ = w.to.Write(p)
	return len(p), nil
}
