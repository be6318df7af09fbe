package yamldoc

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// falseSpaces are what text that is pasted from a page or a chat brings along.
var falseSpaces = map[rune]string{'\u00a0': "no-break space", '\u202f': "narrow no-break space", '\u200b': "zero-width space", '\u3000': "ideographic space"}

// falseSpaceNear returns the error for a character that only looks like a space, where YAML needs
// one: in the indentation, or after a dash or a key's colon. It searches a mistake's line and the one above.
func (f *File) falseSpaceNear(offset int) *Error {
	own := lineStart(f.Text, min(offset, len(f.Text)))
	for _, start := range []int{own, lineStart(f.Text, len(strings.TrimRight(f.Text[:own], "\r\n")))} {
		line := f.Text[start:lineEnd(f.Text, start)]
		content := strings.TrimLeft(line, " -")
		_, value, _ := strings.Cut(content, ":")
		for _, rest := range []string{content, value} {
			if r := firstRune(rest); r > unicode.MaxASCII && (unicode.IsSpace(r) || falseSpaces[r] != "") {
				return f.Errorf(start+len(line)-len(rest), "the %s %U is not a space to YAML; replace it with an ordinary one", cmp.Or(falseSpaces[r], "special space"), r)
			}
		}
	}
	return nil
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}
