package yamldoc

import "strings"

// layout writes new values in the habits of a file.
type layout struct {
	newline string
	step    int   // from a key to the keys under it
	dash    int   // from a key to the dashes under it
	item    int   // from a dash to its item
	quote   Style // DoubleQuoted among JSON, which has to stay JSON
}

// layout learns from the collection that is added to, if any, and from the
// first example of each habit in the file.
func (f *File) layout(to *Node) layout {
	l := layout{newline: f.Newline(), step: 2, item: 2}
	if n := f.firstUnderKey(Mapping); n != nil {
		l.step = n.Indent - n.Parent.Indent
	}
	list := f.firstUnderKey(Sequence)
	if list != nil {
		l.dash = list.Indent - list.Parent.Indent
	}
	if to != nil && to.Kind == Sequence && to.Style == Block {
		list = to
	}
	if list != nil {
		first := list.Children[0]
		if gap := f.Text[first.Indicator+1 : first.Start]; gap != "" && strings.Trim(gap, " ") == "" {
			l.item = 1 + len(gap)
		}
	}
	for n := to; n != nil && n.Style != Block; n = n.Parent {
		if n.Kind == Mapping && len(n.Children) > 0 && n.Children[0].Style == DoubleQuoted {
			l.quote = DoubleQuoted
		}
	}
	return l
}

// firstUnderKey returns the first block collection of a kind that is a key's value.
func (f *File) firstUnderKey(kind Kind) *Node {
	var search func(n *Node) *Node
	search = func(n *Node) *Node {
		for i, child := range n.Children {
			if child.Style != Block {
				continue
			}
			if child.Kind == kind && n.Kind == Mapping && i%2 == 1 {
				return child
			}
			if found := search(child); found != nil {
				return found
			}
		}
		return nil
	}
	for _, doc := range f.Documents {
		if found := search(doc.Root); found != nil {
			return found
		}
	}
	return nil
}

func spaces(n int) string { return strings.Repeat(" ", n) }

func (l layout) lineAt(column int) string { return l.newline + spaces(column) }

// key returns the key of value i, or nil in a sequence.
func (d *datum) key(i int) *datum {
	if d.kind == Mapping {
		return d.keys[i]
	}
	return nil
}

// inline writes a value on one line.
func (l layout) inline(d *datum, inFlow bool) string {
	if d.kind == Scalar {
		return spell(d.text, l.quote, inFlow)
	}
	entries := make([]string, len(d.values))
	for i, value := range d.values {
		entries[i] = l.flowEntry(d.key(i), value)
	}
	if d.kind == Mapping {
		return "{" + strings.Join(entries, ", ") + "}"
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

func (l layout) flowEntry(key, value *datum) string {
	if key == nil {
		return l.inline(value, true)
	}
	return l.inline(key, true) + ": " + l.inline(value, true)
}

// block writes a value that begins at column.
func (l layout) block(d *datum, column int) string {
	if len(d.values) == 0 {
		return l.inline(d, false)
	}
	entries := make([]string, len(d.values))
	for i, value := range d.values {
		entries[i] = l.blockEntry(d.key(i), value, column)
	}
	return strings.Join(entries, l.lineAt(column))
}

func (l layout) blockEntry(key, value *datum, column int) string {
	if key == nil {
		return "-" + spaces(l.item-1) + l.block(value, column+l.item)
	}
	return l.inline(key, false) + ":" + l.afterColon(value, column)
}

// afterColon writes the value of a key that is at column.
func (l layout) afterColon(value *datum, column int) string {
	switch {
	case len(value.values) == 0:
		return " " + l.inline(value, false)
	case value.kind == Mapping:
		column += l.step
	default:
		column += l.dash
	}
	return l.lineAt(column) + l.block(value, column)
}
