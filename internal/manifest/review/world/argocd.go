package world

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// fromCluster stands for what a generator would learn from a cluster. It has the form of a variable.
const fromCluster = "${cluster}"

func sourcesOf(application *Object) []Field {
	spec := application.Get("spec")
	if all := spec.Get("sources").Items(); len(all) > 0 {
		return all
	}
	return []Field{spec.Get("sourceHydrator", "drySource").Or(spec.Get("source"))}
}

func argoOrigin(source Field) origin {
	return origin{url: source.Get("repoURL").Text(), revision: strings.TrimPrefix(source.Get("targetRevision").Text(), "refs/heads/"), dir: source.Get("path").Text()}
}

func (l *loader) followSet(j job) {
	set := j.object
	key := fmt.Sprint(j.cluster, set.File, set.Name)
	if l.followed[key] {
		return
	}
	l.followed[key] = true
	var origins []origin
	for f := range set.Get("spec", "generators").Scalars {
		// The fixed part of a generator's pattern tells which repository it reads.
		if git := f.Parent().Parent().Parent(); f == f.Parent().Get("path") && git.Get("repoURL").Exists() {
			fixed, _ := doublestar.SplitPattern(f.Text())
			origins = append(origins, origin{url: git.Get("repoURL").Text(), dir: fixed})
		}
	}
	source := set.Get("spec", "template", "spec", "source")
	fixed, _, _ := strings.Cut(source.Get("path").Text(), "{{")
	l.findTop(set.File, append(origins, origin{dir: path.Dir(fixed + "x")})...)
	for _, from := range origins {
		l.claim(from)
	}
	generators := func(fsys fs.FS) gitops.Generators {
		below, _ := fs.Sub(fsys, l.home.top) // The name is valid.
		return gitops.Generators{FS: below, Unknown: fromCluster, Reads: l.isOwn}
	}
	applications, incomplete := generators(l.files.fsys).Expand(set.unstructured())
	for _, i := range incomplete {
		l.note(set.Get("spec", "generators").Items()[i], "the generator needs a cluster, a forge or another repository, so its Applications are not rendered")
	}
	aside := set.aside && !l.reaches("set "+key, func(fsys fs.FS) { generators(fsys).Expand(set.unstructured()) })
	for _, application := range applications {
		data, _ := json.Marshal(application.Object) // It was read from JSON.
		parsed, err := yamldoc.Parse(data)
		if err != nil {
			l.note(set.Get("spec", "template"), "an Application that it makes cannot be read: "+err.Error())
			continue
		}
		o := newObject(parsed.Documents[0].Root, set.File, set.Unit, derived{set.Get("spec", "template")})
		o.aside, o.fromSet = aside, true
		l.generated, l.queue = append(l.generated, o), append(l.queue, job{o, j.cluster})
	}
}

func (l *loader) followApplication(j job) {
	sources := sourcesOf(j.object)
	for i, source := range sources {
		at, suffix := source.Get("chart").Or(source.Get("path")).Or(source.Get("repoURL")), ""
		// A source with only a ref lends its files to another.
		if !source.Get("repoURL").Exists() || source.Get("ref").Exists() && at == source.Get("repoURL") {
			continue
		}
		if len(sources) > 1 {
			suffix = fmt.Sprintf(", source %d", i+1)
		}
		if unit := l.unitFor(j, at, suffix); unit != nil {
			// Without its finalizer, an Application goes and its objects stay.
			unit.orphans = !j.object.fromSet && j.object.Get("metadata", "finalizers").Len() == 0
			l.followSource(unit, source, at, i)
		}
	}
}

func (l *loader) followSource(unit *Unit, source, at Field, index int) {
	from, dir := argoOrigin(source), ""
	published := source.Get("chart").Exists() || strings.HasPrefix(from.url, "oci://")
	if !published {
		var elsewhere bool
		if dir, elsewhere = l.locate(unit, from, at); dir == "" && !elsewhere {
			return
		}
	}
	names := func(key string) bool { return source.node.Get(key) != nil }
	has := func(files ...string) bool { return dir != "" && l.files.find(dir, files...) != "" }
	switch {
	case names("plugin"):
		if l.giveUp(unit, source.Get("plugin"), "plugins are not run"); dir != "" {
			l.plugins = append(l.plugins, dir)
		}
	case published, names("helm"), has(chartFile) && !has(kustomizationFiles...) && !names("kustomize") && !names("directory"):
		l.install(l.argoRelease(unit, source, at, index))
	default:
		f := folder{unit: unit, at: at, from: from, editor: source.Get("kustomize"), reached: !at.Object.aside, argo: true, plain: names("directory")}
		f.edits, f.recurse = gitops.ArgoEdits(f.editor.Value()), source.Get("directory", "recurse").True()
		include, exclude := source.Get("directory", "include").Text(), source.Get("directory", "exclude").Text()
		f.skip = func(name string) bool { return include != "" && !argoMatch(include, name) || argoMatch(exclude, name) }
		f.chart = func() { l.install(l.argoRelease(unit, source, at, index)) }
		l.apply(f, dir)
	}
}

// argoMatch lets a star match a slash, as Argo CD does.
func argoMatch(pattern, name string) bool {
	flat := strings.NewReplacer("/", "\x00")
	matched, _ := doublestar.Match(flat.Replace(pattern), flat.Replace(name)) // A bad pattern matches nothing.
	return matched
}

func (l *loader) argoRelease(unit *Unit, source, at Field, index int) *release {
	helm := source.Get("helm")
	r := &release{unit: unit, at: at, source: index, reached: !at.Object.aside, files: helm.Get("valueFiles").Items(), parameters: helm.Get("parameters").Items()}
	r.inline = []Field{helm.Get("valuesObject").Or(l.valuesIn(helm.Get("values"), ""))}
	// The files that a source lends tell which repository it is.
	for _, file := range r.files {
		ref, rest, _ := strings.Cut(file.Text(), "/")
		all := sourcesOf(at.Object)
		if i := slices.IndexFunc(all, func(s Field) bool { return "$"+s.Get("ref").Text() == ref }); i >= 0 {
			lent := origin{url: all[i].Get("repoURL").Text(), dir: rest}
			l.findTop(at.Object.File, lent)
			l.claim(lent)
		}
	}
	l.findTop(at.Object.File)
	return r
}
