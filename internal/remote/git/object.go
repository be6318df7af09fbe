package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	commitObject = "commit"
	treeObject   = "tree"
	blobObject   = "blob"

	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeDir        = "40000"
	modeSubmodule  = "160000"

	// MaxFileBytes is the size of the largest file that can be read or written.
	MaxFileBytes = 32 << 20

	// generationBytes is half of the memory that parsed objects may take.
	generationBytes = 16 << 20
)

// object is an immutable git object.
type object struct {
	id, kind string
	data     []byte
	// entries are a tree's, sorted by name.
	entries []entry
}

// entry is a name in a tree. The zero value stands for none.
type entry struct{ name, mode, id string }

func (e entry) isDir() bool { return e.mode == modeDir }

func (e entry) isRegular() bool { return strings.HasPrefix(e.mode, "100") }

var emptyTree = newTree(nil)

func newObject(kind string, data []byte) *object {
	hash := sha1.New()
	hash.Write(fmt.Appendf(nil, "%s %d\x00", kind, len(data)))
	hash.Write(data)
	return &object{id: hex.EncodeToString(hash.Sum(nil)), kind: kind, data: data}
}

// newTree encodes entries that are sorted by name.
func newTree(entries []entry) *object {
	// Git sorts a folder as if its name ended in a slash.
	key := func(e entry) string {
		if e.isDir() {
			return e.name + "/"
		}
		return e.name
	}
	ordered := slices.Clone(entries)
	slices.SortFunc(ordered, func(a, b entry) int { return strings.Compare(key(a), key(b)) })
	var data []byte
	for _, e := range ordered {
		data = append(append(append(append(data, e.mode...), ' '), e.name...), 0)
		data, _ = hex.AppendDecode(data, []byte(e.id)) // IDs come from hex.EncodeToString.
	}
	tree := newObject(treeObject, data)
	tree.entries = entries
	return tree
}

func parseTree(data []byte) ([]entry, error) {
	var entries []entry
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		digits, name, _ := strings.Cut(string(header), " ")
		bits, err := strconv.ParseUint(digits, 8, 16)
		if err != nil || len(rest) < sha1.Size || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, errors.New("a tree is malformed")
		}
		entries = append(entries, entry{name: name, mode: canonicalMode(bits), id: hex.EncodeToString(rest[:sha1.Size])})
		data = rest[sha1.Size:]
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// canonicalMode reads a mode as git does. Other programs have written such as 040000 and 100664.
func canonicalMode(bits uint64) string {
	switch kind := bits & 0o170000; {
	case kind == 0o100000 && bits&0o100 != 0:
		return modeExecutable
	case kind == 0o100000:
		return modeFile
	case kind == 0o120000:
		return modeLink
	case kind == 0o040000:
		return modeDir
	}
	return modeSubmodule
}

func search(entries []entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
}

// tree returns the ID of a commit's tree.
func (o *object) tree() string {
	line, _, _ := bytes.Cut(o.data, []byte("\n"))
	return objectID.FindString(strings.TrimPrefix(string(line), "tree "))
}

// object returns an object of a commit, whatever that takes. name is its path
// if it is a blob, and otherwise empty.
func (r *Repo) object(ctx context.Context, from source, id, name string) (o *object, err error) {
	err = r.repairing(ctx, from, func() error {
		if o, err = r.cached(id); name != "" && errors.Is(err, errMissing) {
			if err = r.fetchBlobs(ctx, from.commit, id, name); err == nil {
				o, err = r.cached(id)
			}
		}
		return err
	})
	return o, err
}

// cached returns an object from memory or disk.
func (r *Repo) cached(id string) (*object, error) {
	if o := r.engine.objects.get(r, id); o != nil {
		return o, nil
	}
	o, err := r.reader.read(id)
	if err == nil {
		r.engine.objects.put(r, o)
	}
	return o, err
}

// objectCache keeps recently used objects, in two generations. Keys include the
// Repo so that one credential never reads what only another may.
type objectCache struct {
	mu         sync.Mutex
	young, old map[objectKey]*object
	bytes      int
}

type objectKey struct {
	repo *Repo
	id   string
}

func (c *objectCache) get(r *Repo, id string) *object {
	c.mu.Lock()
	young, old := c.young[objectKey{r, id}], c.old[objectKey{r, id}]
	c.mu.Unlock()
	if young != nil {
		return young
	}
	if old != nil {
		c.put(r, old)
	}
	return old
}

func (c *objectCache) put(r *Repo, o *object) {
	size := 256 + len(o.data) + 128*len(o.entries)
	if size > generationBytes/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += size; c.young == nil || c.bytes > generationBytes {
		c.young, c.old, c.bytes = map[objectKey]*object{}, c.young, size
	}
	c.young[objectKey{r, o.id}] = o
}
