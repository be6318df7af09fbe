package world

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// builder is what a loader keeps to build overlays.
type builder struct {
	listed map[*Kustomization]bool
	// tried says of each kustomization that was built whether that worked.
	tried map[*Kustomization]bool
	// loose holds the files that were read as they are, for want of a build.
	loose map[string]bool
	// printed holds what builds have printed, since overlays leave most of their base as it is.
	printed map[string]*yamldoc.File
	// bases is the session in which remote bases and dependencies are fetched.
	bases *fetch.Session
}

func (l *loader) workspace() *fetch.Workspace {
	if l.bases == nil {
		l.bases = l.Remotes.For(fetch.Owner{})
	}
	return l.bases.Workspace(l.files.fsys)
}

// kustomize builds a folder. With a text, that takes the place of the file of its kustomization.
func (l *loader) kustomize(tree []*Kustomization, dir, file string, text []byte) ([]render.Output, error) {
	what := "overlay " + dir + "\n" + string(text)
	over := func(w *fetch.Workspace) *fetch.Workspace {
		if text != nil {
			w.Put(file, text)
		}
		return w
	}
	changed := func() bool {
		if text == nil {
			return l.reachesOverlay(dir)
		}
		return l.reaches(what, func(fsys fs.FS) { render.ReadOverlay(over(l.Remotes.For(fetch.Owner{}).Workspace(fsys)), dir) })
	}
	return l.cached(what, changed, func() ([]render.Output, error) {
		if keepsNames(tree) {
			if outputs, err := render.KustomizeUntraced(over(l.workspace()), dir); err == nil && l.trace(tree, outputs) {
				return outputs, nil
			}
		}
		if text == nil && l.Remotes == nil {
			return render.KustomizeOutput(l.files.fsys, dir)
		}
		return over(l.workspace()).KustomizeOutput(l.ctx, dir)
	})
}

func (k *Kustomization) newUnit() *Unit {
	return &Unit{Dir: k.Dir, cover: k.File, sources: map[string]bool{}}
}

// buildPart is build for a part of something that an engine could not build.
func (l *loader) buildPart(k *Kustomization) bool {
	_, tried := l.tried[k]
	worked := l.build(k)
	if !tried && worked {
		l.visited[k.Dir] = true
	}
	return worked
}

// build adds the objects of a kustomization, and reports whether it could be
// built. If not, it adds those of its parts, and blames the innermost that fails.
func (l *loader) build(k *Kustomization) bool {
	if worked, seen := l.tried[k]; seen {
		return worked
	}
	l.tried[k] = true
	tree := k.tree()
	broken := slices.ContainsFunc(tree, func(k *Kustomization) bool { return k.broken })
	var err error
	if !broken && !k.IsComponent() {
		var outputs []render.Output
		if outputs, err = l.kustomize(tree, k.Dir, "", nil); err == nil {
			l.addBuilt(k.newUnit(), k.Get(), tree, outputs)
			return true
		}
	}
	l.unbuilt[k.Dir] = l.unbuilt[k.Dir] || !k.IsComponent()
	partsWork := l.addParts(k)
	if !l.listAbsent(k, err) && err != nil && partsWork {
		l.Problems = append(l.Problems, l.buildProblem(k, err))
	}
	l.tried[k] = !broken && err == nil && partsWork
	return l.tried[k]
}

func (l *loader) addParts(k *Kustomization) bool {
	unit := &Unit{Dir: k.Dir, Partial: true}
	reported, count := len(l.Problems), len(l.Objects)
	for _, name := range k.resources {
		if !l.loose[name] {
			l.loose[name] = true
			l.addFile(l.files.get(name), unit)
		}
	}
	worked := len(l.Problems) == reported
	for _, child := range k.children {
		worked = l.build(child) && worked
	}
	for _, o := range l.Objects[count:] {
		o.Unit.Partial, o.Fragment = true, o.Fragment || len(k.Patches) > 0 || k.IsComponent() || k.Get("components").Exists()
	}
	if !k.IsComponent() || k.included {
		l.addPatches(k, unit)
	}
	return worked
}

// listAbsent lists the sources of a kustomization that are out of reach, and reports whether it has any.
func (l *loader) listAbsent(k *Kustomization, err error) bool {
	reported := len(l.Problems)
	for _, r := range k.References {
		switch {
		case r.excuse != "":
			l.Problems = append(l.Problems, Problem{Unavailable, r.Field.Place(), r.Field.Text() + " " + r.excuse + ", and the overlay is not built"})
		case r.Path == "" && err == nil:
			l.Problems = append(l.Problems, Problem{Unavailable, r.Field.Place(), "a remote source is not fetched, so the overlay is not built"})
		case r.Path == "" && fetch.OutOfReach(err):
			l.Problems = append(l.Problems, Problem{Unavailable, r.Field.Place(), "the overlay is not built: " + oneLine(err)})
		}
	}
	return len(l.Problems) > reported
}

func (l *loader) buildProblem(k *Kustomization, err error) Problem {
	p := Problem{BuildFailed, k.Get().Place(), strings.TrimPrefix(strings.TrimPrefix(oneLine(err), k.File+": "), k.Dir+": ")}
	if fetch.OutOfReach(err) || l.hasEncrypted(k.tree()) {
		p.Trouble, p.Place = Unavailable, k.Get("helmCharts").Or(k.Get("generators")).Or(k.Get("transformers")).Place()
		return p
	}
	// Kustomize names a patch that has no target by its object, as Kind.version.group/name.namespace.
	for _, patch := range k.Patches {
		for _, part := range patch.layers {
			kind, name := part.root.Get("kind").Text(), part.root.Get("metadata").Get("name").Text()
			if kind != "" && strings.Contains(p.Cause, " "+kind+".") && strings.Contains(p.Cause, "/"+name+".") {
				p.Place = patch.Entry.Place()
			}
		}
	}
	return p
}

// addBuilt adds what a build printed. The field answers for objects that are written in no file here.
func (l *loader) addBuilt(unit *Unit, at Field, tree []*Kustomization, outputs []render.Output) {
	origins, images := map[string][]*Object{}, map[string]bool{}
	for _, output := range outputs {
		source, blamed := output.Source, at
		if source == "" || strings.Contains(source, render.CopyPrefix) && !l.Exists(source) {
			blamed = remoteEntry(tree, source).Or(at)
			source = blamed.Object.File
		}
		printed, err := l.parse(output.Data)
		if err != nil {
			l.Problems, unit.Partial = append(l.Problems, Problem{BuildFailed, Place{source, 1, 1}, err.Error()}), true
			continue
		}
		if _, read := origins[output.Source]; !read && source == output.Source {
			origins[source] = l.origins(source)
		}
		o := newObject(printed.Documents[0].Root, source, unit, nil)
		where := overlaid{origin: layer{at: func(*yamldoc.Node) Place { return blamed.Place() }, root: &yamldoc.Node{}}, applied: tree}
		if origin := closest(origins[output.Source], o); origin != nil {
			o.sourceName, o.Generated, o.source = origin.Name, origin.Generated, origin
			where.origin = layer{written: origin.locator.(written), root: origin.root}
		}
		o.locator, unit.sources[cmp.Or(output.Source, source)] = where, true
		l.Objects = append(l.Objects, o)
		markTargets(tree, o)
		collectImages(o.root, images)
		collectImages(o.Written().root, images)
	}
	l.markDeleted(tree, images)
	for _, k := range tree {
		unit.Partial = unit.Partial || slices.ContainsFunc(k.resources, func(name string) bool { return l.files.get(name).document("") == nil })
	}
	for _, k := range tree {
		k.Built, k.Hollow = true, k.Hollow || unit.Partial
		maps.Copy(k.images, images)
	}
}

// remoteEntry returns the first remote source of the kustomization that a copy lies in.
func remoteEntry(tree []*Kustomization, copied string) Field {
	dir, _, _ := strings.Cut(copied, render.CopyPrefix)
	for _, k := range tree {
		for _, r := range k.References {
			if r.Path == "" && copied != "" && k.Dir == path.Clean(dir) {
				return r.Field
			}
		}
	}
	return Field{}
}

func (l *loader) parse(data []byte) (*yamldoc.File, error) {
	if f := l.printed[string(data)]; f != nil {
		return f, nil
	}
	f, err := yamldoc.Parse(data)
	if err == nil {
		l.printed[f.Text] = f
	}
	return f, err
}

func collectImages(n *yamldoc.Node, images map[string]bool) {
	if reference := n.Get("image").Text(); reference != "" {
		images[image.Split(reference).Repository] = true
	}
	for _, child := range n.Children {
		collectImages(child, images)
	}
}

func markTargets(tree []*Kustomization, o *Object) {
	for _, k := range tree {
		for _, p := range k.Patches {
			p.Matched = p.Matched || !p.Entry.Get("target").Exists() || p.leavesNoTrace() || p.targets(o)
		}
	}
}

// leavesNoTrace reports whether the patch deletes its target, or may change what it was picked by.
func (p *Patch) leavesNoTrace() bool {
	return p.Entry.Get("options").Exists() || slices.ContainsFunc(p.layers, func(l layer) bool {
		return l.root.Get("$patch") != nil || len(l.pointer) > 0 && l.pointer[0] != "spec" && l.pointer[0] != "data"
	})
}

// origins returns the objects that are written in a file, or that a kustomization generates.
func (l *loader) origins(name string) []*Object {
	var objects []*Object
	if k := l.kustomizations[name]; k != nil {
		for key, kind := range map[string]string{"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"} {
			for _, entry := range k.Get(key).Items() {
				objects = append(objects, &Object{Kind: kind, Name: entry.Get("name").Text(), Generated: true, root: entry.node, locator: k.locator})
			}
		}
		return objects
	}
	if f := l.files.get(name); f.err == nil {
		for _, doc := range f.yaml.Documents {
			objects = append(objects, l.objectsIn(doc.Root, name, &Unit{}, written{file: f})...)
		}
	}
	return objects
}

// closest picks the source of a built object, whose name may have gained a prefix and a suffix.
func closest(candidates []*Object, built *Object) *Object {
	var best *Object
	bestScore := -1
	for _, o := range candidates {
		score := 0
		if strings.Contains(built.Name, o.Name) {
			score = 2 * len(o.Name)
		}
		if o.Namespace == built.Namespace {
			score++
		}
		if o.Kind == built.Kind && score > bestScore {
			best, bestScore = o, score
		}
	}
	return best
}
