package mend

import (
	"regexp"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// notByHand matches a file that SOPS has signed, or that a program writes.
var notByHand = regexp.MustCompile(`(?m)^\s{0,2}"?sops"?:|\A(?:(?:#.*|---.*|\s*)\n)*#.*(?i:do not edit)`)

// edit returns a file with the key or the value at a place mended. It returns nil if that is not what is written there.
func edit(data []byte, line, column int, m checks.Mend) []byte {
	decoded, err := yamldoc.Decode(data)
	if err != nil || notByHand.MatchString(decoded.Text) {
		return nil
	}
	if file, err := decoded.WithText(decoded.Text); err == nil {
		if path := pathTo(file, line, column); path != nil {
			if edited := apply(file, path, m); edited != nil {
				return edited.Bytes()
			}
			return nil
		}
	}
	// A template is no YAML, and an inline patch is a string. One line of either may be YAML by itself.
	lines := strings.SplitAfter(decoded.Text, "\n")
	if line > len(lines) {
		return nil
	}
	file, err := yamldoc.Parse([]byte(lines[line-1]))
	if err != nil {
		return nil
	}
	edited := apply(file, pathTo(file, 1, column), m)
	if edited == nil {
		return nil
	}
	lines[line-1] = edited.Text
	return decoded.Encode([]byte(strings.Join(lines, "")))
}

func apply(file *yamldoc.File, path yamldoc.Path, m checks.Mend) (edited *yamldoc.File) {
	var err error
	switch {
	case len(path) < 2:
	case m.IsKey && path[len(path)-1] == m.Old:
		edited, err = file.Rename(path, m.New)
	case m.IsKey || file.At(path).Text() != m.Old:
	case m.Unquoted:
		edited, err = file.Unquote(path)
	default:
		edited, err = file.Set(yamldoc.Change{Path: path, Value: m.New})
	}
	if err != nil || edited == nil || edited.Text == file.Text {
		return nil
	}
	return edited
}

// pathTo returns the path of the key, or of the scalar in a list, that starts at a place.
func pathTo(file *yamldoc.File, line, column int) yamldoc.Path {
	var find func(n *yamldoc.Node, path yamldoc.Path) yamldoc.Path
	find = func(n *yamldoc.Node, path yamldoc.Path) yamldoc.Path {
		for i, child := range n.Children {
			var step any = i
			if n.Kind == yamldoc.Mapping {
				step = n.Children[i&^1].Text()
			}
			first, at := file.Position(child.Start)
			if last, _ := file.Position(child.End); line < first || line > last {
				continue
			}
			if child.Kind == yamldoc.Scalar && first == line && at == column {
				return path.Join(step)
			}
			if found := find(child, path.Join(step)); found != nil {
				return found
			}
		}
		return nil
	}
	for i, doc := range file.Documents {
		if found := find(doc.Root, yamldoc.Path{i}); found != nil {
			return found
		}
	}
	return nil
}
