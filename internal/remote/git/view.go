package git

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"
)

const maxLinks = 40

// View is a commit as a read-only file system. It follows symlinks within the
// repository and shows a [Submodule] as an empty folder. It needs no closing, and
// stops working when the context that it came from ends. One with no Commit is empty.
type View struct {
	Commit, Branch string
	// Cached is true if the remote was not asked.
	Cached bool
	snapshot
}

var _ interface {
	fs.ReadFileFS
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
} = (*View)(nil)

// snapshot is the file system behind a View or a Draft.
type snapshot struct {
	ctx  context.Context
	repo *Repo
	from source
	// root is the top tree, or "" for that of from.commit.
	root string
	// unsaved holds, by ID, the objects that exist only in memory. It may be nil.
	unsaved *sync.Map
}

func (r *Repo) view(ctx context.Context, branch, commit string, cached bool) *View {
	return &View{Commit: commit, Branch: branch, Cached: cached, snapshot: snapshot{ctx: ctx, repo: r, from: source{branch, commit}}}
}

// Context returns the context with which the files stop working.
func (s *snapshot) Context() context.Context { return s.ctx }

func (s *snapshot) object(id, blobPath string) (*object, error) {
	if err := s.repo.engine.interrupted(s.ctx); err != nil {
		return nil, err
	}
	if id == emptyTree.id {
		return emptyTree, nil
	}
	if s.unsaved != nil {
		if o, ok := s.unsaved.Load(id); ok {
			return o.(*object), nil
		}
	}
	return s.repo.object(s.ctx, s.from, id, blobPath)
}

func (s *snapshot) top() (entry, error) {
	if s.root != "" {
		return entry{name: ".", mode: modeDir, id: s.root}, nil
	}
	if s.from.commit == "" {
		return entry{name: ".", mode: modeDir, id: emptyTree.id}, nil
	}
	commit, err := s.object(s.from.commit, "")
	if err != nil {
		return entry{}, err
	}
	return entry{name: ".", mode: modeDir, id: commit.tree()}, nil
}

// children lists a folder. One that does not exist yet, or a submodule, is empty.
func (s *snapshot) children(dir entry) ([]entry, error) {
	switch {
	case dir.mode == "" || dir.mode == modeSubmodule:
		return nil, nil
	case !dir.isDir():
		return nil, syscall.ENOTDIR
	}
	tree, err := s.object(dir.id, "")
	if err != nil {
		return nil, err
	}
	return tree.entries, nil
}

// trail is the entries from the top folder down to a path, with no symlink
// among the folders. Entries that do not exist have only a name.
type trail []entry

func (t trail) last() entry { return t[len(t)-1] }

func (t trail) path() string {
	names := make([]string, len(t))
	for i, e := range t {
		names[i] = e.name
	}
	return path.Join(names...)
}

// walk resolves a name as the kernel would. follow says whether a symlink at
// the end is followed too.
func (s *snapshot) walk(name string, follow bool) (trail, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	top, err := s.top()
	if err != nil {
		return nil, err
	}
	t, rest := trail{top}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		if t, err = s.step(t, rest[0]); err != nil {
			return nil, err
		}
		if rest = rest[1:]; t.last().mode != modeLink || len(rest) == 0 && !follow {
			continue
		}
		if links++; links > maxLinks {
			return nil, syscall.ELOOP
		}
		target, err := s.object(t.last().id, t.path())
		switch {
		case err != nil:
			return nil, err
		case len(target.data) > 4096:
			return nil, syscall.ENAMETOOLONG
		case bytes.HasPrefix(target.data, []byte("/")):
			return nil, ErrOutside
		}
		t, rest = t[:len(t)-1], append(strings.Split(string(target.data), "/"), rest...)
	}
	return t, nil
}

func (s *snapshot) step(t trail, name string) (trail, error) {
	entries, err := s.children(t.last())
	switch {
	case err != nil:
		return nil, err
	case name == "" || name == ".":
		return t, nil
	case name == ".." && len(t) == 1:
		return nil, ErrOutside
	case name == ".." && t.last().mode == "":
		return nil, fs.ErrNotExist
	case name == "..":
		return t[:len(t)-1], nil
	}
	if i, found := search(entries, name); found {
		return append(t, entries[i]), nil
	}
	return append(t, entry{name: name}), nil
}

// find returns what exists at name.
func (s *snapshot) find(name string, follow bool) (*node, error) {
	t, err := s.walk(name, follow)
	if err != nil {
		return nil, err
	}
	if t.last().mode == "" {
		return nil, fs.ErrNotExist
	}
	return &node{files: s, entry: t.last(), name: path.Base(name), path: t.path()}, nil
}

// at applies read to what is at name, and names the path in any error.
func at[T any](s *snapshot, op, name string, follow bool, read func(*node) (T, error)) (result T, err error) {
	n, err := s.find(name, follow)
	if err == nil {
		result, err = read(n)
	}
	return result, pathError(op, name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// Open implements fs.FS.
func (s *snapshot) Open(name string) (fs.File, error) { return at(s, "open", name, true, (*node).open) }

// ReadFile implements fs.ReadFileFS.
func (s *snapshot) ReadFile(name string) ([]byte, error) {
	data, err := at(s, "read", name, true, (*node).content)
	return bytes.Clone(data), err
}

// ReadDir implements fs.ReadDirFS.
func (s *snapshot) ReadDir(name string) ([]fs.DirEntry, error) {
	return at(s, "readdir", name, true, (*node).list)
}

// Stat implements fs.StatFS.
func (s *snapshot) Stat(name string) (fs.FileInfo, error) {
	return at(s, "stat", name, true, (*node).Info)
}

// Lstat implements fs.ReadLinkFS.
func (s *snapshot) Lstat(name string) (fs.FileInfo, error) {
	return at(s, "lstat", name, false, (*node).Info)
}

// ReadLink implements fs.ReadLinkFS.
func (s *snapshot) ReadLink(name string) (string, error) {
	return at(s, "readlink", name, false, func(n *node) (string, error) {
		if n.entry.mode != modeLink {
			return "", fs.ErrInvalid
		}
		target, err := n.content()
		return string(target), err
	})
}
