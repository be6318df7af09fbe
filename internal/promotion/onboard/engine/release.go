package engine

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
)

// Chart is a chart in this repository, or else a remote one.
type Chart struct {
	Name, Version string
	// Dir is its folder, if it is in this repository.
	Dir string
}

// Layer is a file that gives a release some of its values.
type Layer struct {
	File   string
	Values map[string]any
	// Inline marks values that are in a HelmRelease or an Application.
	Inline bool
	// Generated marks those that a template in the file gives, which cannot be edited as values.
	Generated bool
	// Overlay is the folder of the overlay that reads the file, if one does.
	Overlay string
}

// Release is a chart with its values.
type Release struct {
	// Name is the release's name, if it is given one.
	Name  string
	Chart Chart
	// Elsewhere marks a HelmRelease that installs in another cluster than its own.
	Elsewhere bool
	// Files are the values files that the chart is given.
	Files []string
	// Layers are all files that hold its values. Later ones win.
	Layers []Layer
	// Values are those of all layers and patches, without the chart's defaults.
	Values map[string]any
	// Overrides are what a HelmRelease changes in the chart's objects.
	Overrides []Override
}

type helmReleaseSpec struct {
	PostRenderers []struct{ Kustomize kustomizing }
	ReleaseName   string
	KubeConfig    map[string]any
	ChartRef      gitops.Reference
	Chart         struct {
		Spec struct {
			Chart, Version string
			SourceRef      gitops.Reference
		}
	}
	Values     map[string]any
	ValuesFrom []struct{ Kind, Name, ValuesKey, TargetPath string }
}

// HelmRelease reads a Flux HelmRelease, which an overlay has built or else a file
// holds. It returns nil for any other object, and for a patch that names no chart.
func (r *Reader) HelmRelease(object *unstructured.Unstructured, overlay *checkout.Overlay, file string) *Release {
	if !checkout.Is(object, fluxGroup, HelmRelease) {
		return nil
	}
	spec := gitops.As[helmReleaseSpec](object.Object["spec"])
	if spec.Chart.Spec.Chart+spec.ChartRef.Name == "" && overlay == nil {
		return nil
	}
	from, parts, dir := origin{name: file}, []checkout.Part{{File: file, Object: object}}, ""
	if overlay != nil {
		from.overlay, dir = overlay, overlay.Dir
		from.objects, _ = overlay.Build() // The caller has the error.
		parts = overlay.Parts(object)
	}
	release := &Release{Name: spec.ReleaseName, Chart: r.chartOf(spec, from), Elsewhere: spec.KubeConfig != nil}
	for _, renderer := range spec.PostRenderers {
		for _, override := range renderer.Kustomize.overrides("its postRenderers") {
			override.Rendered = true
			release.Overrides = append(release.Overrides, override)
		}
	}
	for _, ref := range spec.ValuesFrom {
		if ref.Kind == "ConfigMap" && ref.TargetPath == "" {
			text := gitops.As[map[string]string](r.near(gitops.Reference{Kind: ref.Kind, Name: ref.Name}, from)["data"])[cmp.Or(ref.ValuesKey, "values.yaml")]
			release.Values = gitops.Merge(release.Values, valuesIn(text))
			if file := r.generatorOf(text, overlay); file != "" {
				release.Layers = append(release.Layers, Layer{File: file, Values: valuesIn(text), Overlay: dir})
			}
		}
	}
	release.Values = gitops.Merge(release.Values, spec.Values)
	for _, part := range parts {
		values := gitops.As[helmReleaseSpec](part.Object.Object["spec"]).Values
		release.Layers = append(release.Layers, Layer{File: part.File, Values: values, Inline: true, Overlay: dir})
	}
	return release
}

func (r *Reader) chartOf(spec helmReleaseSpec, from origin) Chart {
	if spec.ChartRef.Name != "" {
		source := gitops.As[gitops.Source](r.near(spec.ChartRef, from)["spec"])
		if i := strings.LastIndex(source.URL, "/"); i >= 0 {
			return Chart{Name: source.URL[i+1:], Version: source.Revision()}
		}
		return Chart{Name: spec.ChartRef.Name}
	}
	named := spec.Chart.Spec
	chart := Chart{Name: path.Base(cmp.Or(named.Chart, spec.ReleaseName)), Version: named.Version}
	if dir := gitops.FromRoot(named.Chart); named.SourceRef.Kind == "GitRepository" && r.IsChart(dir) {
		chart.Dir = dir
	}
	return chart
}

// generatorOf returns the file from which an overlay has made a ConfigMap's text.
func (r *Reader) generatorOf(text string, overlay *checkout.Overlay) string {
	if overlay == nil || text == "" {
		return ""
	}
	for _, file := range slices.Backward(overlay.Reads) {
		if data, err := fs.ReadFile(r.FS, file); err == nil && string(data) == text {
			return file
		}
	}
	return ""
}

// valuesIn returns nothing for a text that is no mapping.
func valuesIn(text string) (values map[string]any) {
	_ = yaml.Unmarshal([]byte(text), &values)
	return values
}
