package engine

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
)

// kustomizations returns Flux's, with the variables that their parents fill in.
func (r *Reader) kustomizations() (syncs []*Sync) {
	for _, from := range r.origins {
		variables := r.variablesFor(from)
		for _, object := range from.objects {
			if !checkout.Is(object, fluxGroup, Kustomization) {
				continue
			}
			spec := gitops.As[gitops.Kustomization](object.Object["spec"])
			if spec.SourceRef.Name == "" {
				continue // It is a patch that nothing uses.
			}
			source, dir := r.sourceOf(spec.SourceRef, substitute(spec.Path, variables), from)
			var artifact string
			if kind := spec.SourceRef.Kind; kind == "OCIRepository" || kind == "Bucket" {
				artifact = kind
			}
			for _, dir := range r.folders(dir) {
				syncs = append(syncs, &Sync{
					Kind: Kustomization, Name: substitute(object.GetName(), variables), Namespace: cmp.Or(substitute(object.GetNamespace(), variables), "flux-system"),
					Labels: object.GetLabels(), From: from.name, Revision: substitute(source.Revision(), variables), Dir: dir, Overrides: kustomizing(spec.Patching).overrides(from.name),
					Target: substitute(spec.TargetNamespace, variables), Elsewhere: spec.KubeConfig != nil, Repository: source.URL, Artifact: artifact,
					ReleasesElsewhere: slices.ContainsFunc(spec.Patches, func(p types.Patch) bool { return strings.Contains(p.Patch, "kubeConfig") }),
				})
			}
		}
	}
	return syncs
}

// variablesFor returns what the Kustomization that applies some objects puts into them.
func (r *Reader) variablesFor(child origin) map[string]string {
	variables := map[string]string{}
	for _, from := range r.origins {
		for _, object := range from.objects {
			if !checkout.Is(object, fluxGroup, Kustomization) {
				continue
			}
			written, _, _ := unstructured.NestedString(object.Object, "spec", "path")
			if dir := gitops.FromRoot(written); dir != child.name && (child.overlay != nil || !gitops.Within(dir, child.name)) {
				continue
			}
			given, build := map[string]string{}, gitops.As[gitops.Kustomization](object.Object["spec"]).PostBuild
			for _, ref := range build.SubstituteFrom {
				if ref.Kind == "ConfigMap" {
					maps.Copy(given, gitops.As[map[string]string](r.near(ref, from)["data"]))
				}
			}
			maps.Copy(given, build.Substitute)
			for name, value := range given {
				// Several parents give one folder several meanings.
				if earlier, set := variables[name]; set && earlier != value || strings.Contains(value, "${") {
					value = Unknown
				}
				variables[name] = value
			}
		}
	}
	return variables
}

// substitute gives [Unknown] for a variable that has neither a value nor a default.
func substitute(text string, variables map[string]string) string {
	filled, err := gitops.Substitute(text, variables, func(_ string, defaulted bool) string {
		if defaulted {
			return ""
		}
		return Unknown
	})
	if err != nil {
		return Unknown
	}
	return filled
}

// neighbours returns the objects that are likely in one cluster with those of an origin.
func (r *Reader) neighbours(from origin) []*unstructured.Unstructured {
	if from.overlay != nil {
		return from.objects
	}
	return r.Objects(slices.DeleteFunc(slices.Clone(r.Files), func(file string) bool { return !gitops.Within(path.Dir(from.name), file) })...)
}

func (r *Reader) near(ref gitops.Reference, from origin) map[string]any {
	return r.find(ref.Kind, ref.Name, r.neighbours(from))
}

// sourceOf returns the Git repository behind a source, and where a path of the source is in it.
// The repository is empty where it is not known.
func (r *Reader) sourceOf(ref gitops.Reference, dir string, from origin) (gitops.Source, string) {
	if ref.Kind == "ExternalArtifact" {
		ref, dir = gitops.CopiedFrom(slices.Concat(r.neighbours(from), r.written["ArtifactGenerator"]), ref.Name, dir)
	}
	if ref.Kind != "GitRepository" {
		return gitops.Source{}, dir
	}
	return gitops.As[gitops.Source](r.near(ref, from)["spec"]), dir
}
