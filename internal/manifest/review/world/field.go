package world

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Field is a place in an object, where there may or may not be a value. A value
// of the wrong type reads as empty.
type Field struct {
	Object *Object

	node *yamldoc.Node
	// near is the deepest node on the way here, and rest the keys that are missing below it.
	near *yamldoc.Node
	rest string
}

// Get returns the field below this one.
func (f Field) Get(keys ...string) Field {
	for _, key := range keys {
		if f.node = f.node.Get(key); f.node != nil {
			f.near = f.node
		} else {
			f.rest += "." + key
		}
	}
	return f
}

func (f Field) at(node *yamldoc.Node) Field { return Field{Object: f.Object, node: node, near: node} }

// Exists reports whether there is a value other than null.
func (f Field) Exists() bool { return f.node != nil && !f.node.IsNull() }

// Or returns f if it exists, and otherwise the other.
func (f Field) Or(other Field) Field {
	if f.Exists() {
		return f
	}
	return other
}

// Text returns a scalar as it is written.
func (f Field) Text() string { return f.node.Text() }

// True reports whether the value is true.
func (f Field) True() bool { return f.node.Is(yamldoc.Scalar) && f.Value() == true }

// False reports whether the value is false, which an absent one is not.
func (f Field) False() bool { return f.node.Is(yamldoc.Scalar) && f.Value() == false }

// Int returns a whole number, and whether the value is one.
func (f Field) Int() (int64, bool) {
	n, ok := f.Value().(int64)
	return n, ok
}

// Len returns the number of items or entries.
func (f Field) Len() int {
	if f.node.Is(yamldoc.Mapping) {
		return len(f.node.Resolve().Children) / 2
	}
	return len(f.node.Items())
}

// Items returns the items of a list.
func (f Field) Items() []Field {
	items := make([]Field, len(f.node.Items()))
	for i, item := range f.node.Items() {
		items[i] = f.at(item)
	}
	return items
}

// Find returns the first item of a list whose key has the given text.
func (f Field) Find(key, text string) Field {
	for _, item := range f.node.Items() {
		if item.Get(key).Text() == text {
			return f.at(item)
		}
	}
	f.node = nil
	return f
}

// Has reports whether a list of scalars holds any of the texts.
func (f Field) Has(texts ...string) bool {
	return slices.ContainsFunc(f.node.Items(), func(item *yamldoc.Node) bool { return slices.Contains(texts, item.Text()) })
}

// Entries yields the keys and values of a mapping.
func (f Field) Entries() iter.Seq2[string, Field] {
	return func(yield func(string, Field) bool) {
		for key, value := range f.node.Entries() {
			if !yield(key.Text(), f.at(value)) {
				return
			}
		}
	}
}

// Map returns a mapping of scalars, such as labels.
func (f Field) Map() map[string]string {
	texts := make(map[string]string, f.Len())
	for key, value := range f.Entries() {
		texts[key] = value.Text()
	}
	return texts
}

// Value returns the data as kubectl reads it: by YAML 1.1, into the types of JSON.
func (f Field) Value() any {
	switch {
	case !f.Exists():
		return nil
	case f.node.Is(yamldoc.Mapping):
		entries := make(map[string]any, f.Len())
		for key, value := range f.Entries() {
			entries[key] = value.Value()
		}
		return entries
	case f.node.Is(yamldoc.Sequence):
		items := make([]any, f.Len())
		for i, item := range f.Items() {
			items[i] = item.Value()
		}
		return items
	case f.node.IsString():
		return f.Text()
	}
	return typed(f.Text())
}

func typed(text string) any {
	if text == "true" || text == "false" {
		return text == "true"
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return n
	}
	var value any
	if yamlv2.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	switch value := value.(type) {
	case bool:
		return value
	case int:
		return int64(value)
	case uint64:
		return float64(value)
	case float64:
		if whole := int64(value); float64(whole) == value {
			return whole
		}
		return value
	}
	return text
}

// Repeated yields each key that is written again in its mapping, at any depth,
// with its later value.
func (f Field) Repeated(yield func(string, Field) bool) { f.repeated(f.node, map[string]bool{}, yield) }

func (f Field) repeated(n *yamldoc.Node, seen map[string]bool, yield func(string, Field) bool) bool {
	if n.Kind == yamldoc.Mapping && len(n.Children) > 2 {
		for i := 0; i < len(n.Children); i += 2 {
			key := n.Children[i].Value
			if seen[key] && key != "<<" && !yield(key, f.at(n.Children[i+1])) {
				return false
			}
			seen[key] = true
		}
		for i := 0; i < len(n.Children); i += 2 {
			delete(seen, n.Children[i].Value)
		}
	}
	for _, child := range n.Children {
		if len(child.Children) > 0 && !f.repeated(child, seen, yield) {
			return false
		}
	}
	return true
}

// Place returns where the field is written. For an absent one, it is where the
// nearest field above it is.
func (f Field) Place() Place { return f.Object.locator.locate(f) }

// Path names the field in a way that survives the reordering of lists, as in
// spec.containers[app].image.
func (f Field) Path() string {
	var path strings.Builder
	for _, s := range f.steps() {
		if s.item != nil {
			path.WriteString("[" + s.item.Get("name").Text() + "]")
		} else {
			path.WriteString("." + s.key)
		}
	}
	return strings.TrimPrefix(path.String()+f.rest, ".")
}

// step is a key of a mapping, or an item of a list and its index.
type step struct {
	key   string
	item  *yamldoc.Node
	index int
}

// steps returns the way from the top of the object to the nearest node.
func (f Field) steps() []step {
	var steps []step
	for n := f.near; n != f.Object.root && n.Parent != nil; n = n.Parent {
		if i := childIndex(n); n.Parent.Kind == yamldoc.Sequence {
			steps = append(steps, step{item: n, index: i})
		} else {
			steps = append(steps, step{key: n.Parent.Children[i&^1].Text()})
		}
	}
	slices.Reverse(steps)
	return steps
}

// childIndex searches by offset, so that a long list is not walked for each of its items.
func childIndex(n *yamldoc.Node) int {
	siblings := n.Parent.Children
	i, _ := slices.BinarySearchFunc(siblings, n.Start, func(sibling *yamldoc.Node, start int) int { return sibling.Start - start })
	if offset := slices.Index(siblings[i:], n); offset >= 0 {
		return i + offset
	}
	return slices.Index(siblings, n)
}
