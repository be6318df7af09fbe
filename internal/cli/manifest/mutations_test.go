package manifest_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// spot is a value in an object, with the means to change it.
type spot struct {
	path   string
	value  any
	set    func(any)
	remove func()
	// rename is nil for an item of a list.
	rename func(func(string) string)
}

func spotsIn(path string, value any, set func(any)) (spots []spot) {
	add := func(s spot) { spots = append(append(spots, s), spotsIn(s.path, s.value, s.set)...) }
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			add(spot{path + "." + key, value[key], func(v any) { value[key] = v }, func() { delete(value, key) }, func(to func(string) string) {
				moved := value[key]
				delete(value, key)
				value[to(key)] = moved
			}})
		}
	case []any:
		for i, item := range value {
			add(spot{fmt.Sprintf("%s[%d]", path, i), item, func(v any) { value[i] = v }, func() { set(slices.Delete(value, i, i+1)) }, nil})
		}
	}
	return spots
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// mutate makes one slip in an object, and says which. The namespace stays, since
// whether one exists is not in the files.
func mutate(random *rand.Rand, object *unstructured.Unstructured) string {
	spots := slices.DeleteFunc(spotsIn("", object.Object, nil), func(s spot) bool { return s.path == ".metadata.namespace" || s.path == ".metadata" })
	s := pick(random, spots...)
	misspelt := func(text string) string { return text[:len(text)/2] + text[min(len(text), len(text)/2+1):] }
	switch n := random.IntN(6); {
	case n == 0:
		s.remove()
		return s.path + " is removed"
	case n == 1 && s.rename != nil:
		s.rename(pick(random, misspelt, strings.ToUpper, func(key string) string { return key + " " }))
		return s.path + " is misspelt"
	}
	var to any
	switch value := s.value.(type) {
	case string:
		other, _ := pick(random, spots...).value.(string)
		to = pick[any](random, "", strings.ToUpper(value), strings.ToLower(value), misspelt(value), value+"_x", value+" ", "../"+value, value+strings.Repeat("a", 64),
			other, "8080", int64(8080), true, []any{value}, nil)
	case int64:
		to = pick[any](random, int64(0), int64(-1), value+1, value*1000, int64(70000), int64(1)<<40, 1.5, fmt.Sprint(value), "50%", nil)
	case bool:
		to = pick[any](random, !value, !value, fmt.Sprint(value), int64(1))
	case []any:
		to = pick[any](random, slices.Concat(value, value), slices.Concat(value, value), []any{}, map[string]any{}, "text", nil)
	case map[string]any:
		// Fields from elsewhere in the object are what a wrong indent gives.
		merged := maps.Clone(value)
		if other, ok := pick(random, spots...).value.(map[string]any); ok {
			maps.Copy(merged, (&unstructured.Unstructured{Object: other}).DeepCopy().Object)
		}
		to = pick[any](random, merged, merged, map[string]any{}, []any{value}, "text", nil)
	}
	s.set(to)
	return fmt.Sprintf("%s is %.80s", s.path, fmt.Sprintf("%#v", to))
}
