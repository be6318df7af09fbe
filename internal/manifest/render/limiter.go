package render

import (
	"context"
	"io/fs"
	"sync"
)

// classes are the sizes at which a rendering needs a place, by the bytes that it has read, and
// how many places each has. Parsed YAML takes about a hundred times the room of its text.
var classes = [...]struct{ bytes, places int64 }{{32 << 10, 16}, {512 << 10, 4}}

// Limiter bounds the memory of concurrent renderings. A small one never waits, and a larger one
// waits only for those of its own class. A tenant may take half of a class's places, so that
// its queue, or its slow repository, holds no other tenant up. It is safe for concurrent use.
type Limiter struct {
	all     places
	tenants sync.Map
}

// places has a semaphore for each class.
type places [len(classes)]chan struct{}

func newPlaces(divisor int64) (p places) {
	for i, class := range classes {
		p[i] = make(chan struct{}, class.places/divisor)
	}
	return p
}

// NewLimiter returns a limiter with every place free.
func NewLimiter() *Limiter { return &Limiter{all: newPlaces(1)} }

// Share is one tenant's use of a [Limiter]. The zero value limits nothing.
type Share struct{ own, all places }

// For returns a tenant's share, which is the zero one if l is nil.
func (l *Limiter) For(tenant string) Share {
	if l == nil {
		return Share{}
	}
	own, known := l.tenants.Load(tenant)
	if !known {
		own, _ = l.tenants.LoadOrStore(tenant, newPlaces(2))
	}
	return Share{own.(places), l.all}
}

// Turn is one rendering's claim to a place. The rendering must not start another before it
// ends. Files may be read concurrently.
type Turn struct {
	share Share

	mu   sync.Mutex
	read int64
	// class is one more than the index of the place that it holds, or zero.
	class int
	ended bool
}

// Begin starts a turn, which holds nothing until enough of its files are read.
func (s Share) Begin() *Turn { return &Turn{share: s} }

// Files returns files whose reading waits for a place, or until their [Context] ends.
func (t *Turn) Files(fsys fs.FS) fs.FS {
	if t.share == (Share{}) {
		return fsys
	}
	return metered{fsys, t}
}

// End gives the place up. The files can still be read, and no longer wait.
func (t *Turn) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave()
	t.ended = true
}

// Limited runs one rendering in a turn of its own.
func Limited[In, Out any](s Share, build func(fs.FS, In) (Out, error), fsys fs.FS, in In) (Out, error) {
	turn := s.Begin()
	defer turn.End()
	return build(turn.Files(fsys), in)
}

func (t *Turn) leave() {
	if t.class > 0 {
		<-t.share.all[t.class-1]
		<-t.share.own[t.class-1]
		t.class = 0
	}
}

// charge gives up a smaller place before it waits for a larger, so that nobody waits for it meanwhile.
func (t *Turn) charge(ctx context.Context, bytes int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.read += bytes
	needed := t.class
	for needed < len(classes) && t.read >= classes[needed].bytes {
		needed++
	}
	if needed == t.class || t.ended {
		return nil
	}
	t.leave()
	own, all := t.share.own[needed-1], t.share.all[needed-1]
	select {
	case own <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case all <- struct{}{}:
		t.class = needed
		return nil
	case <-ctx.Done():
		<-own
		return ctx.Err()
	}
}

// Context returns the context with which files stop working, if they have a method that tells.
func Context(fsys fs.FS) context.Context {
	if bound, ok := fsys.(interface{ Context() context.Context }); ok {
		return bound.Context()
	}
	return context.Background()
}

// metered charges a turn for each file that is opened.
type metered struct {
	files fs.FS
	turn  *Turn
}

func (m metered) Open(name string) (fs.File, error) {
	file, err := m.files.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.IsDir() {
		err = m.turn.charge(Context(m.files), info.Size())
	}
	if err != nil {
		_ = file.Close() // Nothing was read from it.
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

func (m metered) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(m.files, name) }
func (m metered) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(m.files, name) }
func (m metered) Lstat(name string) (fs.FileInfo, error)     { return fs.Lstat(m.files, name) }
func (m metered) ReadLink(name string) (string, error)       { return fs.ReadLink(m.files, name) }
