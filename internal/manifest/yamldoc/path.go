package yamldoc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a value by keys (string) and list indexes (int). A path that
// is given to a [File] starts with the index of a document.
type Path []any

// ParsePath reads a path such as .image.tag, workers[0].tag, .a."b.c" or
// .a['b.c']. The first dot is optional, and a backslash keeps a dot in a key.
func ParsePath(s string) (Path, error) {
	var path Path
	for rest := s; rest != "" || path == nil; {
		step, after, ok := cutStep(strings.TrimPrefix(rest, "."))
		if !ok || after != "" && after[0] != '.' && after[0] != '[' {
			return nil, &Error{Line: 1, Column: len(s) - len(rest) + 1, Cause: "expected a key, a quoted key or an [index]"}
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func cutStep(s string) (step any, rest string, ok bool) {
	inner, bracketed := strings.CutPrefix(s, "[")
	switch {
	case inner == "":
		return nil, "", false
	case inner[0] == '"' || inner[0] == '\'':
		step, rest, ok = strings.Cut(inner[1:], inner[:1])
		if ok && bracketed {
			rest, ok = strings.CutPrefix(rest, "]")
		}
		return step, rest, ok
	case bracketed:
		digits, rest, ok := strings.Cut(inner, "]")
		index, err := strconv.Atoi(digits)
		return index, rest, ok && err == nil && index >= 0
	}
	var key []byte
	for ; s != "" && s[0] != '.' && s[0] != '['; s = s[1:] {
		if s[0] == '\\' && len(s) > 1 {
			s = s[1:]
		}
		key = append(key, s[0])
	}
	return string(key), s, len(key) > 0
}

// String returns the path as [ParsePath] reads it.
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		switch key, isKey := step.(string); {
		case !isKey:
			fmt.Fprintf(&b, "[%v]", step)
		case strings.Contains(key, `"`):
			b.WriteString("['" + key + "']")
		case key == "" || strings.ContainsAny(key, `.[]'\ `):
			b.WriteString(`["` + key + `"]`)
		default:
			b.WriteString("." + key)
		}
	}
	return b.String()
}

// Join returns a longer path that shares no memory with p.
func (p Path) Join(steps ...any) Path {
	return slices.Concat(p, Path(steps))
}

// At returns the value that the steps lead to from n, or nil.
func (n *Node) At(steps ...any) *Node {
	for _, step := range steps {
		if key, isKey := step.(string); isKey {
			n = n.Get(key)
		} else if i, isIndex := step.(int); isIndex && i >= 0 && i < len(n.Items()) {
			n = n.Items()[i]
		} else {
			return nil
		}
	}
	return n
}

// At returns the value at a path, or nil.
func (f *File) At(path Path) *Node {
	if len(path) == 0 {
		return nil
	}
	if i, ok := path[0].(int); ok && i >= 0 && i < len(f.Documents) {
		return f.Documents[i].Root.At(path[1:]...)
	}
	return nil
}
