package world

import (
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// At returns the field at a path as the API server writes it, such as
// spec.containers[0].resources.limits[example.com/gpu].
func (f Field) At(path string) Field {
	for path = strings.TrimLeft(path, "."); path != ""; path = strings.TrimLeft(path, ".") {
		key := f.keyOf(path)
		path = path[len(key):]
		bracketed := key[0] == '['
		if bracketed {
			key = strings.Trim(key, "[]")
		}
		switch i, err := strconv.Atoi(key); {
		case err != nil || !bracketed || f.node.Is(yamldoc.Mapping):
			f = f.Get(key)
		case i >= 0 && i < len(f.node.Items()):
			f = f.at(f.node.Items()[i])
		default:
			f.node = nil
		}
	}
	return f
}

// keyOf returns a path's first step. Keys may hold dots, so the longest that is there wins.
func (f Field) keyOf(path string) string {
	end := len(path)
	if i := strings.IndexByte(path, ']'); path[0] == '[' && i > 0 {
		return path[:i+1]
	} else if i := strings.IndexAny(path[1:], ".["); i >= 0 {
		end = i + 1
	}
	for key := range f.node.Entries() {
		if rest, ok := strings.CutPrefix(path, key.Text()); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			end = max(end, len(key.Text()))
		}
	}
	return path[:end]
}

// Parent returns the mapping or list that holds the field, or the nearest one above an absent field.
func (f Field) Parent() Field {
	if f.node == nil || f.near == f.Object.root || f.near.Parent == nil {
		return f.at(f.near)
	}
	return f.at(f.near.Parent)
}

// Holds reports whether the other field is this one, or is or would be below it.
func (f Field) Holds(other Field) bool {
	for n := other.near; n != nil && f.node != nil; n = n.Parent {
		if n == f.node {
			return true
		}
	}
	return false
}

// Scalars yields the scalars at or below the field.
func (f Field) Scalars(yield func(Field) bool) {
	var visit func(n *yamldoc.Node) bool
	visit = func(n *yamldoc.Node) bool {
		if n.Is(yamldoc.Scalar) {
			return yield(f.at(n))
		}
		for _, child := range n.Children {
			if !visit(child) {
				return false
			}
		}
		return true
	}
	if f.node != nil {
		visit(f.node)
	}
}

// Key returns the key that the field has in its mapping, or nothing.
func (f Field) Key() string {
	if steps := f.steps(); len(steps) > 0 && f.node != nil {
		return steps[len(steps)-1].key
	}
	return ""
}
