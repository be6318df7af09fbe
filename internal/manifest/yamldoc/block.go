package yamldoc

import "strings"

// context is what the place of a block node allows.
type context uint8

const (
	// compact lets a collection begin on the line of the indicator before it.
	compact context = 1 << iota
	// underKey lets a sequence's dashes stand level with the parent's keys.
	underKey
)

// blockNode reads a value whose lines are indented by more than parent.
func (p *parser) blockNode(parent int, ctx context) *Node {
	from := p.pos
	// Properties on a line of their own belong to the whole value. Those on the
	// line of a key belong to the key.
	var above properties
	for {
		if p.skip(); p.leaves(parent, ctx) {
			return p.empty(above, from)
		}
		start, line := p.pos, p.line
		switch {
		case p.atIndicator('-'):
			return p.attach(above, p.blockSequence(p.column(from, start, ctx)))
		case p.atIndicator('?'), p.atIndicator(':'):
			return p.attach(above, p.blockMapping(p.column(from, start, ctx), nil))
		}
		own := p.properties()
		if own.present() && p.atLineEnd() {
			above = p.join(above, own)
			continue
		}
		if c := p.peek(); c == '|' || c == '>' {
			return p.attach(p.join(above, own), p.blockScalar(parent))
		}
		n := p.inline(own, parent)
		if !p.colonFollows(line) {
			return p.attach(p.join(above, own), n)
		}
		return p.attach(above, p.blockMapping(p.column(from, start, ctx), p.attach(own, n)))
	}
}

// leaves reports whether the cursor is past every line that a value may use.
func (p *parser) leaves(parent int, ctx context) bool {
	switch {
	case p.atDocumentEnd():
		return true
	case p.pos != p.first || p.indent > parent:
		return false
	}
	return ctx&underKey == 0 || p.indent < parent || !p.atIndicator('-')
}

// column returns the column of a collection that begins at start, if one may.
func (p *parser) column(from, start int, ctx context) int {
	if start == p.first {
		from = p.line
	} else if ctx&compact == 0 {
		p.fail(p.pos, "a mapping or list cannot begin on this line; quote the value if it is text")
	}
	if i := strings.IndexByte(p.text[from:start], '\t'); i >= 0 {
		p.fail(from+i, "a tab cannot indent a line")
	}
	return start - p.line
}

// inline reads a key, or a value that is not in a block style.
func (p *parser) inline(own properties, parent int) *Node {
	if own.present() && p.atIndicator(':') {
		return p.newNode(Scalar, Plain, own.end)
	}
	p.outer = parent
	return p.content(parent, false)
}

// colonFollows reports whether the node just read, which began on line, is a key.
func (p *parser) colonFollows(line int) bool {
	if p.skipBlanks(); !p.atIndicator(':') {
		return false
	}
	if p.line != line {
		p.fail(p.pos, "this key continues the value above it; check the indentation, and that no colon is missing")
	}
	return true
}

// continues moves on, and reports whether a collection at column has more lines.
func (p *parser) continues(column int) bool {
	if p.skip(); p.atDocumentEnd() {
		return false
	}
	if p.pos != p.line+p.indent || p.indent > column {
		p.misplaced()
	}
	return p.indent == column
}

// introduced reads the indicator at the cursor and the node after it.
func (p *parser) introduced(parent int, ctx context) *Node {
	at := p.pos
	p.pos++
	n := p.blockNode(parent, ctx)
	n.Indicator = at
	return n
}

func (p *parser) blockSequence(column int) *Node {
	n, mark := p.open(Sequence, Block, p.pos)
	n.Indent = column
	folder := p.folderFor()
	for more := true; more; more = p.continues(column) && p.atIndicator('-') {
		folder.next()
		item := p.introduced(column, compact)
		p.pending = append(p.pending, item)
	}
	return p.close(n, mark)
}

// blockMapping reads a mapping, whose first key the caller may have read.
func (p *parser) blockMapping(column int, key *Node) *Node {
	n, mark := p.open(Mapping, Block, p.line+column)
	n.Indent = column
	for more := true; more; more = p.continues(column) {
		var value *Node
		if key == nil && p.atIndicator('?') {
			key, value = p.explicitEntry(column)
		} else {
			if key == nil {
				key = p.implicitKey(column)
			}
			p.noteKey(key)
			value = p.introduced(column, underKey)
		}
		p.pending = append(p.pending, key, value)
		key = nil
	}
	return p.close(n, mark)
}

func (p *parser) explicitEntry(column int) (key, value *Node) {
	key = p.introduced(column, compact|underKey)
	if p.continues(column) && p.atIndicator(':') {
		return key, p.introduced(column, compact|underKey)
	}
	return key, p.empty(properties{}, key.End)
}

func (p *parser) implicitKey(column int) *Node {
	start, line := p.pos, p.line
	if p.atIndicator(':') {
		return p.empty(properties{}, start)
	}
	if p.atIndicator('-') {
		p.fail(start, "expected a key, not a list item")
	}
	own := p.properties()
	if !p.atLineEnd() {
		if key := p.inline(own, column); p.colonFollows(line) {
			return p.attach(own, key)
		}
	}
	p.fail(start, "expected a key, followed by a colon and a space")
	return nil
}
