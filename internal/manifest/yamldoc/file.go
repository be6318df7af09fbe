// Package yamldoc reads YAML into nodes that know their exact place in the
// source, and edits it without touching any other byte.
//
// A [File] never changes: an edit returns a new one, and only after parsing
// the new text and finding in it the intended data and no other difference.
// Every error is an [*Error].
//
// The parser is this package's own, because YAML libraries tell where a node
// starts but not where it ends. It reads YAML 1.2, and also the departures from
// it that Kubernetes reads and people therefore write: lines of a flow
// collection or quoted scalar that are not indented, a comment with no space
// after a bracket, quote or other sign, a lone dash in a flow list, and the
// escape \'. [File.Strict] refuses those. go.yaml.in/yaml/v4 gives a second opinion on every edit.
//
// Comments and blank lines have no nodes: they are the text between spans.
package yamldoc

import (
	"fmt"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"
)

// Input past these limits is refused.
const (
	// MaxSize is the size of a file in bytes.
	MaxSize = 64 << 20
	// MaxDepth is the nesting of collections, with aliases expanded.
	MaxDepth = 1000
	// MaxNodes is the number of nodes written in a file, but for those inside folded items.
	MaxNodes = 8_000_000
	// MaxAliased is the number of nodes that a file's aliases stand for.
	MaxAliased = 1_000_000
)

// Error says where and why a file could not be read or edited. Line and Column
// count from 1, and Column counts characters.
type Error struct {
	Line, Column int
	Cause        string
	// Tolerated says that only a [File.Strict] reading refuses the text.
	Tolerated bool
}

// Error returns line:column: cause, ready to follow a file's name and a colon.
func (e *Error) Error() string {
	return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Cause)
}

// File is a parsed YAML stream. It is safe for concurrent use.
type File struct {
	// Text is the source as UTF-8, without a byte order mark and with its own
	// line ends. All offsets point into it.
	Text      string
	Documents []Document

	encoding  encoding
	strict    bool
	folding   bool
	indexOnce sync.Once
	lines     []int
}

// Document is one document of a stream.
type Document struct {
	// Start and End span its directives, markers and comments too. Each
	// document starts where the one before it ends.
	Start, End int
	// Marker is the offset of its ---, or -1.
	Marker int
	// Root is never nil: an empty document holds a null.
	Root *Node
}

// Parse reads a stream in UTF-8 or UTF-16.
func Parse(data []byte) (*File, error) {
	f, err := Decode(data)
	if err != nil {
		return nil, err
	}
	return f.WithText(f.Text)
}

// Decode returns a File with Text and no Documents, for [File.Stream] to parse.
func Decode(data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, &Error{Line: 1, Column: 1, Cause: fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20)}
	}
	text, enc, err := decode(data)
	if err != nil {
		return nil, err
	}
	return &File{Text: text, encoding: enc}, nil
}

// WithText parses other text as a new version of f, to be read and saved as f is.
func (f *File) WithText(text string) (*File, error) {
	return parse(&File{Text: text, encoding: f.encoding, strict: f.strict, folding: f.folding})
}

// Bytes returns the file in the encoding that it was read in.
func (f *File) Bytes() []byte {
	return f.encoding.encode(f.Text)
}

// Encode returns other text, given as UTF-8, in the encoding that f was read in.
func (f *File) Encode(text []byte) []byte {
	if f.encoding == (encoding{}) {
		return text
	}
	return f.encoding.encode(string(text))
}

// Newline returns the file's first line end, or "\n" if it has none.
func (f *File) Newline() string {
	i := strings.IndexAny(f.Text, "\r\n")
	if i < 0 {
		return "\n"
	}
	return f.Text[i:afterBreak(f.Text, i)]
}

// Position returns the line and column of an offset, both counted from 1.
func (f *File) Position(offset int) (line, column int) {
	f.indexOnce.Do(func() {
		f.lines = []int{0}
		for i := lineEnd(f.Text, 0); i < len(f.Text); i = lineEnd(f.Text, i) {
			i = afterBreak(f.Text, i)
			f.lines = append(f.lines, i)
		}
	})
	offset = max(0, min(offset, len(f.Text)))
	line = sort.SearchInts(f.lines, offset+1)
	return line, utf8.RuneCountInString(f.Text[f.lines[line-1]:offset]) + 1
}

// Errorf returns an error at an offset.
func (f *File) Errorf(offset int, format string, args ...any) *Error {
	line, column := f.Position(offset)
	return &Error{Line: line, Column: column, Cause: fmt.Sprintf(format, args...)}
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// lineStart returns the offset at which the line that holds i begins.
func lineStart(text string, i int) int {
	return strings.LastIndexAny(text[:i], "\r\n") + 1
}

// afterBreak steps over the line end at i.
func afterBreak(text string, i int) int {
	if strings.HasPrefix(text[i:], "\r\n") {
		return i + 2
	}
	return min(i+1, len(text))
}

// afterBlanks steps over the spaces and tabs at i.
func afterBlanks(text string, i int) int {
	for i < len(text) && isBlank(text[i]) {
		i++
	}
	return i
}
