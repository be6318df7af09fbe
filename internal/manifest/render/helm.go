package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Chart says which chart to render, and how.
type Chart struct {
	// Dir is the folder that holds Chart.yaml.
	Dir string
	// ValuesFiles are laid over the chart's own values; later ones win. Like
	// Dir, they are relative to the root of the repository.
	ValuesFiles []string
	// Release defaults to the chart's name, and Namespace to "default".
	Release, Namespace string
	// KubeVersion, such as 1.33, is what the templates are told that the cluster
	// runs. It defaults to the release whose client libraries are linked.
	KubeVersion string
}

// Helm returns the objects that a first install of the chart would create,
// starting with those in crds/. Hooks that run on an install or an upgrade are
// returned as ordinary objects; those for tests, deletion and rollback are left
// out. As with `helm template`, lookup finds nothing, and an object has a
// namespace only if its template gives it one.
func Helm(fsys fs.FS, c Chart) ([]*unstructured.Unstructured, error) {
	files, err := HelmOutput(fsys, c)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, file := range files {
		found, err := decode(file.Source, file.Data, func(document any) bool {
			return isEmpty(document) || isIdleHook(document)
		})
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// HelmOutput returns the text of a chart's crds/ and of each of its templates,
// whether or not that text is valid.
func HelmOutput(fsys fs.FS, c Chart) ([]Output, error) {
	chart, values, err := load(fsys, c)
	if err != nil {
		return nil, err
	}
	rendered, err := engine.Engine{}.RenderWithContext(context.Background(), chart, values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Dir, err)
	}
	var files []Output
	for _, crd := range chart.CRDObjects() {
		files = append(files, chartOutput(c.Dir, crd.Filename, crd.File.Data))
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			files = append(files, chartOutput(c.Dir, name, []byte(rendered[name])))
		}
	}
	return files, nil
}

// HelmValues returns, as JSON, the values that a chart's templates see: those of
// the files over the defaults of the chart and its subcharts.
func HelmValues(fsys fs.FS, c Chart) ([]byte, error) {
	_, values, err := load(fsys, c)
	if err != nil {
		return nil, err
	}
	return json.Marshal(values["Values"])
}

func load(fsys fs.FS, c Chart) (*helmchart.Chart, common.Values, error) {
	repo := newRepository(fsys)
	chart, err := loadChart(repo, c.Dir, nil)
	if err != nil {
		return nil, nil, err
	}
	overrides, err := loadValues(repo, c.ValuesFiles)
	if err != nil {
		return nil, nil, err
	}
	values, err := prepare(chart, c, overrides)
	return chart, values, err
}

func loadValues(repo *repository, files []string) (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range files {
		data, err := repo.readText(file)
		if err != nil {
			return nil, err
		}
		if kind := releaseKind(data); kind != "" {
			return nil, needsProgram{fmt.Errorf("%s: only plain values are rendered, and not those in this %s", file, kind)}
		}
		values, err := loader.LoadValues(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

// releaseKind names the object in a file that keeps a chart's values inside it.
// Given such a file as values, a chart would render its defaults without complaint.
func releaseKind(data []byte) string {
	documents, _ := parse(data) // Helm reports a file that does not parse.
	for _, document := range documents {
		fields, _ := document.(map[string]any)
		switch (&unstructured.Unstructured{Object: fields}).GroupVersionKind().GroupKind().String() {
		case "HelmRelease.helm.toolkit.fluxcd.io":
			return "Flux HelmRelease"
		case "Application.argoproj.io":
			return "Argo CD Application"
		}
	}
	return ""
}

// prepare drops the subcharts that are switched off, and returns what the templates see.
func prepare(chart *helmchart.Chart, c Chart, overrides map[string]any) (common.Values, error) {
	file := path.Join(c.Dir, chartFile)
	release := common.ReleaseOptions{
		Name:      cmp.Or(c.Release, chart.Name()),
		Namespace: cmp.Or(c.Namespace, "default"),
		Revision:  1,
		IsInstall: true,
	}
	if chart.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s: a library chart cannot be installed", file)
	}
	cluster, err := capabilities(c.KubeVersion)
	if err != nil {
		return nil, err
	}
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, cluster.KubeVersion.String()) {
		return nil, fmt.Errorf("%s: kubeVersion is %s, but charts are rendered for %s", file, wanted, cluster.KubeVersion.Version)
	}
	if err := chartutil.ProcessDependencies(chart, overrides); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	// Helm's own validation would follow a $ref to the disk or the network.
	const skipSchema = true
	values, err := commonutil.ToRenderValuesWithSchemaValidation(chart, overrides, release, cluster, skipSchema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Dir, err)
	}
	merged, err := values.Table("Values")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Dir, err)
	}
	return values, validateValues(chart, c.Dir, merged)
}

// gluedMarker matches a document marker whose line end a template has trimmed, which Helm accepts.
var gluedMarker = regexp.MustCompile(`(?m)^---([^\s-])`)

// chartOutput takes a file as Helm names it: CHART/templates/service.yaml.
func chartOutput(dir, name string, data []byte) Output {
	_, relative, _ := strings.Cut(name, "/")
	data = gluedMarker.ReplaceAll(data, []byte("---\n$1"))
	return Output{Source: path.Join(dir, relative), Data: append(bytes.TrimRight(data, " \t\r\n"), '\n')}
}

// isIdleHook reports whether a document is a hook that neither an install nor an upgrade runs.
func isIdleHook(document any) bool {
	fields, _ := document.(map[string]any)
	events, isHook, _ := unstructured.NestedString(fields, "metadata", "annotations", "helm.sh/hook")
	return isHook && !IsInstallHook(events)
}

// IsInstallHook reports whether an install or an upgrade runs a hook with this
// helm.sh/hook annotation.
func IsInstallHook(events string) bool {
	for event := range strings.SplitSeq(strings.ToLower(events), ",") {
		switch strings.TrimSpace(event) {
		case "pre-install", "post-install", "pre-upgrade", "post-upgrade":
			return true
		}
	}
	return false
}
