package engine

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
)

// Override is a change that an engine makes to what it has read from the repository.
type Override struct {
	// From is where it is written.
	From string
	// Images are the names of those that it gives a version.
	Images []string
	// Patch has the fields that it sets in the objects whose names match Target, or in all if that is empty.
	Patch  map[string]any
	Target string
	// Rendered marks a patch of what a chart has rendered.
	Rendered bool
	// Values are laid over a chart's.
	Values map[string]any
}

// kustomizing has the fields by which Flux changes objects, in a Kustomization or after a chart.
type kustomizing gitops.Patching

func (k kustomizing) overrides(from string) (all []Override) {
	for _, entry := range k.Images {
		if entry.NewTag+entry.Digest != "" {
			all = append(all, Override{From: from, Images: []string{entry.Name, entry.NewName}})
		}
	}
	for _, patch := range k.Patches {
		fields := valuesIn(patch.Patch)
		var operations []struct {
			Op, Path string
			Value    any
		}
		_ = yaml.Unmarshal([]byte(patch.Patch), &operations) // A patch that is no list has none.
		for _, operation := range operations {
			if operation.Op != "test" {
				fields = gitops.Merge(fields, nested(strings.Split(strings.TrimPrefix(operation.Path, "/"), "/"), operation.Value))
			}
		}
		target := gitops.As[struct{ Metadata gitops.Reference }](fields).Metadata.Name
		if patch.Target != nil {
			target = patch.Target.Name
		}
		all = append(all, Override{From: from, Patch: fields, Target: target})
	}
	return all
}

// overrides returns what a source does to an overlay. An image has the form [NAME=]REPOSITORY[:TAG].
func (s applicationSource) overrides(from string) []Override {
	all := kustomizing{Patches: s.Kustomize.Patches}.overrides(from)
	for _, entry := range s.Kustomize.Images {
		all = append(all, Override{From: from, Images: strings.Split(entry, "=")})
	}
	return all
}

// overridesIn reads the files in a source's folder that Argo CD lays over an Application.
func (r *Reader) overridesIn(dir, application string) (all []Override) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + application + ".yaml"} {
		if file := path.Join(dir, name); dir != "" && r.Exists(file) {
			source := gitops.As[applicationSource](r.Values(file))
			all = append(append(all, source.overrides(file)...), Override{From: file, Values: source.values()})
		}
	}
	return all
}

// nested returns a mapping that has a value at the end of some keys.
func nested(keys []string, value any) map[string]any {
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	return gitops.As[map[string]any](value)
}
