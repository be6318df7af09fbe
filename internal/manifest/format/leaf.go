package format

import (
	"math"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// leaf prints a scalar, an alias or a flow collection after its key or dash,
// which stands at parent. Lines of its own go to inner.
func (p *printer) leaf(n *yamldoc.Node, parent column, inner int) {
	shift := parent.to - parent.from
	if firstLine(p.text[p.pos:n.Content]).end != "" {
		p.finishLine()
		p.linesUpTo(n.Content, inner)
		indent := leadingSpaces(p.text[p.pos:n.Content])
		p.pad(inner)
		p.pos, shift = p.pos+indent, inner-indent
	}
	p.write(p.text[p.pos:n.Content])
	switch text := p.text[n.Content:n.End]; {
	case isBlockScalar(n):
		p.blockScalar(n, parent, inner)
		// Further in than its key, a comment could become part of the scalar.
		p.commentsPast(parent.from, func(int) int { return parent.to })
		return
	case n.Style == yamldoc.Flow:
		p.verbatim(n.Content, shift, n)
	default:
		p.flowScalar(text, inner)
		p.pos = n.End
		p.finishLine()
	}
	p.commentsPast(parent.from, func(column int) int { return column + parent.to - parent.from })
}

// flowScalar prints a plain or quoted scalar. Its later lines move together,
// until the one furthest out stands at inner.
func (p *printer) flowScalar(text string, inner int) {
	outermost := math.MaxInt
	for rest := text[firstLine(text).size():]; rest != ""; {
		l := firstLine(rest)
		if rest = rest[l.size():]; trimLeft(l.content) != "" {
			outermost = min(outermost, leadingSpaces(l.content))
		}
	}
	if outermost == math.MaxInt {
		p.write(text)
		return
	}
	p.shifted(text, inner-outermost)
}

func (p *printer) blockScalar(n *yamldoc.Node, parent column, inner int) {
	h := headerOf(p.text, n)
	if h.indent > 0 {
		inner = parent.to + h.indent
	}
	p.write(p.text[n.Content : n.Content+h.size])
	p.pos = n.Content + h.size
	if p.pos == len(p.text) && n == p.plan.unended {
		return
	}
	// Its End may be the start of a blank last line, which is part of it too.
	for p.finishLine(); p.pos <= n.End && p.pos < len(p.text); {
		l := firstLine(p.text[p.pos:])
		p.pos += l.size()
		if len(l.content) > n.Indent {
			p.pad(inner)
			p.write(l.content[n.Indent:])
		} else {
			p.pad(min(len(l.content), inner))
		}
		if l.end == "" && n != p.plan.unended {
			l.end = p.newline
		}
		p.write(l.end)
	}
	p.absorbing = h.chomp == '+'
}

// shifted prints text with all its lines but the first moved sideways.
func (p *printer) shifted(text string, shift int) {
	first := firstLine(text).size()
	p.write(text[:first])
	for text = text[first:]; text != ""; {
		l := firstLine(text)
		indent := leadingSpaces(l.content)
		if l.content != "" {
			p.pad(indent + shift)
		}
		p.write(text[indent:l.size()])
		text = text[l.size():]
	}
}

// verbatim prints from an offset to the end of some nodes, and finishes the
// line. It only shifts the text, and leaves out what the options remove.
func (p *printer) verbatim(from, shift int, nodes ...*yamldoc.Node) {
	last := nodes[len(nodes)-1]
	if last.Indicator < 0 {
		last = nodes[0]
	}
	e := excerpt{printer: p, next: from}
	for _, n := range nodes {
		e.add(n)
	}
	e.gap(last.End)
	p.shifted(e.kept.String(), shift)
	p.pos = last.End
	if last = lastValue(last); last != p.plan.unended {
		p.finishLine()
	}
	p.absorbing = isBlockScalar(last) && headerOf(p.text, last).chomp == '+'
}

// excerpt collects the text of nodes, less stripped comments and excluded fields.
type excerpt struct {
	*printer
	next int // the offset of the first byte not yet dealt with
	kept strings.Builder
}

func (e *excerpt) add(n *yamldoc.Node) {
	defer func(outer *plan) { e.plan = outer }(e.plan)
	n, e.plan = e.plan.unfold(n)
	entries, changed := e.plan.entriesOf(n)
	switch {
	case changed && n.Style == yamldoc.Flow:
		e.addEntries(n, entries)
	case n.Kind == yamldoc.Scalar:
		e.gap(n.Content)
		e.kept.WriteString(e.text[e.next:max(e.next, n.End)])
		e.next = max(e.next, n.End)
	default:
		for _, child := range n.Children {
			e.add(child)
		}
	}
}

// addEntries adds some entries of a flow mapping, each with the comma after it,
// except for the last.
func (e *excerpt) addEntries(n *yamldoc.Node, entries []int) {
	e.gap(n.Children[0].Start)
	for place, i := range entries {
		e.next = n.Children[2*i].Start
		e.add(n.Children[2*i])
		e.add(n.Children[2*i+1])
		if place < len(entries)-1 {
			e.gap(n.Children[2*i+2].Start)
		} else {
			e.gap(n.Children[2*i+1].End)
		}
	}
	e.next = n.Children[len(n.Children)-1].End
}

// gap adds the text up to an offset, in which there is no scalar.
func (e *excerpt) gap(end int) {
	text := e.text[e.next:max(e.next, end)]
	e.next += len(text)
	for ownLine := false; e.opts.StripComments && text != ""; ownLine = true {
		l := firstLine(text)
		text = text[l.size():]
		if before, comment := cutComment(l.content); !ownLine || before != "" || comment == "" {
			e.kept.WriteString(before + l.end)
		}
	}
	e.kept.WriteString(text)
}
