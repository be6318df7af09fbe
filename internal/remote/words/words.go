// Package words tidies text that comes from an outside system, or goes to one.
package words

import (
	"strings"
	"unicode"
)

// OneLine returns valid UTF-8 in which each run of white space and control characters is one space.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}
