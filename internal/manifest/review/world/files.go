package world

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// ConcurrentFS is a file system that says that it is safe for concurrent use. Another is read by one goroutine at a time.
type ConcurrentFS interface {
	fs.FS
	Concurrent()
}

// files reads and parses each file once. Only get and prepare are safe for concurrent use, and only with each other.
type files struct {
	fsys fs.FS
	// folders holds the types of the entries of each folder that was listed.
	folders map[string]map[string]fs.FileMode

	mu   sync.Mutex
	read map[string]*file
	// shared holds what another revision has parsed. It may be nil.
	shared map[string]*file
	// copies lets files with the same bytes be parsed once. It is set while many are prepared.
	copies map[[sha256.Size]byte]func() *file
}

func newFiles(fsys fs.FS) *files {
	return &files{fsys: fsys, folders: map[string]map[string]fs.FileMode{}, read: map[string]*file{}}
}

// file is a source file. Where it does not parse, text is still set.
type file struct {
	name string
	text string
	yaml *yamldoc.File
	err  error
	// unparsed is set for a long file, whose yaml has no documents yet.
	unparsed bool
}

func (s *files) entries(dir string) map[string]fs.FileMode {
	entries, listed := s.folders[dir]
	if !listed {
		// A folder that cannot be listed is reported when something in it is read.
		found, _ := fs.ReadDir(s.fsys, dir)
		entries = make(map[string]fs.FileMode, len(found))
		for _, entry := range found {
			entries[entry.Name()] = entry.Type()
		}
		s.folders[dir] = entries
	}
	return entries
}

// stat returns the type of a file, following links.
func (s *files) stat(name string) (fs.FileMode, error) {
	if name == "." {
		return fs.ModeDir, nil
	}
	if mode, ok := s.entries(path.Dir(name))[path.Base(name)]; ok && mode&fs.ModeSymlink == 0 {
		return mode, nil
	}
	_, info, err := render.Resolve(s.fsys, name)
	if err != nil {
		return 0, err
	}
	return info.Mode(), nil
}

// lacks reports whether the folders' listings show that a file is not there. It spares stat's search for links.
func (s *files) lacks(name string) bool {
	if name == "." || !fs.ValidPath(name) {
		return false
	}
	if s.lacks(path.Dir(name)) {
		return true
	}
	entries := s.entries(path.Dir(name))
	_, has := entries[path.Base(name)]
	return !has && len(entries) > 0
}

// find returns the first of the names that a folder holds, as a path.
func (s *files) find(dir string, names ...string) string {
	entries := s.entries(dir)
	for _, name := range names {
		if _, ok := entries[name]; ok {
			return path.Join(dir, name)
		}
	}
	return ""
}

// above returns the paths of the names in the folders above a file, nearest first.
func (s *files) above(name string, names ...string) []string {
	var found []string
	if name == "." {
		return nil
	}
	for dir := path.Dir(name); ; {
		if file := s.find(dir, names...); file != "" {
			found = append(found, file)
		}
		if dir == "." {
			return found
		}
		// It is clean already, and cleaning is most of the work of path.Dir.
		dir = cmp.Or(dir[:max(0, strings.LastIndexByte(dir, '/'))], ".")
	}
}

func (s *files) get(name string) *file {
	f := s.prepare(name)
	if f.unparsed {
		f = s.keep(parseFile(name, []byte(f.text)))
	}
	return f
}

// long returns a long file that has not been parsed, or nil.
func (s *files) long(name string) *file {
	if f := s.prepare(name); f.unparsed {
		return f
	}
	return nil
}

// prepare reads a file, and parses it unless it is long.
func (s *files) prepare(name string) *file { return s.prepareWith(name, &bytes.Buffer{}) }

// prepareWith reads into a buffer, and keeps no part of it.
func (s *files) prepareWith(name string, room *bytes.Buffer) *file {
	s.mu.Lock()
	f := s.read[name]
	if f != nil {
		s.mu.Unlock()
		return f
	}
	same := s.shared[name]
	_, concurrent := s.fsys.(ConcurrentFS)
	if concurrent {
		s.mu.Unlock()
	}
	data, err := s.contentIn(name, room)
	if !concurrent {
		s.mu.Unlock()
	}
	if err == nil && same != nil && same.text == string(data) {
		return s.keep(same)
	}
	if err != nil {
		return s.keep(&file{name: name, err: err})
	}
	if len(data) > longFile {
		if decoded, err := yamldoc.Decode(data); err == nil {
			return s.keep(&file{name: name, text: decoded.Text, yaml: decoded, unparsed: true})
		}
	}
	return s.keep(s.parse(name, data))
}

// prepareAll prepares many files side by side.
func (s *files) prepareAll(ctx context.Context, names []string) error {
	s.copies = map[[sha256.Size]byte]func() *file{}
	defer func() { s.copies = nil }()
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(names)) {
		workers.Go(func() {
			var room bytes.Buffer
			for i := int(next.Add(1)) - 1; i < len(names) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				s.prepareWith(names[i], &room)
			}
		})
	}
	workers.Wait()
	return ctx.Err()
}

// parse lets the copies of a file, such as one in each cluster's folder, share their nodes.
func (s *files) parse(name string, data []byte) *file {
	if s.copies == nil {
		return parseFile(name, data)
	}
	sum := sha256.Sum256(data)
	s.mu.Lock()
	parsed := s.copies[sum]
	if parsed == nil {
		parsed = sync.OnceValue(func() *file { return parseFile(name, data) })
		s.copies[sum] = parsed
	}
	s.mu.Unlock()
	f := *parsed()
	f.name = name
	return &f
}

func (s *files) keep(f *file) *file {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read[f.name] = f; s.shared != nil && f.err == nil {
		s.shared[f.name] = f
	}
	return f
}

func parseFile(name string, data []byte) *file {
	f := &file{name: name}
	if f.yaml, f.err = yamldoc.Parse(data); f.err == nil {
		f.text = f.yaml.Text
		abridge(f.yaml)
	} else {
		// Without its zero bytes, UTF-16 can still be searched for keys.
		f.text = string(bytes.ReplaceAll(data, []byte{0}, nil))
	}
	return f
}

func (s *files) content(name string) ([]byte, error) { return s.contentIn(name, &bytes.Buffer{}) }

func (s *files) contentIn(name string, data *bytes.Buffer) ([]byte, error) {
	if mode, listed := s.folders[path.Dir(name)][path.Base(name)]; !listed || !mode.IsRegular() {
		info, err := fs.Lstat(s.fsys, name)
		if err != nil || info.Mode()&fs.ModeSymlink != 0 {
			if name, info, err = render.Resolve(s.fsys, name); err != nil {
				return nil, err
			}
		}
		if !info.Mode().IsRegular() {
			return nil, errors.New("not a regular file")
		}
	}
	opened, err := s.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > yamldoc.MaxSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", yamldoc.MaxSize>>20)
	}
	data.Reset()
	data.Grow(int(info.Size()) + bytes.MinRead)
	_, err = data.ReadFrom(io.LimitReader(opened, yamldoc.MaxSize+1))
	return data.Bytes(), err
}

// walk returns the files below dir that may hold manifests.
func (s *files) walk(dir string, skip func(name string, folder bool) bool) ([]string, error) {
	entries := s.entries(dir)
	if len(entries) == 0 {
		_, err := fs.ReadDir(s.fsys, dir)
		return nil, err
	}
	var found []string
	for _, base := range slices.Sorted(maps.Keys(entries)) {
		switch name, folder := path.Join(dir, base), entries[base].IsDir(); {
		case base == ".git" || base == "node_modules":
		case !folder && !MayHoldManifests(name), skip(name, folder):
		case folder:
			below, err := s.walk(name, skip)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		default:
			found = append(found, name)
		}
	}
	return found, nil
}

// MayHoldManifests reports whether a file that is found in a folder is worth reading.
func MayHoldManifests(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) || path.Base(name) == "Kustomization"
}

// problem describes why the file could not be parsed.
func (f *file) problem() Problem {
	p := Problem{Trouble: Unreadable, Place: Place{f.name, 1, 1}, Cause: f.err.Error()}
	if bad, ok := errors.AsType[*yamldoc.Error](f.err); ok {
		p.Place.Line, p.Place.Column, p.Cause = bad.Line, bad.Column, bad.Cause
	} else if bad, ok := errors.AsType[*fs.PathError](f.err); ok {
		p.Cause = bad.Err.Error()
	}
	return p
}

// document returns the first document that is not empty as an object that is
// no part of the world, or nil.
func (f *file) document(kind string) *Object {
	if f.err != nil {
		return nil
	}
	for _, doc := range f.yaml.Documents {
		if !doc.Root.IsNull() {
			return &Object{Kind: kind, Type: kind, File: f.name, root: doc.Root, locator: written{file: f}}
		}
	}
	return nil
}
