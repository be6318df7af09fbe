// Package setimage works out the edits that make an environment's files ask
// for new images: in a kustomization, in Helm values, or in plain manifests.
//
// Its functions only read. Paths use slashes and are relative to the root of
// the file system. An edit changes the image's values and no other byte, and a
// second call on its result changes nothing.
//
// A [*MismatchError] means that the images do not belong to the environment as
// it is configured. Any other error is a fault in the files, and goes away when
// they are mended: a missing one wraps [fs.ErrNotExist], and one that cannot be
// parsed or edited wraps a [*yamldoc.Error] as path:line:column: cause.
package setimage

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Result is the outcome of setting images.
type Result struct {
	// Files holds the new content of the files whose bytes changed.
	Files map[string][]byte
	// Used holds those of the given images that the environment uses, changed
	// or already right, in the order given. Where the environment takes an image
	// from a mirror, the reference has the mirror's repository.
	Used []image.Ref
}

// MismatchError says that none of the images is used in an environment, or
// that a values path leads nowhere. Trying again does not help.
type MismatchError struct {
	// Path is the file or folder that was searched.
	Path string
	// Problem says what is not there.
	Problem string
	// Found lists the repositories or values paths that are there, sorted.
	Found []string
}

// maxListed keeps a message short enough for a status.
const maxListed = 20

// Error names the place, the problem and what was found instead.
func (e *MismatchError) Error() string {
	message := e.Path + ": " + e.Problem
	if len(e.Found) > 0 {
		message += "; found " + strings.Join(e.Found[:min(len(e.Found), maxListed)], ", ")
	}
	if more := len(e.Found) - maxListed; more > 0 {
		message += fmt.Sprintf(" and %d more", more)
	}
	return message
}

func mismatch(where string, found []string, format string, args ...any) error {
	return &MismatchError{Path: where, Problem: fmt.Sprintf(format, args...), Found: sortedSet(found)}
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// release is the images to set, and a record of where they were used.
type release struct {
	images []image.Ref
	used   map[image.Ref][]image.Ref
}

func newRelease(where string, images []image.Ref) (*release, error) {
	r := &release{used: map[image.Ref][]image.Ref{}}
	for _, ref := range images {
		if other, ok := r.find(ref.Repository); !ok {
			r.images = append(r.images, ref)
		} else if other.Tag != ref.Tag || other.Digest != ref.Digest {
			return nil, mismatch(where, nil, "cannot set both %s and %s, which are versions of one image", other, ref)
		}
	}
	return r, nil
}

// find returns the image of a repository, however that is spelled.
func (r *release) find(repository string) (image.Ref, bool) {
	name := image.Ref{Repository: repository}.Name()
	for _, ref := range r.images {
		if ref.Name() == name {
			return ref, true
		}
	}
	return image.Ref{}, false
}

// use records that the environment will pull ref from repository.
func (r *release) use(ref image.Ref, repository string) {
	pulled := inRepository(ref, repository)
	if pulled.Name() == ref.Name() {
		pulled = ref
	}
	if !slices.Contains(r.used[ref], pulled) {
		r.used[ref] = append(r.used[ref], pulled)
	}
}

func (r *release) repositories() string {
	var names []string
	for _, ref := range r.images {
		names = append(names, ref.Repository)
	}
	return strings.Join(sortedSet(names), ", ")
}

// result fails, naming the repositories found at where, if no image was used.
func (r *release) result(where string, found []string, files ...*file) (Result, error) {
	result := Result{Files: map[string][]byte{}}
	for _, ref := range r.images {
		result.Used = append(result.Used, r.used[ref]...)
	}
	if len(result.Used) == 0 {
		return Result{}, mismatch(where, found, "uses none of the images (%s)", r.repositories())
	}
	for _, f := range files {
		if f.Text != f.original {
			result.Files[f.name] = f.Bytes()
		}
	}
	return result, nil
}

func inRepository(ref image.Ref, repository string) image.Ref {
	ref.Repository = repository
	return ref
}

// tagOf spells out the tag that a bare repository implies, which has to
// replace the tag that is there.
func tagOf(ref image.Ref) string {
	if ref.Tag == "" && ref.Digest == "" {
		return "latest"
	}
	return ref.Tag
}

// file is a YAML file and the edits made to it so far.
type file struct {
	*yamldoc.File
	name     string
	original string
}

func readFile(fsys fs.FS, name string) (*file, error) {
	name = path.Clean(name)
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	parsed, err := yamldoc.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return &file{File: parsed, name: name, original: parsed.Text}, nil
}

// update takes the outcome of an edit.
func (f *file) update(edited *yamldoc.File, err error) error {
	if err != nil {
		return fmt.Errorf("%s:%w", f.name, err)
	}
	for _, doc := range f.Documents {
		if mac := doc.Root.At("sops", "mac"); mac != nil && edited.Text != f.Text {
			return f.errorAt(mac, "the file is encrypted with SOPS, and an edit would break its MAC")
		}
	}
	f.File = edited
	return nil
}

func (f *file) errorAt(n *yamldoc.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%w", f.name, f.Errorf(n.Start, format, args...))
}
