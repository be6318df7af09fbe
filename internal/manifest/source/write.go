package source

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Replace gives a file new content in one step, so that a reader or a crash
// finds the old or the new and never a part. The file keeps its mode and, where
// that is allowed, its owner. Of a link, the file that it leads to is replaced.
func Replace(path string, content []byte) error {
	if err := replace(path, content); err != nil {
		return &Error{path, err}
	}
	return nil
}

func replace(path string, content []byte) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode()&os.ModeSymlink != 0 {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		return replace(path, content)
	}
	if !info.Mode().IsRegular() {
		return errors.New("only a regular file can be rewritten")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".sluice-*.tmp")
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		// Only root may give a file away. For others it becomes theirs, as in an editor.
		_ = draft.Chown(int(owner.Uid), int(owner.Gid))
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Chmod(info.Mode()), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}
