package format

import (
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// line is a line of text, or what is left of one.
type line struct {
	content string // without the line end
	end     string // empty at the end of the text
}

func firstLine(text string) line {
	content, end := yamldoc.CutLine(text)
	return line{content, end}
}

func (l line) size() int { return len(l.content) + len(l.end) }

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimLeft(s string) string {
	for s != "" && isBlank(s[0]) {
		s = s[1:]
	}
	return s
}

func trimRight(s string) string {
	for s != "" && isBlank(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func leadingSpaces(s string) int {
	i := 0
	for i < len(s) && s[i] == ' ' {
		i++
	}
	return i
}

// cutComment splits text that holds no scalar before its comment.
func cutComment(s string) (before, comment string) {
	for i := range len(s) {
		// Elsewhere, a # is part of an anchor or a tag.
		if s[i] == '#' && (i == 0 || strings.IndexByte(" \t,[]{}", s[i-1]) >= 0) {
			before = trimRight(s[:i])
			return before, s[len(before):]
		}
	}
	return s, ""
}

// header is what follows the | or > of a block scalar.
type header struct {
	size   int  // with the | or >
	chomp  byte // +, - or 0
	indent int  // 0 if the text shows it
}

func headerOf(text string, n *yamldoc.Node) header {
	h := header{size: 1}
	for _, c := range []byte(text[n.Content+1 : min(n.Content+3, n.End)]) {
		switch {
		case c == '+' || c == '-':
			h.chomp = c
		case c >= '1' && c <= '9':
			h.indent = int(c - '0')
		default:
			return h
		}
		h.size++
	}
	return h
}

func isBlockScalar(n *yamldoc.Node) bool {
	return n.Style == yamldoc.Literal || n.Style == yamldoc.Folded
}

// lastValue returns the scalar, alias or flow collection that n's text ends in.
func lastValue(n *yamldoc.Node) *yamldoc.Node {
	for n.Style == yamldoc.Block {
		last := len(n.Children) - 1
		// After ? and a key, the colon may be left out too.
		if n.Children[last].Indicator < 0 {
			last--
		}
		n = n.Children[last]
	}
	return n
}
