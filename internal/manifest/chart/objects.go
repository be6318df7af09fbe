package chart

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// InObject returns the pins of a Flux HelmRelease or an Argo CD Application. Those of
// a HelmRelease are complete only after [Pins.Resolve].
func InObject(object *unstructured.Unstructured) Pins {
	self := Object{object.GetKind(), object.GetNamespace(), object.GetName()}
	spec, _ := object.Object["spec"].(map[string]any)
	switch object.GroupVersionKind().GroupKind().String() {
	case "HelmRelease.helm.toolkit.fluxcd.io":
		return inHelmRelease(self, spec)
	case "Application.argoproj.io":
		return inApplication(self, spec)
	}
	return nil
}

// text returns a scalar as it is written. A range such as 1.2 may be read as a number.
func text(fields any, keys ...string) string {
	mapping, _ := fields.(map[string]any)
	if value, _, _ := unstructured.NestedFieldNoCopy(mapping, keys...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func inHelmRelease(self Object, spec map[string]any) Pins {
	source := func(ref any) Object {
		return Object{text(ref, "kind"), cmp.Or(text(ref, "namespace"), self.Namespace), text(ref, "name")}
	}
	if from := source(spec["chartRef"]); from.Kind == "OCIRepository" || from.Kind == "HelmChart" {
		return Pins{{Installer: self, Holder: from, Source: from}}
	}
	ref, _, _ := unstructured.NestedFieldNoCopy(spec, "chart", "spec", "sourceRef")
	if from := source(ref); from.Kind == "HelmRepository" {
		return Pins{{
			Chart: text(spec, "chart", "spec", "chart"), Version: text(spec, "chart", "spec", "version"),
			Installer: self, Holder: self, Path: yamldoc.Path{"spec", "chart", "spec", "version"}, Source: from,
		}}
	}
	return nil
}

func inApplication(self Object, spec map[string]any) (pins Pins) {
	sources, _ := spec["sources"].([]any)
	at := func(i int) yamldoc.Path { return yamldoc.Path{"spec", "sources", i, "targetRevision"} }
	if len(sources) == 0 {
		sources, at = []any{spec["source"]}, func(int) yamldoc.Path { return yamldoc.Path{"spec", "source", "targetRevision"} }
	}
	for i, source := range sources {
		p := Pin{Chart: text(source, "chart"), Version: text(source, "targetRevision"), Installer: self, Holder: self, Path: at(i), Index: i}
		switch url := strings.TrimRight(text(source, "repoURL"), "/"); {
		case strings.HasPrefix(url, "oci://") && (p.Chart == "" || p.Chart == path.Base(url)):
			p.Chart, p.Repository, p.AsTag = path.Base(url), address(url, ""), true
		case p.Chart == "":
			continue
		case strings.Contains(url, "://"):
			p.Repository = address(url, p.Chart)
		default:
			p.Repository = address("oci://"+url, p.Chart)
		}
		p.Chart = path.Base(p.Chart)
		pins = append(pins, p)
	}
	return pins
}

// SourceSpec has what a HelmRepository, an OCIRepository or a HelmChart says of a pin.
type SourceSpec struct {
	URL            string
	Ref            struct{ Tag, Semver, SemverFilter, Digest string }
	Chart, Version string
	SourceRef      Object
}

// Finder returns the spec of one of Flux's sources, or nil if it has none.
type Finder func(Object) (*SourceSpec, error)

// Resolve returns the pins with what their sources say, as far as those are found.
func (all Pins) Resolve(find Finder) (resolved Pins, _ error) {
	for _, p := range all {
		for p.Source.Kind == "HelmRepository" || p.Source.Kind == "OCIRepository" || p.Source.Kind == "HelmChart" {
			spec, err := find(p.Source)
			if err != nil {
				return nil, err
			} else if spec == nil {
				break
			}
			p = p.with(spec)
		}
		resolved = append(resolved, p)
	}
	return resolved, nil
}

func (p Pin) with(spec *SourceSpec) Pin {
	source := p.Source
	switch p.Source = (Object{}); source.Kind {
	case "HelmRepository":
		p.Repository, p.Chart = address(spec.URL, p.Chart), path.Base(p.Chart)
	case "HelmChart":
		// A chart from Git or a bucket is a folder, and has no versions to choose from.
		if spec.SourceRef.Kind == "HelmRepository" {
			p.Chart, p.Version, p.Path = spec.Chart, spec.Version, yamldoc.Path{"spec", "version"}
			p.Source = Object{spec.SourceRef.Kind, source.Namespace, spec.SourceRef.Name}
		}
	default:
		ref := spec.Ref
		p.Chart, p.Repository = path.Base(spec.URL), address(spec.URL, "")
		if ref.Semver != "" && ref.SemverFilter+ref.Digest == "" {
			p.Version, p.Path = ref.Semver, yamldoc.Path{"spec", "ref", "semver"}
		} else {
			p.Version, p.AsTag = cmp.Or(ref.Digest, ref.Semver, ref.Tag), true
			if ref.Digest != "" {
				p.Tag = ref.Tag
			}
			p.Path, p.Overrides = yamldoc.Path{"spec", "ref", "tag"}, []string{"digest", "semver", "semverFilter"}
		}
	}
	return p
}
