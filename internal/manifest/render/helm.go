package render

import (
	"bytes"
	"cmp"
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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Chart says which chart to render, and how.
type Chart struct {
	// Dir is the folder that holds Chart.yaml.
	Dir string
	// Values are laid over the chart's own, and are not changed. Unlike a file, they
	// can hold the integers that --set makes.
	Values map[string]any
	// ValuesFiles are laid over those; later ones win. Like
	// Dir, they are relative to the root of the repository.
	ValuesFiles []string
	// Release defaults to the chart's name, and Namespace to "default".
	Release, Namespace string
	Capabilities
	// Revision is 1 or less for an install, and more for an upgrade.
	Revision int
	// Rollback asks for the hooks of a rollback too.
	Rollback bool
	// SkipSchema leaves the values unchecked by values.schema.json.
	SkipSchema bool
	// Lookup is nil where lookup is to find nothing, as with `helm template`. No
	// error quotes what it has found.
	Lookup Lookup
}

// Helm returns the chart's objects, starting with those in crds/. The hooks of an
// install or an upgrade are among them; those for tests and deletion are left out.
// An object has a namespace only if its template gives it one.
func Helm(fsys fs.FS, c Chart) ([]*unstructured.Unstructured, error) {
	run := &templating{chart: c}
	files, err := run.output(fsys)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, file := range files {
		found, err := decode(file.Source, file.Data, func(document any) bool {
			return isEmpty(document) || c.leavesOut(document)
		})
		if err != nil && run.informed {
			return nil, withheld(file.Source)
		} else if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// HelmOutput returns the text of a chart's crds/ and of each of its templates,
// whether or not that text is valid.
func HelmOutput(fsys fs.FS, c Chart) ([]Output, error) {
	return (&templating{chart: c}).output(fsys)
}

func (t *templating) output(fsys fs.FS) ([]Output, error) {
	c := t.chart
	chart, values, err := load(fsys, c)
	if err != nil {
		return nil, err
	}
	rendered, err := t.run(chart, values)
	if err != nil {
		return nil, err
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
	overrides = loader.MergeMaps(c.Values, overrides)
	release := common.ReleaseOptions{
		Name:      cmp.Or(c.Release, chart.Name()),
		Namespace: cmp.Or(c.Namespace, "default"),
		Revision:  max(c.Revision, 1),
		IsInstall: c.Revision <= 1,
		IsUpgrade: c.Revision > 1,
	}
	if chart.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s: a library chart cannot be installed", file)
	}
	cluster, err := c.forHelm()
	if err != nil {
		return nil, err
	}
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, cluster.KubeVersion.String()) {
		return nil, classed{fmt.Errorf("%s: kubeVersion is %s, but the chart is rendered for %s", file, wanted, cluster.KubeVersion.Version), ErrKubeVersion}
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
	if c.SkipSchema {
		return values, nil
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
