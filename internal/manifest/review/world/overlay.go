package world

import (
	"path"
	"slices"
)

// findOverlays returns the kustomizations to build, and the files that none uses.
func (l *loader) findOverlays(names []string) (roots []*root, rest []string) {
	var wanted []*Kustomization
	for _, name := range names {
		if slices.Contains(kustomizationFiles, path.Base(name)) {
			if k := l.kustomization(name); k != nil {
				wanted = append(wanted, k)
			}
		}
	}
	wanted = append(wanted, l.patchOwners(names, wanted)...)
	for _, top := range wanted {
		l.list(top)
		for _, k := range top.tree() {
			// Of kustomizations that include each other, the first is built, to report it.
			k.included = k.included || k != top && !top.included
		}
	}
	for _, k := range wanted {
		if !k.included {
			roots = append(roots, l.overlayRoot(k, func(k *Kustomization) { l.build(k) }))
		}
	}
	if !l.Deployed {
		for _, k := range hiddenOverlays(wanted) {
			roots = append(roots, l.overlayRoot(k, l.buildAlone))
		}
	}
	used := map[string]bool{}
	for _, k := range l.Kustomizations {
		used[k.File] = true
		for _, r := range k.References {
			used[r.Path] = true
		}
	}
	return roots, slices.DeleteFunc(names, func(name string) bool {
		return used[name] || slices.Contains(kustomizationFiles, path.Base(name))
	})
}

// list adds a kustomization, and those that it includes, to the ones that are checked.
func (l *loader) list(top *Kustomization) {
	for _, k := range top.tree() {
		if !l.listed[k] {
			l.listed[k], l.Kustomizations = true, append(l.Kustomizations, k)
		}
	}
}

func (l *loader) overlayRoot(k *Kustomization, build func(*Kustomization)) *root {
	return &root{key: k.File, dir: k.Dir, leads: l.holds(k, func(f *file) bool { return f.has(isSync) }), load: func() {
		l.visit(k.Dir, l.reachesTree(k), l.isNeeded(k), func() { build(k) })
	}}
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
