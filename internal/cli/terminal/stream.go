// Package terminal writes text for people.
//
// A [Stream] trusts only format strings. Every argument, cell and paragraph has
// its control characters spelled out, so that users' text cannot move the cursor
// or forge a line. Colour only ever repeats what the words say.
package terminal

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"golang.org/x/term"
)

// Stream is somewhere to write, and what it can show. After a write has failed
// it writes no more, and [Stream.Err] has the cause.
type Stream struct {
	Out    io.Writer
	Colour bool
	// Width and Height are zero unless the stream is a terminal that can be redrawn.
	Width, Height int

	err error
}

// New finds out what a writer can show. It honours NO_COLOR and TERM=dumb, and
// returns a writer that is a Stream as it is.
func New(out io.Writer) *Stream {
	if stream, ok := out.(*Stream); ok {
		return stream
	}
	stream := &Stream{Out: out}
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return stream
	}
	stream.Colour = os.Getenv("NO_COLOR") == ""
	if width, height, err := term.GetSize(int(file.Fd())); err == nil {
		stream.Width, stream.Height = width, height
	}
	return stream
}

// Write passes bytes on as they are, for text that is the program's own or is encoded.
func (s *Stream) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Out.Write(p)
	}
	return n, s.err
}

// Err returns the error of the first write that failed.
func (s *Stream) Err() error { return s.err }

// Printf is like [fmt.Printf], with each argument cleaned and kept to one line.
func (s *Stream) Printf(format string, args ...any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		if value := reflect.ValueOf(arg); value.CanInt() || value.CanUint() || value.CanFloat() {
			shown[i] = arg
		} else {
			shown[i] = s.paint(textOf(arg))
		}
	}
	_, _ = fmt.Fprintf(s, format, shown...)
}

// Paragraph prints text of several lines after a label, which is the program's
// own. Later lines are indented as far as the first.
func (s *Stream) Paragraph(label, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		_, _ = fmt.Fprintln(s, strings.TrimRight(label+Clean(line), " "))
		label = strings.Repeat(" ", Width(label))
	}
}

func (s *Stream) paint(text Text) string {
	if !s.Colour || text.style == Plain || text.words == "" {
		return text.words
	}
	return "\x1b[" + string(text.style) + "m" + text.words + "\x1b[0m"
}
