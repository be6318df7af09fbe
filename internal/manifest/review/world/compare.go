package world

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// Pair is an object before and after a change. One of the two may be nil.
type Pair struct {
	// Environment names what it is deployed with: a folder, or an engine's object.
	Environment   string
	Before, After *Object
}

func environmentOf(o *Object) string { return cmp.Or(o.Unit.id(), path.Dir(o.File)) }

// byIdentity keys the objects by what stays the same when their content changes.
func (w *World) byIdentity() map[string]*Object {
	all := map[string]*Object{}
	for _, o := range slices.Concat(w.Objects, w.generated) {
		name := o.Name
		if o.Generated {
			name = o.sourceName
		}
		key := strings.Join([]string{environmentOf(o), o.Type, o.Namespace, name}, "\x00")
		for all[key] != nil {
			key += "\x00"
		}
		if !o.aside && !w.dropped(o) {
			all[key] = o
		}
	}
	return all
}

// Compare returns the objects that differ from those of an earlier revision, by environment, type
// and name. Unrendered says what the change reaches and one of the two could not render.
func (w *World) Compare(earlier *World) (pairs []Pair, unrendered []string) {
	before, after := earlier.byIdentity(), w.byIdentity()
	changed := map[*Object]bool{}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		old, now := before[key], after[key]
		switch o := cmp.Or(now, old); {
		case old != nil && now != nil && (old.sharesNodes(now) || reflect.DeepEqual(old.Data(), now.Data())):
		case old != nil && w.hides(old, earlier), now != nil && earlier.hides(now, w):
		// What an engine has let go of is judged by itself, and is deployed nowhere.
		case old == nil && earlier.absorbs(now), now == nil && w.absorbs(old):
		default:
			pairs, changed[o] = append(pairs, Pair{environmentOf(o), old, now}), true
		}
	}
	for _, side := range []*World{w, earlier} {
		for _, gap := range side.gaps {
			if changed[gap.Field.Object] {
				unrendered = append(unrendered, gap.Message)
			}
		}
	}
	for id, reached := range w.visited {
		switch {
		case reached && w.unbuilt[id]:
			unrendered = append(unrendered, id+": it is not built")
		case reached && earlier.unbuilt[id]:
			unrendered = append(unrendered, id+": it was not built before")
		}
	}
	return pairs, slices.Compact(slices.Sorted(slices.Values(unrendered)))
}

// sharesNodes reports whether two revisions' objects are one and the same text.
func (o *Object) sharesNodes(other *Object) bool { return o.root != nil && o.root == other.root }

// hides reports whether this world could not render the place of an object of another, where that one could.
func (w *World) hides(o *Object, own *World) bool {
	lost := func(id string) bool {
		_, tried := own.visited[id]
		_, other := w.visited[id]
		return w.unbuilt[id] && !own.unbuilt[id] || own.unbuilt[id] && !w.unbuilt[id] && tried && other
	}
	for u := o.Unit; u != nil; u = u.parent {
		if u.id() != "" && lost(u.id()) {
			return true
		}
	}
	return !o.Templated && w.unbuilt[o.File] && !own.unbuilt[o.File]
}

// absorbs reports whether an object that another world has by itself is here a part of something else.
func (w *World) absorbs(o *Object) bool {
	if _, visited := w.visited[o.Unit.id()]; o.Unit.cluster != "" || visited && !w.dropped(o) && o.Unit.Dir != "" {
		return false
	}
	return w.dropped(o) || slices.ContainsFunc(w.Kustomizations, func(k *Kustomization) bool {
		return k.Dir == o.Unit.Dir || o.Unit.Dir == "" && slices.ContainsFunc(k.References, func(r Reference) bool { return r.Path == o.File })
	})
}

// LetGo reports whether an engine deployed, in this earlier world, what a later one has by itself.
// What that then lacks is nothing new. The world and the object may be nil.
func (w *World) LetGo(o *Object) bool { return w != nil && o != nil && o.Unit != nil && w.dropped(o) }

// Spills reports whether a narrow load is not enough: the change may matter to objects
// that were left out, or the two loads did not leave out the same.
func (w *World) Spills(earlier *World) bool {
	if !w.narrowed && !earlier.narrowed {
		return false
	}
	for id, reached := range w.visited {
		if other, visited := earlier.visited[id]; visited && other != reached {
			return true
		}
	}
	before, after := earlier.byIdentity(), w.byIdentity()
	for key, old := range before {
		if now := after[key]; now == nil || !old.sharesNodes(now) && outline(now) != outline(old) {
			return true
		}
	}
	for key, now := range after {
		if before[key] == nil && (now.Type == "Namespace" || now.Type == definitionKind) {
			return true
		}
	}
	return w.unsure || earlier.unsure
}

// Narrowed reports whether anything was left out as unchanged.
func (w *World) Narrowed() bool { return w.narrowed }

// outline is what other objects rely on, beyond a name.
func outline(o *Object) string {
	switch o.Type {
	case definitionKind, "Namespace", "Service", "LimitRange", "NetworkPolicy", "PodDisruptionBudget":
		return fmt.Sprint(o.Data())
	case "ConfigMap", "Secret":
		return fmt.Sprint(slices.Sorted(maps.Keys(o.Get("data").Map())), slices.Sorted(maps.Keys(o.Get("stringData").Map())))
	}
	parts := []any{o.PodLabels().Value(), o.Get("spec", "dependsOn").Value(), o.Get("spec", "url").Value(), o.Get("spec", "ref").Value()}
	for _, c := range o.Template().Get("spec", "containers").Items() {
		parts = append(parts, c.Get("ports").Value())
	}
	return fmt.Sprint(parts...)
}

// Syncs returns the objects that tell an engine what to deploy, with those that ApplicationSets make.
func (w *World) Syncs() []*Object {
	made := slices.DeleteFunc(slices.Clone(w.generated), func(o *Object) bool { return o.aside || w.dropped(o) })
	return append(w.OfType(FluxKustomization, HelmRelease, Application), made...)
}
