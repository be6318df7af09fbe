package yamldoc

import "iter"

// Kind is what a node is.
type Kind uint8

// The kinds of node.
const (
	Scalar Kind = iota + 1
	Mapping
	Sequence
	Alias
)

// Style is how a node is written.
type Style uint8

// The styles of scalars, then those of collections.
const (
	Plain Style = iota
	SingleQuoted
	DoubleQuoted
	Literal
	Folded
	Block
	Flow
	// Pair is a mapping of one entry and no braces, in a flow sequence.
	Pair
)

// Node is a value and its place in [File.Text]. The methods that read it follow
// aliases and merge keys, and take nil for a value that is absent.
type Node struct {
	Kind  Kind
	Style Style
	// folded is [Node.Folded].
	folded bool
	// height and size are the depth and the number of nodes, aliases expanded.
	height uint16
	size   int32

	// Start is where the node begins, Content where it goes on after its anchor
	// and tag, and End just past its last character, before any comment or line
	// end. A value that is left out has Content == End.
	Start, Content, End int
	// Indicator is the offset of the -, ? or : that introduces the node, or -1.
	Indicator int
	// Indent is the column, from 0, of a block collection's entries or of a
	// block scalar's text.
	Indent int

	// Anchor is without its &. Tag is as written, such as !!str.
	Anchor, Tag string
	// Value is a scalar's text, unescaped and folded, or the name in an alias.
	Value string
	// Children are a sequence's items, or a mapping's keys and values in turn.
	Children []*Node
	// Parent is the collection that the node is written in, if any.
	Parent *Node
	// Target is the node that an alias stands for.
	Target *Node
}

// Resolve returns the node that n stands for: n itself, unless it is an alias.
func (n *Node) Resolve() *Node {
	if n != nil && n.Kind == Alias {
		return n.Target
	}
	return n
}

// Is reports whether n stands for a node of the given kind.
func (n *Node) Is(kind Kind) bool {
	return n != nil && n.Resolve().Kind == kind
}

// IsNull reports whether n is present and null.
func (n *Node) IsNull() bool {
	if !n.Is(Scalar) {
		return false
	}
	if n = n.Resolve(); n.Tag != "" || n.Style != Plain {
		return n.Tag == "!!null"
	}
	return n.Value == "" || n.Value == "~" || n.Value == "null" || n.Value == "Null" || n.Value == "NULL"
}

// IsString reports whether every YAML 1.1 and 1.2 reader takes n for a string.
func (n *Node) IsString() bool {
	if !n.Is(Scalar) {
		return false
	}
	if n = n.Resolve(); n.Tag != "" {
		return n.Tag == "!!str"
	}
	return n.Style != Plain || !looksTyped(n.Value)
}

// Text returns a scalar's text, and "" for a null or anything else.
func (n *Node) Text() string {
	if !n.Is(Scalar) || n.IsNull() {
		return ""
	}
	return n.Resolve().Value
}

// Items returns a sequence's items, and nil for anything else.
func (n *Node) Items() []*Node {
	if !n.Is(Sequence) {
		return nil
	}
	return n.Resolve().Children
}

// Get returns the value of a mapping's key, or nil. Of a key that is written
// twice, it returns the last.
func (n *Node) Get(key string) *Node {
	if !n.Is(Mapping) {
		return nil
	}
	n = n.Resolve()
	if i := n.indexOf(key); i >= 0 {
		return n.Children[i+1]
	}
	for _, base := range n.merged() {
		if value := base.Get(key); value != nil {
			return value
		}
	}
	return nil
}

// Entries yields a mapping's keys and values: its own, then those that it
// inherits through a merge key and does not override.
func (n *Node) Entries() iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		if !n.Is(Mapping) {
			return
		}
		entries := n.Resolve().entries()
		for i := 0; i < len(entries); i += 2 {
			if !yield(entries[i], entries[i+1]) {
				return
			}
		}
	}
}

func (n *Node) entries() []*Node {
	bases := n.merged()
	if len(bases) == 0 {
		return n.Children
	}
	var entries []*Node
	seen := map[string]bool{}
	for i := 0; i < len(n.Children); i += 2 {
		if key, value := n.Children[i], n.Children[i+1]; len(mergeSources(key, value)) == 0 {
			entries, seen[key.Resolve().Value] = append(entries, key, value), true
		}
	}
	for _, base := range bases {
		for key, value := range base.Entries() {
			if name := key.Resolve().Value; !seen[name] {
				entries, seen[name] = append(entries, key, value), true
			}
		}
	}
	return entries
}

// indexOf returns the index in Children of a key that the mapping itself
// holds, or -1.
func (n *Node) indexOf(key string) int {
	for i := len(n.Children) - 2; i >= 0; i -= 2 {
		if n.Children[i].spells(key) {
			return i
		}
	}
	return -1
}

func (n *Node) spells(text string) bool {
	n = n.Resolve()
	return n != nil && n.Value == text && n.Kind == Scalar
}

// merged returns the mappings that a mapping inherits from, strongest first.
func (n *Node) merged() []*Node {
	var bases []*Node
	for i := 0; i < len(n.Children); i += 2 {
		bases = append(bases, mergeSources(n.Children[i], n.Children[i+1])...)
	}
	return bases
}

func mergeSources(key, value *Node) []*Node {
	if key.Value != "<<" || key.Kind != Scalar || key.Style != Plain {
		return nil
	}
	if value.Is(Mapping) {
		return []*Node{value}
	}
	for _, item := range value.Items() {
		if !item.Is(Mapping) {
			return nil
		}
	}
	return value.Items()
}

func (n *Node) inFlow() bool {
	return n.Parent != nil && n.Parent.Style != Block
}

func (n *Node) isBlockScalar() bool {
	return n.Style == Literal || n.Style == Folded
}
