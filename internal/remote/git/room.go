package git

import (
	"errors"
	"os"
	"syscall"
)

// trialBytes is how much a disk must take not to count as full.
const trialBytes = 256 << 10

// withRoom runs a write to the cache folder. While it fails because the disk is full, the idle
// caches used longest ago are deleted, half of their bytes at a time, and it is run again.
func (e *Engine) withRoom(spared *Repo, write func() error) error {
	for {
		err := write()
		// Git does not pass its errno on, but what it has half written still fills the disk.
		_, byGit := errors.AsType[*exitError](err)
		if full := noSpace(err) || byGit && noSpace(e.tryWriting()); !full || !e.makeRoom(spared) {
			return err
		}
	}
}

func noSpace(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// tryWriting also meets a quota and a lack of inodes, which the free space does not show.
func (e *Engine) tryWriting() error {
	if err := os.MkdirAll(e.scratchRoot(), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(e.scratchRoot(), "tmp_")
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, trialBytes))
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}

// makeRoom reports whether it has deleted a cache.
func (e *Engine) makeRoom(spared *Repo) bool {
	u := &e.usage
	u.mu.Lock()
	defer u.mu.Unlock()
	u.measure(e.options.CacheDir)
	caches, others := len(u.sizes), u.total()-u.sizes[spared.dir]
	if err := e.evictOldest(others/2+1, spared); err != nil {
		e.options.Log.Info("Cannot delete a git cache", "cause", err.Error())
	}
	if len(u.sizes) == caches {
		return false
	}
	e.options.Log.Info("The disk is full, so idle git caches were deleted", "caches", caches-len(u.sizes))
	return true
}
