package yamldoc

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Change asks for the string Value at Path.
type Change struct {
	Path  Path
	Value string
}

// Field is a key and its string value.
type Field struct {
	Key, Value string
}

// splice replaces Text[start:end].
type splice struct {
	start, end int
	text       string
}

// Set gives each path its string, in the quoting style that is there if that
// can hold it. Missing keys are added. If nothing changes it returns f.
//
// A value that aliases share is changed at its anchor when the changes cover
// every use of it. Otherwise an alias is replaced and an inherited key is
// overridden, and where neither keeps the other uses as they are, Set refuses.
func (f *File) Set(changes ...Change) (*File, error) {
	var present, absent []Change
	for _, c := range changes {
		if err := f.checkPath(c.Path, c.Value); err != nil {
			return nil, err
		}
		switch n := f.At(c.Path).Resolve(); {
		case n == nil:
			absent = append(absent, c)
		case n.Kind != Scalar:
			return nil, f.Errorf(n.Start, "%s holds a mapping or list, not a single value", describe(c.Path))
		case n.Tag != "" && n.Tag != "!!str":
			return nil, f.Errorf(n.Start, "%s has the tag %s, so it cannot hold a string", describe(c.Path), n.Tag)
		case n.Value != c.Value || !n.IsString():
			present = append(present, c)
		}
	}
	f, err := f.replace(present)
	for _, c := range absent {
		if err == nil {
			f, err = f.create(c.Path, stringDatum(c.Value))
		}
	}
	return f, err
}

func (f *File) replace(changes []Change) (*File, error) {
	if len(changes) == 0 {
		return f, nil
	}
	type write struct {
		node  *Node
		value string
	}
	want, uses, covered := f.data(), map[*Node]int{}, map[write]int{}
	for _, c := range changes {
		uses[f.At(c.Path).Resolve()] = 0
	}
	want.countUses(uses)
	for _, c := range changes {
		if d := want.at(c.Path); d.source != nil {
			covered[write{d.source, c.Value}]++
		}
		*want.at(c.Path) = *stringDatum(c.Value)
	}
	var splices []splice
	for _, c := range changes {
		n, last := f.At(c.Path), len(c.Path)-1
		holder := f.At(c.Path[:last]).Resolve()
		switch key, isKey := c.Path[last].(string); {
		case covered[write{n.Resolve(), c.Value}] == uses[n.Resolve()]:
			splices = append(splices, f.setScalar(n.Resolve(), c.Value))
		case isKey && n.Parent != holder:
			splices = append(splices, f.addEntry(holder, stringDatum(key), stringDatum(c.Value))...)
		default:
			splices = append(splices, f.setScalar(n, c.Value))
		}
	}
	return f.commit(changes[0].Path, want, splices)
}

// create adds a value at a path that is absent or null, with the keys that lead to it.
func (f *File) create(path Path, value *datum) (*File, error) {
	for at := path; len(at) > 0; at = at[:len(at)-1] {
		n := f.At(at)
		switch {
		case n.IsNull():
			want := f.data()
			*want.at(at) = *value
			return f.commit(at, want, f.fillNull(n, value))
		case n.Is(Mapping) && len(at) < len(path):
			want := f.data()
			want.at(at).put(value.keys[0], value.values[0])
			return f.commit(at, want, f.addEntry(n.Resolve(), value.keys[0], value.values[0]))
		case n != nil:
			return nil, f.Errorf(n.Start, "cannot add %s, because %s holds something else", describe(path), describe(at))
		}
		key, isKey := at[len(at)-1].(string)
		if !isKey {
			break
		}
		value = (&datum{kind: Mapping}).put(stringDatum(key), value)
	}
	return nil, f.Errorf(f.nearest(path), "cannot add %s, because a list item or document on the way is missing", describe(path))
}

// Append adds a string to the list at path, which is created if it is absent or null.
func (f *File) Append(path Path, value string) (*File, error) {
	if err := f.checkPath(path, value); err != nil {
		return nil, err
	}
	return f.appendItem(path, stringDatum(value))
}

// AppendMapping is like [File.Append] for an item that is a mapping.
func (f *File) AppendMapping(path Path, fields ...Field) (*File, error) {
	item := &datum{kind: Mapping}
	var texts []string
	for _, field := range fields {
		item.put(stringDatum(field.Key), stringDatum(field.Value))
		texts = append(texts, field.Key, field.Value)
	}
	if err := f.checkPath(path, texts...); err != nil {
		return nil, err
	}
	return f.appendItem(path, item)
}

func (f *File) appendItem(path Path, item *datum) (*File, error) {
	n := f.At(path).Resolve()
	switch {
	case n == nil || n.IsNull():
		return f.create(path, &datum{kind: Sequence, values: []*datum{item}})
	case n.Kind != Sequence:
		return nil, f.Errorf(n.Start, "%s is not a list", describe(path))
	}
	want := f.data()
	list := want.at(path)
	list.values = append(list.values, item)
	return f.commit(path, want, f.addEntry(n, nil, item))
}

// Remove deletes a key, its value and the comment on its last line. Comments
// on lines of their own stay. If the key is absent it returns f.
func (f *File) Remove(path Path) (*File, error) {
	if err := f.checkPath(path); err != nil {
		return nil, err
	}
	n, last := f.At(path), len(path)-1
	if n == nil {
		return f, nil
	}
	key, isKey := path[last].(string)
	holder := f.At(path[:last]).Resolve()
	if !isKey {
		return nil, f.Errorf(n.Start, "%s is not a key", describe(path))
	}
	if slices.ContainsFunc(holder.merged(), func(base *Node) bool { return base.Get(key) != nil }) {
		return nil, f.Errorf(n.Start, "cannot remove %s, because a merge key (<<) supplies it", describe(path))
	}
	want := f.data()
	d := want.at(path[:last])
	i := d.indexOf(key)
	d.keys, d.values = slices.Delete(d.keys, i, i+1), slices.Delete(d.values, i, i+1)
	return f.commit(path, want, f.removeEntry(holder, holder.indexOf(key)))
}

// checkPath refuses text that YAML cannot hold, and a path through a key that
// is written twice, since readers disagree on which one counts.
func (f *File) checkPath(path Path, texts ...string) error {
	for i, step := range path {
		key, isKey := step.(string)
		if !isKey {
			continue
		}
		texts = append(texts, key)
		seen := false
		for k := range f.At(path[:i]).Entries() {
			if k.spells(key) && seen {
				return f.Errorf(k.Start, "the key %q is written twice", key)
			}
			seen = seen || k.spells(key)
		}
	}
	if slices.ContainsFunc(texts, func(s string) bool { return !utf8.ValidString(s) }) {
		return f.Errorf(f.nearest(path), "the text for %s is not valid UTF-8", describe(path))
	}
	return nil
}

// commit makes the splices, and returns the result only if it holds want.
func (f *File) commit(path Path, want *datum, splices []splice) (*File, error) {
	refuse := func(cause string) (*File, error) {
		return nil, f.Errorf(f.nearest(path), "cannot edit %s: %s", describe(path), cause)
	}
	edited, err := f.WithText(applySplices(f.Text, splices))
	if err != nil {
		return refuse("the result would not be valid YAML (" + err.Error() + ")")
	}
	if other, found := differ(want, edited.data(), true); found {
		if shared := f.anchorOn(other); shared != nil {
			return nil, f.Errorf(shared.Start, "cannot edit what the anchor &%s shares without changing %s too; write the values out separately", shared.Anchor, describe(other))
		}
		return refuse("as the file is laid out, that would alter " + describe(other))
	}
	// The library cannot judge a file that it already read differently.
	if !edited.libraryAgrees() && f.libraryAgrees() {
		return refuse("YAML readers would disagree about the result")
	}
	return edited, nil
}

func applySplices(text string, splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	// Changes that reach one node by different aliases ask for the same splice.
	for _, s := range slices.Compact(splices) {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(s.text)
			done = s.end
		}
	}
	return out.String() + text[done:]
}

// anchorOn returns the innermost anchored node that holds the value at path,
// or that it inherits from.
func (f *File) anchorOn(path Path) *Node {
	start := f.At(path).Resolve()
	for n := start; n != nil; n = n.Parent {
		if n.Anchor != "" {
			return n
		}
	}
	if start.Is(Mapping) {
		for _, base := range start.merged() {
			if base.Kind == Alias {
				return base.Target
			}
		}
	}
	return nil
}

// nearest returns the offset of the deepest value that exists on a path.
func (f *File) nearest(path Path) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if n := f.At(path); n != nil {
			return n.Start
		}
	}
	return 0
}

// describe names a path without its document, which an error's line tells.
func describe(path Path) string {
	if len(path) < 2 {
		return "the document"
	}
	return path[1:].String()
}
