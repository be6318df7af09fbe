package fetch

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// overlay is a repository with files laid over it, in memory.
type overlay struct {
	base  fs.FS
	added tree
}

func (o *overlay) write(name string, data []byte) { o.added[name] = &fstest.MapFile{Data: data} }

// mount copies a folder of a download to dir.
func (o *overlay) mount(dir string, files tree, from string) {
	for name, file := range files {
		if below, ok := strings.CutPrefix(name, from+"/"); ok {
			o.added[path.Join(dir, below)] = file
		}
	}
}

func (o *overlay) holder(name string) fs.FS {
	if o.added[name] != nil {
		return o.added
	}
	return o.base
}

func (o *overlay) Open(name string) (fs.File, error)      { return o.holder(name).Open(name) }
func (o *overlay) ReadLink(name string) (string, error)   { return fs.ReadLink(o.holder(name), name) }
func (o *overlay) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(o.holder(name), name) }

func (o *overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	below, err := fs.ReadDir(o.base, name)
	above, absent := o.added.ReadDir(name)
	if absent != nil || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return below, err
	}
	entries := append(above, below...)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

// parse reads a YAML file of the repository, following links as a rendering does.
func (o *overlay) parse(name string) (resolved string, file *yamldoc.File, err error) {
	if resolved, _, err = render.Resolve(o, name); err != nil {
		return "", nil, err
	}
	data, err := fs.ReadFile(o, resolved)
	if err != nil {
		return "", nil, err
	}
	file, err = yamldoc.Parse(data)
	return resolved, file, err
}
