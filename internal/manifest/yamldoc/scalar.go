package yamldoc

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func (p *parser) plain(parent int, inFlow bool) *Node {
	switch c := p.peek(); c {
	case '-', '?', ':':
		if !p.endsWord(p.pos + 1) {
			if inFlow && isFlowIndicator(p.text[p.pos+1]) {
				p.tolerate(p.pos, "quote the "+string(c))
			}
			break
		}
		fallthrough
	case ',', ']', '}', '|', '>', '%', '@', '`':
		p.fail(p.pos, "a value cannot begin with %c here; quote it if it is text", c)
	}
	n := p.newNode(Scalar, Plain, p.pos)
	n.Value = p.plainLine(inFlow)
	var folded []byte
	for {
		n.End = p.pos
		end := p.cursor
		p.skipBlanks()
		breaks, more := p.skipBreaks(), ""
		if breaks > 0 && p.indent > parent && !p.atDocumentEnd() && p.peek() != '#' {
			if inFlow {
				p.checkIndent()
			}
			more = p.plainLine(inFlow)
		}
		if more == "" {
			p.cursor = end
			break
		}
		if folded == nil {
			folded = []byte(n.Value)
		}
		folded = append(fold(folded, breaks), more...)
	}
	if folded != nil {
		n.Value = string(folded)
	}
	return n
}

var mayEndPlain = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '#': true, ':': true, ',': true, '[': true, ']': true, '{': true, '}': true}

// plainLine reads as much of a plain scalar as is on this line.
func (p *parser) plainLine(inFlow bool) string {
	start, end := p.pos, p.pos
scan:
	for i := start; i < len(p.text); i++ {
		c := p.text[i]
		if !mayEndPlain[c] {
			end = i + 1
			continue
		}
		switch c {
		case ' ', '\t':
			continue
		case '\n', '\r':
			break scan
		case '#':
			if i > end {
				break scan
			}
		case ':':
			if p.endsWord(i+1) || inFlow && isFlowIndicator(p.text[i+1]) {
				break scan
			}
		case ',', '[', ']', '{', '}':
			if inFlow {
				break scan
			}
		}
		end = i + 1
	}
	p.pos = end
	return p.text[start:end]
}

// skipBreaks moves over line ends and the blanks after them, and counts them.
func (p *parser) skipBreaks() int {
	breaks := 0
	for ; isBreak(p.peek()); breaks++ {
		p.nextLine()
	}
	return breaks
}

func (p *parser) skipQuotedBreaks() int {
	breaks := p.skipBreaks()
	p.checkIndent()
	return breaks
}

// fold turns one line end into a space, and drops the first of several.
func fold(value []byte, breaks int) []byte {
	if breaks == 1 {
		return append(value, ' ')
	}
	return appendBreaks(value, breaks-1)
}

func appendBreaks(value []byte, count int) []byte {
	for range count {
		value = append(value, '\n')
	}
	return value
}

func (p *parser) quoted(style Style) *Node {
	n := p.newNode(Scalar, style, p.pos)
	quote := p.peek()
	p.pos++
	var value []byte // what comes before run, once there is an escape or a line end
	for run := p.pos; ; {
		switch c := p.peek(); {
		case p.atDocumentEnd():
			p.fail(n.Start, "this %c is never closed", quote)
		case c == '\'' && c == quote && p.byteAt(p.pos+1) == c:
			value = append(value, p.text[run:p.pos+1]...)
			p.pos += 2
		case c == quote:
			if n.Value = p.text[run:p.pos]; value != nil {
				n.Value = string(append(value, n.Value...))
			}
			p.pos++
			n.End = p.pos
			return n
		case c == '\\' && style == DoubleQuoted:
			value = p.escape(append(value, p.text[run:p.pos]...))
		case isBreak(c):
			value = append(value, strings.TrimRight(p.text[run:p.pos], " \t")...)
			value = fold(value, p.skipQuotedBreaks())
		default:
			p.pos++
			continue
		}
		run = p.pos
	}
}

var escapes = map[byte]rune{
	'0': 0, 'a': '\a', 'b': '\b', 't': '\t', '\t': '\t', 'n': '\n', 'v': '\v', 'f': '\f', 'r': '\r', 'e': 0x1b,
	' ': ' ', '"': '"', '\'': '\'', '/': '/', '\\': '\\', 'N': 0x85, '_': 0xa0, 'L': 0x2028, 'P': 0x2029,
}

func (p *parser) escape(value []byte) []byte {
	start := p.pos
	p.pos++
	if isBreak(p.peek()) {
		return appendBreaks(value, p.skipQuotedBreaks()-1)
	}
	if r, ok := escapes[p.peek()]; ok {
		if r == '\'' {
			p.tolerate(start, "leave out the backslash")
		}
		p.pos++
		return utf8.AppendRune(value, r)
	}
	r := p.codePoint()
	// JSON writes a character past U+FFFF as two escapes.
	if utf16.IsSurrogate(r) && p.peek() == '\\' {
		p.pos++
		if whole := utf16.DecodeRune(r, p.codePoint()); whole != utf8.RuneError {
			r = whole
		}
	}
	if !utf8.ValidRune(r) {
		p.fail(start, `the escape is not valid; write a backslash as \\, or use single quotes`)
	}
	return utf8.AppendRune(value, r)
}

// codePoint reads x, u or U and its digits, or returns -1.
func (p *parser) codePoint() rune {
	kind := strings.IndexByte("xuU", p.peek())
	if kind < 0 {
		return -1
	}
	end := p.pos + 1 + 2<<kind
	if end > len(p.text) {
		return -1
	}
	code, err := strconv.ParseUint(p.text[p.pos+1:end], 16, 31)
	if err != nil {
		return -1
	}
	p.pos = end
	return rune(code)
}

func (p *parser) blockScalar(parent int) *Node {
	n := p.newNode(Scalar, Literal, p.pos)
	if p.peek() == '>' {
		n.Style = Folded
	}
	chomp, indent := p.blockHeader()
	n.End = p.pos
	p.finishLine("the | or > of a block scalar")
	if p.nextLine(); indent > 0 {
		n.Indent = max(parent, 0) + indent
	} else {
		n.Indent = p.detectIndent(parent)
	}
	value, breaks := p.blockLines(n, chomp == '+')
	if chomp == '+' {
		value = appendBreaks(value, breaks)
	} else if chomp == 0 && len(value) > 0 {
		value = appendBreaks(value, min(breaks, 1))
	}
	n.Value, p.block = string(value), value
	return n
}

func (p *parser) blockHeader() (chomp byte, indent int) {
	for p.pos++; ; p.pos++ {
		switch c := p.peek(); {
		case chomp == 0 && (c == '+' || c == '-'):
			chomp = c
		case indent == 0 && c >= '1' && c <= '9':
			indent = int(c - '0')
		default:
			return chomp, indent
		}
	}
}

// detectIndent looks ahead for the first line that is more than spaces.
func (p *parser) detectIndent(parent int) int {
	start, widest := p.cursor, 0
	for ; isBreak(p.byteAt(p.line + p.indent)); p.nextLine() {
		widest = max(widest, p.indent)
	}
	indent := p.indent
	switch {
	case indent <= parent && p.byteAt(p.line+indent) == '\t':
		p.fail(p.line+indent, "a tab cannot indent a line")
	case indent <= parent || p.atDocumentEnd() && p.pos == p.line+indent:
		indent = max(widest, indent, parent+1)
	case widest > indent:
		p.fail(p.pos, "a blank line above has more spaces than the first line of this block scalar")
	}
	p.cursor = start
	return indent
}

// blockLines reads a block scalar's text, and counts the line ends after it.
func (p *parser) blockLines(n *Node, keep bool) (value []byte, breaks int) {
	value, wasProse := p.block[:0], false
	for ; p.line < len(p.text); p.nextLine() {
		text, end := p.line+p.indent, lineEnd(p.text, p.pos)
		if text == end && p.indent <= n.Indent {
			if breaks++; keep {
				n.End = end
			}
			continue
		}
		if p.indent < n.Indent || p.pos == p.line && p.atDocumentEnd() {
			break
		}
		line := p.text[p.line+n.Indent : end]
		prose := n.Style == Folded && !isBlank(line[0])
		if prose && wasProse {
			value = fold(value, breaks)
		} else {
			value = appendBreaks(value, breaks)
		}
		value, wasProse, breaks = append(value, line...), prose, 1
		if end == len(p.text) && text != end {
			breaks = 0
		}
		n.End, p.pos = end, end
	}
	return value, breaks
}
