package world

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

const chartFile = "Chart.yaml"

// Chart is a Helm chart. Its Object is Chart.yaml.
type Chart struct {
	*Object
	Dir string
	// Lock is Chart.lock, or nil.
	Lock *Object

	rendered bool
}

// findCharts returns the renderings of the charts that the files belong to, and the other files.
func (l *loader) findCharts(names []string) (roots []*root, rest []string) {
	charts := map[string]bool{}
	for _, name := range names {
		if dir := l.chartOf(name); dir != "" {
			charts[dir] = true
		} else {
			rest = append(rest, name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(charts)) {
		if chart := l.readChart(dir); chart != nil && chart.Get("type").Text() != "library" {
			roots = append(roots, l.chartRoots(chart, names)...)
		}
	}
	return roots, rest
}

// chartOf returns the folder of the chart that a file is part of. A subchart's
// files belong to the chart above, unless only the subchart was asked for.
func (l *loader) chartOf(name string) string {
	owner := ""
	for _, file := range l.files.above(name, chartFile) {
		dir := path.Dir(file)
		top, _, nested := strings.Cut(strings.TrimPrefix(name, dir+"/"), "/")
		ownFile := !nested && (top == chartFile || top == "Chart.lock" || strings.HasPrefix(top, "values"))
		if top == "charts" && l.named[file] || owner == "" && (ownFile || top == "templates" || top == "crds") {
			owner = dir
		}
	}
	return owner
}

// readChart returns nil for a Chart.yaml that cannot be read.
func (l *loader) readChart(dir string) *Chart {
	f := l.files.get(path.Join(dir, chartFile))
	chart := &Chart{Object: f.document("Chart"), Dir: dir}
	if f.err != nil {
		l.Problems = append(l.Problems, f.problem())
		return nil
	}
	if chart.Object == nil {
		l.Problems = append(l.Problems, Problem{RenderFailed, Place{f.name, 1, 1}, "Chart.yaml is empty"})
		return nil
	}
	if lock := l.files.find(dir, "Chart.lock"); lock != "" {
		chart.Lock = l.files.get(lock).document("Chart.lock")
	}
	l.Charts = append(l.Charts, chart)
	return chart
}

// valuesKey is the key of the root for a values file, which is not that of the file's own objects.
func valuesKey(name string) string { return "values " + name }

var (
	environmentValues = regexp.MustCompile(`(?i)^(.*values.*|(envs?|environments)/.*)\.ya?ml$`)
	otherValues       = regexp.MustCompile(`(?i)^(values\.ya?ml$|(templates|crds|charts|ci|tests?)/)|schema|example|sample|template`)
)

// chartRoots returns a chart with its own values, and with each file of an environment's values that lies in it.
func (l *loader) chartRoots(chart *Chart, names []string) []*root {
	rootFor := func(key, values string) *root {
		return &root{key: key, dir: chart.Dir, leads: values == "" && !l.Deployed && l.chartLeads(chart.Dir), load: func() { l.loadChart(chart, key, values) }}
	}
	roots := []*root{rootFor(chart.File, "")}
	if l.Deployed || len(l.Values) > 0 {
		return roots
	}
	for _, name := range names {
		below, inside := strings.CutPrefix(name, chart.Dir+"/")
		if !inside && chart.Dir != "." || !environmentValues.MatchString(below) || otherValues.MatchString(below) || l.files.above(name, chartFile)[0] != chart.File {
			continue
		}
		f := l.files.get(name)
		if values := f.document("values"); f.err != nil || values != nil && values.Get().Len() > 0 && !values.Get("apiVersion").Or(values.Get("sops")).Exists() {
			roots = append(roots, rootFor(valuesKey(name), name))
		}
	}
	return roots
}

var makesSyncs = regexp.MustCompile(`(?m)^kind:\s*["']?(Application|ApplicationSet|Kustomization)\b`)

// chartLeads reports whether a chart may make objects that tell an engine what to deploy.
func (l *loader) chartLeads(dir string) bool {
	return slices.ContainsFunc(l.FilesIn(path.Join(dir, "templates")), func(name string) bool {
		data, _ := l.files.content(name) // Helm reports what cannot be read.
		return makesSyncs.Match(data)
	})
}

// loadChart renders a chart by itself, with the values of one more file if that is named.
func (l *loader) loadChart(chart *Chart, key, values string) {
	unit, files := &Unit{Dir: chart.Dir, cover: key}, l.Values
	if values != "" {
		unit.name, unit.With, files = values, strings.TrimPrefix(values, chart.Dir+"/"), []string{values}
		if document := l.files.get(values).document("values"); document != nil {
			unit.settings = &settings{layers: []Field{document.Get()}}
		}
	}
	// A chart's renderings are alternatives.
	unit.sources = map[string]bool{chart.Dir: true}
	how := render.Chart{Dir: chart.Dir, ValuesFiles: files, Release: l.Release, Namespace: l.Namespace, Capabilities: render.Capabilities{KubeVersion: l.KubeVersion}}
	reached := slices.ContainsFunc(files, l.reachesFile) || l.reaches("chart "+chart.Dir, func(fsys fs.FS) { render.ReadChart(fsys, chart.Dir) })
	l.visit(unit.id(), reached, l.narrow() && l.chartLeads(chart.Dir), func() {
		outputs, err := l.cached("chart "+key, func() bool { return reached }, func() ([]render.Output, error) {
			if l.Remotes == nil {
				return render.HelmOutput(l.files.fsys, how)
			}
			return l.workspace().HelmOutput(l.ctx, how)
		})
		if err != nil {
			l.unbuilt[unit.id()], l.Problems = true, append(l.Problems, l.chartProblem(chart, values, err))
			return
		}
		// A chart that renders only with an environment's values is sound.
		if values != "" && !chart.rendered {
			l.covered[chart.File] = true
		}
		chart.rendered = chart.rendered || values == ""
		l.addChart(chart, unit, files, outputs)
	})
}

func (l *loader) addChart(chart *Chart, unit *Unit, files []string, outputs []render.Output) {
	files = append([]string{path.Join(chart.Dir, "values.yaml")}, files...)
	for _, name := range files {
		unit.values += l.files.get(name).text
	}
	for _, output := range outputs {
		l.addTemplate(chart.File, unit, output)
	}
	// Values reach every template, so naming them asks for all.
	borrowed := !slices.ContainsFunc(append(files, chart.File), func(name string) bool { return l.named[name] })
	l.borrowed[chart.File] = borrowed
	for _, output := range outputs {
		l.borrowed[output.Source] = borrowed
	}
}

// addTemplate adds what a template printed. The file answers for one that is in no file, as a packaged subchart's.
func (l *loader) addTemplate(file string, unit *Unit, output render.Output) {
	if strings.TrimSpace(string(output.Data)) == "" {
		return
	}
	where := templated{name: file}
	here := l.Exists(output.Source)
	if here {
		where = templated{name: output.Source, lines: strings.Split(l.files.get(output.Source).text, "\n")}
	} else if unit.settings != nil && unit.settings.copies != nil {
		text, _ := render.ReadText(unit.settings.copies, output.Source) // Without it, values are told by their keys.
		where.lines = strings.Split(string(text), "\n")
	}
	printed, err := l.parse(output.Data)
	if err != nil {
		unit.Partial = true
		l.Problems = append(l.Problems, Problem{RenderFailed, Place{where.name, 1, 1}, fmt.Sprintf("the template prints invalid YAML, at %v", err)})
		return
	}
	from := 0
	for _, doc := range printed.Documents {
		where.start, from = startOf(where.lines, doc.Root.Get("kind").Text(), from)
		for _, o := range l.objectsIn(doc.Root, where.name, unit, where) {
			if hook := o.Get("metadata", "annotations", "helm.sh/hook"); !hook.Exists() || render.IsInstallHook(hook.Text()) {
				if o.Templated = true; unit.settings != nil {
					o.locator = valued{where, unit.settings, !here}
				}
				l.Objects = append(l.Objects, o)
			}
		}
	}
}

// startOf returns the first line of the next document of a kind in a template,
// and where to look for the one after. It wraps round, as a loop in a template does.
func startOf(lines []string, kind string, from int) (start, next int) {
	for n := range lines {
		i := (from + n) % len(lines)
		if rest, ok := strings.CutPrefix(lines[i], "kind:"); ok && strings.Trim(rest, " \"'\r") == kind {
			for start = i; start > 0 && strings.HasPrefix(lines[start-1], "apiVersion:"); {
				start--
			}
			return start, i + 1
		}
	}
	return max(0, slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "apiVersion:") })), from
}

// Mentions reports whether one of the texts is written in the template or the
// values behind an object. What is not was made up while rendering.
func (w *World) Mentions(o *Object, texts ...string) bool {
	for _, text := range texts {
		first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		if first = strings.TrimSpace(first); strings.Contains(o.Unit.values, first) || strings.Contains(w.files.get(o.File).text, first) {
			return true
		}
	}
	return false
}

var templatePosition = regexp.MustCompile(`[^\s/(]+/((?:charts/[^\s/]+/)*templates/[^\s:]+):(\d+)`)

// chartProblem words the failure of a chart, to which a file of an environment's values may have been given.
func (l *loader) chartProblem(chart *Chart, values string, err error) Problem {
	p := Problem{RenderFailed, Place{cmp.Or(values, chart.File), 1, 1}, oneLine(err)}
	if values == "" {
		p.Place = chart.Get().Place()
	}
	if why := l.lacksDependency(chart); why != "" {
		return Problem{Unavailable, chart.Get("dependencies").Place(), "the chart is not rendered: " + why}
	}
	if remote, ok := errors.AsType[*render.RemoteError](err); ok {
		return Problem{Unavailable, chart.Get("dependencies").Place(), "the chart needs " + remote.Source + ", which is not in the repository"}
	}
	// A schema may ask for values that only a release gives.
	waits := errors.Is(err, render.ErrValuesMissing) && len(l.Values) == 0
	if waits || fetch.OutOfReach(err) || l.needsCluster(l.files.fsys, chart.Dir, err) {
		p.Trouble = Unavailable
	}
	if found := templatePosition.FindStringSubmatch(p.Cause); found != nil && l.Exists(path.Join(chart.Dir, found[1])) {
		line, _ := strconv.Atoi(found[2])
		p.Place = Place{path.Join(chart.Dir, found[1]), max(1, line), 1}
		l.files.get(p.Place.File)
		// Helm words a call of required or fail so, and gives it no type. Such a chart waits for values.
		if len(l.Values) == 0 && strings.Contains(p.Cause, "execution error at (") {
			p.Trouble = Unavailable
		}
	}
	return p
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
