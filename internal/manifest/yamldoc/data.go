package yamldoc

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// datum is what a node means, with aliases and merge keys expanded. Nothing in
// it is shared, so a change to one datum is the intent of one edit.
type datum struct {
	kind   Kind
	tag    string
	text   string
	typed  bool     // a scalar that may be other than a string
	keys   []*datum // of a mapping
	values []*datum // of a mapping or sequence
	source *Node
}

func (f *File) data() *datum {
	stream := &datum{kind: Sequence}
	for _, doc := range f.Documents {
		stream.values = append(stream.values, expand(doc.Root))
	}
	return stream
}

func expand(n *Node) *datum {
	n = n.Resolve()
	d := &datum{kind: n.Kind, text: n.Value, typed: n.Kind == Scalar && !n.IsString(), source: n}
	if n.Tag != "!!str" {
		d.tag = n.Tag
	}
	for key, value := range n.Entries() {
		d.put(expand(key), expand(value))
	}
	for _, item := range n.Items() {
		d.values = append(d.values, expand(item))
	}
	return d
}

func stringDatum(s string) *datum { return &datum{kind: Scalar, text: s} }

func (d *datum) put(key, value *datum) *datum {
	d.keys, d.values = append(d.keys, key), append(d.values, value)
	return d
}

func (d *datum) indexOf(step any) int {
	if i, ok := step.(int); ok {
		return i
	}
	return slices.IndexFunc(d.keys, func(key *datum) bool { return key.kind == Scalar && key.text == step })
}

// at follows a path that is known to exist.
func (d *datum) at(path Path) *datum {
	for _, step := range path {
		d = d.values[d.indexOf(step)]
	}
	return d
}

// countUses adds up in how many places each node's value appears.
func (d *datum) countUses(uses map[*Node]int) {
	if _, wanted := uses[d.source]; wanted {
		uses[d.source]++
	}
	for _, child := range slices.Concat(d.keys, d.values) {
		child.countUses(uses)
	}
}

// order returns the indexes of the values: for a mapping, sorted by key.
func (d *datum) order() []int {
	order := make([]int, len(d.values))
	for i := range order {
		order[i] = i
	}
	if d.kind == Mapping {
		slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(d.keys[a].text, d.keys[b].text) })
	}
	return order
}

// differ returns the path of the first difference, if there is one. Types are
// left out where the two sides come from different parsers.
func differ(a, b *datum, types bool) (Path, bool) {
	if a.kind != b.kind || a.text != b.text || len(a.values) != len(b.values) || types && (a.tag != b.tag || a.typed != b.typed) {
		return nil, true
	}
	others := b.order()
	for n, i := range a.order() {
		if a.kind == Mapping {
			if _, found := differ(a.keys[i], b.keys[others[n]], types); found {
				return nil, true
			}
		}
		if path, found := differ(a.values[i], b.values[others[n]], types); found {
			if a.kind == Mapping {
				return Path{a.keys[i].text}.Join(path...), true
			}
			return Path{i}.Join(path...), true
		}
	}
	return nil, false
}

// SameData reports whether two files hold the same documents, whatever their
// layout, comments and order of keys. A number that is spelled differently
// counts as different.
func SameData(a, b *File) bool {
	_, found := differ(a.data(), b.data(), true)
	return !found
}

// libraryAgrees reports whether the YAML library finds the same structure and
// text in the file as this package's parser does.
func (f *File) libraryAgrees() bool {
	var theirs File
	for decoder := yaml.NewDecoder(strings.NewReader(f.Text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil || len(doc.Content) != 1 {
			return false
		}
		theirs.Documents = append(theirs.Documents, Document{Root: fromLibrary(doc.Content[0], map[*yaml.Node]*Node{})})
	}
	_, found := differ(f.data(), theirs.data(), false)
	return !found
}

func fromLibrary(theirs *yaml.Node, anchored map[*yaml.Node]*Node) *Node {
	if target := anchored[theirs.Alias]; target != nil {
		return target
	}
	n := &Node{Kind: Scalar, Value: theirs.Value}
	switch {
	case theirs.Kind == yaml.MappingNode:
		n.Kind = Mapping
	case theirs.Kind == yaml.SequenceNode:
		n.Kind = Sequence
	case theirs.Style&^yaml.TaggedStyle != 0:
		n.Style = DoubleQuoted
	}
	for _, child := range theirs.Content {
		n.Children = append(n.Children, fromLibrary(child, anchored))
	}
	if theirs.Anchor != "" {
		anchored[theirs] = n
	}
	return n
}
