package diff

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Change is one object that differs. Before is nil if it is new, and After if it goes.
type Change struct {
	Before, After *unstructured.Unstructured
	// Fields are set where there are both, sorted by path.
	Fields []Field
}

// Field is a value that differs. Unlike its path, its values may be secret.
type Field struct {
	// Path is such as spec.template.spec.containers[web].image, or data["tls.crt"]. An item of
	// a list goes by its name where all have names of their own, and otherwise by its place.
	Path string
	// Before and After are nil where there is none.
	Before, After any
}

// Object returns the object as it will be, or else as it was.
func (c Change) Object() *unstructured.Unstructured { return cmp.Or(c.After, c.Before) }

// Changes returns the objects that differ, sorted by kind, namespace and name.
func Changes(before, after []*unstructured.Unstructured) (changes []Change) {
	was, is := byIdentity(before), byIdentity(after)
	for _, id := range keysOf(was, is) {
		c := Change{Before: was[id], After: is[id]}
		if c.Before != nil && c.After != nil {
			if c.Fields = compare("", c.Before.Object, c.After.Object); len(c.Fields) == 0 {
				continue
			}
			slices.SortFunc(c.Fields, func(a, b Field) int { return strings.Compare(a.Path, b.Path) })
		}
		changes = append(changes, c)
	}
	return changes
}

// byIdentity keeps two objects of one name apart, so that neither hides a change to the other.
func byIdentity(objects []*unstructured.Unstructured) map[string]*unstructured.Unstructured {
	named := make(map[string]*unstructured.Unstructured, len(objects))
	for _, object := range objects {
		id := path.Join(object.GroupVersionKind().GroupKind().String(), object.GetNamespace(), object.GetName())
		for named[id] != nil {
			id += " "
		}
		named[id] = object
	}
	return named
}

func keysOf[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// compare goes down to each single value, also in a part that comes or goes whole.
func compare(at string, before, after any) (fields []Field) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	was, wasMap := before.(map[string]any)
	is, isMap := after.(map[string]any)
	for _, key := range keysOf(was, is) {
		below := strings.TrimPrefix(at+"."+key, ".")
		if !plainKey.MatchString(key) {
			below = at + "[" + strconv.Quote(key) + "]"
		}
		fields = append(fields, compare(below, was[key], is[key])...)
	}

	oldItems, wasList := before.([]any)
	newItems, isList := after.([]any)
	oldKeys, newKeys := itemKeys(oldItems, newItems)
	was, is = keyed(oldKeys, oldItems), keyed(newKeys, newItems)
	for _, key := range keysOf(was, is) {
		fields = append(fields, compare(at+"["+key+"]", was[key], is[key])...)
	}
	reordered := !slices.Equal(
		slices.DeleteFunc(oldKeys, func(key string) bool { return is[key] == nil }),
		slices.DeleteFunc(newKeys, func(key string) bool { return was[key] == nil }))

	// A key that holds null says what no key says.
	if reordered || len(fields) == 0 && (!wasMap || !isMap) && (!wasList || !isList || len(oldItems) != len(newItems)) {
		fields = append(fields, Field{at, before, after})
	}
	return fields
}

// itemKeys names the items of two versions of a list.
func itemKeys(before, after []any) (was, is []string) {
	was, oldNamed := itemNames(before)
	is, newNamed := itemNames(after)
	if oldNamed && newNamed {
		return was, is
	}
	for _, keys := range [][]string{was, is} {
		for i := range keys {
			keys[i] = strconv.Itoa(i)
		}
	}
	return was, is
}

func itemNames(items []any) (names []string, distinct bool) {
	names, seen := make([]string, len(items)), map[string]bool{"": true}
	for i, item := range items {
		fields, _ := item.(map[string]any)
		names[i], _ = fields["name"].(string)
		seen[names[i]] = true
	}
	return names, len(seen) == len(items)+1
}

func keyed(keys []string, items []any) map[string]any {
	all := make(map[string]any, len(items))
	for i, item := range items {
		all[keys[i]] = item
	}
	return all
}
