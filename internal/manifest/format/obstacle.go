package format

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// obstacle returns the reason not to format a document, if there is one.
func obstacle(text string, root *yamldoc.Node, opts *Options) error {
	switch {
	case root.At("sops", "mac") != nil:
		return errEncrypted
	case !root.Is(yamldoc.Mapping), !opts.Kustomization && !isResource(root):
		return ErrNotManifest
	case opts.forResource(root).Ignored:
		return errIgnored
	case strings.Contains(text, "\u0085"), strings.Contains(text, "\u2028"), strings.Contains(text, "\u2029"):
		return errLineEnds
	}
	return nil
}

func isResource(n *yamldoc.Node) bool {
	return n.Get("apiVersion").Text() != "" && n.Get("kind").Text() != ""
}

// isTemplate reports whether a document that reads as YAML is yet to be
// rendered. Its text is part of the file's.
func isTemplate(text string, root *yamldoc.Node, file string) bool {
	return strings.Contains(text, "{{") && (hasBareAction(root, file) || dependsOnLayout(text))
}

func hasBareAction(n *yamldoc.Node, file string) bool {
	switch {
	case n.Style == yamldoc.Plain:
		_, action, opened := strings.Cut(n.Value, "{{")
		return opened && strings.Contains(action, "}}")
	case n.Style == yamldoc.Flow && strings.HasPrefix(file[n.Content:], "{{"):
		return true
	}
	return slices.ContainsFunc(n.Children, func(child *yamldoc.Node) bool { return hasBareAction(child, file) })
}

// dependsOnLayout finds the actions that hide in a block scalar or a comment,
// and still break when lines move: those that indent, and those that enclose.
func dependsOnLayout(text string) bool {
	for {
		before, after, opened := strings.Cut(text, "{{")
		action, rest, closed := strings.Cut(after, "}}")
		if !opened || !closed {
			return false
		}
		words := strings.Fields(strings.ReplaceAll(strings.Trim(action, "-"), "|", " "))
		if slices.Contains(words, "indent") || slices.Contains(words, "nindent") ||
			slices.Equal(words, []string{"end"}) && strings.HasSuffix(strings.TrimRight(before, " "), "#") {
			return true
		}
		text = rest
	}
}

var (
	blockHeader = regexp.MustCompile(`(^|\s)[|>][-+0-9]*\s*(#.*)?$`)
	quotedText  = regexp.MustCompile(`(^|[\s\[{,])("(\\.|[^"\\])*"|'[^']*'|#.*)`)
)

// explainSyntax tells a template from broken YAML. With no tree to consult it
// goes by lines, passing over block scalars, quotes and comments.
func explainSyntax(text string, err error) error {
	at, ok := errors.AsType[*yamldoc.Error](err)
	if !ok || !strings.Contains(text, "{{") {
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
		if strings.Contains(content, "{{") && (strings.Contains(quotedText.ReplaceAllString(content, ""), "{{") ||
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
