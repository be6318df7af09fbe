package world

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// release is a chart as a HelmRelease, or a source of an Application, installs it.
type release struct {
	unit *Unit
	// at is the chart in the engine's object, and source its index in an Application.
	at     Field
	source int
	// known are the sources and ConfigMaps that it names.
	known   []*unstructured.Unstructured
	reached bool
	// files are the entries that name values files, inline the mappings of values, and parameters Argo CD's.
	files, inline, parameters []Field
}

// needs gives a release an object, under the name and in any namespace that a link has for it.
func (r *release) needs(o *Object, k link) {
	data := o.unstructured()
	data.SetName(k.name.Text())
	data.SetNamespace("")
	r.known, r.reached = append(r.known, data), r.reached || !o.aside && o.Unit.Dir != ""
}

func (l *loader) install(r *release) {
	object := r.at.Object.unstructured()
	if dry := r.at.Object.Get("spec", "sourceHydrator", "drySource"); dry.Exists() {
		_ = unstructured.SetNestedField(object.Object, dry.Value(), "spec", "source") // The spec is a mapping.
	}
	encoded, _ := json.Marshal([]any{object.GetName(), object.GetNamespace(), object.Object["spec"], r.source, r.known}) // It has the types of JSON.
	key := "release " + string(encoded)
	changed := func() bool {
		return l.reaches(key, func(fsys fs.FS) {
			if in := l.sessionWith(nil).Install(l.ctx, fsys, object, r.source, r.known); in.Chart.Dir != "" {
				render.ReadChart(fsys, in.Chart.Dir)
			}
		})
	}
	reached, session := r.reached || changed(), l.session()
	if !reached && l.narrow() {
		session = l.sessionWith(nil)
	}
	in := session.Install(l.ctx, l.files.fsys, object, r.source, r.known)
	in.Chart.KubeVersion = cmp.Or(in.Chart.KubeVersion, l.KubeVersion)
	complete := l.checkValues(r, in)
	if in.Chart.Dir == "" {
		return
	}
	local := !in.Files.IsCopy(in.Chart.Dir)
	if r.unit.With = r.at.Object.String(); local {
		r.unit.Dir = in.Chart.Dir
	}
	count := len(l.Objects)
	l.visit(r.unit.id(), reached, local && l.chartLeads(in.Chart.Dir), func() {
		outputs, err := l.cached(key, changed, func() ([]render.Output, error) { return in.Files.HelmOutput(l.ctx, in.Chart) })
		if err == nil {
			err = l.addRelease(r, in, outputs)
		}
		if err != nil {
			l.releaseProblem(r, in, err, complete)
		}
	})
	if local && len(l.Values) == 0 && !l.unbuilt[r.unit.id()] {
		l.covered[path.Join(in.Chart.Dir, chartFile)] = true
	}
	l.deployed(r.unit, count)
}

// checkValues reports what a release lacks, and whether it has all of its values.
func (l *loader) checkValues(r *release, in fetch.Install) bool {
	var layers []Field
	missing := false
	for _, file := range in.ValuesFiles {
		// A file in the chart's folder may give Argo CD another list.
		entry, written := r.at, file.Name
		if file.Index < len(r.files) && path.Base(r.files[file.Index].Text()) == path.Base(file.Name) {
			entry, written = r.files[file.Index], r.files[file.Index].Text()
		}
		switch why := l.whyAbsent(file.Name); {
		case file.Missing && (why != "" || Deferred(path.Base(written))):
			l.note(entry, written+" "+cmp.Or(why, "has a variable whose value is not known")+", so its values are left out")
		case file.Missing:
			l.missingPath(MissingValues, entry, written, file.Name, false)
		case !in.Files.IsCopy(file.Name):
			l.covered[valuesKey(file.Name)] = true
			if values := l.files.get(file.Name).document("values"); values != nil {
				layers = append(layers, values.Get())
			}
		}
		missing = missing || file.Missing
	}
	r.inline = append(layers, r.inline...)
	switch {
	case in.Err == nil:
		return true
	case missing && errors.Is(in.Err, fs.ErrNotExist):
		if r.unit.Partial = true; in.Chart.Dir == "" {
			l.giveUp(r.unit, r.at, "its chart is in another repository")
		}
	case errors.Is(in.Err, fetch.ErrNotFound):
		l.unbuilt[r.unit.id()] = true
		l.Faults = append(l.Faults, Fault{Kind: MissingPath, Field: r.at, Message: oneLine(in.Err)})
	case !fetch.OutOfReach(in.Err):
		l.unbuilt[r.unit.id()], r.unit.Partial = true, true
		l.Problems = append(l.Problems, Problem{RenderFailed, r.at.Place(), r.at.Object.String() + ": " + oneLine(in.Err)})
	case in.Chart.Dir == "" && l.Remotes == nil && r.at.Parent().Get("repoURL").Exists():
		l.giveUp(r.unit, r.at, needsHost("chart", r.at.Parent().Get("repoURL").Text()))
	case in.Chart.Dir == "":
		l.giveUp(r.unit, r.at, oneLine(in.Err))
	default:
		r.unit.Partial = true
		l.note(r.at, "some of its values are left out: "+oneLine(in.Err))
	}
	return false
}

func (l *loader) addRelease(r *release, in fetch.Install, outputs []render.Output) error {
	values, _ := json.Marshal(in.Chart.Values) // They were read from YAML.
	r.unit.values = string(values)
	if name := path.Join(in.Chart.Dir, "values.yaml"); l.Exists(name) {
		r.unit.values += l.Text(name)
	}
	r.unit.settings = &settings{layers: r.inline, parameters: r.parameters, chart: r.at, copies: in.Files}
	r.unit.sources[in.Chart.Dir] = !in.Files.IsCopy(in.Chart.Dir)
	objects, problems := l.capture(func() {
		for _, output := range outputs {
			l.addTemplate(r.at.Object.File, r.unit, output)
		}
	})
	if len(problems) > 0 && (in.Err != nil || anyVariable.Match(values)) {
		problems = nil
		l.note(r.at, "some of its templates need values that are not known")
	}
	l.Problems = append(l.Problems, problems...)
	if r.at.Object.Get("spec", "postRenderers").Len() > 0 {
		if err := postRender(objects, in); err != nil {
			return err
		}
	}
	l.Objects = append(l.Objects, objects...)
	return nil
}

// postRender changes objects in place. One that a patch deletes or renames is left as it was.
func postRender(objects []*Object, in fetch.Install) error {
	var all []*unstructured.Unstructured
	for _, o := range objects {
		if o.Get("metadata", "name").Exists() {
			all = append(all, o.unstructured())
		}
	}
	all, err := in.PostRender(all)
	for _, made := range all {
		i := slices.IndexFunc(objects, func(o *Object) bool {
			return o.Kind == made.GetKind() && o.Name == made.GetName() && o.Namespace == made.GetNamespace()
		})
		data, _ := json.Marshal(made.Object) // It was read from JSON.
		if parsed, err := yamldoc.Parse(data); err == nil && i >= 0 {
			before := *objects[i]
			objects[i].become(parsed.Documents[0].Root, &before)
		}
	}
	return err
}

// releaseProblem blames a release only where it was rendered just as its engine would.
func (l *loader) releaseProblem(r *release, in fetch.Install, err error, complete bool) {
	values, _ := json.Marshal(in.Chart.Values) // They were read from YAML.
	o := r.at.Object
	if !complete || o.Fragment || o.Unit.Partial || anyVariable.Match(values) || fetch.OutOfReach(err) || l.needsCluster(in.Files, in.Chart.Dir, err) {
		l.giveUp(r.unit, r.at, oneLine(err))
		return
	}
	l.unbuilt[r.unit.id()] = true
	l.Problems = append(l.Problems, Problem{RenderFailed, r.at.Place(), o.String() + ": " + oneLine(err)})
}
