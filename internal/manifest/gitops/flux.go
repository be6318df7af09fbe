package gitops

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
)

// Reference names another object.
type Reference struct{ Kind, Name, Namespace string }

// Patching has the fields by which Flux changes objects, in a Kustomization or after a chart.
type Patching struct {
	Images  []types.Image
	Patches []types.Patch
}

// Kustomization is the spec of a Flux Kustomization.
type Kustomization struct {
	Patching
	Path, TargetNamespace, NamePrefix, NameSuffix string
	Components                                    []string
	CommonMetadata                                struct{ Labels, Annotations map[string]string }
	SourceRef                                     Reference
	KubeConfig                                    map[string]any
	PostBuild                                     struct {
		Substitute     map[string]string
		SubstituteFrom []Reference
	}
}

// Edits returns what Flux adds to the kustomization of the folder.
func (k Kustomization) Edits() Edits {
	return Edits{
		Patching: k.Patching, Namespace: k.TargetNamespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, Components: k.Components,
		Labels: k.CommonMetadata.Labels, Annotations: k.CommonMetadata.Annotations,
	}
}

// Source is the spec of a GitRepository or an OCIRepository.
type Source struct {
	URL string
	Ref struct{ Branch, Tag, Semver, Name, Commit string }
}

// Revision returns the one that Flux goes by, or "" for the default.
func (s Source) Revision() string {
	return cmp.Or(s.Ref.Commit, strings.TrimPrefix(s.Ref.Name, "refs/heads/"), s.Ref.Semver, s.Ref.Tag, s.Ref.Branch)
}

var withoutDefault = regexp.MustCompile(`\$\{#?(\w+)(\}|[,^#%/]|:\d)`)

// Substitute fills in variables as Flux does after a build. Unknown gives the text for one
// that has no value. Defaulted tells it that each use has a default, which an empty text selects.
func Substitute(text string, variables map[string]string, unknown func(name string, defaulted bool) string) (string, error) {
	bare := map[string]bool{}
	for _, use := range withoutDefault.FindAllStringSubmatch(text, -1) {
		bare[use[1]] = true
	}
	return envsubst.Eval(text, func(name string) (string, bool) {
		if value, set := variables[name]; set {
			return strings.ReplaceAll(value, "\n", ""), true
		}
		return unknown(name, !bare[name]), true
	})
}

// CopiedFrom undoes the copying by which one of some ArtifactGenerators makes an artifact.
// It returns the source of a folder of the artifact, or none, and the folder there.
func CopiedFrom(objects []*unstructured.Unstructured, artifact, dir string) (Reference, string) {
	dir = FromRoot(dir)
	for _, generator := range objects {
		if generator.GetKind() != "ArtifactGenerator" {
			continue
		}
		spec := As[struct {
			Sources []struct {
				Alias string
				Reference
			}
			Artifacts []struct {
				Name string
				Copy []struct{ From, To string }
			}
		}](generator.Object["spec"])
		for _, made := range spec.Artifacts {
			for _, step := range slices.Backward(made.Copy) {
				to := FromRoot(strings.TrimPrefix(step.To, "@artifact"))
				for _, source := range spec.Sources {
					copied, matched := strings.CutPrefix(step.From, "@"+source.Alias+"/")
					if copied, all := strings.CutSuffix(copied, "**"); made.Name == artifact && matched && all && Within(to, dir) {
						return source.Reference, path.Join(copied, strings.TrimPrefix("/"+dir, "/"+to))
					}
				}
			}
		}
	}
	return Reference{}, dir
}
