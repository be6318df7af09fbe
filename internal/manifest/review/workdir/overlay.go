package workdir

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"testing/fstest"
)

// overlay is a file system in which some files are replaced, added or hidden.
type overlay struct {
	below  fs.FS
	hidden map[string]bool
	// added holds, by folder and then by name, the files that were put and the folders above them.
	added map[string]map[string]addition
}

type addition struct {
	mode    fs.FileMode
	content func() ([]byte, error)
}

func newOverlay(below fs.FS) *overlay {
	return &overlay{below, map[string]bool{}, map[string]map[string]addition{}}
}

func (o *overlay) put(name string, mode fs.FileMode, content func() ([]byte, error)) {
	for a := (addition{mode, sync.OnceValues(content)}); name != "."; name, a = path.Dir(name), (addition{mode: fs.ModeDir}) {
		if o.added[path.Dir(name)] == nil {
			o.added[path.Dir(name)] = map[string]addition{}
		}
		o.added[path.Dir(name)][path.Base(name)] = a
	}
}

// holder returns the file system that answers for a name, and the name in it.
func (o *overlay) holder(name string, withContent bool) (fs.FS, string, error) {
	a, added := o.added[path.Dir(name)][path.Base(name)]
	switch {
	case !added && o.hidden[name]:
		return nil, "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case !added:
		return o.below, name, nil
	}
	file := &fstest.MapFile{Mode: a.mode}
	var err error
	if withContent && a.content != nil {
		file.Data, err = a.content()
	}
	return fstest.MapFS{path.Base(name): file}, path.Base(name), err
}

func (o *overlay) Open(name string) (fs.File, error) {
	fsys, name, err := o.holder(name, true)
	if err != nil {
		return nil, err
	}
	return fsys.Open(name)
}

func (o *overlay) Lstat(name string) (fs.FileInfo, error) {
	fsys, name, err := o.holder(name, false)
	if err != nil {
		return nil, err
	}
	return fs.Lstat(fsys, name)
}

func (o *overlay) ReadLink(name string) (string, error) {
	fsys, name, err := o.holder(name, true)
	if err != nil {
		return "", err
	}
	return fs.ReadLink(fsys, name)
}

func (o *overlay) ReadDir(dir string) ([]fs.DirEntry, error) {
	below, err := fs.ReadDir(o.below, dir)
	if err != nil && o.added[dir] == nil {
		return nil, err
	}
	byName := map[string]fs.DirEntry{}
	for _, entry := range below {
		if !o.hidden[path.Join(dir, entry.Name())] {
			byName[entry.Name()] = entry
		}
	}
	for name := range o.added[dir] {
		info, err := o.Lstat(path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		byName[name] = fs.FileInfoToDirEntry(info)
	}
	var entries []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries = append(entries, byName[name])
	}
	return entries, nil
}
