package git

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxPacks is the number of packs over which a cache is compacted.
const maxPacks = 32

var cacheName = regexp.MustCompile(`^[0-9a-f]{32}\.git$`)

// sweep clears away the half-written packs of a git that failed or was killed.
func (r *Repo) sweep() {
	files, _ := os.ReadDir(r.packDir()) // There are none in a new cache.
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "tmp_") {
			_ = os.Remove(filepath.Join(r.packDir(), file.Name())) // It only takes room.
		}
	}
}

// prepare readies the cache for a fetch, and makes the repository if it is not there.
func (r *Repo) prepare() error {
	r.sweep()
	if _, err := os.Stat(filepath.Join(r.dir, "HEAD")); err == nil {
		return nil
	}
	r.reader.close()
	return r.engine.withRoom(r, func() error {
		return errors.Join(
			os.MkdirAll(r.packDir(), 0o700),
			os.MkdirAll(filepath.Join(r.dir, "refs"), 0o700),
			writeAtomically(filepath.Join(r.dir, "config"), []byte("[core]\n\trepositoryformatversion = 1\n\tbare = true\n")),
			writeAtomically(filepath.Join(r.dir, "HEAD"), []byte("ref: refs/heads/unborn\n")),
		)
	})
}

// unlock removes the lock files of a git that was killed. Only fetches take
// locks, and the caller excludes those.
func (r *Repo) unlock() error {
	err := filepath.WalkDir(r.dir, func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".lock") {
			return os.Remove(name)
		}
		return nil // What cannot be read holds no lock that git could see.
	})
	return errors.Join(err, r.prepare())
}

// reset replaces the cache with an empty one.
func (r *Repo) reset() error {
	r.engine.options.Log.Info("Rebuilding a git cache", "url", r.remote.url)
	return errors.Join(r.discard(), r.prepare())
}

func (r *Repo) discard() error {
	defer r.generation.Add(1)
	defer r.reader.close()
	return os.RemoveAll(r.dir)
}

func (r *Repo) packDir() string { return filepath.Join(r.dir, "objects", "pack") }

func writeAtomically(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	// Git takes no file whose name begins with a dot for a ref.
	f, err := os.CreateTemp(filepath.Dir(name), ".tmp_")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// tidy compacts the cache and enforces the size limit, in the background. It
// follows every write, so an idle engine needs no timer.
func (r *Repo) tidy() {
	if r.untidy.Add(1) > 1 {
		return
	}
	_ = r.engine.background(func() { // A closed engine has nothing to tidy.
		for pending := r.untidy.Load(); pending > 0; pending = r.untidy.Add(-pending) {
			if err := errors.Join(r.compact(), r.engine.enforceLimit(r)); err != nil && r.engine.ctx.Err() == nil {
				r.engine.options.Log.Info("Cannot tidy a git cache", "url", r.remote.url, "cause", r.quote(err.Error()))
			}
		}
	})
}

// compact merges the small packs into one. It goes by packs, not reachability,
// so it cannot take an object from under a reader, and it leaves a long
// history's large pack alone.
func (r *Repo) compact() error {
	packs := r.smallPacks()
	if len(packs) == 0 {
		return nil
	}
	return r.exclusively(r.engine.ctx, func() error {
		base := filepath.Join(r.packDir(), "pack")
		out, err := r.run(r.engine.ctx, command{
			args:  []string{"pack-objects", "--quiet", "--stdin-packs", "--delta-base-offset", "--threads=1", base},
			stdin: strings.Join(packs, ".pack\n") + ".pack\n",
		})
		if err != nil {
			return err
		}
		merged := "pack-" + strings.TrimSpace(out)
		if err := os.WriteFile(filepath.Join(r.packDir(), merged+".promisor"), nil, 0o600); err != nil {
			return err
		}
		for _, pack := range slices.DeleteFunc(packs, func(pack string) bool { return pack == merged }) {
			for _, extension := range []string{".idx", ".pack", ".promisor", ".rev", ".keep"} {
				err = errors.Join(err, os.RemoveAll(filepath.Join(r.packDir(), pack+extension)))
			}
		}
		return err
	})
}

// smallPacks names the packs to merge, if there are too many.
func (r *Repo) smallPacks() []string {
	files, _ := os.ReadDir(r.packDir()) // A deleted cache has no packs.
	sizes, total := map[string]int64{}, int64(0)
	for _, file := range files {
		if pack, ok := strings.CutSuffix(file.Name(), ".idx"); ok && strings.HasPrefix(pack, "pack-") {
			if info, err := os.Stat(filepath.Join(r.packDir(), pack+".pack")); err == nil {
				sizes[pack], total = info.Size(), total+info.Size()
			}
		}
	}
	if len(sizes) <= maxPacks {
		return nil
	}
	packs := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	// A pack that outweighs all the smaller ones is not worth rewriting yet.
	for len(packs) > maxPacks/2 && 2*sizes[packs[0]] > total {
		total, packs = total-sizes[packs[0]], packs[1:]
	}
	return packs
}

// usage is the size of every cache in the folder, an earlier process's too.
type usage struct {
	mu    sync.Mutex
	sizes map[string]int64
}

// measure finds the caches in a folder, and their sizes.
func (u *usage) measure(folder string) {
	u.sizes = map[string]int64{}
	entries, _ := os.ReadDir(folder) // A deleted folder has no caches.
	for _, entry := range entries {
		if dir := filepath.Join(folder, entry.Name()); cacheName.MatchString(entry.Name()) {
			u.sizes[dir] = sizeOf(dir)
		}
	}
}

func (u *usage) total() (total int64) {
	for _, size := range u.sizes {
		total += size
	}
	return total
}

// enforceLimit deletes the caches used longest ago until the rest fit. It
// spares those in use and the one that just grew, which is needed next.
func (e *Engine) enforceLimit(grown *Repo) error {
	u := &e.usage
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.sizes == nil {
		u.measure(e.options.CacheDir)
	}
	u.sizes[grown.dir] = sizeOf(grown.dir)
	return e.evictOldest(u.total()-e.options.MaxCacheBytes, grown)
}

// evictOldest deletes idle caches until it has freed so many bytes. The caller holds the
// lock of e.usage.
func (e *Engine) evictOldest(excess int64, spared *Repo) error {
	if excess <= 0 {
		return nil
	}
	u := &e.usage
	e.mu.Lock()
	repos := maps.Clone(e.repos)
	e.mu.Unlock()
	used := map[string]int64{}
	for dir, r := range repos {
		used[dir] = r.lastUsed.Load()
	}
	for _, dir := range slices.SortedFunc(maps.Keys(u.sizes), func(a, b string) int { return cmp.Compare(used[a], used[b]) }) {
		if excess <= 0 || dir == spared.dir {
			continue
		}
		if evicted, err := evict(dir, repos[dir]); err != nil {
			return err
		} else if evicted {
			excess -= u.sizes[dir]
			delete(u.sizes, dir)
		}
	}
	return nil
}

// evict deletes a cache unless it is in use. r is nil for one that nobody opened.
func evict(dir string, r *Repo) (bool, error) {
	if r == nil {
		return true, os.RemoveAll(dir)
	}
	select {
	case r.fetching <- struct{}{}:
		defer func() { <-r.fetching }()
	default:
		return false, nil
	}
	if r.users.Load() > 0 {
		return false, nil
	}
	return true, r.discard()
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil // Files come and go during the walk.
	})
	return size
}
