package format

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// field is an entry of a made-up manifest, or an item if it has no key.
type field struct {
	key          string
	above, aside string   // comments
	lines        []string // a leaf: the text after the key, then its other lines
	children     []field
	// shuffled says that the formatter knows the order of the children.
	shuffled bool
}

// inventor makes up the content of a manifest: all that formatting must keep.
type inventor struct {
	*rand.Rand
	serial   int
	anchors  []string
	anchored bool
}

var leaves = [][]string{
	{"plain"}, {"0o644"}, {"0644"}, {"1e3"}, {"yes"}, {"~"}, {""}, {"'it''s #1'"}, {`"a\tb \u00e9"`}, {"!!str 1.10"}, {"é🍐"},
	{"[a,   {b: c}]"}, {"{}"}, {"two", "lines"}, {`"two`, "", `lines"`}, {"|", "# text", "", "  more"}, {"|-", "a: b"},
	{">", "one", "two", "  three"}, {"|+", "kept", ""}, {">-", "", "late"}, {"|"},
}

func (g *inventor) name(prefix string) string {
	g.serial++
	return fmt.Sprint(prefix, g.serial)
}

func (g *inventor) commented(f field) field {
	if f.key != "" && g.IntN(4) == 0 {
		f.above = g.name("# note")
	}
	if g.IntN(4) == 0 && (len(f.lines) == 1 || f.lines == nil && f.key != "") {
		f.aside = g.name(" # note")
	}
	return f
}

func (g *inventor) leaf(key string) field {
	lines := slices.Clone(leaves[g.IntN(len(leaves))])
	switch {
	case !g.anchored || g.IntN(3) > 0:
	case len(g.anchors) > 0 && g.IntN(2) == 0:
		lines = []string{"*" + g.anchors[g.IntN(len(g.anchors))]}
	default:
		// Few names, so that they are defined again.
		g.anchors = append(g.anchors, fmt.Sprint("a", g.IntN(3)))
		lines[0] = "&" + g.anchors[len(g.anchors)-1] + " " + lines[0]
	}
	return g.commented(field{key: key, lines: lines})
}

func (g *inventor) value(key string, depth int) field {
	if depth == 0 || g.IntN(2) == 0 {
		return g.leaf(key)
	}
	f, list := field{key: key}, g.IntN(2) == 0
	for range 1 + g.IntN(3) {
		if list {
			f.children = append(f.children, g.value("", depth-1))
		} else {
			f.children = append(f.children, g.value(g.name("key"), depth-1))
		}
	}
	return g.commented(f)
}

// known makes a mapping of some of the keys, in the order in which it is written.
func (g *inventor) known(key string, keys []string, special map[string]func() field) field {
	f := field{key: key, shuffled: !g.anchored}
	for _, i := range g.Perm(len(keys)) {
		if build := special[keys[i]]; build != nil {
			f.children = append(f.children, build())
		} else if len(f.children) == 0 || g.IntN(3) == 0 {
			f.children = append(f.children, g.value(keys[i], 3))
		}
	}
	return g.commented(f)
}

func (g *inventor) manifest() field {
	order := Default().FieldOrder
	container := func() field { return g.known("", order.Container, nil) }
	return g.known("", []string{"apiVersion", "kind", "metadata", "spec", "other", "status"}, map[string]func() field{
		"apiVersion": func() field { return field{key: "apiVersion", lines: []string{"v1"}} },
		"kind":       func() field { return field{key: "kind", lines: []string{"Pod"}} },
		"metadata":   func() field { return g.known("metadata", append(order.Metadata, "uid", "finalizers"), nil) },
		"spec": func() field {
			return g.known("spec", order.PodSpec, map[string]func() field{
				"containers":     func() field { return field{key: "containers", children: []field{container(), container()}} },
				"initContainers": func() field { return field{key: "initContainers", children: []field{container()}} },
			})
		},
	})
}

// typist writes a manifest with a layout of its own: all that formatting undoes.
type typist struct {
	*rand.Rand
	strings.Builder
}

func (w *typist) line(at int, text string) {
	if text != "" {
		w.WriteString(strings.Repeat(" ", at) + text)
	}
	w.WriteString("\n")
}

func (w *typist) children(parent field, at int) {
	fields := slices.Clone(parent.children)
	if parent.shuffled {
		w.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	}
	for _, f := range fields {
		if f.above != "" {
			w.line(at, f.above)
		}
		w.field(f, at)
	}
}

func (w *typist) field(f field, at int) {
	head, inner := f.key+":", at+1+w.IntN(5)
	if f.key == "" {
		head, inner = "-", inner+1
	}
	switch {
	case f.lines != nil:
		w.line(at, strings.TrimRight(head+" "+f.lines[0], " ")+f.aside)
		for _, text := range f.lines[1:] {
			w.line(inner, text)
		}
	case f.key == "":
		item := typist{Rand: w.Rand}
		item.children(f, inner)
		if text := item.String(); text[inner] != '#' && w.IntN(4) > 0 {
			w.WriteString(text[:at] + "-" + text[at+1:])
		} else {
			w.line(at, "-")
			w.WriteString(text)
		}
	default:
		if f.children[0].key == "" && w.IntN(2) == 0 {
			inner = at
		}
		w.line(at, head+f.aside)
		w.children(f, inner)
	}
}

func typeOut(r *rand.Rand, manifest field, newline string) string {
	w := typist{Rand: r}
	w.WriteString("# header\n\n")
	w.children(manifest, 0)
	return strings.ReplaceAll(w.String(), "\n", newline)
}

var notes = regexp.MustCompile(`# note\d+`)

func TestAnyLayoutGivesOneResult(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		manifest := (&inventor{Rand: r, anchored: seed%3 == 0}).manifest()
		opts, newline := Default().WithIndent(1+r.IntN(5)), []string{"\n", "\r\n"}[r.IntN(2)]
		opts.SequenceIndent = []SequenceIndent{Flush, Indented}[r.IntN(2)]

		in := typeOut(r, manifest, newline)
		out := mustFormat(t, in, opts)
		for property, diff := range map[string]string{
			"the data":      cmp.Diff(libraryData(t, in), libraryData(t, out)),
			"the comments":  cmp.Diff(slices.Sorted(slices.Values(notes.FindAllString(in, -1))), slices.Sorted(slices.Values(notes.FindAllString(out, -1)))),
			"the line ends": cmp.Diff(strings.Count(out, "\n"), strings.Count(out, newline)),
			"the result":    cmp.Diff(out, mustFormat(t, typeOut(r, manifest, newline), opts)),
		} {
			if diff != "" {
				t.Fatalf("seed %d changed %s:\n%s\nof:\n%s", seed, property, diff, in)
			}
		}
	}
}
