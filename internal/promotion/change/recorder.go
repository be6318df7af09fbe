package change

import (
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/sluice-cd/sluice/internal/remote/git"
)

// maxListings bounds what a reading keeps of a repository's folders.
const maxListings = 256

// recorder is files that remember which paths have been asked for.
type recorder struct {
	files *git.Draft
	// asked is true for a file whose content was read.
	asked map[string]bool
	// links are those that were followed.
	links map[string]bool
}

func record(files *git.Draft) recorder {
	return recorder{files, map[string]bool{}, map[string]bool{}}
}

func (r recorder) note(name string, content bool) { r.asked[name] = r.asked[name] || content }

func (r recorder) Context() context.Context { return r.files.Context() }

func (r recorder) Open(name string) (fs.File, error) {
	file, err := r.files.Open(name)
	r.note(name, err == nil)
	return file, err
}

func (r recorder) ReadFile(name string) ([]byte, error) {
	data, err := r.files.ReadFile(name)
	r.note(name, err == nil)
	return data, err
}

func (r recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	r.note(name, false)
	return r.files.ReadDir(name)
}

func (r recorder) Stat(name string) (fs.FileInfo, error) {
	r.note(name, false)
	return r.files.Stat(name)
}

func (r recorder) Lstat(name string) (fs.FileInfo, error) {
	r.note(name, false)
	return r.files.Lstat(name)
}

func (r recorder) ReadLink(name string) (string, error) {
	target, err := r.files.ReadLink(name)
	if r.note(name, false); err == nil {
		r.links[name] = true
	}
	return target, err
}

// read returns, sorted, the files whose content was read.
func (r recorder) read() (names []string) {
	for name, content := range r.asked {
		if content {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// forgetSearch drops the folders in which no file was read, if so many were listed that the
// repository must have been searched. It reports whether it did.
func (r recorder) forgetSearch() bool {
	read := r.read()
	if len(r.asked)-len(read) <= maxListings {
		return false
	}
	clear(r.asked)
	for _, name := range read {
		r.note(name, true)
		r.note(path.Dir(name), false)
	}
	return true
}

// answers returns what each path holds, files first: it is mostly one of those that changes.
func (r recorder) answers() ([]answer, error) {
	names := r.read()
	for name, content := range r.asked {
		if !content {
			names = append(names, name)
		}
	}
	answers := make([]answer, len(names))
	for i, name := range names {
		fingerprint, err := r.files.Fingerprint(name)
		if err != nil {
			return nil, err
		}
		answers[i] = answer{name, fingerprint}
	}
	return answers, nil
}
