package engine

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
)

type applicationSpec struct {
	Source      *applicationSource
	Sources     []applicationSource
	Destination struct{ Name, Server, Namespace string }
	// SourceHydrator renders its dry source to a branch, and syncs that.
	SourceHydrator struct{ DrySource *applicationSource }
}

type applicationSource struct {
	RepoURL, Path, TargetRevision, Chart, Ref string
	Kustomize                                 struct {
		Images  []string
		Patches []types.Patch
	}
	Helm struct {
		ReleaseName, Values string
		ValueFiles          []string
		ValuesObject        map[string]any
		Parameters          []struct{ Name, Value string }
	}
}

func (s applicationSpec) sources() []applicationSource {
	if source := cmp.Or(s.SourceHydrator.DrySource, s.Source); source != nil && len(s.Sources) == 0 {
		return []applicationSource{*source}
	}
	return s.Sources
}

// values follows Argo CD's order: an object stands in for the text, and parameters override both.
func (s applicationSource) values() map[string]any {
	values := s.Helm.ValuesObject
	if values == nil {
		values = valuesIn(s.Helm.Values)
	}
	for _, parameter := range s.Helm.Parameters {
		values = gitops.Merge(values, nested(strings.Split(parameter.Name, "."), parameter.Value))
	}
	return values
}

// applications returns Argo CD's, with those that ApplicationSets and parents' charts make.
func (r *Reader) applications() (syncs []*Sync) {
	for _, from := range r.origins {
		syncs = append(syncs, r.applicationsIn(from, false)...)
	}
	// The list grows by each parent's children, which may be parents too.
	rendered := map[string]bool{}
	for i := 0; i < len(syncs); i++ {
		release := syncs[i].Release
		if release == nil || release.Chart.Dir == "" {
			continue
		}
		if key := strings.Join(append([]string{release.Chart.Dir}, release.Files...), "\n"); !rendered[key] && r.makesApplications(release.Chart.Dir) {
			rendered[key] = true
			objects, _ := render.Helm(r.FS, render.Chart{Dir: release.Chart.Dir, ValuesFiles: release.Files}) // Its children stay unknown if it fails.
			syncs = append(syncs, r.applicationsIn(origin{name: release.Chart.Dir, objects: objects}, true)...)
		}
	}
	return syncs
}

func (r *Reader) makesApplications(chart string) (found bool) {
	_ = fs.WalkDir(r.FS, path.Join(chart, "templates"), func(name string, _ fs.DirEntry, _ error) error {
		data, _ := fs.ReadFile(r.FS, name) // A folder has no text.
		found = found || strings.Contains(string(data), argoGroup+"/")
		return nil
	})
	return found
}

func (r *Reader) applicationsIn(from origin, generated bool) (syncs []*Sync) {
	for _, object := range from.objects {
		switch {
		case checkout.Is(object, argoGroup, Application):
			syncs = append(syncs, r.application(object, from, generated)...)
		case checkout.Is(object, argoGroup, "ApplicationSet"):
			applications, _ := gitops.Generators{FS: r.FS, Unknown: Unknown}.Expand(object) // Those that ask a forge give nothing.
			for _, application := range applications {
				syncs = append(syncs, r.application(application, from, true)...)
			}
		}
	}
	return syncs
}

func (r *Reader) application(object *unstructured.Unstructured, from origin, generated bool) (syncs []*Sync) {
	spec := gitops.As[applicationSpec](object.Object["spec"])
	cluster := cmp.Or(spec.Destination.Server, spec.Destination.Name)
	for i, source := range spec.sources() {
		if source.Ref != "" && source.Path == "" {
			continue // It only lends its files to another source.
		}
		dirs := r.folders(source.Path)
		if source.Chart != "" {
			dirs = []string{""}
		}
		for _, dir := range dirs {
			s := &Sync{
				Kind: Application, Name: object.GetName(), Namespace: cmp.Or(object.GetNamespace(), "argocd"), Labels: object.GetLabels(), From: from.name,
				Dir: dir, Overrides: append(source.overrides(from.name), r.overridesIn(dir, object.GetName())...), Target: spec.Destination.Namespace, Generated: generated,
				Elsewhere: cluster != "" && cluster != "in-cluster" && !strings.Contains(cluster, "kubernetes.default"),
			}
			if dir != "" {
				s.follow(source)
			}
			if dir == "" || r.IsChart(dir) && r.Overlay(dir) == nil {
				s.Release = r.releaseOf(s, source, spec.sources())
				if generated {
					s.Release.Layers = append(s.Release.Layers, Layer{File: from.name, Values: source.values(), Inline: true, Generated: true})
				} else {
					s.Release.Layers = append(s.Release.Layers, inlineLayers(object, i, from)...)
				}
			}
			syncs = append(syncs, s)
		}
	}
	return syncs
}

// follow makes a source the one through which the Application reads this repository.
func (s *Sync) follow(source applicationSource) {
	s.Repository, s.Revision = source.RepoURL, strings.TrimPrefix(source.TargetRevision, "refs/heads/")
	if s.Revision == "HEAD" {
		s.Revision = ""
	}
}

func (r *Reader) releaseOf(s *Sync, source applicationSource, all []applicationSource) *Release {
	release := &Release{Name: source.Helm.ReleaseName, Chart: Chart{Name: path.Base(s.Dir), Dir: s.Dir}}
	files := slices.Clone(source.Helm.ValueFiles)
	if s.Dir == "" {
		release.Chart = Chart{Name: source.Chart, Version: source.TargetRevision}
	} else {
		files = slices.Insert(files, 0, "values.yaml")
	}
	for _, file := range files {
		ref, rest, _ := strings.Cut(file, "/")
		lender := slices.IndexFunc(all, func(other applicationSource) bool { return other.Ref != "" && "$"+other.Ref == ref })
		switch {
		case lender >= 0:
			s.follow(all[lender])
			file = rest
		case s.Dir == "":
			continue // The file is inside the remote chart.
		case !path.IsAbs(file):
			file = path.Join(s.Dir, file)
		}
		if file = gitops.FromRoot(file); r.Exists(file) {
			release.Files, release.Layers = append(release.Files, file), append(release.Layers, Layer{File: file, Values: r.Values(file)})
			if file != path.Join(s.Dir, "values.yaml") {
				release.Values = gitops.Merge(release.Values, r.Values(file))
			}
		}
	}
	release.Values = gitops.Merge(release.Values, source.values())
	return release
}

// inlineLayers returns the files in which an Application's source is written or patched.
func inlineLayers(object *unstructured.Unstructured, source int, from origin) (layers []Layer) {
	parts, dir := []checkout.Part{{File: from.name, Object: object}}, ""
	if from.overlay != nil {
		parts, dir = from.overlay.Parts(object), from.overlay.Dir
	}
	for _, part := range parts {
		layer := Layer{File: part.File, Inline: true, Overlay: dir}
		if sources := gitops.As[applicationSpec](part.Object.Object["spec"]).sources(); source < len(sources) {
			layer.Values = sources[source].values()
		}
		layers = append(layers, layer)
	}
	return layers
}
