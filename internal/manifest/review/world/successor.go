package world

import (
	"path"
	"slices"
)

// Successor returns what an object of an earlier revision has become, or nil.
// Sure is false where it may be in input that could not be read.
func (w *World) Successor(old *Object, earlier *World) (now *Object, sure bool) {
	if old.Patch {
		return nil, false
	}
	var candidates []*Object
	for _, o := range w.namesakes(old) {
		// What an engine has let go of is still in the repository, and no longer in the cluster.
		if o.Patch || old.Unit.cluster != "" && o.Unit.cluster == "" {
			continue
		}
		if o.Type == old.Type && (o.Namespace == old.Namespace || old.Namespace == "" && o.Unit.id() != old.Unit.id()) {
			candidates = append(candidates, o)
		}
	}
	for _, same := range []func(*Object) bool{
		func(o *Object) bool { return o.Unit.id() == old.Unit.id() && o.File == old.File },
		// One that was there before is a namesake, as in another environment, and not the object moved.
		func(o *Object) bool { return o.Unit.id() == old.Unit.id() && !earlier.has(o) },
		func(o *Object) bool { return !earlier.has(o) },
	} {
		if i := slices.IndexFunc(candidates, same); i >= 0 {
			return candidates[i], true
		}
	}
	// Of two copies in one folder, the other is enough.
	if slices.ContainsFunc(candidates, func(o *Object) bool { return o.Unit.id() == old.Unit.id() && path.Dir(o.File) == path.Dir(old.File) }) {
		return nil, false
	}
	if old.Unit.cluster != "" {
		shared := slices.ContainsFunc(candidates, func(o *Object) bool {
			return o.Unit.cluster == old.Unit.cluster && o.Unit.Dir != old.Unit.Dir && o.Namespace == old.Namespace
		})
		return nil, !shared && !w.hides(old, earlier) && w.prunes(old.Unit)
	}
	// An engine that deploys it now may have given it another name.
	if w.dropped(old) {
		return nil, false
	}
	if unit := w.units[old.Unit.id()]; unit != nil && !unit.Partial && unit.Dir != "" {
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

func (w *World) namesakes(o *Object) []*Object {
	if o.fromSet {
		return slices.DeleteFunc(slices.Clone(w.generated), func(other *Object) bool { return other.Name != o.Name })
	}
	return w.index[indexKey{kind: o.Kind, name: o.Name}]
}

// prunes reports whether an engine deletes what a unit of an earlier revision no longer has.
func (w *World) prunes(unit *Unit) bool {
	for ; unit.cluster != ""; unit = unit.parent {
		if _, remains := w.visited[unit.id()]; remains || unit.keeps || unit.orphans {
			return !unit.keeps && remains
		}
	}
	return true
}

// brokeSince reports whether a file gives no objects that had no such trouble before.
func (w *World) brokeSince(earlier *World) bool {
	return slices.ContainsFunc(w.Problems, func(p Problem) bool {
		return !w.unfollowed[p.Place] && !slices.ContainsFunc(earlier.Problems, func(old Problem) bool { return old.Place.File == p.Place.File })
	})
}

// holdsUnbuilt reports whether a folder has a kustomization or a chart that could not be rendered.
func (w *World) holdsUnbuilt(dir string) bool {
	return slices.ContainsFunc(w.Kustomizations, func(k *Kustomization) bool { return k.Dir == dir && !k.Built }) ||
		slices.ContainsFunc(w.Charts, func(c *Chart) bool { return c.Dir == dir && !c.rendered })
}

// has reports whether the world holds an object of the same name in the same place.
func (w *World) has(o *Object) bool {
	return slices.ContainsFunc(w.namesakes(o), func(other *Object) bool {
		return other.File == o.File && other.Unit.id() == o.Unit.id() && other.Namespace == o.Namespace
	})
}
