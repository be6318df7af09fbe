package format

import (
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// These are the comments whose column alone would give them to the wrong entry.

// commentedItems keeps with a flush list the items commented out at its end,
// whose column alone would give them to the next key.
func (p *printer) commentedItems(from, to int) {
	for inItem := false; ; inItem = true {
		l := firstLine(p.text[p.pos:])
		if leadingSpaces(l.content) != from {
			return
		}
		comment := l.content[from:]
		if !strings.HasPrefix(comment, "# - ") && !strings.HasPrefix(comment, "#- ") && (!inItem || !strings.HasPrefix(comment, "#  ")) {
			return
		}
		p.looseLine(to)
	}
}

// commentedEntries keeps with the entry above them the keys that are commented out right below
// it: its own earlier value or, if the key below is to begin an item, any key but that.
func (p *printer) commentedEntries(at column, above, below string, belowTakesDash bool) {
	for inEntry := false; ; inEntry = true {
		l := firstLine(p.text[p.pos:])
		if leadingSpaces(l.content) != at.from {
			return
		}
		comment := l.content[at.from:]
		if key := commentedKey(comment); key == "" && (!inEntry || !continuesKey(comment)) || key != "" && key != above && (!belowTakesDash || key == below) {
			return
		}
		p.looseLine(at.to)
	}
}

// commentedKey returns the key in a comment such as "# imagePullPolicy: Always", or "".
// Prose mostly begins with a capital, or has a space before any colon.
func commentedKey(line string) string {
	comment, isComment := strings.CutPrefix(line, "#")
	key, value, found := strings.Cut(strings.TrimPrefix(comment, " "), ":")
	if !isComment || !found || key == "" || key[0] < 'a' || key[0] > 'z' || strings.Contains(key, " ") || value != "" && !isBlank(value[0]) {
		return ""
	}
	return key
}

// continuesKey reports whether a comment may be a line of the value of a key that is commented out.
func continuesKey(comment string) bool {
	return strings.HasPrefix(comment, "#  ") || strings.HasPrefix(comment, "# - ") || strings.HasPrefix(comment, "#- ")
}

// commentColumnAbove returns the column of the comment right above a list's first item, or -1.
// That shows where the list's author puts the comments on its items.
func (p *printer) commentColumnAbove(first *yamldoc.Node, dash int) int {
	if line := first.Indicator - dash; line > p.pos {
		if _, above := lineAbove(p.text[p.pos:line]); strings.HasPrefix(trimLeft(above), "#") {
			return leadingSpaces(above)
		}
	}
	return -1
}

// proseAbove returns where the comments begin that stand in one column right above an
// item and past an offset, leaving out any YAML that is commented out.
func (p *printer) proseAbove(item *yamldoc.Node, after, column int) int {
	start := len(strings.TrimRight(p.text[:item.Indicator], " "))
	for {
		offset, above := lineAbove(p.text[:start])
		comment := trimLeft(above)
		if offset <= after || leadingSpaces(above) != column || !strings.HasPrefix(comment, "#") || commentedKey(comment) != "" || continuesKey(comment) {
			return start
		}
		start = offset
	}
}

// lineAbove returns the last line of a text that ends in a line end, and its offset.
func lineAbove(text string) (offset int, content string) {
	text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	offset = strings.LastIndexAny(text, "\r\n") + 1
	return offset, text[offset:]
}
