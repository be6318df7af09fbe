package world

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// loadOverlays builds the outermost kustomizations, and returns the files that none uses.
func (l *loader) loadOverlays(ctx context.Context, names []string) ([]string, error) {
	var wanted []*Kustomization
	for _, name := range names {
		if slices.Contains(kustomizationFiles, path.Base(name)) {
			if k := l.kustomization(name); k != nil {
				wanted = append(wanted, k)
			}
		}
	}
	wanted = append(wanted, l.patchOwners(names, wanted)...)
	listed := map[*Kustomization]bool{}
	for _, top := range wanted {
		for _, k := range top.tree() {
			if !listed[k] {
				listed[k], l.Kustomizations = true, append(l.Kustomizations, k)
			}
			// Of kustomizations that include each other, the first is built, to report it.
			k.included = k.included || k != top && !top.included
		}
	}
	b := builder{loader: l, tried: map[*Kustomization]bool{}, loose: map[string]bool{}, printed: map[string]*yamldoc.File{}}
	for _, k := range wanted {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !k.included {
			b.build(k)
		}
	}
	used := map[string]bool{}
	for _, k := range l.Kustomizations {
		used[k.File] = true
		for _, r := range k.References {
			used[r.Path] = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return used[name] || slices.Contains(kustomizationFiles, path.Base(name))
	}), nil
}

// patchOwners returns the kustomizations above the paths that use a file as a
// patch, which can be judged only through them.
func (l *loader) patchOwners(names []string, wanted []*Kustomization) []*Kustomization {
	var owners []*Kustomization
	reported := len(l.Problems)
	for _, name := range names {
		for _, file := range l.files.above(name, kustomizationFiles...) {
			if l.named[file] {
				break
			}
			k := l.kustomization(file)
			if k != nil && !slices.Contains(owners, k) && k.patchesWith(name) {
				owners = append(owners, k)
			}
		}
	}
	for _, p := range l.Problems[reported:] {
		l.borrowed[p.Place.File] = true
	}
	mark := func(tops []*Kustomization, borrowed bool) {
		for _, top := range tops {
			for _, k := range top.tree() {
				// A failure to build is reported at the owner, and is the patch's concern too.
				l.borrowed[k.File] = borrowed && k != top
				for _, r := range k.References {
					l.borrowed[r.Path] = borrowed
				}
			}
		}
	}
	if len(owners) > 0 {
		mark(owners, true)
		mark(wanted, false)
	}
	return owners
}

func (k *Kustomization) patchesWith(name string) bool {
	return slices.ContainsFunc(k.Patches, func(p *Patch) bool {
		return path.Join(k.Dir, p.Entry.Get("path").Or(p.Entry).Text()) == name
	})
}

type builder struct {
	*loader
	// tried says of each kustomization that was built whether that worked.
	tried map[*Kustomization]bool
	// loose holds the files that were read as they are, for want of a build.
	loose map[string]bool
	// printed holds what builds have printed, since overlays leave most of their base as it is.
	printed map[string]*yamldoc.File
}

// build adds the objects of a kustomization, and reports whether it could be
// built. If not, it adds those of its parts, and blames the innermost that fails.
func (b *builder) build(k *Kustomization) bool {
	if worked, seen := b.tried[k]; seen {
		return worked
	}
	b.tried[k] = true
	tree := k.tree()
	broken := slices.ContainsFunc(tree, func(k *Kustomization) bool { return k.broken })
	var err error
	if !broken && !k.IsComponent() {
		var outputs []render.Output
		if outputs, err = render.KustomizeOutput(b.files.fsys, k.Dir); err == nil {
			b.addBuilt(k, tree, outputs)
			return true
		}
	}
	partsWork := b.addParts(k)
	if err != nil && partsWork {
		b.Problems = append(b.Problems, buildProblem(k, err))
	}
	b.tried[k] = !broken && err == nil && partsWork
	return b.tried[k]
}

func (b *builder) addParts(k *Kustomization) bool {
	unit := &Unit{Dir: k.Dir, Partial: true}
	reported, count := len(b.Problems), len(b.Objects)
	for _, name := range k.resources {
		if !b.loose[name] {
			b.loose[name] = true
			b.addFile(b.files.get(name), unit)
		}
	}
	worked := len(b.Problems) == reported
	for _, child := range k.children {
		worked = b.build(child) && worked
	}
	for _, o := range b.Objects[count:] {
		o.Unit.Partial, o.Fragment = true, o.Fragment || len(k.Patches) > 0 || k.IsComponent() || k.Get("components").Exists()
	}
	for _, r := range k.References {
		if r.Path == "" {
			b.Problems = append(b.Problems, Problem{Unavailable, r.Field.Place(), "a remote source is not fetched, so the overlay is not built"})
		}
	}
	return worked
}

func buildProblem(k *Kustomization, err error) Problem {
	p := Problem{BuildFailed, k.Get().Place(), strings.TrimPrefix(strings.TrimPrefix(oneLine(err), k.File+": "), k.Dir+": ")}
	if _, remote := errors.AsType[*render.RemoteError](err); remote || errors.Is(err, render.ErrNeedsProgram) {
		p.Trouble, p.Place = Unavailable, k.Get("helmCharts").Place()
		return p
	}
	// Kustomize names a patch that has no target by its object, as Kind.version.group/name.namespace.
	for _, patch := range k.Patches {
		for _, l := range patch.layers {
			kind, name := l.root.Get("kind").Text(), l.root.Get("metadata").Get("name").Text()
			if kind != "" && strings.Contains(p.Cause, " "+kind+".") && strings.Contains(p.Cause, "/"+name+".") {
				p.Place = patch.Entry.Place()
			}
		}
	}
	return p
}

func (b *builder) addBuilt(top *Kustomization, tree []*Kustomization, outputs []render.Output) {
	unit := &Unit{Dir: top.Dir, sources: map[string]bool{}}
	origins, images := map[string][]*Object{}, map[string]bool{}
	for _, output := range outputs {
		source := cmp.Or(output.Source, top.File)
		printed, err := b.parse(output.Data)
		if err != nil {
			b.Problems, unit.Partial = append(b.Problems, Problem{BuildFailed, Place{source, 1, 1}, err.Error()}), true
			continue
		}
		if _, read := origins[source]; !read {
			origins[source] = b.origins(source)
		}
		o := newObject(printed.Documents[0].Root, source, unit, nil)
		where := overlaid{origin: layer{written: top.locator.(written), root: top.root}, applied: tree}
		if origin := closest(origins[source], o); origin != nil {
			o.sourceName, o.Generated, o.source = origin.Name, origin.Generated, origin
			where.origin = layer{written: origin.locator.(written), root: origin.root}
		}
		o.locator, unit.sources[source] = where, true
		b.Objects = append(b.Objects, o)
		markTargets(tree, o)
		collectImages(o.root, images)
		collectImages(o.Written().root, images)
	}
	for _, k := range tree {
		unit.Partial = unit.Partial || slices.ContainsFunc(k.resources, func(name string) bool { return b.files.get(name).document("") == nil })
	}
	for _, k := range tree {
		k.Built, k.Hollow = true, k.Hollow || unit.Partial
		maps.Copy(k.images, images)
	}
}

func (b *builder) parse(data []byte) (*yamldoc.File, error) {
	if f := b.printed[string(data)]; f != nil {
		return f, nil
	}
	f, err := yamldoc.Parse(data)
	if err == nil {
		b.printed[f.Text] = f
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
func (b *builder) origins(name string) []*Object {
	var objects []*Object
	if k := b.kustomizations[name]; k != nil {
		for key, kind := range map[string]string{"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"} {
			for _, entry := range k.Get(key).Items() {
				objects = append(objects, &Object{Kind: kind, Name: entry.Get("name").Text(), Generated: true, root: entry.node, locator: k.locator})
			}
		}
		return objects
	}
	if f := b.files.get(name); f.err == nil {
		for _, doc := range f.yaml.Documents {
			objects = append(objects, b.objectsIn(doc.Root, name, &Unit{}, written{file: f})...)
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
