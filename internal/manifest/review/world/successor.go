package world

import (
	"path"
	"slices"
)

// Successor returns what an object of an earlier revision has become, or nil.
// Sure is false where it may be in input that could not be read.
func (w *World) Successor(old *Object, earlier *World) (now *Object, sure bool) {
	var candidates []*Object
	for _, o := range w.index[indexKey{kind: old.Kind, name: old.Name}] {
		if o.Type == old.Type && (o.Namespace == old.Namespace || old.Namespace == "" && o.Unit.Dir != old.Unit.Dir) {
			candidates = append(candidates, o)
		}
	}
	for _, same := range []func(*Object) bool{
		func(o *Object) bool { return o.Unit.Dir == old.Unit.Dir && o.File == old.File },
		// One that was there before is a namesake, as in another environment, and not the object moved.
		func(o *Object) bool { return o.Unit.Dir == old.Unit.Dir && !earlier.has(o) },
		func(o *Object) bool { return !earlier.has(o) },
	} {
		if i := slices.IndexFunc(candidates, same); i >= 0 {
			return candidates[i], true
		}
	}
	// Of two copies in one folder, the other is enough.
	if slices.ContainsFunc(candidates, func(o *Object) bool { return o.Unit.Dir == old.Unit.Dir && path.Dir(o.File) == path.Dir(old.File) }) {
		return nil, false
	}
	if unit := w.units[old.Unit.Dir]; unit != nil && !unit.Partial && unit.Dir != "" {
		return nil, true
	}
	if w.brokeSince(earlier) || !old.Unit.Partial && w.holdsUnbuilt(old.Unit.Dir) {
		return nil, false
	}
	// A unit that is gone may have become the base of another.
	return nil, !slices.ContainsFunc(w.Objects, func(o *Object) bool {
		return o.File == old.File && o.Kind == old.Kind && o.sourceName == old.sourceName && !earlier.has(o)
	})
}

// brokeSince reports whether a file gives no objects that had no such trouble before.
func (w *World) brokeSince(earlier *World) bool {
	return slices.ContainsFunc(w.Problems, func(p Problem) bool {
		return !slices.ContainsFunc(earlier.Problems, func(old Problem) bool { return old.Place.File == p.Place.File })
	})
}

// holdsUnbuilt reports whether a folder has a kustomization or a chart that could not be rendered.
func (w *World) holdsUnbuilt(dir string) bool {
	return slices.ContainsFunc(w.Kustomizations, func(k *Kustomization) bool { return k.Dir == dir && !k.Built }) ||
		slices.ContainsFunc(w.Charts, func(c *Chart) bool { return c.Dir == dir && !c.rendered })
}

// has reports whether the world holds an object of the same name in the same place.
func (w *World) has(o *Object) bool {
	return slices.ContainsFunc(w.index[indexKey{kind: o.Kind, name: o.Name}], func(other *Object) bool {
		return other.File == o.File && other.Unit.Dir == o.Unit.Dir && other.Namespace == o.Namespace
	})
}
