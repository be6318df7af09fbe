package proof

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Use is a reference to an image in an environment.
type Use struct {
	image.Use
	// In names the object, or the file where there is no rendering.
	In string
	// name is the repository in full.
	name string
}

func (u Use) String() string { return fmt.Sprintf("%s in %s at %s", u.Ref, u.In, u.Field) }

func (u Use) hasVariable() bool { return strings.Contains(u.name, "${") }

// version returns what follows the repository, and "" if nothing does.
func (u Use) version() string { return versionOf(u.Ref) }

func versionOf(ref image.Ref) string { return image.Ref{Tag: ref.Tag, Digest: ref.Digest}.String() }

// Reading is what a proof needs of one rendering. It is small enough to keep, and does not
// change once it has been handed over.
type Reading struct {
	Uses []Use
	// Files are those of the repository that were read.
	Files []string
	// Unrendered says, for each part that could not be rendered, why not.
	Unrendered []string
	// Broken has those of the causes that are faults in the files, and no limits of Sluice's.
	Broken []string
	// Pins are the places that choose charts' versions.
	Pins chart.Pins
	// Blind says that an edit by structure may reach uses that are not listed.
	Blind bool

	faults []fault
	// renames has the names that a repository is given, all in full.
	renames map[string][]string
}

// AddObjects takes in rendered objects.
func (r *Reading) AddObjects(objects ...*unstructured.Unstructured) {
	for _, object := range objects {
		in := object.GetKind() + " " + object.GetName()
		r.AddDocument(in, object.Object)
		r.faults = append(r.faults, faultsOf(object, in)...)
	}
}

// AddDocument takes in a document that stands for what cannot be rendered.
func (r *Reading) AddDocument(in string, document map[string]any) {
	for _, use := range image.Uses(document) {
		r.Uses = append(r.Uses, Use{Use: use, In: in, name: use.Name()})
	}
}

// AddRenames takes in the mirrors that a chart's values put in place of its default repositories.
func (r *Reading) AddRenames(charts []render.Overridden) {
	for _, chart := range charts {
		given := image.Repositories(chart.Values)
		for field, original := range image.Repositories(chart.Defaults) {
			if now := given[field]; now != original && (image.Ref{Repository: now}).Mirrors(image.Ref{Repository: original}) {
				r.rename(original, now)
			}
		}
	}
}

// AddFiles records the files that were read, and how Kustomize and Argo CD rename images in them.
func (r *Reading) AddFiles(files fs.FS, names []string) {
	r.Files = names
	var walk func(n *yamldoc.Node)
	walk = func(n *yamldoc.Node) {
		if name, newName := n.Get("name").Text(), n.Get("newName").Text(); name != "" && newName != "" {
			r.rename(name, newName)
		}
		for _, item := range n.At("kustomize", "images").Items() {
			if name, replacement, renames := strings.Cut(item.Text(), "="); renames {
				r.rename(name, replacement)
			}
		}
		for _, item := range n.Items() {
			walk(item)
		}
		for _, value := range n.Entries() {
			walk(value)
		}
	}
	for _, name := range names {
		// What cannot be read or parsed has renamed nothing. UTF-16 has zeros between the letters.
		data, _ := fs.ReadFile(files, name)
		if !bytes.Contains(data, []byte("newName")) && !bytes.Contains(data, []byte("kustomize:")) && bytes.IndexByte(data, 0) < 0 {
			continue
		}
		if file, err := yamldoc.Parse(data); err == nil {
			for _, doc := range file.Documents {
				walk(doc.Root)
			}
		}
	}
}

func (r *Reading) rename(from, to string) {
	if r.renames == nil {
		r.renames = map[string][]string{}
	}
	from = image.Split(from).Name()
	r.renames[from] = append(r.renames[from], image.Split(to).Name())
}

// namesOf returns a repository's full name, and those to which it is renamed. Where it is also
// used as it is, a name that is unlike it belongs to another program that shares its base.
func (r *Reading) namesOf(ref image.Ref) []string {
	names := []string{ref.Name()}
	for i := 0; i < len(names); i++ {
		stays := slices.ContainsFunc(r.Uses, func(u Use) bool { return u.name == names[i] })
		for _, next := range r.renames[names[i]] {
			if !slices.Contains(names, next) && (!stays || image.Ref{Repository: next}.Mirrors(image.Ref{Repository: names[i]})) {
				names = append(names, next)
			}
		}
	}
	return names
}

// usesOf returns the uses of an image's repository, under any of its names.
func (r *Reading) usesOf(ref image.Ref) []Use {
	names := r.namesOf(ref)
	return where(r.Uses, func(u Use) bool { return slices.Contains(names, u.name) })
}

// Repositories returns, sorted, every name under which a release could set an image.
func (r *Reading) Repositories() (names []string) {
	for _, u := range r.Uses {
		names = append(names, u.Repository)
	}
	for name := range maps.Keys(r.renames) {
		if len(r.usesOf(image.Ref{Repository: name})) > 0 {
			names = append(names, strings.TrimPrefix(strings.TrimPrefix(name, "docker.io/"), "library/"))
		}
	}
	return sortedSet(names)
}

// Moved returns the uses that only one of two lists has in that version.
func Moved(before, after []Use) (moved []Use) {
	counts := map[string]int{}
	for _, u := range before {
		counts[u.name+u.version()]++
	}
	for _, u := range after {
		if counts[u.name+u.version()]--; counts[u.name+u.version()] < 0 {
			moved = append(moved, u)
		}
	}
	for _, u := range before {
		if counts[u.name+u.version()] > 0 && !slices.ContainsFunc(moved, func(other Use) bool { return other.name == u.name }) {
			moved = append(moved, u)
		}
	}
	return moved
}

func where[T any](all []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !holds(one) })
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// maxListed keeps a message short enough for a status.
const maxListed = 8

// List names a few of many things.
func List[T any](things []T) string {
	texts := make([]string, min(len(things), maxListed))
	for i := range texts {
		texts[i] = fmt.Sprint(things[i])
	}
	if more := len(things) - len(texts); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), more)
	}
	return strings.Join(texts, ", ")
}
