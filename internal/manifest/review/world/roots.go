package world

import (
	"cmp"
	"path"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
)

// root is an overlay, a chart or a file that is rendered by itself, unless an engine is found to deploy it.
type root struct {
	// key is the file by which an engine covers it.
	key, dir string
	// leads is set where it may hold objects that tell an engine what to deploy.
	leads bool
	// load is nil for a plain file, whose objects are in the world from the start.
	load func()

	loaded, committed bool
	objects           []*Object
	problems          []Problem
}

// deploy renders what the engines deploy, as they would, and then the roots that are left.
func (l *loader) deploy(overlays, charts []*root) error {
	roots := slices.Concat(l.leadingFiles(), overlays, charts)
	l.followLeaders(slices.DeleteFunc(slices.Clone(roots), func(r *root) bool { return !r.leads || l.Deployed }))
	// A release anywhere may cover a chart, so charts come last.
	for _, group := range [][]*root{overlays, charts} {
		for _, r := range group {
			if l.ctx.Err() == nil {
				l.commit(r)
			}
		}
		l.followReleases()
	}
	l.checkLinks()
	l.settle(roots)
	return l.ctx.Err()
}

func (l *loader) leadingFiles() (roots []*root) {
	for _, o := range l.Objects {
		if !isSync(o.Type) {
			continue
		}
		if len(roots) == 0 || roots[len(roots)-1].key != o.File {
			roots = append(roots, &root{key: o.File, dir: path.Dir(o.File), leads: true, loaded: true})
		}
		roots[len(roots)-1].objects = append(roots[len(roots)-1].objects, o)
	}
	return roots
}

// capture takes out of the world what a function adds to it.
func (l *loader) capture(add func()) ([]*Object, []Problem) {
	count, reported := len(l.Objects), len(l.Problems)
	add()
	objects, problems := slices.Clone(l.Objects[count:]), slices.Clone(l.Problems[reported:])
	l.Objects, l.Problems = l.Objects[:count], l.Problems[:reported]
	return objects, problems
}

func (l *loader) render(r *root) {
	if !r.loaded && l.ctx.Err() == nil {
		r.loaded = true
		r.objects, r.problems = l.capture(r.load)
		l.learn(r.objects)
	}
}

// commit adds a root that no engine has covered, and follows its objects.
func (l *loader) commit(r *root) {
	if r.committed || l.covered[r.key] {
		return
	}
	l.render(r)
	if r.committed = true; r.load != nil {
		l.Objects = append(l.Objects, r.objects...)
	}
	if !l.unbuilt[r.dir] {
		l.enqueue(r.objects)
		l.followSyncs()
	}
}

// followLeaders starts from the roots that nothing else deploys. What they cover
// would, by itself, lack their variables and patches.
func (l *loader) followLeaders(leaders []*root) {
	l.learn(l.Objects)
	for _, r := range leaders {
		l.render(r)
	}
	targets := l.survey(leaders)
	for _, t := range targets {
		// As after flux bootstrap, it deploys the folder that it is in.
		if t.own && !Deferred(t.dir) && t.holds(l, t.from) && !l.covered[t.from.key] {
			l.queue = append(l.queue, job{t.object, t.dir})
			l.followSyncs()
		}
	}
	for _, awaited := range []bool{false, true} {
		for _, r := range leaders {
			if awaited == slices.ContainsFunc(targets, func(t target) bool { return t.own && t.from != r && t.holds(l, r) }) {
				l.commit(r)
			}
		}
	}
}

// settle drops what turned out to be covered, and sets aside what a change does not reach.
func (l *loader) settle(roots []*root) {
	for _, r := range roots {
		if r.committed && !l.covered[r.key] {
			l.Problems = append(l.Problems, r.problems...)
		}
	}
	for i, p := range l.Problems {
		l.unbuilt[p.Place.File] = l.unbuilt[p.Place.File] || p.Trouble == Unreadable
		if by := l.byPlugin(p.Place.File); by && (p.Trouble == BuildFailed || p.Trouble == RenderFailed) {
			l.Problems[i].Trouble = Unavailable
		}
	}
	for _, k := range l.Kustomizations {
		l.noteDefaults(k)
		for i := range k.References {
			k.References[i].Missing = k.References[i].Missing && !l.byPlugin(k.File)
		}
	}
	l.Faults = slices.DeleteFunc(l.Faults, func(f Fault) bool {
		switch {
		case l.dropped(f.Field.Object):
		case f.Kind == notFollowed:
			place := f.Field.Place()
			l.Problems, l.unfollowed[place] = append(l.Problems, Problem{Unavailable, place, f.Message}), true
			l.gaps = append(l.gaps, f)
		default:
			return false
		}
		return true
	})
	l.Objects = slices.DeleteFunc(l.Objects, func(o *Object) bool {
		o.Fragment = o.Fragment || o.Unit.cluster == "" && (l.byPlugin(o.File) || len(l.whole) > 0 && l.defaulted[o.Kind])
		if o.aside && !l.dropped(o) {
			l.context = append(l.context, o)
		}
		return o.aside || l.dropped(o)
	})
}

// noteDefaults notes the patches for all objects of a kind. Where engines deploy a repository,
// an object of that kind which they do not deploy is written to be completed so.
func (l *loader) noteDefaults(k *Kustomization) {
	for _, p := range k.Patches {
		if target := p.Entry.Get("target"); target.Exists() && !target.Get("name").Exists() {
			l.defaulted[target.Get("kind").Text()] = true
		}
	}
}

// dropped reports whether an engine's rendering takes the place of an object.
func (w *World) dropped(o *Object) bool {
	if o.Unit.Dir == "" {
		return w.covered[o.File]
	}
	return o.Unit.cover != "" && w.covered[o.Unit.cover]
}

// byPlugin reports whether a file is the input of a plugin of Argo CD, which may do anything with it.
func (l *loader) byPlugin(name string) bool {
	return slices.ContainsFunc(l.plugins, func(dir string) bool { return gitops.Within(dir, name) })
}

// id tells a unit from the others, in any revision.
func (u *Unit) id() string { return cmp.Or(u.name, u.Dir) }
