package world

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Nodes take many times the room of their text. So an object of a long file, such as a
// cluster's dump, keeps only its place, and is parsed again whenever a batch asks for it.
const (
	longFile  = 4 << 20
	batchSize = 512 << 10
)

// piece is a document of a long file, or an item of a List in one.
type piece struct {
	file *file
	// folded is the item, or else start and end span the document.
	folded     *yamldoc.Node
	start, end int
	world      *World
}

// parse returns the piece's node, with offsets into the whole file.
func (p *piece) parse() *yamldoc.Node {
	if p.folded != nil {
		item := p.file.yaml.Unfold(p.folded)
		item.Parent = nil
		return item
	}
	// It has been read once, so it is read again without fail.
	parsed, _ := p.file.yaml.WithText(p.file.text[p.start:p.end])
	root := parsed.Documents[0].Root
	shift(root, p.start)
	return root
}

func shift(n *yamldoc.Node, by int) {
	n.Start, n.Content, n.End = n.Start+by, n.Content+by, n.End+by
	if n.Indicator >= 0 {
		n.Indicator += by
	}
	for _, child := range n.Children {
		shift(child, by)
	}
}

// node returns the top of the object.
func (o *Object) node() *yamldoc.Node {
	if o.root == nil && o.piece != nil {
		o.root = o.piece.parse()
		if o.Type == definitionKind {
			o.root = abridged(o.root, nil, true, map[*yamldoc.Node]*yamldoc.Node{})
		}
		o.piece.world.parsed = append(o.piece.world.parsed, o)
	}
	return o.root
}

// Batches divides the objects into as many as fit in memory together. Nearly every world is one batch.
func (w *World) Batches() [][]*Object { return batchesOf(w.Objects) }

func batchesOf(objects []*Object) (batches [][]*Object) {
	start, size := 0, 0
	for i, o := range objects {
		if size >= batchSize {
			batches, start, size = append(batches, objects[start:i:i]), i, 0
		}
		if o.piece != nil {
			size += o.piece.end - o.piece.start
		}
	}
	return append(batches, slices.Clip(objects[start:]))
}

// Turn begins the work on a batch, whose objects may then be read from any goroutine.
// A [Field] from before it stays right, but is not equal to one from after it.
func (w *World) Turn(batch []*Object) {
	for _, o := range w.parsed {
		if o.piece != nil {
			o.root = nil
		}
	}
	w.parsed = w.parsed[:0]
	for _, o := range batch {
		o.node()
	}
}

// addLong adds the objects of a plain file that is long, and reports whether it has. One
// with a fault or a template in it is left to be read whole.
func (l *loader) addLong(name string) bool {
	f := l.files.long(name)
	if f == nil {
		return false
	}
	var objects []*Object
	aside := loader{World: &World{}}
	add := func(root *yamldoc.Node, found []*Object, p *piece) bool {
		for _, o := range found {
			if l.keepsPlain(o, f) {
				objects = append(objects, o)
			}
			if o.root == root && p != nil {
				o.root, o.piece = nil, p
			}
		}
		return templateBraces(root) == nil
	}
	for doc, err := range f.yaml.Folding().Stream() {
		if err != nil {
			return false
		}
		whole, top := &piece{f, nil, doc.Start, doc.End, l.World}, newObject(doc.Root, name, l.plain, written{file: f})
		if items := doc.Root.Get("items").Items(); strings.HasSuffix(top.Kind, "List") && len(items) > 0 {
			for _, item := range items {
				var p *piece
				if item.Folded() {
					p = &piece{f, item, item.Start, item.End, l.World}
					item = p.parse()
				}
				if !add(item, aside.itemOf(top, item), p) {
					return false
				}
			}
		} else if !add(doc.Root, aside.objectsIn(doc.Root, name, l.plain, top.locator), whole) {
			return false
		}
	}
	l.Objects, l.Problems = append(l.Objects, objects...), append(l.Problems, aside.Problems...)
	return true
}
