// Package config finds the settings that apply to a folder.
//
// They are in .sluice.yaml or .sluice.yml, a section for each command. A command gets the
// nearest section of its name, in the folder or above it; sections of different
// files are never merged. This package checks the file's outline, and hands the
// section over undecoded, with the means to report a mistake at its place.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// fileNames are the names of Sluice's own file.
var fileNames = [2]string{".sluice.yaml", ".sluice.yml"}

// IsFileName reports whether a file of that name is Sluice's own.
func IsFileName(name string) bool { return slices.Contains(fileNames[:], name) }

// The sections of the file.
const (
	formatSection = "fmt"
	reviewSection = "review"
)

// kfixNames are files that hold the formatter's settings and nothing else.
var kfixNames = []string{".kfix.yaml", ".kfix.yml"}

// Finder looks for settings, and remembers the answer for each folder: all the
// folders under one file get the same *Section or error. It is safe for
// concurrent use.
type Finder struct {
	fsys fs.FS // nil for the disk
	wd   string

	mu      sync.Mutex
	answers map[question]answer
	// listed says, of each folder whose files are known, whether any holds settings.
	listed map[string]bool
}

type question struct{ dir, section string }

type answer struct {
	section *Section
	err     error
}

// OnDisk returns a Finder that takes paths of the operating system.
func OnDisk() *Finder {
	// Without a working directory, relative paths fail when they are opened.
	wd, _ := os.Getwd()
	return &Finder{wd: wd, answers: map[question]answer{}, listed: map[string]bool{}}
}

// In returns a Finder that takes paths of fsys, and never leaves it.
func In(fsys fs.FS) *Finder {
	return &Finder{fsys: fsys, answers: map[question]answer{}, listed: map[string]bool{}}
}

// Saw tells the Finder of a file, to spare it asking the disk about a folder with no settings. Whoever
// tells it of one file must tell it of all in that folder before the next question.
func (f *Finder) Saw(path string) {
	dir, name := filepath.Split(path)
	f.mu.Lock()
	defer f.mu.Unlock()
	dir = f.locate(dir)
	f.listed[dir] = f.listed[dir] || holdsSettings(name)
}

// Format returns the formatter's settings for a folder, or nil if there are none.
func (f *Finder) Format(dir string) (*Section, error) { return f.find(dir, formatSection) }

// Review returns the reviewer's settings for a folder, or nil if there are none.
func (f *Finder) Review(dir string) (*Section, error) { return f.find(dir, reviewSection) }

// Within returns a path relative to the folder of a section's file, which is
// what the globs and paths in the section are written against.
func (f *Finder) Within(s *Section, path string) string {
	if rel, err := filepath.Rel(s.Dir, f.locate(path)); err == nil {
		return rel
	}
	return path
}

func (f *Finder) locate(path string) string {
	if filepath.IsAbs(path) || f.wd == "" {
		return filepath.Clean(path)
	}
	return filepath.Join(f.wd, path)
}

func (f *Finder) find(dir, section string) (*Section, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.nearest(question{f.locate(dir), section})
	return a.section, a.err
}

func (f *Finder) nearest(q question) answer {
	a, known := f.answers[q]
	if known {
		return a
	}
	a.section, a.err = f.inFolder(q)
	if parent := filepath.Dir(q.dir); a.section == nil && a.err == nil && parent != q.dir {
		a = f.nearest(question{parent, q.section})
	}
	f.answers[q] = a
	return a
}

func (f *Finder) inFolder(q question) (*Section, error) {
	if has, known := f.listed[q.dir]; known && !has || f.showsNone(q.dir) {
		return nil, nil
	}
	s, err := f.readOwn(q.dir)
	if err != nil {
		return nil, err
	}
	if s != nil {
		if err := s.CheckKeys(s.Node, formatSection, reviewSection); err != nil {
			return nil, err
		}
		if s.Node = s.Node.Get(q.section); s.Node != nil {
			return s, nil
		}
	}
	if q.section == formatSection {
		for _, name := range kfixNames {
			if s, err := f.read(q.dir, name); s != nil || err != nil {
				return s, err
			}
		}
	}
	return nil, nil
}

// showsNone reports whether fsys lists a folder, and no settings in it.
func (f *Finder) showsNone(dir string) bool {
	if f.fsys == nil {
		return false
	}
	entries, err := fs.ReadDir(f.fsys, dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return holdsSettings(entry.Name()) })
}

func holdsSettings(name string) bool { return IsFileName(name) || slices.Contains(kfixNames, name) }

// readOwn refuses a folder with both names, where one file would be ignored.
func (f *Finder) readOwn(dir string) (*Section, error) {
	s, err := f.read(dir, fileNames[0])
	if err != nil {
		return nil, err
	}
	other, err := f.read(dir, fileNames[1])
	if s != nil && other != nil {
		return nil, &source.Error{Path: other.Path, Err: errors.New("the folder also has " + fileNames[0] + "; keep one of the two")}
	}
	return cmp.Or(s, other), err
}

// read returns a whole file as a section, or nil if there is no such file.
func (f *Finder) read(dir, name string) (*Section, error) {
	s := &Section{Path: filepath.Join(dir, name), Dir: dir}
	file, err := f.open(s.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if f.fsys == nil {
		s.Path = source.Relative(s.Path)
	}
	if err != nil {
		return nil, &source.Error{Path: s.Path, Err: err}
	}
	defer func() { _ = file.Close() }()
	content, err := source.ReadFrom(s.Path, file)
	if err != nil {
		return nil, err
	}
	if s.File, err = yamldoc.Parse(content); err != nil {
		return nil, &source.Error{Path: s.Path, Err: err}
	}
	for _, doc := range s.File.Documents {
		switch {
		case doc.Root.IsNull():
		case s.Node != nil:
			return nil, s.Errorf(doc.Root, "the settings must be one document")
		default:
			s.Node = doc.Root
		}
	}
	return s, nil
}

func (f *Finder) open(path string) (fs.File, error) {
	if f.fsys != nil {
		return f.fsys.Open(path)
	}
	return os.Open(path)
}
