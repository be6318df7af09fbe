package yamldoc

import (
	"slices"
	"strings"
)

// anchor is known from its & on, but has a node only once that is complete.
type anchor struct {
	name string
	node *Node
}

// properties are the anchor and tag that precede a node.
type properties struct {
	start, end int
	anchor     *anchor
	tag        string
}

func (pr properties) present() bool { return pr.end > 0 }

// properties reads those on the current line, and the blanks after them.
func (p *parser) properties() properties {
	var all properties
	for c := p.peek(); c == '&' || c == '!'; c = p.peek() {
		one := properties{start: p.pos}
		if c == '&' {
			one.anchor = &anchor{name: p.name()}
			p.anchors[one.anchor.name] = one.anchor
		} else {
			one.tag = p.tag()
		}
		if next := p.peek(); next == '[' || next == '{' {
			p.fail(p.pos, "expected a space after an anchor or tag")
		}
		one.end = p.pos
		all = p.join(all, one)
		p.skipBlanks()
	}
	return all
}

func (p *parser) join(a, b properties) properties {
	switch {
	case !a.present():
		return b
	case !b.present():
		return a
	case a.anchor != nil && b.anchor != nil, a.tag != "" && b.tag != "":
		p.fail(b.start, "a value takes only one anchor and one tag")
	case b.anchor != nil:
		a.anchor = b.anchor
	}
	a.tag += b.tag
	a.end = b.end
	return a
}

func (p *parser) attach(pr properties, n *Node) *Node {
	if !pr.present() {
		return n
	}
	if n.Kind == Alias {
		p.fail(pr.start, "an alias cannot have an anchor or tag")
	}
	n.Start, n.Tag = pr.start, pr.tag
	if pr.anchor != nil {
		n.Anchor, pr.anchor.node = pr.anchor.name, n
	}
	return n
}

// empty returns a value that is left out: after its properties, or else at an offset.
func (p *parser) empty(pr properties, at int) *Node {
	return p.attach(pr, p.newNode(Scalar, Plain, max(at, pr.end)))
}

// word reads the sign at the cursor and what is joined to it.
func (p *parser) word() string {
	start := p.pos
	for p.pos++; !p.endsFlowWord(p.pos); {
		p.pos++
	}
	return p.text[start:p.pos]
}

func (p *parser) name() string {
	p.references++
	word := p.word()
	if len(word) == 1 {
		p.fail(p.pos-1, "expected a name after %s; quote the value if it is text", word)
	}
	return word[1:]
}

func (p *parser) tag() string {
	start := p.pos
	if p.byteAt(start+1) == '<' {
		for ; p.peek() != '>'; p.pos++ {
			if p.endsWord(p.pos) {
				p.fail(start, "the tag is not closed by >")
			}
		}
		p.pos++
		return p.text[start:p.pos]
	}
	tag := p.word()
	if i := strings.IndexByte(tag[1:], '!'); i > 0 && !slices.Contains(p.handles, tag[:i+2]) {
		p.fail(start, "no %%TAG directive declares the tag's handle")
	}
	return tag
}

func (p *parser) alias() *Node {
	n := p.newNode(Alias, Plain, p.pos)
	n.Value = p.name()
	n.End = p.pos
	switch a := p.anchors[n.Value]; {
	case a == nil:
		p.fail(n.Start, "the alias has no anchor before it in its document; quote the value if it is text")
	case a.node == nil:
		p.fail(n.Start, "the alias is inside the value that it stands for")
	default:
		n.Target, n.size, n.height = a.node, a.node.size, a.node.height
	}
	if p.aliased += int(n.size); p.aliased > MaxAliased {
		p.fail(n.Start, "the aliases expand to more than %d values", MaxAliased)
	}
	return n
}
