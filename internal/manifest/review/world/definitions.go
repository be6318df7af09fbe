package world

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-cd/sluice/internal/manifest/crd"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

const definitionKind = "CustomResourceDefinition"

// Definition is a CustomResourceDefinition.
type Definition struct {
	File string
	// Versions are those that it serves. Each is compiled on first use, from any goroutine.
	Versions map[string]func() (*crd.Kind, error)
}

// definitions holds the definitions that are among the objects, and those that had to be looked for.
type definitions struct {
	byKind map[schema.GroupKind][]Definition
	// copies lets the copies of one definition share the work of compiling it.
	copies map[any]map[string]func() (*crd.Kind, error)
	// elsewhere lists more files to look in. It is nil once they have been read.
	elsewhere func() []string
}

// GVK returns the object's group, version and kind.
func (o *Object) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: o.Group, Version: strings.TrimPrefix(o.APIVersion, o.Group+"/"), Kind: o.Kind}
}

// Definitions returns those of an object's kind, the nearest first. With search, it
// looks beyond the paths if they have none.
func (w *World) Definitions(o *Object, search bool) []Definition {
	d, kind := &w.definitions, o.GVK().GroupKind()
	if d.byKind == nil {
		d.byKind, d.copies = map[schema.GroupKind][]Definition{}, map[any]map[string]func() (*crd.Kind, error){}
		for _, definition := range w.byType[definitionKind] {
			d.add(definition)
		}
	}
	if search && len(d.byKind[kind]) == 0 && d.elsewhere != nil {
		for _, name := range d.elsewhere() {
			w.readDefinitions(name)
		}
		d.elsewhere = nil
	}
	return slices.SortedStableFunc(slices.Values(d.byKind[kind]), func(a, b Definition) int {
		return cmp.Compare(sharedFolders(b.File, o.File), sharedFolders(a.File, o.File))
	})
}

// Defined returns the kinds of the definitions that [World.Definitions] has seen, each in the versions of its first.
func (w *World) Defined() (kinds []schema.GroupVersionKind) {
	for kind, definitions := range w.definitions.byKind {
		for version := range definitions[0].Versions {
			kinds = append(kinds, kind.WithVersion(version))
		}
	}
	return kinds
}

func sharedFolders(a, b string) int {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return strings.Count(a[:i], "/")
}

// readDefinitions passes over what is wrong with the file, which is not under review.
func (w *World) readDefinitions(name string) {
	if w.named[name] && !w.narrowed || !MayHoldManifests(name) {
		return
	}
	data, err := w.files.content(name)
	if err != nil || !bytes.Contains(data, []byte(schemaKey)) {
		return
	}
	if f := parseFile(name, data); f.err == nil {
		aside := loader{World: &World{}}
		for _, doc := range f.yaml.Documents {
			for _, o := range aside.objectsIn(doc.Root, name, &Unit{}, written{file: f}) {
				if o.Type == definitionKind {
					w.definitions.add(o)
				}
			}
		}
	}
}

// FilesIn returns the files at or below a path that may hold manifests.
func (w *World) FilesIn(name string) []string {
	found, err := w.files.walk(path.Clean(name), func(string, bool) bool { return false })
	if err != nil {
		return []string{path.Clean(name)}
	}
	return found
}

// LookForDefinitions names the files, beyond the paths, in which [World.Definitions] may search.
func (w *World) LookForDefinitions(list func() []string) { w.definitions.elsewhere = list }

func (d *definitions) add(o *Object) {
	var identity any = o.node()
	if where, ok := o.locator.(written); ok {
		identity = where.file.text[o.root.Start:o.root.End]
	}
	if d.copies[identity] == nil {
		d.copies[identity] = servedVersions(o)
	}
	kind := schema.GroupKind{Group: o.Get("spec", "group").Text(), Kind: o.Get("spec", "names", "kind").Text()}
	if versions := d.copies[identity]; len(versions) > 0 {
		d.byKind[kind] = append(d.byKind[kind], Definition{o.File, versions})
	}
}

// servedVersions returns nothing for a definition that is only a part of one, or in the format before v1.
func servedVersions(o *Object) map[string]func() (*crd.Kind, error) {
	served := map[string]func() (*crd.Kind, error){}
	namespaced := o.Get("spec", "scope").Text() != "Cluster"
	for i, version := range o.Get("spec", "versions").Items() {
		if !version.Get("served").True() || !version.Get("schema", schemaKey).Exists() || o.GVK().Version != "v1" {
			continue
		}
		served[version.Get("name").Text()] = sync.OnceValues(func() (*crd.Kind, error) {
			var props apiextensionsv1.JSONSchemaProps
			data, err := json.Marshal(undescribed(o.whole().Get("spec").Get("versions").Items()[i].Get("schema").Get(schemaKey)))
			if err == nil {
				err = json.Unmarshal(data, &props)
			}
			if err != nil {
				return nil, err
			}
			kind, err := crd.New(&props)
			if err == nil {
				kind.Namespaced = namespaced
			}
			return kind, err
		})
	}
	return served
}

// undescribed returns a schema without its descriptions, which are most of its size.
func undescribed(n *yamldoc.Node) any {
	if !n.Is(yamldoc.Mapping) {
		return Field{node: n}.Value()
	}
	entries := map[string]any{}
	for key, value := range n.Entries() {
		switch key := key.Text(); key {
		case "description":
		case "items", "additionalProperties":
			entries[key] = undescribed(value)
		case "properties":
			properties := map[string]any{}
			for name, property := range value.Entries() {
				properties[name.Text()] = undescribed(property)
			}
			entries[key] = properties
		default:
			entries[key] = Field{node: value}.Value()
		}
	}
	return entries
}
