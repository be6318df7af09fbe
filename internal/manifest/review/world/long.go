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
	span
	file *file
	// dashed is set for an item of a block list, which parses as a list of one.
	dashed bool
	world  *World
}

// parse returns the piece's node, with offsets into the whole file, or nil.
func (p *piece) parse() *yamldoc.Node {
	parsed, err := p.file.yaml.WithText(p.file.text[p.start:p.end])
	if err != nil || len(parsed.Documents) > 1 {
		return nil
	} else if len(parsed.Documents) == 0 {
		return &yamldoc.Node{Kind: yamldoc.Scalar}
	}
	root := parsed.Documents[0].Root
	shift(root, p.start)
	if !p.dashed {
		return root
	} else if len(root.Items()) != 1 {
		return nil
	}
	item := root.Items()[0]
	item.Parent = nil
	return item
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
// that does not come apart, as with a fault or an alias of another item, is left to be read whole.
func (l *loader) addLong(name string) bool {
	f := l.files.long(name)
	if f == nil {
		return false
	}
	var objects []*Object
	aside := loader{World: &World{}}
	add := func(p piece, list *Object) bool {
		root := p.parse()
		if root == nil || templateBraces(root) != nil {
			return false
		}
		var found []*Object
		if list != nil {
			found = aside.itemOf(list, root)
		} else {
			found = aside.objectsIn(root, name, l.plain, written{file: f})
		}
		if len(found) == 1 && found[0].root == root {
			found[0].piece = &p
		}
		for _, o := range found {
			if l.keepsPlain(o, f) {
				objects = append(objects, o)
			}
			if o.piece != nil {
				o.root = nil
			}
		}
		return true
	}
	for _, doc := range documentsOf(f.text) {
		items, dashed := itemsOf(f.text, doc)
		list := l.listAround(f, doc, items)
		if list == nil {
			items, dashed = []span{doc}, false
		}
		for _, item := range items {
			if !add(piece{item, f, dashed, l.World}, list) {
				return false
			}
		}
	}
	l.Objects, l.Problems = append(l.Objects, objects...), append(l.Problems, aside.Problems...)
	return true
}

// listAround returns the List that a document is without its items, or nil if it is none.
func (l *loader) listAround(f *file, doc span, items []span) *Object {
	if len(items) == 0 {
		return nil
	}
	rest, err := f.yaml.WithText(f.text[doc.start:items[0].start] + f.text[items[len(items)-1].end:doc.end])
	if err != nil || len(rest.Documents) != 1 {
		return nil
	}
	root := rest.Documents[0].Root
	if !strings.HasSuffix(root.Get("kind").Text(), "List") || root.Get("items") == nil || len(root.Get("items").Items()) > 0 {
		return nil
	}
	return newObject(root, f.name, l.plain, written{file: f})
}
