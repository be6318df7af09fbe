package format

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// plan is all that is to change in a document, other than white space.
type plan struct {
	source *yamldoc.File
	file   *Options
	// options are those of each resource: the root, and the items of a List.
	options map[*yamldoc.Node]*Options
	// entries lists, for a mapping that changes, which entries it keeps and in
	// what order. Entry i is Children[2*i] and Children[2*i+1].
	entries map[*yamldoc.Node][]int
	// unended is a block scalar that ends the file with no line end. Any text
	// after it would add one to its value.
	unended *yamldoc.Node
	// list is the items of a document that is a List.
	list *yamldoc.Node
}

func newPlan(source *yamldoc.File, root *yamldoc.Node, opts *Options) *plan {
	p := blankPlan(source, opts)
	p.unended = unendedScalar(source.Text, root)
	p.resource(root)
	return p
}

// unfold returns a node in full, and its plan. A folded item of a List has one of its
// own, which is let go with it.
func (p *plan) unfold(n *yamldoc.Node) (*yamldoc.Node, *plan) {
	if !n.Folded() {
		return n, p
	}
	item, own := p.source.Unfold(n), blankPlan(p.source, p.file)
	if p.list == n.Parent {
		own.item(item)
	}
	return item, own
}

func blankPlan(source *yamldoc.File, opts *Options) *plan {
	return &plan{
		source:  source,
		file:    opts,
		options: map[*yamldoc.Node]*Options{},
		entries: map[*yamldoc.Node][]int{},
	}
}

func unendedScalar(text string, root *yamldoc.Node) *yamldoc.Node {
	if last := lastValue(root); isBlockScalar(last) && last.End == len(text) && headerOf(text, last).chomp != '-' {
		return last
	}
	return nil
}

// entriesOf returns a mapping's entries, if they change.
func (p *plan) entriesOf(n *yamldoc.Node) (entries []int, changed bool) {
	if n.Kind == yamldoc.Mapping {
		entries, changed = p.entries[n]
	}
	return entries, changed
}

// kept returns the entries of a mapping as planned so far, in a new slice.
func (p *plan) kept(n *yamldoc.Node) []int {
	if entries, changed := p.entries[n]; changed {
		return slices.Clone(entries)
	}
	entries := make([]int, len(n.Children)/2)
	for i := range entries {
		entries[i] = i
	}
	return entries
}

func (p *plan) exclude(n *yamldoc.Node, key any) {
	if name, _ := key.(string); own(n, name) != nil {
		p.entries[n] = slices.DeleteFunc(p.kept(n), func(i int) bool { return n.Children[2*i].Text() == name })
	}
}

func (p *plan) excludeNames(n *yamldoc.Node, opts *Options) {
	for _, path := range opts.ExcludeFields {
		if len(path) == 1 {
			p.exclude(n, path[0])
		}
	}
}

func (p *plan) excludePaths(resource *yamldoc.Node, opts *Options) {
	for _, path := range opts.ExcludeFields {
		if last := len(path) - 1; last > 0 {
			// Through an alias, the path would lead into some other field.
			if n := resource.At(path[:last]...); n != nil && isWrittenAt(n, resource, path[:last]) {
				p.exclude(n, path[last])
			}
		}
	}
}

func isWrittenAt(n, root *yamldoc.Node, path yamldoc.Path) bool {
	for i := len(path) - 1; i >= 0; i-- {
		if n = n.Parent; n == nil || n != root.At(path[:i]...) {
			return false
		}
	}
	return true
}

// asWritten keeps the keys that an order does not name as they are.
func asWritten(_, _ string) int { return 0 }

// order sorts a block mapping by names, and its other keys by others.
func (p *plan) order(n *yamldoc.Node, names []string, others func(a, b string) int) {
	if n == nil || n.Kind != yamldoc.Mapping || n.Style != yamldoc.Block {
		return
	}
	unnamed := slices.Index(names, Others)
	if unnamed < 0 {
		unnamed = len(names)
	}
	ranks := make([]int, len(n.Children)/2)
	for i := range ranks {
		switch key := n.Children[2*i]; {
		case key.Value == "<<" && i > 0:
			// Kubernetes lets a merge key override the keys that are above it.
			return
		case n.Children[2*i+1].Indicator < 0:
			// A ? with no colon would take that of an empty key below it.
			return
		case key.Value == "<<":
			ranks[i] = -1
		case p.unended != nil && n.Children[2*i+1].End == p.unended.End:
			ranks[i] = len(names) + 1
		default:
			if ranks[i] = slices.Index(names, key.Text()); ranks[i] < 0 {
				ranks[i] = unnamed
			}
		}
	}
	before := p.kept(n)
	compare := func(a, b int) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), others(n.Children[2*a].Text(), n.Children[2*b].Text()), cmp.Compare(a, b))
	}
	if slices.IsSortedFunc(before, compare) {
		return
	}
	if after := slices.SortedFunc(slices.Values(before), compare); !strings.Contains(p.source.Text[n.Start:n.End], "&") || keepsAliases(n, before, after) {
		p.entries[n] = after
	}
}

// keepsAliases reports whether every alias, in a mapping or after it, finds the
// same anchor in both orders of the mapping's entries.
func keepsAliases(n *yamldoc.Node, before, after []int) bool {
	a, b := bind(n, before), bind(n, after)
	return maps.Equal(a.aliases, b.aliases) && maps.Equal(a.anchors, b.anchors)
}

// bindings are the last anchor of each name so far, and the one that each alias
// found: nil, if that is outside the mapping.
type bindings struct {
	anchors map[string]*yamldoc.Node
	aliases map[*yamldoc.Node]*yamldoc.Node
}

func bind(n *yamldoc.Node, entries []int) bindings {
	b := bindings{map[string]*yamldoc.Node{}, map[*yamldoc.Node]*yamldoc.Node{}}
	for _, i := range entries {
		b.visit(n.Children[2*i])
		b.visit(n.Children[2*i+1])
	}
	return b
}

func (b bindings) visit(n *yamldoc.Node) {
	if n.Kind == yamldoc.Alias {
		b.aliases[n] = b.anchors[n.Value]
	} else if n.Anchor != "" {
		b.anchors[n.Anchor] = n
	}
	for _, child := range n.Children {
		b.visit(child)
	}
}
