package git

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Draft is a View with edits on top, which its reads see. The edits are held in
// memory, and reach a repository only when the Draft was given to a Change's Edit.
// It is not safe for concurrent use.
type Draft struct {
	snapshot
	base *View
	// original holds, for each path that now differs, its entry in base.
	original map[string]entry
	prints   *fingerprints
}

// Draft returns a new draft with no edits.
func (v *View) Draft() *Draft {
	d := &Draft{snapshot: v.snapshot, base: v, original: map[string]entry{}}
	if d.unsaved == nil {
		d.unsaved = new(sync.Map)
	}
	return d
}

// Fork returns a copy, whose further edits are its own.
func (d *Draft) Fork() *Draft {
	return &Draft{snapshot: d.snapshot, base: d.base, original: maps.Clone(d.original)}
}

// Base returns the files as they were before the edits. Within a batch that is
// the commit before this one, which may never land.
func (d *Draft) Base() *View { return d.base }

// Changed returns the sorted paths, after symlinks, that differ from Base.
func (d *Draft) Changed() []string { return slices.Sorted(maps.Keys(d.original)) }

// WriteFile sets a file's content, making it and its folders if need be. It
// keeps the mode of a file that exists, and writes through symlinks.
func (d *Draft) WriteFile(name string, data []byte) error {
	return pathError("write", name, d.write(name, data))
}

func (d *Draft) write(name string, data []byte) error {
	if len(data) > MaxFileBytes {
		return ErrTooLarge
	}
	t, err := d.editable(name, true)
	if err != nil {
		return err
	}
	blob := d.keep(newObject(blobObject, bytes.Clone(data)))
	return d.replace(t, entry{name: t.last().name, mode: cmp.Or(t.last().mode, modeFile), id: blob})
}

// Remove deletes a file, or a symlink itself, and the folders that it leaves empty.
func (d *Draft) Remove(name string) error { return pathError("remove", name, d.remove(name)) }

func (d *Draft) remove(name string) error {
	t, err := d.editable(name, false)
	if err != nil {
		return err
	}
	if t.last().mode == "" {
		return fs.ErrNotExist
	}
	return d.replace(t, entry{name: t.last().name})
}

// editable resolves a name at which a commit may hold a file.
func (d *Draft) editable(name string, follow bool) (trail, error) {
	t, err := d.walk(name, follow)
	if err != nil {
		return nil, err
	}
	for _, e := range t {
		if e.mode == modeSubmodule {
			return nil, errors.New("the path is in a submodule")
		}
		if reserved(e.name) {
			return nil, fs.ErrInvalid
		}
	}
	if t.last().isDir() {
		return nil, syscall.EISDIR
	}
	return t, nil
}

// reserved reports whether git would refuse to check the name out.
func reserved(name string) bool {
	name = strings.ToLower(strings.TrimRight(name, ". "))
	return name == ".git" || name == "git~1" || strings.ContainsRune(name, 0)
}

// replace puts e at the end of the trail, or removes what is there if e has no
// mode, and rewrites the trees above it.
func (d *Draft) replace(t trail, e entry) error {
	written := e
	for depth := len(t) - 2; depth >= 0; depth-- {
		entries, err := d.children(t[depth])
		if err != nil {
			return err
		}
		entries = slices.Clone(entries)
		i, found := search(entries, e.name)
		if found {
			entries = slices.Delete(entries, i, i+1)
		}
		if e.mode != "" {
			entries = slices.Insert(entries, i, e)
		}
		if e = (entry{name: t[depth].name}); len(entries) > 0 || depth == 0 {
			e.mode, e.id = modeDir, d.keep(newTree(entries))
		}
	}
	d.root, d.prints = e.id, nil
	name := t.path()
	if _, differs := d.original[name]; !differs {
		d.original[name] = t.last()
	}
	if d.original[name] == written {
		delete(d.original, name)
	}
	return nil
}

func (d *Draft) keep(o *object) string {
	d.unsaved.Store(o.id, o)
	return o.id
}
