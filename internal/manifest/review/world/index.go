package world

import (
	"cmp"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// indexKey files an object under one of its scopes: a folder of a unit, a unit, or the world.
type indexKey struct {
	unit       *Unit
	dir        string
	kind, name string
}

// These stand for a type in the index, which no kind can be called.
const (
	anyPods   = "*pods"
	podsWith  = "*label"
	anyCustom = "*custom"
	selecting = "*selects "
	anyName   = "*"
)

func (w *World) buildIndex() {
	all := slices.Concat(w.Objects, w.context)
	w.byType, w.index = map[string][]*Object{}, make(map[indexKey][]*Object, len(all))
	w.units = map[string]*Unit{}
	w.oneFolder = !slices.ContainsFunc(all, func(o *Object) bool { return !o.Beside(all[0]) })
	for _, batch := range batchesOf(all) {
		w.Turn(nil)
		w.addToIndex(batch)
	}
}

func (w *World) addToIndex(objects []*Object) {
	for _, o := range objects {
		w.units[o.Unit.id()] = o.Unit
		if !o.aside {
			w.byType[o.Type] = append(w.byType[o.Type], o)
		}
		w.file(o, o.Kind, o.Name)
		w.file(o, o.Type, anyName)
		if target := o.Get("spec", "scaleTargetRef"); target.Exists() && o.Kind != "VerticalPodAutoscaler" {
			w.file(o, ScalerOf(cmp.Or(target.Get("kind").Text(), "Deployment")), target.Get("name").Text())
		}
		if key, selects := selectorKeys[o.Type]; selects {
			w.file(o, selecting+o.Type, requiredLabel(o, key))
		}
		if o.Custom() {
			w.file(o, anyCustom, anyName)
		}
		if pod := o.PodLabels(); pod.Exists() || o.Template().Exists() {
			w.file(o, anyPods, anyName)
			for key, value := range pod.Entries() {
				w.file(o, podsWith, key+"="+value.Text())
			}
		}
	}
}

var selectorKeys = map[string]string{"NetworkPolicy": "podSelector", "PodDisruptionBudget": "selector"}

// requiredLabel returns a label that every pod which an object selects has, or nothing.
func requiredLabel(o *Object, key string) string {
	if selector, ok := o.Selector(key); ok {
		requirements, _ := selector.Requirements()
		for _, r := range requirements {
			if value, exact := selector.RequiresExactMatch(r.Key()); exact {
				return r.Key() + "=" + value
			}
		}
	}
	return ""
}

// Covered reports whether a NetworkPolicy or a PodDisruptionBudget selects a workload's pods.
func (w *World) Covered(workload *Object, by string) bool {
	set := labels.Set(workload.PodLabels().Map())
	matches := func(o *Object) bool {
		selector, ok := o.Selector(selectorKeys[by])
		// A policy with no selector is for every pod, and a budget with none for no pod.
		return ok && selector.Matches(set) || by == "NetworkPolicy" && !o.Get("spec", "podSelector").Exists()
	}
	for key, value := range set {
		if w.anyAt(workload, selecting+by, key+"="+value, matches) {
			return true
		}
	}
	return w.anyAt(workload, selecting+by, "", matches)
}

func (w *World) file(o *Object, kind, name string) {
	for _, key := range w.scopes(o, kind, name) {
		w.index[key] = append(w.index[key], o)
	}
}

// scopes returns the keys of an object's surroundings, nearest first.
func (w *World) scopes(o *Object, kind, name string) []indexKey {
	// This much is inlined, which keeps the list off the heap.
	return w.appendScopes(make([]indexKey, 0, 3), o, kind, name)
}

func (w *World) appendScopes(keys []indexKey, o *Object, kind, name string) []indexKey {
	if !w.oneFolder {
		if o.Unit.Dir == "" {
			keys = append(keys, indexKey{o.Unit, path.Dir(o.File), kind, name})
		}
		keys = append(keys, indexKey{o.Unit, "", kind, name})
	}
	return append(keys, indexKey{nil, "", kind, name})
}

// PodLabels returns the labels of the object's pods, which an operator's kind may give as podMetadata.
func (o *Object) PodLabels() Field {
	if o.Custom() {
		return o.Get("spec", "podMetadata", "labels").Or(o.Get("spec", "template", "metadata", "labels"))
	}
	return o.Template().Get("metadata", "labels")
}

// OfType returns the objects of the given types.
func (w *World) OfType(types ...string) []*Object {
	var found []*Object
	for _, name := range types {
		found = append(found, w.byType[name]...)
	}
	return found
}

// search returns what is accepted in the nearest scope that has any. An empty
// namespace on either side matches all, since it is chosen when applying.
func (w *World) search(from *Object, namespace, kind, name string, accept func(*Object) bool) []*Object {
	var found []*Object
	for _, key := range w.scopes(from, kind, name) {
		for _, o := range w.index[key] {
			if o.within(namespace) && accept(o) && !from.Unit.rivals(o.Unit) {
				found = append(found, o)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// rivals reports whether two overlays share a source, and so are alternatives.
func (u *Unit) rivals(other *Unit) bool {
	// Flux deploys the folders of one cluster side by side, whatever they share.
	if u == other || u.cluster != "" && u.cluster == other.cluster && u.Dir != other.Dir {
		return false
	}
	for source := range u.sources {
		if other.sources[source] {
			return true
		}
	}
	return false
}

func everything(*Object) bool { return true }

// Named returns the objects that a reference in from may mean. Like the other
// searches, it prefers from's own folder, then its unit, then the rest.
func (w *World) Named(from *Object, kind, namespace, name string) []*Object {
	return w.search(from, namespace, kind, name, everything)
}

// Namesakes returns the objects of one's kind and name in its unit, itself among them, in
// their order. Among plain files, they are those of its folder.
func (w *World) Namesakes(o *Object) []*Object { return w.index[w.scopes(o, o.Kind, o.Name)[0]] }

// Names returns the names of some objects of a type in from's namespace, nearest first.
func (w *World) Names(from *Object, kind string) []string {
	const enough = 100
	var names []string
	w.Any(from, kind, func(o *Object) bool {
		if !from.Unit.rivals(o.Unit) {
			names = append(names, o.Name)
		}
		return len(names) >= enough
	})
	return names
}

// Any reports whether from's namespace has an object of a type that is accepted.
func (w *World) Any(from *Object, kind string, accept func(*Object) bool) bool {
	return w.anyAt(from, kind, anyName, accept)
}

func (w *World) anyAt(from *Object, kind, name string, accept func(*Object) bool) bool {
	for _, key := range w.scopes(from, kind, name) {
		for _, o := range w.index[key] {
			if o.within(from.Namespace) && accept(o) && !from.Unit.rivals(o.Unit) {
				return true
			}
		}
	}
	return false
}

// ScalerOf is the kind under which Named finds the autoscalers of a kind, by their target's name.
func ScalerOf(kind string) string { return "*scales " + kind }

// Alone reports whether there is only one object, which is then surely a part of something larger.
func (w *World) Alone() bool { return len(w.Objects)+len(w.context) == 1 && !w.narrowed }

// Beside reports whether two objects are surely deployed together.
func (o *Object) Beside(other *Object) bool {
	return o.Unit == other.Unit && (o.Unit.Dir != "" || path.Dir(o.File) == path.Dir(other.File))
}

func (o *Object) within(namespace string) bool {
	return namespace == "" || o.Namespace == "" || o.Namespace == namespace
}

// HasPods reports whether anything in from's namespace makes pods.
func (w *World) HasPods(from *Object) bool { return w.Any(from, anyPods, everything) }

// HasCustom reports whether from's namespace holds a custom resource, whose
// operator may make objects that are in no file.
func (w *World) HasCustom(from *Object) bool { return w.Any(from, anyCustom, everything) }

// Selected returns the objects in from's namespace whose pods a selector matches.
func (w *World) Selected(from *Object, selector labels.Selector) []*Object {
	kind, name := anyPods, anyName
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact {
			label := r.Key() + "=" + value
			if kind == anyPods || len(w.index[indexKey{kind: podsWith, name: label}]) < len(w.index[indexKey{kind: kind, name: name}]) {
				kind, name = podsWith, label
			}
		}
	}
	return w.search(from, from.Namespace, kind, name, func(o *Object) bool { return selector.Matches(labels.Set(o.PodLabels().Map())) })
}

// The labels that controllers add to pods, and that no template shows.
var runtimeLabels = []string{
	"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash", "pod-template-hash",
	"rollouts-pod-template-hash", "job-name", "batch.kubernetes.io/job-name", "batch.kubernetes.io/job-completion-index",
}

// Equalities reads a Service's selector, without the labels that pods get at run time.
func (f Field) Equalities() labels.Selector {
	set := f.Map()
	for _, key := range runtimeLabels {
		delete(set, key)
	}
	return labels.SelectorFromValidatedSet(set)
}

// Selector reads the label selector under a key of spec, without the labels
// that pods get at run time. It reports false for one that is absent or invalid.
func (o *Object) Selector(key string) (labels.Selector, bool) {
	if o.selectorKey != key {
		o.selectorKey, o.selector = key, o.Get("spec", key).selector()
	}
	return o.selector, o.selector != nil
}

func (f Field) selector() labels.Selector {
	var written metav1.LabelSelector
	if !f.Exists() || len(f.Decode(&written)) > 0 {
		return nil
	}
	for _, key := range runtimeLabels {
		delete(written.MatchLabels, key)
	}
	written.MatchExpressions = slices.DeleteFunc(written.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		return slices.Contains(runtimeLabels, r.Key)
	})
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return nil
	}
	return selector
}
