// Package diff shows what a change does to files and to rendered objects, in a form
// that is safe to publish: no value of a Secret appears.
package diff

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	hidden  = "(hidden)"
	changed = "(hidden, changed)"
)

// Objects returns a unified diff for each object that differs, sorted by kind,
// namespace and name. It is empty if none does.
func Objects(before, after []*unstructured.Unstructured) (string, error) {
	was, is := byName(before), byName(after)
	names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(names)

	sources := NewSources(nil, nil, slices.Concat(before, after))
	var out strings.Builder
	for _, name := range slices.Compact(names) {
		if reflect.DeepEqual(was[name], is[name]) {
			continue
		}
		patch, err := sources.Object(name, was[name], is[name])
		if err != nil {
			return "", err
		}
		out.WriteString(patch)
	}
	return out.String(), nil
}

// Object returns a unified diff of one object, which is nil on the side where it does not exist.
func (s *Sources) Object(name string, before, after map[string]any) (string, error) {
	old, err := text(s.redact(spot{}, before, before))
	if err != nil {
		return "", err
	}
	now, err := text(s.redact(spot{}, after, before))
	return unified(name, old, now), err
}

// unified returns "" for equal texts.
func unified(name string, before, after []byte) string {
	// The first line only repeats the names.
	_, patch, _ := strings.Cut(string(diff.Diff("a/"+name, before, "b/"+name, after)), "\n")
	return patch
}

func byName(objects []*unstructured.Unstructured) map[string]map[string]any {
	named := make(map[string]map[string]any, len(objects))
	for _, object := range objects {
		named[path.Join(object.GroupVersionKind().GroupKind().String(), object.GetNamespace(), object.GetName())] = object.Object
	}
	return named
}

func text(object any) ([]byte, error) {
	if m, _ := object.(map[string]any); m == nil {
		return nil, nil
	}
	return yaml.Marshal(object)
}

func child(m map[string]any, key string) map[string]any {
	found, _ := m[key].(map[string]any)
	return found
}
