package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Style is how text looks where there is colour.
type Style string

// The styles, by what they mean.
const (
	Plain   Style = ""
	Strong  Style = "1"
	Faint   Style = "2"
	Bad     Style = "31"
	Good    Style = "32"
	Caution Style = "33"
	Busy    Style = "36"
)

// Text is one clean line with a style, for [Stream.Printf] and [Table.Row].
type Text struct {
	words string
	style Style
}

// Of returns the value's text in this style.
func (s Style) Of(value any) Text { return Text{words: Clean(fmt.Sprint(value)), style: s} }

func textOf(value any) Text {
	if text, ok := value.(Text); ok {
		return text
	}
	return Plain.Of(value)
}

// IsControl reports whether a character acts on a terminal instead of showing,
// which includes those that reorder the text around them.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Clean returns text as one line of valid UTF-8. Tabs and line breaks become
// spaces, and other control characters are spelled out, as in \x1b.
func Clean(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var clean strings.Builder
	for _, r := range text {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			clean.WriteByte(' ')
		case IsControl(r):
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// Width returns how many columns clean text takes.
func Width(text string) int {
	columns := 0
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// wrap breaks clean text into lines of at most limit columns, at spaces where it can.
func wrap(text string, limit int) []string {
	var lines []string
	for {
		end, columns := len(text), 0
		for i, r := range text {
			if columns += runeWidth(r); columns > limit && i > 0 {
				end = i
				break
			}
		}
		if end == len(text) {
			return append(lines, text)
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		}
		lines = append(lines, text[:end])
		if text = strings.TrimLeft(text[end:], " "); text == "" {
			return lines
		}
	}
}
