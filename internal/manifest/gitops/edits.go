package gitops

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Edits are what an engine adds to the kustomization of a folder before it builds it.
type Edits struct {
	Patching
	Namespace, NamePrefix, NameSuffix string
	Components                        []string
	Replicas                          []types.Replica
	// Labels and Annotations go on the objects alone.
	Labels, Annotations map[string]string
	// PodLabels and PodAnnotations go on their templates too.
	PodLabels      types.Label
	PodAnnotations map[string]string
}

// None reports whether the folder is built as it is.
func (e Edits) None() bool { return reflect.ValueOf(e).IsZero() }

// ArgoEdits reads the kustomize field of an Application's source.
func ArgoEdits(written any) Edits {
	k := As[struct {
		Namespace, NamePrefix, NameSuffix           string
		Images, Components                          []string
		Patches                                     []types.Patch
		CommonLabels, CommonAnnotations             map[string]string
		LabelWithoutSelector, LabelIncludeTemplates bool
		Replicas                                    []struct {
			Name  string
			Count any
		}
	}](written)
	e := Edits{Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, Components: k.Components, PodAnnotations: k.CommonAnnotations}
	if e.Patches = k.Patches; len(k.CommonLabels) > 0 {
		e.PodLabels = types.Label{Pairs: k.CommonLabels, IncludeSelectors: !k.LabelWithoutSelector, IncludeTemplates: k.LabelIncludeTemplates}
	}
	// An image has the form [NAME=]REPOSITORY[:TAG].
	for _, entry := range k.Images {
		name, reference, renamed := strings.Cut(entry, "=")
		if !renamed {
			reference = name
		}
		to := image.Split(reference)
		e.Images = append(e.Images, types.Image{Name: image.Split(name).Repository, NewName: to.Repository, NewTag: to.Tag, Digest: to.Digest})
	}
	for _, entry := range k.Replicas {
		if count, err := strconv.ParseInt(fmt.Sprint(entry.Count), 10, 64); err == nil {
			e.Replicas = append(e.Replicas, types.Replica{Name: entry.Name, Count: count})
		}
	}
	return e
}

// Apply changes a kustomization.
func (e Edits) Apply(k *types.Kustomization) {
	k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(e.Namespace, k.Namespace), cmp.Or(e.NamePrefix, k.NamePrefix), cmp.Or(e.NameSuffix, k.NameSuffix)
	k.Patches, k.Components, k.Replicas = append(k.Patches, e.Patches...), append(k.Components, e.Components...), append(k.Replicas, e.Replicas...)
	for _, entry := range e.Images {
		i := slices.IndexFunc(k.Images, func(own types.Image) bool { return own.Name == entry.Name })
		if i < 0 {
			k.Images = append(k.Images, entry)
			continue
		}
		own := &k.Images[i]
		if own.NewName = cmp.Or(entry.NewName, own.NewName); entry.NewTag+entry.Digest != "" {
			own.NewTag, own.Digest = entry.NewTag, entry.Digest
		}
	}
	if len(e.Labels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: e.Labels})
	}
	if len(e.PodLabels.Pairs) > 0 {
		k.Labels = append(k.Labels, e.PodLabels)
	}
	if len(e.Annotations) > 0 {
		// Maps of strings always encode.
		patch, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "Any", "metadata": map[string]any{"name": "any", "annotations": e.Annotations}})
		k.Patches = append(k.Patches, types.Patch{Patch: string(patch), Target: &types.Selector{}})
	}
	for key, value := range e.PodAnnotations {
		if k.CommonAnnotations == nil {
			k.CommonAnnotations = map[string]string{}
		}
		k.CommonAnnotations[key] = value
	}
}
