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

	var out strings.Builder
	for _, name := range slices.Compact(names) {
		if reflect.DeepEqual(was[name], is[name]) {
			continue
		}
		patch, err := Object(name, was[name], is[name])
		if err != nil {
			return "", err
		}
		out.WriteString(patch)
	}
	return out.String(), nil
}

// Object returns a unified diff of one object, which is nil on the side where it does not exist.
func Object(name string, before, after map[string]any) (string, error) {
	old, err := text(redact(before, before))
	if err != nil {
		return "", err
	}
	now, err := text(redact(after, before))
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

// redact returns a copy of a value with the data of every Secret in it hidden,
// however deep, and marked where it differs from the earlier value's. A Secret's
// annotations are hidden too, since kubectl keeps a copy of the data there.
func redact(value, earlier any) any {
	switch value := value.(type) {
	case map[string]any:
		if value == nil {
			return value
		}
		was, _ := earlier.(map[string]any)
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = redact(item, was[key])
		}
		if value["kind"] == "Secret" {
			hide(copied, value, was, "data")
			hide(copied, value, was, "stringData")
			hide(child(copied, "metadata"), child(value, "metadata"), child(was, "metadata"), "annotations")
		}
		return copied
	case []any:
		was, _ := earlier.([]any)
		copied := make([]any, len(value))
		for i, item := range value {
			var before any
			if i < len(was) {
				before = was[i]
			}
			copied[i] = redact(item, before)
		}
		return copied
	default:
		return value
	}
}

func hide(into, from, earlier map[string]any, field string) {
	if from[field] == nil {
		return
	}
	values := map[string]any{}
	for key, value := range child(from, field) {
		values[key] = hidden
		if was, ok := child(earlier, field)[key]; ok && !reflect.DeepEqual(was, value) {
			values[key] = changed
		}
	}
	into[field] = values
}

func child(m map[string]any, key string) map[string]any {
	found, _ := m[key].(map[string]any)
	return found
}
