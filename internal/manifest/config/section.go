package config

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Section is one command's settings.
type Section struct {
	// Path names the file in messages. Dir is its folder, absolute if on disk.
	Path, Dir string
	File      *yamldoc.File
	// Node is the section's value. It is nil or null if the section is empty.
	Node *yamldoc.Node
}

// Errorf returns an error that prints as path:line:column: cause.
func (s *Section) Errorf(at *yamldoc.Node, format string, args ...any) error {
	return &source.Error{Path: s.Path, Err: s.File.Errorf(at.Start, format, args...)}
}

// CheckKeys returns an error unless n is absent, null, or a mapping whose keys
// are all written once and, if any are given, among the known ones.
func (s *Section) CheckKeys(n *yamldoc.Node, known ...string) error {
	if n == nil || n.IsNull() {
		return nil
	}
	if !n.Is(yamldoc.Mapping) {
		return s.Errorf(n, "expected keys and values")
	}
	seen := map[string]bool{}
	for key := range n.Entries() {
		switch name := key.Text(); {
		case len(known) > 0 && !slices.Contains(known, name):
			return s.Errorf(key, "unknown key %q; the keys here are %s", name, strings.Join(known, ", "))
		case seen[name]:
			return s.Errorf(key, "the key %q is written twice", name)
		default:
			seen[name] = true
		}
	}
	return nil
}

// Strings returns the items of a list of text, and nil if n is absent or null.
func (s *Section) Strings(n *yamldoc.Node) ([]string, error) {
	if n == nil || n.IsNull() {
		return nil, nil
	}
	if !n.Is(yamldoc.Sequence) {
		return nil, s.Errorf(n, "expected a list")
	}
	texts := []string{}
	for _, item := range n.Items() {
		if item.Text() == "" {
			return nil, s.Errorf(item, "expected text")
		}
		texts = append(texts, item.Text())
	}
	return texts, nil
}

// Patterns returns a list of globs, to be matched against [Finder.Within].
func (s *Section) Patterns(n *yamldoc.Node) (source.Patterns, error) {
	texts, err := s.Strings(n)
	if err != nil {
		return nil, err
	}
	var patterns source.Patterns
	for i, text := range texts {
		if rest, ok := strings.CutPrefix(text, "./"); ok {
			text = "/" + rest
		}
		pattern, ok := source.ParsePattern(text)
		if !ok {
			return nil, s.Errorf(n.Items()[i], "%q is not a valid glob", texts[i])
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}
