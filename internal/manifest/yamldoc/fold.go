package yamldoc

// A tree takes about ten times the memory of its text, and a List may hold a whole cluster.

// foldAfter is how many nodes of a document are kept before its items are folded.
const foldAfter = 1 << 14

// Folding returns the same text, to be read with little memory: the items of a large
// List are checked and then let go. Such an item has its place and no children, until
// [File.Unfold] reads it again. The last item, and any with an anchor or an alias, stay whole.
func (f *File) Folding() *File {
	return &File{Text: f.Text, encoding: f.encoding, strict: f.strict, folding: true}
}

// Folded reports whether n is an item that has been let go.
func (n *Node) Folded() bool { return n.folded }

// Unfold returns a folded item in full, and any other node as it is. The List does not keep the result.
func (f *File) Unfold(n *Node) *Node {
	if !n.folded {
		return n
	}
	// It has been read once, so it is read again without fail.
	p := &parser{file: &File{Text: f.Text}, text: f.Text, outer: -1, cursor: cursor{pos: n.Start, line: -1, first: -1}}
	p.expect(n)
	var whole *Node
	if n.Style == Flow {
		whole = p.content(-1, true)
	} else {
		p.startLine(n.Start - n.Indent)
		p.pos = n.Start
		whole = p.blockMapping(n.Indent, nil)
	}
	whole.Indicator, whole.Parent = n.Indicator, n.Parent
	return whole
}

// folder lets go of each item of a sequence as the next one begins.
type folder struct {
	*parser
	// references is the parser's count at the start of the latest item, or -1 before the first.
	references int
}

// folderFor returns nil unless the sequence that has just been opened is a document's items.
func (p *parser) folderFor() *folder {
	if !p.file.folding || p.depth != 2 || p.rootKey != "items" || len(p.handles) > 0 {
		return nil
	}
	return &folder{p, -1}
}

// next is called before each item. f may be nil.
func (f *folder) next() {
	if f == nil || f.nodes-f.released < foldAfter {
		return
	}
	last := len(f.pending) - 1
	item := f.pending[last]
	if f.references == f.parser.references && item.Kind == Mapping && item.Style != Pair && item.Start == item.Content {
		outline := *item
		outline.Children, outline.folded = nil, true
		f.pending[last] = &outline
		f.folded += int(item.size) - 1
	}
	f.references = f.parser.references
	f.expect(item)
}

// expect starts slabs for a node as large as another. Nodes that shared one would keep each other in memory.
func (p *parser) expect(like *Node) {
	size := min(like.size, maxSlab)
	p.nodeSlab, p.childSlab = make([]Node, size), make([]*Node, size)
}

// noteKey is called before a key's value is read.
func (p *parser) noteKey(key *Node) {
	if p.depth == 1 {
		p.rootKey = key.Value
	}
}
