package profile

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// Files are the files to find profiles for.
type Files struct {
	paths []string
	// read returns at most limit bytes of a file.
	read func(path string, limit int) ([]byte, error)
}

// FilesIn returns the files that paths name, as [source.Walk] finds them.
func FilesIn(paths []string) (Files, []error) {
	found, errs := source.Walk(paths, nil)
	files := Files{read: readStart}
	for _, file := range found {
		files.paths = append(files.paths, file.Path)
	}
	return files, errs
}

// ChangedFiles returns those of [source.Changed] that lie in paths, if any are
// given. A staged file is read as it is staged, and a deleted one as it was.
func ChangedFiles(ctx context.Context, paths []string, base string, staged bool) (Files, error) {
	changed, err := source.Changed(ctx, base, staged)
	if err != nil {
		return Files{}, err
	}
	before := "HEAD"
	if base != "" {
		if before, err = source.MergeBase(ctx, base); err != nil {
			return Files{}, err
		}
	}
	if len(paths) > 0 {
		changed = within(changed, paths)
	}
	return Files{changed, func(path string, limit int) (content []byte, err error) {
		if staged {
			content, err = source.Committed(ctx, "", path)
		} else {
			content, err = readStart(path, limit)
		}
		if err == nil {
			return content[:min(limit, len(content))], nil
		}
		if old, oldErr := source.Committed(ctx, before, path); oldErr == nil && (staged || !exists(path)) {
			return old[:min(limit, len(old))], nil
		}
		return nil, err
	}}, nil
}

func within(files, paths []string) []string {
	var prefixes []string
	for _, path := range paths {
		if path = source.Relative(path); path == "." || filepath.Base(path) == ".." {
			return files
		}
		prefixes = append(prefixes, path+"/")
	}
	return slices.DeleteFunc(files, func(file string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(file+"/", prefix) })
	})
}

func readStart(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}
