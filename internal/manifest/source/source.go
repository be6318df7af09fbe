// Package source finds, reads and rewrites the files that a command is given.
//
// Only what asks about commits needs the git program. Errors about a file are
// [*Error]s, which print as path:line:column: cause.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// ErrTooLarge is the cause for input of more than [yamldoc.MaxSize] bytes.
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB", yamldoc.MaxSize>>20)

// Error is a problem with one file.
type Error struct {
	Path string
	Err  error
}

// Error returns path:line:column: cause, or path: cause if there is no position.
func (e *Error) Error() string {
	if at, ok := errors.AsType[*yamldoc.Error](e.Err); ok {
		return e.Path + ":" + at.Error()
	}
	if system, ok := errors.AsType[*fs.PathError](e.Err); ok {
		return e.Path + ": " + system.Err.Error()
	}
	return e.Path + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// IsYAML reports whether a file's name says that it holds YAML.
func IsYAML(path string) bool {
	ext := filepath.Ext(path)
	return strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml")
}

// IsKustomization reports whether a file has one of the names that Kustomize looks for.
func IsKustomization(path string) bool {
	name := filepath.Base(path)
	return name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization"
}

// Read returns a file's content. One that is too large is refused unread.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, &Error{path, err}
	}
	defer func() { _ = f.Close() }()
	return ReadFrom(path, f)
}

// ReadFrom is [Read] for an open file or a stream, which errors call name.
func ReadFrom(name string, r io.Reader) ([]byte, error) {
	var size int64
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	if size > yamldoc.MaxSize {
		return nil, &Error{name, ErrTooLarge}
	}
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(r, yamldoc.MaxSize+1)); err != nil {
		return nil, &Error{name, err}
	}
	if content.Len() > yamldoc.MaxSize {
		return nil, &Error{name, ErrTooLarge}
	}
	return content.Bytes(), nil
}

// Relative spells a path for people: from the working directory if it lies
// below it, and otherwise as it is.
func Relative(path string) string {
	if wd, err := os.Getwd(); err == nil {
		return spell(wd, path)
	}
	return filepath.Clean(path)
}

func spell(wd, path string) string {
	if rel, err := filepath.Rel(wd, absolute(wd, path)); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return filepath.Clean(path)
}

func absolute(wd, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(wd, path)
}
