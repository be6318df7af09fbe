package world

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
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

// loadCharts renders the charts that the files belong to, and returns the other files.
func (l *loader) loadCharts(ctx context.Context, names []string) ([]string, error) {
	var rest []string
	charts := map[string]bool{}
	for _, name := range names {
		if dir := l.chartOf(name); dir != "" {
			charts[dir] = true
		} else {
			rest = append(rest, name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(charts)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		l.loadChart(dir)
	}
	return rest, nil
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

func (l *loader) loadChart(dir string) {
	f := l.files.get(path.Join(dir, chartFile))
	chart := &Chart{Object: f.document("Chart"), Dir: dir}
	if f.err != nil {
		l.Problems = append(l.Problems, f.problem())
		return
	}
	if chart.Object == nil {
		l.Problems = append(l.Problems, Problem{RenderFailed, Place{f.name, 1, 1}, "Chart.yaml is empty"})
		return
	}
	if lock := l.files.find(dir, "Chart.lock"); lock != "" {
		chart.Lock = l.files.get(lock).document("Chart.lock")
	}
	l.Charts = append(l.Charts, chart)
	if chart.Get("type").Text() == "library" {
		return
	}
	outputs, err := render.HelmOutput(l.files.fsys, render.Chart{
		Dir: dir, ValuesFiles: l.Values, Release: l.Release, Namespace: l.Namespace,
		Capabilities: render.Capabilities{KubeVersion: l.KubeVersion},
	})
	if err != nil {
		l.Problems = append(l.Problems, l.chartProblem(chart, err))
		return
	}
	chart.rendered = true
	unit := &Unit{Dir: dir}
	for _, name := range append([]string{path.Join(dir, "values.yaml")}, l.Values...) {
		unit.values += l.files.get(name).text
	}
	for _, output := range outputs {
		l.addTemplate(chart, unit, output)
	}
	// Values reach every template, so naming them asks for all.
	if !slices.ContainsFunc(append([]string{f.name, path.Join(dir, "values.yaml")}, l.Values...), func(name string) bool { return l.named[name] }) {
		l.borrowed[f.name] = true
		for _, output := range outputs {
			l.borrowed[output.Source] = true
		}
	}
}

func (l *loader) addTemplate(chart *Chart, unit *Unit, output render.Output) {
	if strings.TrimSpace(string(output.Data)) == "" {
		return
	}
	// The templates of a packaged subchart are in no file, so Chart.yaml answers for them.
	where := templated{name: chart.File}
	if l.Exists(output.Source) {
		where = templated{name: output.Source, lines: strings.Split(l.files.get(output.Source).text, "\n")}
	}
	printed, err := yamldoc.Parse(output.Data)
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
				o.Templated = true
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

func (l *loader) chartProblem(chart *Chart, err error) Problem {
	p := Problem{RenderFailed, chart.Get().Place(), oneLine(err)}
	if remote, ok := errors.AsType[*render.RemoteError](err); ok {
		return Problem{Unavailable, chart.Get("dependencies").Place(), "the chart needs " + remote.Source + ", which is not in the repository"}
	}
	if errors.Is(err, render.ErrNeedsProgram) {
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
