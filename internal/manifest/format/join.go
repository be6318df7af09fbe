package format

import (
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Joinable returns a file as it must be to stand in one stream with others: in
// UTF-8 with no byte order mark, with a final line end and, unless it is the
// first, with a marker before its first document.
func Joinable(src []byte, first bool) ([]byte, error) {
	file, err := yamldoc.Decode(src)
	if err != nil {
		return nil, err
	}
	text := file.Text
	if text != "" && !isBreak(text[len(text)-1]) {
		text = withStrippedEnd(file) + file.Newline()
	}
	if !first {
		text = separator(text, file.Newline()) + text
	}
	return []byte(text), nil
}

// withStrippedEnd returns a file's text so that a line end may follow it. If it
// ends in a block scalar, that takes the - which keeps the line end out of it.
func withStrippedEnd(file *yamldoc.File) string {
	var last *yamldoc.Node
	for doc, err := range file.Stream() {
		if err != nil {
			return file.Text
		}
		last = unendedScalar(file.Text, doc.Root)
	}
	if last == nil || strings.HasSuffix(last.Value, "\n") {
		return file.Text
	}
	end := last.Content + headerOf(file.Text, last).size
	return file.Text[:last.Content] + strings.ReplaceAll(file.Text[last.Content:end], "+", "") + "-" + file.Text[end:]
}

func startsWithWord(text, word string) bool {
	rest, found := strings.CutPrefix(text, word)
	return found && (rest == "" || rest[0] <= ' ')
}

func separator(text, newline string) string {
	if startsWithWord(text, "---") {
		return ""
	}
	for text != "" {
		l := firstLine(text)
		switch content := trimLeft(l.content); {
		case strings.HasPrefix(content, "%"):
			return "..." + newline
		case content != "" && content[0] != '#':
			return "---" + newline
		}
		text = text[l.size():]
	}
	return "---" + newline
}
