// Package logfile keeps the logs of the embedded programs off the terminal, in a
// file of bounded size.
package logfile

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"gopkg.in/natefinch/lumberjack.v2"
	"k8s.io/klog/v2"
)

// maxMegabytes is the size at which the log is rotated. One older file is kept.
const maxMegabytes = 10

// Terminal returns the standard error that the process started with, whether or
// not it has been redirected since.
func Terminal() *os.File { return terminal() }

var terminal = sync.OnceValue(func() *os.File {
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.Stderr
	}
	return os.NewFile(uintptr(fd), "stderr")
})

// Redirect sends the process's standard error to a rotated file. It replaces the
// descriptor because some of the embedded parts, such as the API server's etcd
// client, log there with no way to say otherwise. Crashes still reach Terminal.
//
// After finish, the file is complete and standard error is discarded, so that
// parts which are still winding down cannot bury the program's last message.
func Redirect(path string) (finish func(), err error) {
	log := &lumberjack.Logger{Filename: path, MaxSize: maxMegabytes, MaxBackups: 1}
	if _, err := fmt.Fprintln(log, "sluice-local starts at", time.Now().Format(time.RFC3339)); err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	}
	if err := debug.SetCrashOutput(Terminal(), debug.CrashOptions{}); err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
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

	finish = sync.OnceFunc(func() {
		_ = unix.Dup2(int(null.Fd()), unix.Stderr)
		// A child process may still hold the pipe's other end.
		_ = pipe.SetReadDeadline(time.Now().Add(5 * time.Second))
		<-drained
		_, _, _ = pipe.Close(), log.Close(), null.Close()
	})
	klog.OsExit = func(int) {
		finish()
		_, _ = fmt.Fprintf(Terminal(), "sluice-local: Kubernetes failed; the cause is at the end of %s\n", path)
		os.Exit(2)
	}
	return finish, nil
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
