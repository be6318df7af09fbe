package format

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// delimiters enclose the actions of Go's templates, of Jinja and of ERB.
type delimiters struct{ open, close string }

var templateLanguages = []delimiters{{"{{", "}}"}, {"{%", "%}"}, {"<%", "%>"}}

// isTemplate reports whether a document that reads as YAML is yet to be
// rendered. Its text is part of the file's.
func isTemplate(text string, root *yamldoc.Node, file *yamldoc.File) bool {
	return hasYttComment(text) || slices.ContainsFunc(templateLanguages, func(d delimiters) bool {
		return strings.Contains(text, d.open) && (d.bareIn(root, file) || d.dependOnLayout(text))
	})
}

// hasYttComment finds ytt's code, which stands in comments and acts on the lines that follow.
func hasYttComment(text string) bool {
	for {
		before, after, found := strings.Cut(text, "#@")
		if !found {
			return false
		}
		if before = trimRight(before); before == "" || strings.IndexByte("\r\n:-", before[len(before)-1]) >= 0 {
			return true
		}
		text = after
	}
}

// bareIn reports whether an action stands outside quotes and block scalars.
func (d delimiters) bareIn(n *yamldoc.Node, file *yamldoc.File) bool {
	switch {
	case n.Style == yamldoc.Plain:
		_, action, opened := strings.Cut(n.Value, d.open)
		return opened && strings.Contains(action, d.close)
	case n.Style == yamldoc.Flow && strings.HasPrefix(file.Text[n.Content:], d.open):
		return true
	case n.Folded() && !strings.Contains(file.Text[n.Start:n.End], d.open):
		return false
	}
	return slices.ContainsFunc(file.Unfold(n).Children, func(child *yamldoc.Node) bool { return d.bareIn(child, file) })
}

// dependOnLayout finds the actions that hide in a block scalar or a comment,
// and still break when lines move: those that indent, and those that enclose.
func (d delimiters) dependOnLayout(text string) bool {
	for {
		before, after, opened := strings.Cut(text, d.open)
		action, rest, closed := strings.Cut(after, d.close)
		if !opened || !closed {
			return false
		}
		words := strings.Fields(strings.ReplaceAll(strings.Trim(action, "-"), "|", " "))
		if slices.Contains(words, "indent") || slices.Contains(words, "nindent") ||
			len(words) == 1 && slices.Contains([]string{"end", "endif", "endfor"}, words[0]) && strings.HasSuffix(strings.TrimRight(before, " "), "#") {
			return true
		}
		text = rest
	}
}

var (
	blockHeader = regexp.MustCompile(`(^|\s)[|>][-+0-9]*\s*(#.*)?$`)
	quotedText  = regexp.MustCompile(`(^|[\s\[{,])("(\\.|[^"\\])*"|'[^']*'|#.*)`)
)

// opensAction also knows what can only break a file: Jinja's comments, and the
// lines that Terraform's templatefile or envsubst replaces whole.
func opensAction(line string) bool {
	return slices.ContainsFunc(templateLanguages, func(d delimiters) bool { return strings.Contains(line, d.open) }) ||
		strings.HasPrefix(line, "{#") || strings.HasPrefix(line, "%{") || strings.HasPrefix(line, "${") && strings.HasSuffix(line, "}")
}

// explainSyntax tells a template from broken YAML. With no tree to consult it
// goes by lines, passing over block scalars, quotes and comments.
func explainSyntax(text string, err error) error {
	at, ok := errors.AsType[*yamldoc.Error](err)
	if !ok || !strings.ContainsAny(text, "{%") {
		return err
	}
	const outside = math.MaxInt
	number, header := 0, outside
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimSpace(line)
		indent := leadingSpaces(line)
		if content == "" || indent > header && number != at.Line {
			continue
		}
		if opensAction(content) && (strings.HasPrefix(content, "{#") || opensAction(quotedText.ReplaceAllString(content, "")) ||
			number == at.Line && quotesInAction(content)) {
			return errTemplate
		}
		if header = outside; strings.ContainsAny(content, "|>") && blockHeader.MatchString(content) {
			header = indent
		}
	}
	return err
}

// quotesInAction finds "{{ include "name" . }}", whose inner quotes end the outer.
func quotesInAction(line string) bool {
	_, after, _ := strings.Cut(line, "{{")
	action, _, closed := strings.Cut(after, "}}")
	return closed && strings.ContainsAny(action, `"'`)
}
