package yamldoc

func isFlowIndicator(c byte) bool {
	return c == ',' || c == '[' || c == ']' || c == '{' || c == '}'
}

func (p *parser) endsFlowWord(i int) bool {
	return p.endsWord(i) || isFlowIndicator(p.text[i])
}

// content reads an alias, a flow collection, or a plain or quoted scalar.
func (p *parser) content(parent int, inFlow bool) *Node {
	switch p.peek() {
	case '*':
		return p.alias()
	case '[':
		return p.flowCollection(Sequence, ']')
	case '{':
		return p.flowCollection(Mapping, '}')
	case '"':
		return p.quoted(DoubleQuoted)
	case '\'':
		return p.quoted(SingleQuoted)
	}
	return p.plain(parent, inFlow)
}

func (p *parser) flowCollection(kind Kind, closer byte) *Node {
	n, mark := p.open(kind, Flow, p.pos)
	p.pos++
	var folder *folder
	if kind == Sequence {
		folder = p.folderFor()
	}
	for p.skipInside(n); p.peek() != closer; p.skipInside(n) {
		folder.next()
		p.flowEntry(n)
		if p.skipInside(n); p.peek() == ',' {
			p.pos++
		} else if p.peek() != closer {
			line, _ := p.file.Position(n.Start)
			p.fail(p.pos, "expected a comma, or %c to close the %c on line %d", closer, p.text[n.Start], line)
		}
	}
	p.pos++
	n.End = p.pos
	return p.close(n, mark)
}

func (p *parser) skipInside(collection *Node) {
	if p.skip(); p.atDocumentEnd() {
		p.fail(collection.Start, "this %c is never closed", p.text[collection.Start])
	}
	p.checkIndent()
}

func (p *parser) flowEntry(in *Node) {
	start, line := p.pos, p.line
	explicit := p.atIndicator('?')
	var key, value *Node
	if explicit {
		key = p.flowIntroduced(in)
	} else if key = p.flowNode(in); key.End == start && p.peek() != ':' {
		p.fail(start, "expected a value before %c", p.peek())
	}
	p.skipInside(in)
	// As in JSON, the colon needs no space after a quote or bracket.
	switch colon := p.peek() == ':' && (key.Style != Plain || p.endsFlowWord(p.pos+1)); {
	case colon && !explicit && p.line != line && (in.Kind == Sequence || p.indent <= p.outer):
		p.fail(p.pos, "this colon must be on the line of its key")
	case colon:
		p.noteKey(key)
		value = p.flowIntroduced(in)
	case explicit || in.Kind == Mapping:
		value = p.empty(properties{}, key.End)
	default:
		p.pending = append(p.pending, key)
		return
	}
	if in.Kind == Mapping {
		p.pending = append(p.pending, key, value)
		return
	}
	pair, mark := p.open(Mapping, Pair, start)
	p.pending = append(p.pending, key, value)
	p.close(pair, mark)
	p.pending = append(p.pending, pair)
}

func (p *parser) flowIntroduced(in *Node) *Node {
	at := p.pos
	p.pos++
	n := p.flowNode(in)
	n.Indicator = at
	return n
}

func (p *parser) flowNode(in *Node) *Node {
	from := p.pos
	var pr properties
	for p.skipInside(in); p.peek() == '&' || p.peek() == '!'; p.skipInside(in) {
		pr = p.join(pr, p.properties())
	}
	if c := p.peek(); c == ',' || c == ']' || c == '}' || c == ':' && p.endsFlowWord(p.pos+1) {
		return p.empty(pr, from)
	}
	return p.attach(pr, p.content(-1, true))
}
