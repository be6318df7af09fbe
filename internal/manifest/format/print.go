package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// printer copies a document line by line, in the order of the source, with new
// indentation. That settles which entry each comment belongs to. When it has
// printed a mapping, it rearranges the printed entries as the plan says.
type printer struct {
	text    string
	newline string
	plan    *plan
	opts    *Options

	pos int // how much of text is dealt with; between entries, the start of a line
	out []byte
	// absorbing is true right after a |+ scalar, which would take in a blank line.
	absorbing bool
	scratch   []byte
	// claimed is where comments begin that belong to an item further down, whatever their column.
	claimed int
	// ahead is the first character past pos that is not white space. It is
	// remembered because every collection that ends at pos asks for it.
	ahead struct{ offset, column int }
}

// column is where something stands in the source, and where it is to stand.
type column struct{ from, to int }

// dashWidth is the distance from a dash to its item.
const dashWidth = len("- ")

func newPrinter(file *yamldoc.File) *printer {
	return &printer{text: file.Text, newline: file.Newline(), claimed: len(file.Text), out: make([]byte, 0, len(file.Text)+len(file.Text)/16)}
}

func (p *printer) write(s string) { p.out = append(p.out, s...) }

// overflowed reports whether the output is past use. From then on it is not indented.
func (p *printer) overflowed() bool { return len(p.out) > yamldoc.MaxSize }

func (p *printer) pad(width int) {
	const spaces = "                                "
	for ; width > 0 && !p.overflowed(); width -= len(spaces) {
		p.write(spaces[:min(width, len(spaces))])
	}
}

func (p *printer) document(doc yamldoc.Document, plan *plan) {
	root := doc.Root
	p.pos, p.plan, p.opts, p.absorbing = doc.Start, plan, plan.options[root], false
	if root.Style == yamldoc.Block {
		p.linesUpTo(p.headerEnd(root), 0)
		p.collection(root, column{root.Indent, p.margin(root)}, -1)
	} else {
		p.linesUpTo(root.Content, 0)
		p.write(p.text[p.pos:root.Content])
		p.verbatim(root.Content, 0, root)
	}
	p.linesUpTo(doc.End, 0)
	if p.pos < doc.End {
		p.looseLine(0)
	}
}

// margin returns the column of a document's block. That is the first, unless
// a key would there be read as the start or the end of a document.
func (p *printer) margin(root *yamldoc.Node) int {
	for i := 0; root.Indent > 0 && root.Kind == yamldoc.Mapping && i < len(root.Children); i += 2 {
		if key := root.Children[i]; key.Indicator < 0 && (startsWithWord(p.text[key.Start:], "---") || startsWithWord(p.text[key.Start:], "...")) {
			return root.Indent
		}
	}
	return 0
}

// collection prints a block collection, and the comments at its end that stand
// further in than the collection around it, at outer.
func (p *printer) collection(n *yamldoc.Node, at column, outer int) {
	if n.Kind == yamldoc.Mapping {
		p.mapping(n, at)
	} else {
		p.sequence(n, at)
	}
	p.commentsPast(outer, func(int) int { return at.to })
}

func (p *printer) mapping(n *yamldoc.Node, at column) {
	order, changed := p.plan.entries[n]
	absorbing := p.absorbing
	var printed []printedEntry
	for i := 0; i < len(n.Children); i += 2 {
		start := len(p.out)
		p.entry(n.Children[i], n.Children[i+1], at)
		if changed {
			if i+2 < len(n.Children) {
				takesDash := n.Parent.Is(yamldoc.Sequence) && len(order) > 0 && order[0] == i/2+1
				p.commentedEntries(at, n.Children[i].Text(), n.Children[i+2].Text(), takesDash)
			}
			printed = append(printed, printedEntry{start, len(p.out), p.absorbing})
		}
	}
	if changed {
		p.absorbing = absorbing
		p.rearrange(printed, order)
	}
}

func (p *printer) entry(key, value *yamldoc.Node, at column) {
	if key.Indicator >= 0 {
		p.linesUpTo(key.Indicator, at.to)
		p.pad(at.to)
		p.verbatim(key.Indicator, at.to-at.from, key, value)
		return
	}
	p.linesUpTo(key.Start, at.to)
	p.pad(at.to)
	p.write(p.text[key.Start : value.Indicator+1])
	p.pos = value.Indicator + 1
	if value.Style != yamldoc.Block {
		p.leaf(value, at, at.to+p.opts.Indent)
		return
	}
	inner, flush := column{value.Indent, at.to + p.opts.Indent}, value.Indent == at.from
	if value.Kind == yamldoc.Sequence && p.opts.SequenceIndent != Indented && (flush || p.opts.SequenceIndent != Preserve) {
		inner.to = at.to
	}
	p.below(value, at, inner)
	if flush {
		p.commentedItems(at.from, inner.to)
	}
}

func (p *printer) sequence(n *yamldoc.Node, at column) {
	opts, plan, claimed := p.opts, p.plan, p.claimed
	habit := p.commentColumnAbove(n.Children[0], at.from)
	for i, item := range n.Children {
		p.linesUpTo(item.Indicator, at.to)
		if p.claimed = claimed; habit > at.from && i+1 < len(n.Children) {
			p.claimed = p.proseAbove(n.Children[i+1], item.End, habit)
		}
		item, p.plan = plan.unfold(item)
		if own := p.plan.options[item]; own != nil {
			p.opts = own
		}
		p.item(item, at)
		p.opts, p.plan = opts, plan
	}
}

func (p *printer) item(n *yamldoc.Node, at column) {
	p.pos = n.Indicator + 1
	rest := trimLeft(firstLine(p.text[p.pos:n.Content]).content)
	inner := column{n.Indent, at.to + dashWidth}
	if n.Style == yamldoc.Block && !p.opts.Ignored && !p.emptied(n) && n.Start == n.Content && (rest == "" || p.opts.StripComments) {
		if first := firstLine(p.text[p.pos:n.Content]); first.end != "" {
			p.pos += first.size()
		}
		start := len(p.out)
		p.collection(n, inner, at.from)
		p.setDash(start, at.to)
		return
	}
	p.pad(at.to)
	p.write("-")
	if p.pos += len(p.text[p.pos:n.End]) - len(trimLeft(p.text[p.pos:n.End])); p.pos < n.End && !isBreak(p.text[p.pos]) {
		p.write(" ")
	}
	switch {
	case p.opts.Ignored:
		p.verbatim(p.pos, inner.to-inner.from, n)
	case n.Style == yamldoc.Block:
		p.below(n, at, inner)
	default:
		p.leaf(n, at, inner.to)
	}
}

// setDash puts a dash before the first line of the item printed from start on.
// The comments above that line move out to stand above the dash, up to a key
// that is commented out, which stays inside.
func (p *printer) setDash(start, at int) {
	if p.overflowed() {
		return
	}
	from, to := start, start
	for isBreak(p.out[from]) || p.out[from+at+dashWidth] == '#' {
		size := bytes.IndexAny(p.out[from:], "\r\n") + 1
		if commentedKey(trimLeft(string(p.out[from:from+size-1]))) != "" {
			break
		}
		if !isBreak(p.out[from]) {
			from, size = from+dashWidth, size-dashWidth
		}
		copy(p.out[to:], p.out[from:from+size])
		from, to = from+size, to+size
	}
	p.out[from+at] = '-'
	p.out = slices.Delete(p.out, to, from)
}

// below prints a block collection that begins on a line after its key or dash.
func (p *printer) below(n *yamldoc.Node, parent, at column) {
	if p.emptied(n) {
		p.emptyMapping(n, parent, at)
		return
	}
	p.finishLine()
	if n.Start < n.Content {
		p.linesUpTo(p.propertiesEnd(n), parent.to+p.opts.Indent)
	}
	p.collection(n, at, parent.from)
}

// propertiesEnd returns the end of the last line above n that holds its anchor or tag.
func (p *printer) propertiesEnd(n *yamldoc.Node) int {
	end := p.pos
	for pos := p.pos; pos < n.Content; {
		l := firstLine(p.text[pos:n.Content])
		pos += l.size()
		if content := trimLeft(l.content); content != "" && content[0] != '#' {
			end = pos
		}
	}
	return end
}

func (p *printer) emptied(n *yamldoc.Node) bool {
	entries, changed := p.plan.entries[n]
	return changed && len(entries) == 0
}

// emptyMapping stands in for a mapping whose every entry is excluded.
func (p *printer) emptyMapping(n *yamldoc.Node, parent, at column) {
	p.out = bytes.TrimRight(p.out, " ")
	if n.Anchor != "" {
		p.write(" &" + n.Anchor)
	}
	p.write(strings.TrimRight(" "+n.Tag, " ") + " {}" + p.newline)
	end := len(p.out)
	p.collection(n, at, parent.from)
	p.out, p.absorbing = p.out[:end], false
}
