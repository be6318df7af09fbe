package world

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// locator finds the source of an object's fields.
type locator interface{ locate(Field) Place }

// written locates nodes in the text that they were parsed from.
type written struct {
	file *file
	// within is set for YAML inside a string, such as an inline patch. It is that string's node.
	within *yamldoc.Node
	inner  *yamldoc.File
}

func (w written) locate(f Field) Place { return w.place(f.near) }

// place gives a value's key, which is on the line that people look for.
func (w written) place(n *yamldoc.Node) Place {
	if n.Parent != nil && n.Parent.Kind == yamldoc.Mapping {
		n = n.Parent.Children[childIndex(n)&^1]
	}
	if n.Style == yamldoc.Block && len(n.Children) > 0 {
		n = n.Children[0]
	}
	if w.within == nil {
		line, column := w.file.yaml.Position(n.Start)
		return Place{w.file.name, line, column}
	}
	line, column := w.file.yaml.Position(w.within.Content)
	if w.within.Style == yamldoc.Literal {
		innerLine, innerColumn := w.inner.Position(n.Start)
		line, column = line+innerLine, w.within.Indent+innerColumn
	}
	return Place{w.file.name, line, column}
}

// layer is some source text that went into a built object.
type layer struct {
	written
	root *yamldoc.Node
	// pointer is where a JSON patch puts root. Other layers start at the top of the object.
	pointer []string
	// at is set where the text is not that of a file, or of a string in one.
	at placed
}

func (l layer) place(n *yamldoc.Node) Place {
	if l.at != nil {
		return l.at(n)
	}
	return l.written.place(n)
}

// follow returns the deepest node of the layer on the way to a field, and how many steps lead to it.
func (l layer) follow(steps []step) (*yamldoc.Node, int) {
	if len(l.pointer) > len(steps) {
		return nil, -1
	}
	for i, part := range l.pointer {
		s := steps[i]
		appended := part == "-" && s.item != nil && (i < len(l.pointer)-1 || identity(s.item) == identity(l.root))
		if s.item == nil && part != s.key || s.item != nil && part != strconv.Itoa(s.index) && !appended {
			return nil, -1
		}
	}
	n, depth := l.root, len(l.pointer)
	for _, s := range steps[depth:] {
		next := n.Get(s.key)
		if s.item != nil {
			next = counterpart(n.Items(), s)
		}
		if next == nil {
			break
		}
		n, depth = next, depth+1
	}
	return n, depth
}

// counterpart finds a built list's item in a source's list, where merging may have moved it.
func counterpart(items []*yamldoc.Node, s step) *yamldoc.Node {
	id := identity(s.item)
	if s.index < len(items) && identity(items[s.index]) == id {
		return items[s.index]
	}
	if i := slices.IndexFunc(items, func(item *yamldoc.Node) bool { return identity(item) == id }); i >= 0 && id != "" {
		return items[i]
	}
	return nil
}

// identity returns the value by which a strategic merge tells an item from the others.
func identity(item *yamldoc.Node) string {
	for _, key := range [...]string{"mountPath", "containerPort", "port", "name", "ip", "topologyKey"} {
		if text := item.Get(key).Text(); text != "" {
			return text
		}
	}
	return item.Text()
}

// overlaid locates the fields of an object that Kustomize built.
type overlaid struct {
	origin layer
	// applied are the kustomizations that the object went through, innermost first.
	applied []*Kustomization
}

func (o overlaid) locate(f Field) Place {
	steps := f.steps()
	layers := []layer{o.origin}
	for _, k := range o.applied {
		for _, p := range k.Patches {
			layers = append(layers, p.layersFor(f.Object)...)
		}
	}
	if f.node.Is(yamldoc.Scalar) {
		if place, ok := o.transformer(f, steps); ok {
			return place
		}
		// The first to give the final value is its cause: a patch that repeats it changes nothing.
		for _, l := range layers {
			if n, depth := l.follow(steps); depth == len(steps) && n.Text() == f.Text() {
				return l.place(n)
			}
		}
	}
	// Of an object that is written elsewhere, a patch answers only for what it sets.
	if o.origin.at != nil {
		layers = slices.DeleteFunc(layers, func(l layer) bool {
			_, depth := l.follow(steps)
			return l.root != o.origin.root && (depth < len(steps) || !f.Exists())
		})
	}
	return deepest(layers, steps, f.Exists())
}

// deepest picks the layer that comes closest to a field. For an absent field
// it is enough to hold the last list item on the way, such as the container, so
// that the base is blamed once and not each overlay that touches it.
func deepest(layers []layer, steps []step, exists bool) Place {
	enough := len(steps)
	for !exists && enough > 0 && steps[enough-1].item == nil {
		enough--
	}
	best, bestDepth := Place{}, -1
	for _, l := range layers {
		if n, depth := l.follow(steps); depth > bestDepth {
			if best, bestDepth = l.place(n), depth; depth >= enough {
				break
			}
		}
	}
	return best
}

// transformer finds the entry of images or replicas that set a field.
func (o overlaid) transformer(f Field, steps []step) (Place, bool) {
	for _, k := range slices.Backward(o.applied) {
		switch key := steps[len(steps)-1].key; {
		case key == "image":
			name := image.Split(f.Text()).Repository
			for _, entry := range k.Get("images").Items() {
				// Argo CD has them as texts.
				if entry.Text() != "" && strings.HasSuffix(entry.Text(), f.Text()) {
					return entry.Place(), true
				}
				if image.Split(entry.Get("newName").Or(entry.Get("name")).Text()).Repository == name && entry.Get("newTag").Or(entry.Get("digest")).Exists() {
					return entry.Get("digest").Or(entry.Get("newTag")).Place(), true
				}
			}
		case key == "replicas" && len(steps) == 2:
			for _, name := range []string{f.Object.sourceName, f.Object.Name} {
				if entry := k.Get("replicas").Find("name", name); entry.Exists() {
					return entry.Get("count").Place(), true
				}
			}
		}
	}
	return Place{}, false
}

// templated locates the fields of what a Helm template printed. A template is
// not YAML, so it goes by the keys at the starts of lines, as far as they are there.
type templated struct {
	name  string
	lines []string
	// start is the line, from 0, at which the object's document begins.
	start int
}

func (t templated) locate(f Field) Place {
	at, indent := t.start, -1
	steps := f.steps()
	for i, s := range steps {
		key, value := s.key, ""
		if s.item != nil {
			key, value = "name", s.item.Get("name").Text()
		}
		line, column := t.find(at, indent, key, value, i == 0 || steps[i-1].item != nil)
		switch {
		case line >= 0 && s.item != nil && value != "":
			at, indent = line, column-1
		case line >= 0 && s.item == nil:
			at, indent = line, column
		case s.item == nil:
			return t.place(at)
		default:
			at, indent = t.item(at, indent, s.index)
		}
	}
	return t.place(at)
}

func (t templated) place(line int) Place {
	if line >= len(t.lines) {
		return Place{t.name, 1, 1}
	}
	column, _ := keyOf(t.lines[line])
	return Place{t.name, line + 1, column + 1}
}

// item returns the line and indent of a list's item by its position, or those of the list if it has too few.
func (t templated) item(list, indent, index int) (int, int) {
	items := -1
	for i := list + 1; i < len(t.lines); i++ {
		column, text := keyOf(t.lines[i])
		if text == "" || text[0] == '#' || strings.HasPrefix(text, "{{") {
			continue
		}
		if column <= indent {
			break
		}
		if items < 0 {
			items = column
		}
		if column == items && strings.Contains(t.lines[i][:column], "-") {
			if index--; index < 0 {
				return i, column - 1
			}
		}
	}
	return list, indent
}

// find returns the line and column of a key that is a child of the one at the given line and indent.
func (t templated) find(from, indent int, key, value string, inclusive bool) (int, int) {
	if !inclusive {
		from++
	}
	children := -1
	for i := from; i < len(t.lines); i++ {
		column, text := keyOf(t.lines[i])
		if text == "" || text[0] == '#' || strings.HasPrefix(text, "{{") || i == from && inclusive && column <= indent {
			continue
		}
		if column <= indent || strings.HasPrefix(text, "---") {
			break
		}
		if children < 0 {
			children = column
		}
		if rest, ok := strings.CutPrefix(text, key+":"); ok && column <= children && strings.Contains(rest, value) {
			return i, column
		}
	}
	return -1, 0
}

// keyOf returns a line without its indent and dash, and the column at which that begins.
func keyOf(line string) (int, string) {
	text := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(line, " "), "- "), " ")
	return len(line) - len(text), strings.TrimSpace(text)
}
