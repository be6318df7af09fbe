// Package checkout reads the manifests of a GitOps repository, each once, and knows
// which files each overlay is made of. It reads only the [fs.FS] that it is given.
package checkout

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/schema"
)

// Checkout is a repository's files. Every path is from its root. It is not for concurrent use.
type Checkout struct {
	FS fs.FS
	// Files are the YAML files that are neither kustomizations nor a chart's templates, sorted.
	Files []string
	// Charts are the folders that have a Chart.yaml.
	Charts []string
	// Overlays are sorted by their folders.
	Overlays []*Overlay
	// Broken has the error of each file that is neither YAML nor a template.
	Broken map[string]error

	documents map[string][]*schema.Document
	overlays  map[string]*Overlay
	read      map[string]bool
}

// New reads the named files, and those that their kustomizations refer to.
func New(fsys fs.FS, files []string) *Checkout {
	c := &Checkout{FS: fsys, Broken: map[string]error{}, documents: map[string][]*schema.Document{}, overlays: map[string]*Overlay{}, read: map[string]bool{}}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	for _, file := range files {
		if path.Base(file) == "Chart.yaml" {
			c.Charts = append(c.Charts, path.Dir(file))
		}
	}
	for _, file := range files {
		switch {
		case slices.ContainsFunc(c.Charts, func(chart string) bool { return gitops.Within(path.Join(chart, "templates"), file) }):
		case !source.IsKustomization(file):
			c.Files = append(c.Files, file)
		default:
			if overlay := c.Overlay(path.Dir(file)); overlay != nil && overlay.File == file {
				c.Overlays = append(c.Overlays, overlay)
			}
		}
	}
	return c
}

// Exists reports whether the repository has a file or folder.
func (c *Checkout) Exists(name string) bool {
	_, err := fs.Stat(c.FS, name)
	return err == nil
}

// IsChart reports whether a folder holds a chart.
func (c *Checkout) IsChart(dir string) bool { return c.Exists(path.Join(dir, "Chart.yaml")) }

// Documents returns the mappings in a file, or none if it cannot be read.
func (c *Checkout) Documents(file string) []*schema.Document {
	documents, known := c.documents[file]
	if known {
		return documents
	}
	if data, err := fs.ReadFile(c.FS, file); err == nil {
		if documents, err = schema.Read(file, data); err != nil && (source.IsYAML(file) || source.IsKustomization(file)) && !bytes.Contains(data, []byte("{{")) {
			c.Broken[file] = err
		}
	}
	c.documents[file] = documents
	return documents
}

// Objects returns the Kubernetes objects in some files, as they are written.
func (c *Checkout) Objects(files ...string) (objects []*unstructured.Unstructured) {
	for _, file := range files {
		for _, document := range c.Documents(file) {
			if document.APIVersion != "" && document.Kind != "" {
				objects = append(objects, &unstructured.Unstructured{Object: document.Object})
			}
		}
	}
	return objects
}

// Values returns a file's content if it is one mapping that is no object, as a chart's values are.
func (c *Checkout) Values(file string) map[string]any {
	if documents := c.Documents(file); len(documents) == 1 && documents[0].APIVersion == "" {
		return documents[0].Object
	}
	return nil
}

// Loose returns the files that no overlay reads.
func (c *Checkout) Loose() []string {
	return slices.DeleteFunc(slices.Clone(c.Files), func(file string) bool { return c.read[file] })
}

// Is reports whether an object is of a kind, in an API group or one below it.
func Is(object *unstructured.Unstructured, group, kind string) bool {
	return object.GetKind() == kind && strings.HasSuffix(object.GroupVersionKind().Group, group)
}
