package yamldoc

import "strings"

// setScalar writes value in place of a scalar or an alias.
func (f *File) setScalar(n *Node, value string) splice {
	if !n.isBlockScalar() {
		return f.overwrite(n, spell(value, n.Resolve().Style, n.inFlow()))
	}
	if s, ok := f.setBlockScalar(n, value); ok {
		return s
	}
	header := f.Text[n.Content:min(lineEnd(f.Text, n.Content), n.End)]
	comment := strings.TrimLeft(header, "|>+-123456789")
	return splice{n.Content, n.End, spell(value, DoubleQuoted, false) + comment}
}

// overwrite replaces a node's content, and keeps its anchor and tag.
func (f *File) overwrite(n *Node, text string) splice {
	switch {
	case n.Content < n.End:
	case n.inFlow() && n.Parent.Kind == Mapping && n.Indicator < 0:
		text = ": " + text
	default:
		text = " " + text
	}
	return splice{n.Content, n.End, text}
}

// setBlockScalar rewrites only the lines that differ, if the header still fits.
func (f *File) setBlockScalar(n *Node, value string) (splice, bool) {
	oldBody, newBody := strings.TrimRight(n.Value, "\n"), strings.TrimRight(value, "\n")
	if oldBody == "" || newBody == "" || n.Value[len(oldBody):] != value[len(newBody):] ||
		margin(oldBody) != margin(newBody) || !printable(strings.NewReplacer("\n", "", "\t", "").Replace(newBody)) {
		return splice{}, false
	}
	old, lines := strings.Split(oldBody, "\n"), strings.Split(newBody, "\n")
	var starts []int
	for i := lineEnd(f.Text, n.Content); i < n.End; i = lineEnd(f.Text, i) {
		i = afterBreak(f.Text, i)
		starts = append(starts, i)
	}
	// Folding joins lines, so that those of the value are not those of the text.
	if n.Style == Folded && (len(starts) != len(old) || len(lines) != len(old)) {
		return splice{}, false
	}
	// At least one line on each side is left, so the splice is a run of whole lines.
	for len(old) > 1 && len(lines) > 1 && old[0] == lines[0] {
		old, lines, starts = old[1:], lines[1:], starts[1:]
	}
	for len(old) > 1 && len(lines) > 1 && old[len(old)-1] == lines[len(lines)-1] {
		old, lines = old[:len(old)-1], lines[:len(lines)-1]
	}
	for i, line := range lines {
		if len(old) == len(lines) && line == old[i] {
			lines[i] = f.Text[starts[i]:lineEnd(f.Text, starts[i])]
		} else if line != "" {
			lines[i] = spaces(n.Indent) + line
		}
	}
	return splice{starts[0], lineEnd(f.Text, starts[len(old)-1]), strings.Join(lines, f.Newline())}, true
}

// margin is the white space that a text begins with.
func margin(s string) string {
	return s[:len(s)-len(strings.TrimLeft(s, " \t\n"))]
}

// fillNull writes a value in place of a null.
func (f *File) fillNull(n *Node, value *datum) []splice {
	l := f.layout(n.Parent)
	if value.kind == Scalar || n.Parent == nil || n.inFlow() || n.Parent.Kind != Mapping {
		return []splice{f.overwrite(n, l.inline(value, n.inFlow()))}
	}
	start, end := len(strings.TrimRight(f.Text[:n.Content], " \t")), lineEnd(f.Text, n.End)
	return []splice{{start, n.End, ""}, {end, end, l.afterColon(value, n.Parent.Indent)}}
}

// addEntry adds a key and value to a mapping or, with no key, an item to a sequence.
func (f *File) addEntry(to *Node, key, value *datum) []splice {
	l := f.layout(to)
	if to.Style != Block {
		return f.addFlowEntry(to, l.flowEntry(key, value))
	}
	last := len(to.Children) - 1
	// A line end after a block scalar that ends the file would join its value.
	if key != nil && last > 1 && f.endsInOpenScalar(to) {
		last -= 2
	}
	at := f.afterComments(lineEnd(f.Text, to.Children[last].End), to.Indent)
	return []splice{{at, at, l.lineAt(to.Indent) + l.blockEntry(key, value, to.Indent)}}
}

func (f *File) endsInOpenScalar(n *Node) bool {
	for n.Style == Block {
		n = n.Children[len(n.Children)-1]
	}
	return n.isBlockScalar() && n.End == len(f.Text)
}

// afterComments moves from a line's end past the comments that belong to the
// entry there: those right below it that are indented by more than column.
func (f *File) afterComments(end, column int) int {
	for {
		start := afterBreak(f.Text, end)
		first := afterBlanks(f.Text, start)
		if first-start <= column || !strings.HasPrefix(f.Text[first:], "#") {
			return end
		}
		end = lineEnd(f.Text, first)
	}
}

// entryStart returns where the entry that holds a collection's child i begins.
func entryStart(collection *Node, i int) int {
	if collection.Kind == Mapping {
		i -= i % 2
	}
	if child := collection.Children[i]; child.Indicator >= 0 {
		return child.Indicator
	}
	return collection.Children[i].Start
}

func (f *File) beginsLine(i int) bool {
	return afterBlanks(f.Text, lineStart(f.Text, i)) == i
}

// commaAfter returns the offset of the comma that follows a flow entry, or -1.
func (f *File) commaAfter(n *Node) int {
	p := parser{file: f, text: f.Text, cursor: cursor{pos: n.End}}
	if p.skip(); p.peek() == ',' {
		return p.pos
	}
	return -1
}

func (f *File) addFlowEntry(to *Node, entry string) []splice {
	if to.Style == Pair {
		return []splice{{to.Start, to.Start, "{"}, {to.End, to.End, ", " + entry + "}"}}
	}
	if len(to.Children) == 0 {
		return []splice{{to.Content + 1, to.Content + 1, entry}}
	}
	last := to.Children[len(to.Children)-1]
	start, comma := entryStart(to, len(to.Children)-1), f.commaAfter(last)
	end := lineEnd(f.Text, max(last.End, comma))
	separator := ","
	if last.Content == last.End && last.Indicator >= 0 {
		separator = " ," // Older readers take "key:," for one word.
	}
	if !f.beginsLine(start) || end >= to.End {
		return []splice{{last.End, last.End, separator + " " + entry}}
	}
	line := f.Newline() + f.Text[lineStart(f.Text, start):start] + entry
	if comma >= 0 {
		return []splice{{end, end, line + ","}}
	}
	return []splice{{last.End, last.End, separator}, {end, end, line}}
}

// removeEntry deletes the key at Children[i], and its value.
func (f *File) removeEntry(from *Node, i int) []splice {
	start, end := entryStart(from, i), from.Children[i+1].End
	switch {
	case from.Style == Flow:
		return f.removeFlowEntry(from, i)
	case len(from.Children) == 2:
		return []splice{{start, end, "{}"}}
	case f.beginsLine(start):
		return []splice{f.removeLines(start, end)}
	}
	// The key shares its line with a dash, which what comes next moves up to.
	next := afterBlanks(f.Text, afterBreak(f.Text, lineEnd(f.Text, end)))
	if next != entryStart(from, i+2) {
		return []splice{{len(strings.TrimRight(f.Text[:start], " ")), lineEnd(f.Text, end), ""}}
	}
	return []splice{{start, next, ""}}
}

func (f *File) removeLines(start, end int) splice {
	start, end = lineStart(f.Text, start), lineEnd(f.Text, end)
	if end < len(f.Text) {
		return splice{start, afterBreak(f.Text, end), ""}
	}
	// The file ends without a line end, and still does unless a block scalar needs it.
	if above := f.lastBefore(start); above == nil || !above.isBlockScalar() {
		start = len(strings.TrimSuffix(strings.TrimSuffix(f.Text[:start], "\n"), "\r"))
	}
	return splice{start, end, ""}
}

// lastBefore returns the last scalar of the last document to begin before offset.
func (f *File) lastBefore(offset int) *Node {
	n := f.Documents[len(f.Documents)-1].Root
	for n != nil && len(n.Children) > 0 {
		children := n.Children
		n = nil
		for _, child := range children {
			if child.Start < offset {
				n = child
			}
		}
	}
	return n
}

func (f *File) removeFlowEntry(from *Node, i int) []splice {
	start, end := entryStart(from, i), from.Children[i+1].End
	var splices []splice
	comma := f.commaAfter(from.Children[i+1])
	if comma >= 0 {
		end = comma + 1
	} else if i > 0 {
		before := f.commaAfter(from.Children[i-1])
		splices = append(splices, splice{before, before + 1, ""})
	}
	next := afterBlanks(f.Text, end)
	endsLine := f.Text[next] == '#' || isBreak(f.Text[next])
	switch {
	case endsLine && f.beginsLine(start):
		return append(splices, f.removeLines(start, end))
	case comma >= 0 && !endsLine:
		end = next
	case !f.beginsLine(start):
		start = len(strings.TrimRight(f.Text[:start], " \t"))
	}
	return append(splices, splice{start, end, ""})
}
