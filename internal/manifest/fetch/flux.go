package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// helmRelease is the [engine] for a Flux HelmRelease.
type helmRelease struct {
	object *unstructured.Unstructured
	known  *catalog
	// invalid is set where the spec could be read only in part.
	invalid error
	spec    struct {
		Chart                        struct{ Spec chartSpec }
		ChartRef                     reference
		ReleaseName, TargetNamespace string
		Install, Upgrade             struct{ DisableSchemaValidation bool }
		Values                       map[string]any
		ValuesFrom                   []valuesReference
		PostRenderers                []map[string]any
		PostRenderStrategy           string
	}
	// chart is spec.chart.spec, or the spec of the HelmChart that chartRef names.
	chart chartSpec
}

type chartSpec struct {
	Chart, Version           string
	SourceRef                reference
	ValuesFile               string
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
}

// sourceSpec has the fields by which a HelmRepository, an OCIRepository or a GitRepository selects its content.
type sourceSpec struct {
	URL string
	Ref struct{ Branch, Tag, Semver, SemverFilter, Name, Commit, Digest string }
}

func readHelmRelease(object *unstructured.Unstructured, known *catalog) *helmRelease {
	h := &helmRelease{object: object, known: known}
	h.invalid = decodeField("spec", object.Object["spec"], &h.spec)
	h.chart = h.spec.Chart.Spec
	return h
}

func (h *helmRelease) locate(ctx context.Context, w *Workspace) (location, error) {
	if h.invalid != nil {
		return location{}, h.invalid
	}
	field, ref := "spec.chart.spec.sourceRef", h.chart.SourceRef.from(h.object.GetNamespace())
	if h.spec.ChartRef.Name != "" {
		field, ref = "spec.chartRef", h.spec.ChartRef.from(h.object.GetNamespace())
	}
	if ref.Kind == "HelmChart" {
		chart, err := findSource[chartSpec](h.known, ref, w.session.AllowsAny())
		if err != nil {
			return location{}, atField(field, err)
		}
		h.chart, ref = chart, chart.SourceRef.from(ref.Namespace)
	}
	switch ref.Kind {
	case "HelmRepository", "OCIRepository", "GitRepository":
	case "":
		return location{}, limit("it names no chart, in spec.chart.spec.sourceRef or spec.chartRef")
	default:
		return location{}, limit(fmt.Sprintf("%s: a chart is not read from a %s", field, ref.Kind))
	}

	// With no host to fetch from, only a chart in these files is worth a search for its source.
	search := w.session.AllowsAny()
	if !search && ref.Kind == "GitRepository" {
		var err error
		if search, err = holdsChart(w, path.Join(w.session.root(), h.chart.Chart)); err != nil {
			return location{}, err
		}
	}
	source, err := findSource[sourceSpec](h.known, ref, search)
	if err != nil {
		return location{}, atField(field, err)
	}
	at, err := h.fromSource(ctx, w, ref.Kind, source)
	return at, unfetched(field, source.URL, err)
}

// atField names the field that an error is about. The lack of a host is about none.
func atField(field string, err error) error {
	if errors.Is(err, errNoHost) {
		return err
	}
	return fmt.Errorf("%s: %w", field, err)
}

// holdsChart reports whether a folder of the files is a chart, or is in a submodule and so may be one.
func holdsChart(files fs.FS, dir string) (bool, error) {
	name := path.Join(".", dir, "Chart.yaml")
	if !fs.ValidPath(name) {
		return false, nil
	}
	_, _, err := render.Resolve(files, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	} else if isLimit(err) {
		return true, nil
	}
	return err == nil, err
}

func (h *helmRelease) fromSource(ctx context.Context, w *Workspace, kind string, spec sourceSpec) (location, error) {
	var source Source
	var err error
	switch ref := spec.Ref; kind {
	case "HelmRepository":
		source, err = w.chartAt(ctx, strings.TrimRight(spec.URL, "/")+"/"+h.chart.Chart, h.chart.Version)
	case "OCIRepository":
		source, err = ociArtifact(ctx, w, spec)
	default:
		revision := cmp.Or(ref.Commit, ref.Name, ref.Semver, ref.Tag, "refs/heads/"+cmp.Or(ref.Branch, "master"))
		if branch, ok := strings.CutPrefix(revision, "refs/heads/"); ok {
			if own, err := w.isOwn(ctx, spec.URL, branch); err != nil {
				return location{}, err
			} else if own {
				return w.chartIn(ctx, w.session.root(), h.chart.Chart)
			}
		}
		source, err = gitAt(spec.URL, revision, h.chart.Chart)
		if err == nil && ref.Semver != "" && revision == ref.Semver {
			source.Version, err = w.highest(ctx, source, ref.Semver, nil)
		}
	}
	if err != nil {
		return location{}, err
	}
	return w.pull(ctx, source)
}

func ociArtifact(ctx context.Context, w *Workspace, spec sourceSpec) (Source, error) {
	source, err := Parse(spec.URL, cmp.Or(spec.Ref.Digest, spec.Ref.Tag, "latest"))
	if err != nil || source.Kind != OCI {
		return source, refusal("its url is not oci://HOST/NAME, or its tag is not valid")
	}
	if spec.Ref.Digest != "" || spec.Ref.Semver == "" {
		source.Version, err = w.pinTag(ctx, source)
		return source, err
	}
	filter, err := regexp.Compile(spec.Ref.SemverFilter)
	if err != nil {
		return source, fmt.Errorf("the OCIRepository's ref.semverFilter: %w", err)
	}
	source.Version, err = w.highest(ctx, source, spec.Ref.Semver, filter)
	return source, err
}

func (h *helmRelease) configure(ctx context.Context, w *Workspace, at location) (render.Chart, error) {
	chart := render.Chart{
		Release:    h.releaseName(),
		Namespace:  cmp.Or(h.spec.TargetNamespace, h.object.GetNamespace()),
		SkipSchema: h.spec.Install.DisableSchemaValidation || h.spec.Upgrade.DisableSchemaValidation,
	}
	var err error
	if chart.Values, err = h.values(); err == nil && at.dir != "" {
		err = h.replaceDefaults(ctx, w, at)
	}
	return chart, err
}

func (h *helmRelease) releaseName() string {
	name := h.object.GetName()
	if h.spec.TargetNamespace != "" {
		name = h.spec.TargetNamespace + "-" + name
	}
	// Flux shortens a name that Helm would refuse.
	if name = cmp.Or(h.spec.ReleaseName, name); len(name) > 53 {
		name = fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(name)))
	}
	return name
}
