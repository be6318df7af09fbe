package local

import (
	"fmt"
	"regexp"
	"strings"
)

// say prints a line for the person at the terminal.
func (o Options) say(format string, args ...any) {
	_, _ = fmt.Fprintf(o.Out, format+"\n", args...)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellQuote makes a word safe to paste into a shell.
func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
