package yamldoc

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// parser is a recursive descent over the text, with no tokens in between. A
// scalar's Value is a slice of the text unless it has to be unescaped or folded.
type parser struct {
	cursor
	file *File
	text string

	anchors map[string]*anchor
	handles []string // declared by %TAG
	outer   int      // the indentation of the block that holds the open flow collection
	depth   int
	block   []byte // room for the value of a block scalar, used again by the next
	nodes   int
	folded  int // of nodes
	aliased int
	// departure is the first that a strict reading has met.
	departure *Error
	// references counts anchors and aliases.
	references int
	// rootKey is the key of the document's own mapping whose value is being read.
	rootKey string

	// Nodes and child lists are cut from slabs, to allocate seldom.
	nodeSlab  []Node
	childSlab []*Node
	pending   []*Node // children of the collections that are still open
	released  int     // the count of nodes when the slabs were last let go
}

// maxSlab is the most nodes that are allocated at once.
const maxSlab = 128

type cursor struct {
	pos    int
	line   int // where the line of pos begins
	indent int // the spaces that begin it
	first  int // where its first character other than a space or tab is
}

// syntaxError carries an error up the descent, to next.
type syntaxError struct{ err *Error }

func parse(file *File) (*File, error) {
	for doc, err := range file.Stream() {
		if err != nil {
			return nil, err
		}
		file.Documents = append(file.Documents, doc)
	}
	return file, nil
}

// Stream parses Text a document at a time, and ends after an error. It keeps
// none of them, so a long stream needs only the memory of its largest document.
func (f *File) Stream() iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		if err := f.checkCharacters(); err != nil {
			yield(Document{}, err)
			return
		}
		p := &parser{file: f, text: f.Text, anchors: map[string]*anchor{}}
		p.startLine(0)
		for start := 0; ; {
			doc, err := p.next(start)
			if doc.Root == nil && err == nil || !yield(doc, err) || err != nil {
				return
			}
			start = doc.End
		}
	}
}

// next reads the document that begins at start. Past the last, Root is nil.
func (p *parser) next(start int) (doc Document, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case syntaxError:
			doc, err = Document{}, r.err
		default:
			panic(r)
		}
	}()
	if !p.findDocument() {
		return doc, nil
	}
	// Documents that share a slab keep each other in memory.
	if p.nodes-p.released > 16*maxSlab {
		p.nodeSlab, p.childSlab, p.pending, p.released = nil, nil, nil, p.nodes
	}
	doc = p.document()
	if doc.Start = start; !p.findDocument() {
		doc.End = len(p.text)
	}
	if p.departure != nil {
		return Document{}, p.departure
	}
	return doc, nil
}

func (p *parser) findDocument() bool {
	for p.skip(); p.atMarker("..."); p.skip() {
		p.endMarker()
	}
	return p.peek() != 0
}

func (p *parser) fail(offset int, format string, args ...any) {
	panic(syntaxError{cmp.Or(p.file.falseSpaceNear(offset), p.file.Errorf(offset, format, args...))})
}

func (p *parser) document() Document {
	clear(p.anchors)
	p.rootKey = ""
	p.directives()
	doc := Document{Marker: -1}
	if p.atMarker("---") {
		doc.Marker = p.pos
		p.pos += len("---")
	}
	doc.Root = p.blockNode(-1, 0)
	p.skip()
	switch {
	case p.atMarker("..."):
		p.endMarker()
		doc.End = afterBreak(p.text, p.pos)
	case p.peek() == 0 || p.atMarker("---"):
		doc.End = p.pos
	default:
		p.misplaced()
	}
	return doc
}

func (p *parser) endMarker() {
	p.pos += len("...")
	p.finishLine("the end marker ...")
}

func (p *parser) directives() {
	p.handles = p.handles[:0]
	start, versioned := p.pos, false
	for ; p.peek() == '%' && p.pos == p.line; p.skip() {
		end := lineEnd(p.text, p.pos)
		words := strings.Fields(p.text[p.pos:end])
		if i := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' }); i >= 0 {
			words = words[:i]
		}
		switch words[0] {
		case "%YAML":
			if versioned || len(words) != 2 || !strings.HasPrefix(words[1], "1.") || strings.Trim(words[1][2:], "0123456789") != "" {
				p.fail(p.pos, "a document takes one %%YAML directive, with a version such as 1.2")
			}
			versioned = true
		case "%TAG":
			if len(words) != 3 {
				p.fail(p.pos, "a %%TAG directive takes a handle and a prefix")
			}
			p.handles = append(p.handles, words[1])
		}
		p.pos = end
	}
	if p.pos > start && !p.atMarker("---") {
		p.fail(p.pos, "expected --- after a directive")
	}
}

// misplaced explains text that no open collection can take.
func (p *parser) misplaced() {
	switch {
	case p.pos != p.first:
		p.fail(p.pos, "unexpected text after a value")
	case p.first != p.line+p.indent:
		p.fail(p.line+p.indent, "a tab cannot indent a line")
	default:
		p.fail(p.pos, "the indentation does not fit the lines above")
	}
}

func (p *parser) byteAt(i int) byte {
	if i < len(p.text) {
		return p.text[i]
	}
	return 0
}

func (p *parser) peek() byte { return p.byteAt(p.pos) }

// endsWord reports whether there is white space or the end of input at i.
func (p *parser) endsWord(i int) bool { return p.byteAt(i) <= ' ' }

func (p *parser) atIndicator(c byte) bool { return p.peek() == c && p.endsWord(p.pos+1) }

func (p *parser) atMarker(marker string) bool {
	return p.pos == p.line && strings.HasPrefix(p.text[p.pos:], marker) && p.endsWord(p.pos+len(marker))
}

func (p *parser) atDocumentEnd() bool {
	return p.pos == len(p.text) || p.pos == p.line && (p.atMarker("---") || p.atMarker("..."))
}

func (p *parser) atLineEnd() bool {
	c := p.peek()
	return c == 0 || c == '#' || isBreak(c)
}

// startLine moves to the first character, other than a blank, of the line at i.
func (p *parser) startLine(i int) {
	p.line, i = i, afterSpaces(p.text, i)
	p.indent = i - p.line
	p.first = afterBlanks(p.text, i)
	p.pos = p.first
}

func (p *parser) nextLine() { p.startLine(afterBreak(p.text, p.pos)) }

func (p *parser) skipBlanks() { p.pos = afterBlanks(p.text, p.pos) }

// skip moves over white space, comments and line ends.
func (p *parser) skip() {
	for p.skipBlanks(); ; p.nextLine() {
		if p.peek() == '#' {
			p.checkComment()
			p.pos = lineEnd(p.text, p.pos)
		}
		if !isBreak(p.peek()) {
			return
		}
	}
}

// finishLine moves to the end of a line that may hold only a comment more.
func (p *parser) finishLine(after string) {
	if p.skipBlanks(); !p.atLineEnd() {
		p.fail(p.pos, "unexpected text after %s", after)
	} else if p.peek() == '#' {
		p.checkComment()
	}
	p.pos = lineEnd(p.text, p.pos)
}

func (p *parser) slabSize() int { return min(maxSlab, (len(p.text)-p.pos)/16+4) }

func (p *parser) newNode(kind Kind, style Style, at int) *Node {
	if p.nodes++; p.nodes-p.folded > MaxNodes {
		p.fail(at, "the file holds more than %d values", MaxNodes)
	}
	if len(p.nodeSlab) == 0 {
		p.nodeSlab = make([]Node, p.slabSize())
	}
	n := &p.nodeSlab[0]
	p.nodeSlab = p.nodeSlab[1:]
	n.Kind, n.Style, n.size = kind, style, 1
	n.Start, n.Content, n.End, n.Indicator = at, at, at, -1
	return n
}

// open begins a collection. Its children are p.pending[mark:] until close.
func (p *parser) open(kind Kind, style Style, at int) (n *Node, mark int) {
	p.depth++
	p.checkDepth(at, p.depth)
	return p.newNode(kind, style, at), len(p.pending)
}

func (p *parser) close(n *Node, mark int) *Node {
	children := p.pending[mark:]
	if len(children) > len(p.childSlab) {
		p.childSlab = make([]*Node, max(len(children), p.slabSize()))
	}
	count := copy(p.childSlab, children)
	n.Children, p.childSlab = p.childSlab[:count:count], p.childSlab[count:]
	for _, child := range children {
		child.Parent = n
		n.size += child.size
		n.height = max(n.height, child.height)
		n.End = max(n.End, child.End)
	}
	n.height++
	p.checkDepth(n.Start, int(n.height))
	p.pending = p.pending[:mark]
	p.depth--
	return n
}

func (p *parser) checkDepth(at, depth int) {
	if depth > MaxDepth {
		p.fail(at, "the nesting is more than %d deep", MaxDepth)
	}
}
