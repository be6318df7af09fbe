package checkout

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/schema"
)

// Overlay is a folder with a kustomization.
type Overlay struct {
	Dir, File string
	// Component marks one that is only a part for others to use.
	Component bool
	// Included marks one that another overlay builds on.
	Included bool
	// Reads are the files that it is made of, in the order in which they take effect.
	// A kustomization comes after what it refers to.
	Reads []string
	// Charts are the entries of helmCharts in all its kustomizations, with the values of their files in ValuesInline.
	Charts []types.HelmChart
	// Images are the entries of images in all its kustomizations.
	Images []types.Image

	checkout *Checkout
	// targets are the selectors of the patches that have one, by file.
	targets map[string]*types.Selector
	objects []*unstructured.Unstructured
	err     error
	built   bool
}

// Overlay returns nil for a folder with no kustomization.
func (c *Checkout) Overlay(dir string) *Overlay {
	if overlay, known := c.overlays[dir]; known {
		return overlay
	}
	c.overlays[dir] = nil // An overlay that includes itself ends here.
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := path.Join(dir, name); c.Exists(file) {
			overlay := &Overlay{Dir: dir, File: file, checkout: c, targets: map[string]*types.Selector{}}
			for _, document := range c.Documents(file) {
				overlay.follow(gitops.As[types.Kustomization](document.Object))
			}
			overlay.Reads = append(overlay.Reads, file)
			c.overlays[dir] = overlay
			break
		}
	}
	return c.overlays[dir]
}

func (o *Overlay) follow(k types.Kustomization) {
	k.FixKustomization()
	o.Component = k.Kind == types.ComponentKind
	entries := slices.Clone(k.Resources)
	for _, generator := range k.ConfigMapGenerator {
		for _, entry := range generator.FileSources {
			entries = append(entries, entry[strings.Index(entry, "=")+1:])
		}
	}
	for _, chart := range k.HelmCharts {
		for _, file := range append([]string{chart.ValuesFile}, chart.AdditionalValuesFiles...) {
			entries, chart.ValuesInline = append(entries, file), gitops.Merge(o.checkout.Values(path.Join(o.Dir, file)), chart.ValuesInline)
		}
		o.Charts = append(o.Charts, chart)
	}
	entries = append(entries, k.Components...)
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Overlays still use it.
		entries = append(entries, string(patch))
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Overlays still use it.
		entries, o.targets[path.Join(o.Dir, patch.Path)] = append(entries, patch.Path), patch.Target
	}
	for _, entry := range append(entries, k.Transformers...) {
		o.add(path.Join(o.Dir, entry))
	}
	o.Images = append(o.Images, k.Images...)
}

// add passes over what is no path in the repository, such as an address or a patch's text.
func (o *Overlay) add(name string) {
	info, err := fs.Stat(o.checkout.FS, name)
	if err != nil {
		return
	}
	if !info.IsDir() {
		o.Reads, o.checkout.read[name] = append(o.Reads, name), true
	} else if base := o.checkout.Overlay(name); base != nil {
		base.Included = true
		o.Reads, o.Images, o.Charts = append(o.Reads, base.Reads...), append(o.Images, base.Images...), append(o.Charts, base.Charts...)
		for file, target := range base.targets {
			o.targets[file] = target
		}
	}
}

// Build returns the overlay's objects. Where it cannot be rendered, it returns the
// error with the objects of its files, in which each patch is merged by its name.
func (o *Overlay) Build() ([]*unstructured.Unstructured, error) {
	if o.built {
		return o.objects, o.err
	}
	o.built = true
	if o.objects, o.err = render.Kustomize(o.checkout.FS, o.Dir); o.err == nil {
		return o.objects, nil
	}
	for _, object := range o.checkout.Objects(o.Reads...) {
		i := slices.IndexFunc(o.objects, func(base *unstructured.Unstructured) bool {
			return base.GetKind() == object.GetKind() && base.GetName() == object.GetName()
		})
		if i >= 0 {
			o.objects[i] = &unstructured.Unstructured{Object: gitops.Merge(o.objects[i].Object, object.Object)}
		} else if object.GetName() != "" {
			o.objects = append(o.objects, object)
		}
	}
	return o.objects, o.err
}

// Part is a document that defines or patches an object.
type Part struct {
	File   string
	Object *unstructured.Unstructured
}

// Parts returns the documents that make up one of the overlay's objects and no other,
// in the order in which they take effect.
func (o *Overlay) Parts(object *unstructured.Unstructured) (parts []Part) {
	// written returns the longest name in the files that a prefix and a suffix can make into an object's.
	written := func(built *unstructured.Unstructured) (longest string) {
		for _, document := range o.checkout.Objects(o.Reads...) {
			if name := document.GetName(); document.GetKind() == built.GetKind() && strings.Contains(built.GetName(), name) && len(name) > len(longest) {
				longest = name
			}
		}
		return longest
	}
	name := written(object)
	for _, file := range o.Reads {
		for _, document := range o.checkout.Objects(file) {
			if document.GetKind() != object.GetKind() {
				continue
			}
			mine := document.GetName() == name
			if target := o.targets[file]; target != nil {
				mine = selects(target, object.GetKind(), name) && !slices.ContainsFunc(o.objects, func(other *unstructured.Unstructured) bool {
					return other != object && other.GetKind() == object.GetKind() && selects(target, other.GetKind(), written(other))
				})
			}
			if mine {
				parts = append(parts, Part{file, document})
			}
		}
	}
	return parts
}

func selects(target *types.Selector, kind, name string) bool {
	matches := func(pattern, text string) bool {
		matched, _ := regexp.MatchString("^(?:"+pattern+")$", text) // Kustomize reports a bad pattern.
		return matched || pattern == ""
	}
	return matches(target.Kind, kind) && matches(target.Name, name)
}

// Sets reports whether the files in the overlay's own folder name an image that fits.
func (o *Overlay) Sets(fits func(repository string) bool) bool {
	return slices.ContainsFunc(o.Reads, func(file string) bool {
		return gitops.Within(o.Dir, file) && slices.ContainsFunc(o.checkout.Documents(file), func(document *schema.Document) bool {
			return slices.ContainsFunc(image.Uses(document.Object), func(use image.Use) bool { return fits(use.Repository) })
		})
	})
}

// Mentions reports whether a version is in the patches that are written in the overlay's own kustomization, or in its images.
func (o *Overlay) Mentions(version string) bool {
	whole := regexp.MustCompile(`(^|[\s"':])` + regexp.QuoteMeta(version) + `($|[\s"'@,}])`)
	return version != "" && slices.ContainsFunc(o.checkout.Documents(o.File), func(document *schema.Document) bool {
		k := gitops.As[types.Kustomization](document.Object)
		return slices.ContainsFunc(k.Patches, func(patch types.Patch) bool { return whole.MatchString(patch.Patch) }) ||
			slices.ContainsFunc(k.Images, func(entry types.Image) bool { return entry.NewTag == version })
	})
}
