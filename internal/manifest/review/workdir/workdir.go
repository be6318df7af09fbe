// Package workdir presents the disk, and its state at an earlier commit, as the
// file systems that a review reads, and translates paths both ways.
package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// Dir is the working directory, within the folder that a review may read.
type Dir struct {
	// FS is the git repository that holds all the paths, or else the whole disk.
	FS fs.FS
	// Here is the working directory in FS.
	Here string

	root, wd string
	inGit    bool
	disk     *disk
	// wanted holds the files that git does not ignore, and the folders above them.
	wanted map[string]bool
}

// Open finds the root for some paths of the operating system.
func Open(paths []string) (*Dir, error) {
	wd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	d := &Dir{wd: resolve(wd), wanted: map[string]bool{}}
	first := d.wd
	if len(paths) > 0 {
		first = d.absolute(paths[0])
	}
	d.root, d.inGit = source.Root(first)
	for _, name := range paths {
		d.inGit = d.inGit && filepath.IsLocal(relative(d.root, d.absolute(name)))
	}
	if !d.inGit {
		d.root = filepath.VolumeName(d.wd) + string(filepath.Separator)
	}
	d.disk = newDisk(d.root)
	if d.FS, d.Here = d.disk, d.Name("."); !fs.ValidPath(d.Here) {
		d.Here = "."
	}
	return d, nil
}

// resolve removes the links from as much of a path as exists.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolve(parent), filepath.Base(name))
	}
	return name
}

func (d *Dir) absolute(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(d.wd, name)
	}
	return resolve(name)
}

func relative(base, name string) string {
	if rel, err := filepath.Rel(base, name); err == nil {
		return rel
	}
	return name
}

// Name returns the name in FS of a path of the operating system.
func (d *Dir) Name(osPath string) string {
	return filepath.ToSlash(relative(d.root, d.absolute(osPath)))
}

// Path returns the path for people of a name in FS: from the working directory
// within one repository or below it, and otherwise absolute.
func (d *Dir) Path(name string) string {
	full := filepath.Join(d.root, filepath.FromSlash(name))
	if rel := relative(d.wd, full); filepath.IsLocal(rel) || d.inGit && filepath.IsLocal(relative(d.root, d.wd)) {
		return filepath.ToSlash(rel)
	}
	return filepath.ToSlash(full)
}

// Shorten rewrites the names in a message as Path would, where they are below the working directory.
func (d *Dir) Shorten(message string) string {
	if d.Here == "." || !strings.Contains(message, d.Here) {
		return message
	}
	return strings.TrimPrefix(strings.NewReplacer(" "+d.Here+"/", " ", "'"+d.Here+"/", "'").Replace(" "+message), " ")
}

// Select walks the paths as git would, for Skip to answer by. It returns the
// files found, and an error for each path that cannot be read.
func (d *Dir) Select(paths []string) ([]string, []error) {
	folders := map[string]string{}
	nameOf := func(folder string) string {
		if folders[folder] == "" {
			folders[folder] = d.Name(folder)
		}
		return folders[folder]
	}
	keep := func(name string) bool { return world.MayHoldManifests(filepath.ToSlash(name)) }
	files, errs := source.WalkShowing(paths, keep, func(folder string, entries []fs.DirEntry) {
		name := nameOf(folder)
		d.disk.listings[name] = entries
		for _, entry := range entries {
			if entry.IsDir() {
				folders[filepath.Join(folder, entry.Name())] = path.Join(name, entry.Name())
			}
		}
	})
	found := make([]string, len(files))
	for i, file := range files {
		for name := path.Join(nameOf(filepath.Dir(file.Path)), filepath.Base(file.Path)); !d.wanted[name]; name = path.Dir(name) {
			d.wanted[name] = true
		}
		found[i] = file.Path
	}
	return found, errs
}

// Repository returns a function that lists the files which git does not ignore, or nil outside a repository.
func (d *Dir) Repository() func() []string {
	if !d.inGit {
		return nil
	}
	return func() []string {
		// What cannot be read here is not under review.
		files, _ := source.Walk([]string{d.root}, nil)
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = filepath.ToSlash(relative(d.root, file.Path))
		}
		return names
	}
}

// Skip reports whether Select passed over a file or folder. One that is not on
// the disk belongs to an earlier commit, and is wanted.
func (d *Dir) Skip(name string, _ bool) bool {
	if d.wanted[name] {
		return false
	}
	_, err := os.Lstat(filepath.Join(d.root, filepath.FromSlash(name)))
	return !errors.Is(err, fs.ErrNotExist)
}

// Add puts a file that is not on the disk into the working directory, and returns its name.
func (d *Dir) Add(base string, content []byte) string {
	name, with := path.Join(d.Here, base), newOverlay(d.FS)
	with.put(name, 0, func() ([]byte, error) { return content, nil })
	d.FS = with
	return name
}

// With returns FS with some files replaced.
func (d *Dir) With(files map[string][]byte) fs.FS {
	with := newOverlay(d.FS)
	for name, content := range files {
		with.put(name, 0, func() ([]byte, error) { return content, nil })
	}
	return with
}
