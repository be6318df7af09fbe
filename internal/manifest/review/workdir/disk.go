package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// disk is a folder of the operating system. What [Dir.Select] has listed is not listed again.
type disk struct {
	fs.FS
	root     string
	listings map[string][]fs.DirEntry
}

func newDisk(root string) *disk { return &disk{os.DirFS(root), root, map[string][]fs.DirEntry{}} }

// Concurrent makes it a world.ConcurrentFS.
func (*disk) Concurrent() {}

func (d *disk) ReadDir(name string) ([]fs.DirEntry, error) {
	if entries, listed := d.listings[name]; listed {
		return slices.Clone(entries), nil
	}
	return fs.ReadDir(d.FS, name)
}

// Open asks for a file that does not block, which saves the four system calls with which package os would try to make it one.
func (d *disk) Open(name string) (fs.File, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return d.FS.Open(name)
	}
	file, err := os.OpenFile(filepath.Join(d.root, local), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.Unwrap(err)}
	}
	return file, nil
}

func (d *disk) Stat(name string) (fs.FileInfo, error)  { return fs.Stat(d.FS, name) }
func (d *disk) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(d.FS, name) }
func (d *disk) ReadLink(name string) (string, error)   { return fs.ReadLink(d.FS, name) }
