package setimage

import (
	"io/fs"
	"path"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Plain sets the images of containers, init containers and ephemeral
// containers, in resources of any kind, in the files under dir that [render.Plain]
// reads. A repository keeps its spelling. Symbolic links are not followed.
func Plain(fsys fs.FS, dir string, images []image.Ref) (Result, error) {
	dir = path.Clean(dir)
	r, err := newRelease(dir, images)
	if err != nil {
		return Result{}, err
	}
	var found []string
	var files []*file
	err = fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		skipped := name != dir && render.PlainSkips(fsys, name, entry.IsDir())
		if skipped && entry.IsDir() {
			return fs.SkipDir
		} else if skipped || !entry.Type().IsRegular() {
			return nil
		}
		f, err := readFile(fsys, name)
		if err != nil {
			return err
		}
		var changes []yamldoc.Change
		for _, c := range containers(f.File) {
			found = append(found, c.repository)
			if ref, ok := r.find(c.repository); ok {
				r.use(ref, c.repository)
				changes = append(changes, yamldoc.Change{Path: c.image, Value: inRepository(ref, c.repository).String()})
			}
		}
		if len(changes) > 0 {
			files = append(files, f)
		}
		return f.update(f.Set(changes...))
	})
	if err != nil {
		return Result{}, err
	}
	return r.result(dir, found, files...)
}

// container is the place of an image field, and the repository in it.
type container struct {
	image      yamldoc.Path
	repository string
}

// containers goes by the shape of a pod spec rather than by a resource's kind,
// to reach the pod templates of custom resources.
func containers(f *yamldoc.File) []container {
	var found []container
	for i, doc := range f.Documents {
		if doc.Root.Get("kind") != nil {
			found = appendContainers(found, doc.Root, yamldoc.Path{i})
		}
	}
	return found
}

func appendContainers(found []container, n *yamldoc.Node, at yamldoc.Path) []container {
	// A schema's defaults and examples run nothing.
	if n.Get("kind").Text() == "CustomResourceDefinition" {
		return found
	}
	for i, item := range n.Items() {
		found = appendContainers(found, item, append(at, i))
	}
	for key, value := range n.Entries() {
		name := key.Text()
		if name == "containers" || name == "initContainers" || name == "ephemeralContainers" {
			for i, item := range value.Items() {
				if ref := strings.TrimSpace(item.Get("image").Text()); ref != "" {
					found = append(found, container{at.Join(name, i, "image"), image.Split(ref).Repository})
				}
			}
		}
		if name != "" {
			found = appendContainers(found, value, append(at, name))
		}
	}
	return found
}
