package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// numberOrTime matches, once underscores are dropped, what some reader takes
// for a number or a time. YAML 1.1's pattern for floats also admits 1.2.3, but
// no reader follows it there, so versions stay plain.
var numberOrTime = regexp.MustCompile(`(?i)^(?:[-+]?(?:` +
	`0b[-+]?[01]*|0o[-+]?[0-7]*|0x[0-9a-f]*|` +
	`(?:[0-9][0-9,]*(?::[0-9]+)*(?:\.[0-9]*)?|\.[0-9]*)(?:e[-+]?[0-9]+)?|\.inf|\.nan)|` +
	`[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[t \t]+[0-9]{1,2}:.*)?)$`)

// looksTyped reports whether any YAML 1.1 or 1.2 reader takes the plain scalar
// s for something other than a string.
func looksTyped(s string) bool {
	if len(s) <= len("false") {
		switch strings.ToLower(s) {
		case "", "~", "null", "true", "false", "y", "n", "yes", "no", "on", "off", "<<", "=":
			return true
		}
	}
	return strings.IndexByte("+-.0123456789", s[0]) >= 0 && numberOrTime.MatchString(strings.ReplaceAll(s, "_", ""))
}

func printable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

func canBePlain(s string, inFlow bool) bool {
	switch {
	case looksTyped(s), !printable(s),
		strings.IndexByte("-?:,[]{}#&*!|>'\"%@` ", s[0]) >= 0, strings.HasPrefix(s, "..."),
		strings.HasSuffix(s, " "), strings.HasSuffix(s, ":"),
		strings.Contains(s, ": "), strings.Contains(s, " #"):
		return false
	}
	// Older readers refuse a colon or question mark anywhere in a flow scalar.
	return !inFlow || !strings.ContainsAny(s, ",[]{}:?")
}

// spell writes s on one line: in the wanted style if that keeps it the same
// string for every reader, and otherwise in double quotes.
func spell(s string, want Style, inFlow bool) string {
	switch {
	case want == Plain && canBePlain(s, inFlow):
		return s
	case want == SingleQuoted && printable(s):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	// Each of Go's escapes means the same in YAML.
	return strconv.Quote(s)
}
