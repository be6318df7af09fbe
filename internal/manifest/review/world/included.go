package world

import (
	"path"
	"regexp"
	"slices"
)

var (
	sharedFolder      = regexp.MustCompile(`(?i)(^|[/_.-])(bases?|common|shared|components|lib|templates?|upstream|defaults?)($|[/_.-])`)
	environmentFolder = regexp.MustCompile(`(?i)(^|[_.-])(prod(uction)?|prd|live|preprod|stag(e|ing)|stg|uat|qa|test|dev(elopment)?|demo|sandbox)($|[_.\d-])`)
)

// alters reports whether a kustomization may take out or override what it includes.
func (k *Kustomization) alters() bool {
	return len(k.Patches) > 0 || slices.ContainsFunc([]string{"images", "replicas", "components", "replacements", "transformers"}, func(key string) bool {
		return k.Get(key).Len() > 0
	})
}

// isEnvironment tells an overlay, which may be deployed as it is, from a base that waits to be finished.
func (k *Kustomization) isEnvironment() bool {
	name := path.Base(k.Dir)
	if k.IsComponent() || sharedFolder.MatchString(name) || sharedFolder.MatchString(path.Base(path.Dir(k.Dir))) {
		return false
	}
	return environmentFolder.MatchString(name) || k.remote() ||
		slices.ContainsFunc(k.children, func(child *Kustomization) bool { return !child.IsComponent() && path.Dir(child.Dir) != k.Dir })
}

// hiddenOverlays returns the overlays that the outermost ones include only with changes.
func hiddenOverlays(wanted []*Kustomization) (hidden []*Kustomization) {
	shown := map[*Kustomization]bool{}
	var show func(k *Kustomization)
	show = func(k *Kustomization) {
		if !shown[k] {
			if shown[k] = true; !k.alters() {
				for _, child := range k.children {
					show(child)
				}
			}
		}
	}
	for _, k := range wanted {
		if !k.included {
			show(k)
		}
	}
	for _, k := range wanted {
		if !shown[k] && k.isEnvironment() {
			hidden = append(hidden, k)
		}
	}
	return hidden
}

// buildAlone adds the objects of an overlay that another includes. That one may add what
// they lack, and answers for whether it builds.
func (l *loader) buildAlone(k *Kustomization) {
	tree := k.tree()
	if slices.ContainsFunc(tree, func(k *Kustomization) bool { return k.broken }) {
		return
	}
	if outputs, err := l.kustomize(tree, k.Dir, "", nil); err == nil {
		count, unit := len(l.Objects), k.newUnit()
		l.addBuilt(unit, k.Get(), tree, outputs)
		for _, o := range l.Objects[count:] {
			unit.Partial, o.Fragment = true, true
		}
	}
}

// markDeleted counts as matched the patches whose targets an outer kustomization may have deleted.
func (l *loader) markDeleted(tree []*Kustomization, images map[string]bool) {
	deletes := func(p *Patch) bool {
		return slices.ContainsFunc(p.layers, func(part layer) bool { return part.root.Get("$patch").Text() == "delete" })
	}
	if !slices.ContainsFunc(tree, func(k *Kustomization) bool { return slices.ContainsFunc(k.Patches, deletes) }) {
		return
	}
	for _, k := range tree {
		for _, name := range k.resources {
			for _, o := range l.origins(name) {
				markTargets(tree, o)
				collectImages(o.node(), images)
			}
		}
	}
}
