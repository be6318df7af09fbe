package fetch

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/sluice-cd/sluice/internal/manifest/config"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// overlay is a repository with files laid over it, in memory.
type overlay struct {
	base  fs.FS
	added tree
	// origins holds the address that each copied file or folder came from.
	origins map[string]string
}

func (o *overlay) write(name string, data []byte) { o.added[name] = &fstest.MapFile{Data: data} }

// mount copies a folder of a download to dir. It leaves out Sluice's settings,
// so that a source has no say in how it is reviewed.
func (o *overlay) mount(dir string, files tree, from, origin string) {
	o.origins[dir] = origin
	for name, file := range files {
		if below, ok := strings.CutPrefix(name, from+"/"); ok && !config.IsFileName(path.Base(name)) {
			o.added[path.Join(dir, below)] = file
		}
	}
}

// ask puts a question about a name to the layer that has it. A folder is the
// repository's, unless only the added files make it.
func ask[T any](o *overlay, name string, question func(fs.FS, string) (T, error)) (T, error) {
	if o.added[name] == nil {
		if answer, err := question(o.base, name); !errors.Is(err, fs.ErrNotExist) || len(o.added) == 0 {
			return answer, err
		}
	}
	return question(o.added, name)
}

// Context is the repository's.
func (o *overlay) Context() context.Context { return render.Context(o.base) }

func (o *overlay) Open(name string) (fs.File, error)      { return ask(o, name, fs.FS.Open) }
func (o *overlay) ReadLink(name string) (string, error)   { return ask(o, name, fs.ReadLink) }
func (o *overlay) Lstat(name string) (fs.FileInfo, error) { return ask(o, name, fs.Lstat) }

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
