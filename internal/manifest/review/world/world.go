// Package world reads manifests, overlays and charts into one set of objects
// whose every field knows the place in a source file that it came from.
//
// Bad input never stops a load: it becomes a [Problem], and whatever can still
// be read is read. A loaded [World] is for one goroutine.
package world

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// World is everything that some paths reach.
type World struct {
	Objects        []*Object
	Kustomizations []*Kustomization
	Charts         []*Chart
	Problems       []Problem
	// Fixtures are the folders that were passed over as the input of tests.
	Fixtures []string
	// Faults are what Flux or Argo CD would trip over.
	Faults []Fault

	files  *files
	byType map[string][]*Object
	units  map[string]*Unit
	index  map[indexKey][]*Object
	// oneFolder is set where all the objects are beside each other, so that the index needs one scope.
	oneFolder bool
	// named holds the files asked for, and borrowed those that were loaded only
	// because a named file makes no sense without them.
	named, borrowed map[string]bool
	definitions     definitions

	// generated are the Applications that ApplicationSets make. No check reads them.
	generated []*Object
	// covered holds the files that an engine deploys, which are not rendered by themselves too.
	covered map[string]bool
	// visited says of each unit whether a change reaches it. Unbuilt holds the units and files that could not be rendered.
	visited, unbuilt map[string]bool
	// gaps are the engines' objects that were not followed, and unfollowed the places of their problems.
	gaps       []Fault
	unfollowed map[Place]bool
	// context holds the objects that a change does not reach. They answer references, and are not checked.
	context []*Object
	// narrowed is set once something has been left out as unchanged, and unsure if that may have been needed.
	narrowed, unsure bool
	// parsed are the objects of long files whose nodes are in memory.
	parsed []*Object
}

// Place is a position in a source file. Line and Column count from 1.
type Place struct {
	File         string
	Line, Column int
}

// Trouble is a reason why some input gave no objects.
type Trouble int

// The troubles.
const (
	// Unreadable is a file that cannot be read or parsed.
	Unreadable Trouble = iota
	// NotAnObject is a document that lacks its apiVersion or kind.
	NotAnObject
	// BuildFailed is an overlay that Kustomize refuses.
	BuildFailed
	// RenderFailed is a chart that Helm refuses.
	RenderFailed
	// Unavailable is sound input that needs something from outside the repository.
	Unavailable
)

// Problem is input that gave no objects.
type Problem struct {
	Trouble Trouble
	Place   Place
	Cause   string
}

// Unit is a set of objects that are deployed together: an overlay, a chart, or
// all the plain manifests.
type Unit struct {
	// Dir is empty for plain manifests.
	Dir string
	// Partial is set where some objects could not be read, so that the absence
	// of one proves nothing.
	Partial bool
	// With names what a chart was given its values by, if not by its own.
	With string

	// name is set for a unit that its folder does not tell from others.
	name string
	// cover is the file by which an engine takes the place of a unit that is rendered by itself.
	cover string
	// cluster is set for what an engine deploys. Parent then holds the engine's object, depth units down.
	cluster string
	parent  *Unit
	depth   int
	// keeps is set where the engine deletes nothing, and orphans where the objects outlast the engine's own.
	keeps, orphans bool
	// settings is nil for a chart with only its own values.
	settings *settings
	sources  map[string]bool
	// values is the text of a chart's values files.
	values string
}

// Object is a Kubernetes object, a kustomization or a Chart.yaml.
type Object struct {
	APIVersion, Group, Kind string
	Namespace, Name         string
	// Type is Kind for a kind of Kubernetes itself, and otherwise Kind.Group.
	Type string
	Unit *Unit
	// File is where the object is written, or the template that prints it.
	File string
	// Templated is set for what a chart printed, and Generated for the product
	// of a Kustomize generator.
	Templated, Generated bool
	// Fragment is set for what may be a patch, or be waiting for one, and so may lack anything.
	Fragment bool
	// Patch is set for one that is surely a patch, whose overlay could not be built.
	Patch bool

	// aside is set for what a change does not reach, and fromSet for what an ApplicationSet makes.
	aside, fromSet bool
	// root is nil while an object of a long file is only a piece of text. Read it through node.
	root  *yamldoc.Node
	piece *piece
	// sourceName is the name before any overlay changed it.
	sourceName string
	// source is what an overlay made the object from.
	source  *Object
	locator locator
	// selector is the last one that was read, from the key selectorKey.
	selector    labels.Selector
	selectorKey string
}

func newObject(root *yamldoc.Node, file string, unit *Unit, where locator) *Object {
	o := &Object{root: root, File: file, Unit: unit, locator: where}
	o.setType(root.Get("apiVersion").Text(), root.Get("kind").Text())
	metadata := root.Get("metadata")
	o.Namespace = metadata.Get("namespace").Text()
	o.Name = cmp.Or(metadata.Get("name").Text(), metadata.Get("generateName").Text())
	o.sourceName = o.Name
	return o
}

func (o *Object) setType(apiVersion, kind string) {
	o.APIVersion, o.Kind, o.Type = apiVersion, kind, kind
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		o.Group = group
	}
	if strings.Contains(o.Group, ".") && !strings.HasSuffix(o.Group, ".k8s.io") {
		o.Type += "." + o.Group
	}
}

// String returns the kind and name as they are in the source.
func (o *Object) String() string { return strings.TrimSpace(o.Kind + " " + o.sourceName) }

// Written returns the object as it is in its file, before any overlay.
func (o *Object) Written() *Object {
	if o.source == nil || o.Generated {
		return o
	}
	return o.source
}

// Custom reports whether the object's kind is not one of Kubernetes itself.
func (o *Object) Custom() bool { return o.Type != o.Kind }

// Get returns a field below the top of the object, or the top itself.
func (o *Object) Get(keys ...string) Field {
	root := o.node()
	return Field{Object: o, node: root, near: root}.Get(keys...)
}

// Template returns the mapping that holds the metadata and spec of the object's
// pods. It does not exist in an object that makes none.
func (o *Object) Template() Field {
	switch o.Type {
	case "Pod":
		return o.Get()
	case "CronJob":
		return o.Get("spec", "jobTemplate", "spec", "template")
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job":
		return o.Get("spec", "template")
	}
	if o.Custom() && o.node().Get("spec").Get("template").Get("spec").Get("containers").Is(yamldoc.Sequence) {
		return o.Get("spec", "template")
	}
	return Field{Object: o, near: o.node()}
}

// Asked reports whether findings in a file are wanted. They are not in a file
// that was loaded only to make sense of one that was named.
func (w *World) Asked(file string) bool { return w.named[file] || !w.borrowed[file] }

// Texts returns the text of every source file that was parsed or rendered.
func (w *World) Texts() map[string]string {
	texts := make(map[string]string, len(w.files.read))
	for name, file := range w.files.read {
		texts[name] = file.text
	}
	return texts
}

// Text returns the text of a file, or nothing if it cannot be read.
func (w *World) Text(name string) string { return w.files.get(name).text }

// Exists reports whether the repository has the file or folder.
func (w *World) Exists(name string) bool {
	if w.files.lacks(name) {
		return false
	}
	_, err := w.files.stat(name)
	return err == nil
}
