package world

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// schemaKey holds the schema in a CustomResourceDefinition. No built-in check
// reads one, and in a repository with operators they are most of the YAML.
const schemaKey = "openAPIV3Schema"

// abridge lets go of the schemas in a file. Nodes are allocated in blocks, so
// all that stays has to be copied.
func abridge(f *yamldoc.File) {
	if strings.Contains(f.Text, schemaKey) {
		copies := map[*yamldoc.Node]*yamldoc.Node{}
		for i, doc := range f.Documents {
			f.Documents[i].Root = abridged(doc.Root, nil, doc.Root.Get("kind").Text() == "CustomResourceDefinition", copies)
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
			child = &yamldoc.Node{Kind: yamldoc.Mapping, Start: child.Start}
		}
		kept.Children[i] = abridged(child, &kept, isCRD, anchored)
	}
	return &kept
}

// Data returns the whole object, in the types of JSON.
func (o *Object) Data() any {
	if where, ok := o.locator.(written); ok && o.Type == "CustomResourceDefinition" {
		// It parsed before, and its documents start where they did.
		whole, _ := where.file.yaml.WithText(where.file.text)
		for _, doc := range whole.Documents {
			if doc.Root.Start == o.root.Start {
				return Field{node: doc.Root}.Value()
			}
		}
	}
	return o.Get().Value()
}
