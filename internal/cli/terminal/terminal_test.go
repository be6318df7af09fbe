package terminal_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
)

func TestClean(t *testing.T) {
	for _, c := range []struct{ why, text, want string }{
		{"ordinary text stays", `né 日本 "a" \n`, `né 日本 "a" \n`},
		{"an escape sequence would act", "\x1b[2J\a", `\x1b[2J\a`},
		{"so would its one-character form", "\u009b2J\x7f", `\u009b2J\x7f`},
		{"a line break would forge a line", "a\r\nb\tc", "a  b c"},
		{"an override would reorder what follows", "a\u202eb", `a\u202eb`},
		{"a stray byte is a control in some encodings", "a\x9bb", "a\ufffdb"},
	} {
		if got := terminal.Clean(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestStream(t *testing.T) {
	table := func(rows ...[]any) func(*terminal.Stream) {
		return func(s *terminal.Stream) {
			var table terminal.Table
			for _, row := range rows {
				table.Row(row...)
			}
			s.Table(&table)
		}
	}
	for _, c := range []struct {
		why    string
		stream terminal.Stream
		print  func(*terminal.Stream)
		want   string
	}{
		{"any argument may hold users' text", terminal.Stream{},
			func(s *terminal.Stream) { s.Printf("%s %v %d", errors.New("\a"), []string{"\a"}, 3) }, `\a [\a] 3`},
		{"without colour the word remains", terminal.Stream{},
			func(s *terminal.Stream) { s.Printf("%s", terminal.Bad.Of("Failed")) }, "Failed"},
		{"later lines of a paragraph cannot pass for the program's", terminal.Stream{},
			func(s *terminal.Stream) { s.Paragraph("a: ", "b\r\nc\a\n") }, "a: b\n   c\\a\n"},
		{"colour takes no room and wide characters take two columns", terminal.Stream{Colour: true},
			table([]any{terminal.Bad.Of("a"), 1}, []any{"日本", 2}), "\x1b[31ma\x1b[0m     1\n日本  2\n"},
		{"the last column wraps under itself, inside a word if it must", terminal.Stream{Width: 24},
			table([]any{"a", "one two " + strings.Repeat("x", 22)}), "a  one two\n   " + strings.Repeat("x", 20) + "\n   xx\n"},
	} {
		var out strings.Builder
		c.stream.Out = &out
		c.print(&c.stream)
		if out.String() != c.want {
			t.Errorf("%s: got %q, want %q", c.why, out.String(), c.want)
		}
	}
}
