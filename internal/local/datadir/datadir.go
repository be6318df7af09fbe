// Package datadir is the folder in which sluice-local keeps its state. It is
// private to its owner, and one process at a time holds it. The package links
// nothing of Kubernetes, so any program can use it to find a running instance.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Names of the files that people and other programs read.
const (
	// KubeconfigFile is the administrator's kubeconfig. It appears last, when
	// everything is ready.
	KubeconfigFile = "kubeconfig"
	// URLFile holds the address of the UI and API.
	URLFile = "url"
	// LogFile is the log of everything in the process.
	LogFile = "sluice-local.log"
)

const (
	lockFile   = "lock"
	formatFile = "format"
	// format rises when an older program could misread or damage the folder.
	format = 1
)

// ErrInUse means that another process holds the folder.
var ErrInUse = errors.New("in use by another sluice-local")

// Default returns the folder to use when none is named: sluice in the user's
// data directory.
func Default() (string, error) {
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "sluice"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the default data folder: %w", err)
	}
	return filepath.Join(home, ".local", "share", "sluice"), nil
}

// Dir is a data folder that this process holds.
type Dir struct {
	root string
	lock *os.File
}

// Open creates the folder if need be, takes it, and removes what an earlier
// process published. An empty path means Default. A folder that is in use, or
// in a newer format, is refused and keeps its content.
func Open(path string) (*Dir, error) {
	var err error
	if path == "" {
		if path, err = Default(); err != nil {
			return nil, err
		}
	}
	d := &Dir{}
	if d.root, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := d.acquire(); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", d.root, err)
	}
	if err := d.prepare(); err != nil {
		_ = d.lock.Close()
		return nil, fmt.Errorf("data folder %s: %w", d.root, err)
	}
	return d, nil
}

// Path returns the absolute path of the folder, or of something in it.
func (d *Dir) Path(names ...string) string {
	return filepath.Join(d.root, filepath.Join(names...))
}

// Publish announces that everything is ready. Each file appears whole, and the
// kubeconfig last. An empty url writes no file.
func (d *Dir) Publish(kubeconfig []byte, url string) error {
	if url != "" {
		if err := d.write(URLFile, []byte(url+"\n")); err != nil {
			return err
		}
	}
	return d.write(KubeconfigFile, kubeconfig)
}

// Close removes what was published and lets another process take the folder.
func (d *Dir) Close() error {
	return errors.Join(d.unpublish(), d.lock.Close())
}

// acquire takes a lock that the kernel releases however the process ends.
func (d *Dir) acquire() error {
	if err := os.MkdirAll(d.root, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(d.Path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("%w; stop that one, or choose another folder with --data-dir", ErrInUse)
		}
		return fmt.Errorf("lock it: %w", err)
	}
	d.lock = lock
	return nil
}

func (d *Dir) prepare() error {
	if err := d.checkFormat(); err != nil {
		return err
	}
	if err := os.Chmod(d.root, 0o700); err != nil {
		return err
	}
	return d.unpublish()
}

func (d *Dir) checkFormat() error {
	text, err := os.ReadFile(d.Path(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d.adopt()
	}
	if err != nil {
		return err
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || found < 1 {
		return fmt.Errorf("the file %q holds %.20q, which is not a format version", formatFile, text)
	}
	if found > format {
		return fmt.Errorf("it has format %d and this sluice-local knows only %d; use a newer sluice-local", found, format)
	}
	return nil
}

// adopt makes a folder a data folder. What it holds under a published name was
// not put there by this program, and may be someone's only key to a cluster.
func (d *Dir) adopt() error {
	for _, name := range []string{KubeconfigFile, URLFile} {
		if err := os.Rename(d.Path(name), d.Path(name+".before-sluice")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return d.write(formatFile, fmt.Appendln(nil, format))
}

func (d *Dir) unpublish() error {
	for _, name := range []string{KubeconfigFile, URLFile} {
		if err := os.Remove(d.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// write replaces a file in one step. The lock makes a fixed temporary name safe.
func (d *Dir) write(name string, content []byte) error {
	file, err := os.OpenFile(d.Path(name+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), d.Path(name))
}
