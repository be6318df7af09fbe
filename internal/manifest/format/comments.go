package format

import (
	"bytes"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// A comment on a line of its own belongs to the entry below it, unless it
// stands further in than that entry: then it belongs to what is above.

// finishLine copies the rest of a line on which no scalar is left.
func (p *printer) finishLine() {
	l := firstLine(p.text[p.pos:])
	p.pos += l.size()
	if p.opts.StripComments {
		if l.content, _ = cutComment(l.content); l.content == "" {
			p.out = bytes.TrimSuffix(p.out, []byte(" ")) // the one after a dash
		}
	}
	p.write(trimRight(l.content))
	if l.end == "" {
		l.end = p.newline
	}
	p.write(l.end)
	p.absorbing = false
}

// looseLine copies a line that is blank, or holds a comment, properties or a marker.
func (p *printer) looseLine(at int) {
	l := firstLine(p.text[p.pos:])
	switch content := trimLeft(l.content); {
	case content == "":
		if !p.absorbing {
			p.write(l.end)
		}
		p.pos += l.size()
	case content[0] == '#' && p.opts.StripComments:
		p.pos += l.size()
	default:
		p.pad(at)
		p.pos += len(l.content) - len(content)
		p.finishLine()
	}
}

// linesUpTo copies the lines that end before an offset.
func (p *printer) linesUpTo(offset, at int) {
	for p.pos < offset && firstLine(p.text[p.pos:offset]).end != "" {
		p.looseLine(at)
	}
}

// nextComment looks past blank lines for a comment, and returns its offset and
// column. The column is -1 if something else comes first.
func (p *printer) nextComment() (offset, column int) {
	if p.ahead.offset <= p.pos {
		i, start := p.pos, p.pos
		for ; i < len(p.text) && p.text[i] <= ' '; i++ {
			if isBreak(p.text[i]) {
				start = i + 1
			}
		}
		p.ahead.offset, p.ahead.column = i, i-start
	}
	if p.ahead.offset >= p.claimed || !strings.HasPrefix(p.text[p.ahead.offset:], "#") {
		return p.ahead.offset, -1
	}
	return p.ahead.offset, p.ahead.column
}

// commentsPast copies the comments that stand further in than a column.
func (p *printer) commentsPast(outer int, place func(column int) int) {
	for offset, column := p.nextComment(); column > outer; offset, column = p.nextComment() {
		p.linesUpTo(offset, 0)
		p.looseLine(place(column))
	}
}

// headerEnd returns where the part of a document that stays on top ends. That is
// all above the first key, but for a second block of comments right on that key.
func (p *printer) headerEnd(root *yamldoc.Node) int {
	end, commented := root.Content, false
	for pos := p.pos; ; {
		l := firstLine(p.text[pos:root.Content])
		if l.end == "" {
			return end
		}
		pos += l.size()
		switch content := trimLeft(l.content); {
		case content == "" && commented:
			end = pos
		case strings.HasPrefix(content, "#"):
			commented = true
		case content != "":
			end, commented = root.Content, false
		}
	}
}
