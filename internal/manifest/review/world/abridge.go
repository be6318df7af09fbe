package world

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// schemaKey holds the schema in a CustomResourceDefinition. In a repository with
// operators, schemas are most of the YAML, and few are needed.
const schemaKey = "openAPIV3Schema"

// abridge lets go of the schemas in a file. Nodes are allocated in blocks, so
// all that stays has to be copied.
func abridge(f *yamldoc.File) {
	if strings.Contains(f.Text, schemaKey) {
		copies := map[*yamldoc.Node]*yamldoc.Node{}
		for i, doc := range f.Documents {
			f.Documents[i].Root = abridged(doc.Root, nil, doc.Root.Get("kind").Text() == definitionKind, copies)
		}
	}
}

func abridged(n, parent *yamldoc.Node, isCRD bool, anchored map[*yamldoc.Node]*yamldoc.Node) *yamldoc.Node {
	kept := *n
	kept.Parent, kept.Children = parent, slices.Clone(n.Children)
	if n.Anchor != "" {
		anchored[n] = &kept
	}
	if target := anchored[n.Target]; target != nil {
		kept.Target = target
	}
	for i, child := range n.Children {
		if isCRD && n.Kind == yamldoc.Mapping && i%2 == 1 && n.Children[i-1].Value == schemaKey && child.Anchor == "" {
			child = &yamldoc.Node{Kind: yamldoc.Mapping, Start: child.Start, End: child.End}
		}
		kept.Children[i] = abridged(child, &kept, isCRD, anchored)
	}
	return &kept
}

// Data returns the whole object, in the types of JSON.
func (o *Object) Data() any { return Field{node: o.whole()}.Value() }

// whole returns the object's node with its schemas, which it parses again.
func (o *Object) whole() *yamldoc.Node {
	if o.piece != nil {
		return o.piece.parse()
	}
	if where, ok := o.locator.(written); ok && o.Type == definitionKind {
		for _, doc := range where.file.yaml.Documents {
			if doc.Root == o.root {
				if again, err := where.file.yaml.WithText(where.file.text[doc.Start:doc.End]); err == nil {
					return again.Documents[0].Root
				}
			}
		}
	}
	return o.root
}
