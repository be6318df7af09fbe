package format

import (
	"regexp"
	"strings"
	"sync"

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
	case root.At("metadata", "annotations", "controller-gen.kubebuilder.io/version") != nil:
		return errGenerated
	case strings.Contains(text, "\u0085"), strings.Contains(text, "\u2028"), strings.Contains(text, "\u2029"):
		return errLineEnds
	}
	return nil
}

func isResource(n *yamldoc.Node) bool {
	return n.Get("apiVersion").Text() != "" && n.Get("kind").Text() != ""
}

// generatedMark has the ways in which tools sign their output. A comment that says what else is
// generated, or which value must not be edited, does not match.
var generatedMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)@generated\b` +
		`|\b(do not|don't) (manually )?(edit|modify)( (it|this file|this manifest))?( (manually|directly|by hand))?\s*($|[^\w\s])` +
		`|^\W*((warning|note)\W+)?((this )?(code|file|manifest)( is| was| has been)? )?(auto-?|automatically )?generated\s*($|[^\w\s]|(by|from|with|using|via|on|at|file|code|automatically)\b)`)
})

// saysGenerated reports whether the comments at the top of a file say that a tool wrote it.
func saysGenerated(text string) bool {
	for text != "" {
		l := firstLine(text)
		text = text[l.size():]
		switch content := trimLeft(strings.TrimPrefix(l.content, "---")); {
		case content == "":
		case content[0] != '#':
			return false
		case mentionsOrigin(strings.ToLower(content)) && generatedMark().MatchString(content):
			return true
		}
	}
	return false
}

// mentionsOrigin spares most comments, such as a licence, the search for [generatedMark].
func mentionsOrigin(comment string) bool {
	return strings.Contains(comment, "generated") || strings.Contains(comment, "edit") || strings.Contains(comment, "modify")
}
