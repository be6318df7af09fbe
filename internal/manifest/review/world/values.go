package world

import (
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// derived locates the fields of an object that was made from another field, by their counterparts there.
type derived struct{ from Field }

func (d derived) locate(f Field) Place {
	at := d.from
	for _, s := range f.steps() {
		next := at.node.Get(s.key)
		if s.item != nil {
			next = at.node.At(s.index)
		}
		if next == nil {
			break
		}
		at = at.at(next)
	}
	if !f.Exists() {
		at.node = nil
	}
	return at.Place()
}

// placed locates by a function of the node.
type placed func(*yamldoc.Node) Place

func (p placed) locate(f Field) Place { return p(f.near) }

var literalHeader = regexp.MustCompile(`\|[-+]?\s*(#.*)?$`)

// inside locates the nodes of YAML that is the text of a field.
func (l *loader) inside(text Field, inner *yamldoc.File) placed {
	files := l.files
	return func(n *yamldoc.Node) Place {
		at, in := text.Place(), written{file: &file{yaml: inner}}.place(n)
		lines := strings.Split(files.get(at.File).text, "\n")
		if at.Line+in.Line > len(lines) || !literalHeader.MatchString(lines[at.Line-1]) {
			return at
		}
		first := lines[at.Line]
		return Place{at.File, at.Line + in.Line, len(first) - len(strings.TrimLeft(first, " ")) + in.Column}
	}
}

// scalar returns a text as a field that has no place.
func scalar(text string) Field {
	return Field{node: &yamldoc.Node{Kind: yamldoc.Scalar, Style: yamldoc.DoubleQuoted, Value: text}}
}

// valuesIn returns the values that are the text of a field. A generator may have read it, under a key, from a file.
func (l *loader) valuesIn(text Field, key string) Field {
	if o := text.Object; o.Generated && o.source != nil {
		for _, entry := range o.source.Get("files").Items() {
			name, file, renamed := strings.Cut(entry.Text(), "=")
			if !renamed {
				name, file = path.Base(name), name
			}
			if values := l.files.get(path.Join(path.Dir(o.File), file)).document("values"); name == key && values != nil {
				return values.Get()
			}
		}
	}
	parsed, err := yamldoc.Parse([]byte(text.Text()))
	if err != nil || len(parsed.Documents) == 0 {
		return Field{}
	}
	return (&Object{root: parsed.Documents[0].Root, locator: l.inside(text, parsed)}).Get()
}

// settings are the values that a chart is given beyond its own.
type settings struct {
	// layers are mappings, and parameters Argo CD's names and values. Later ones win.
	layers, parameters []Field
	// chart answers for templates that are in no file here, and may be among copies. Both may be absent.
	chart  Field
	copies fs.FS

	flat []setting
}

type setting struct {
	keys  []string
	value Field
}

// all returns every value, at any depth, the weakest first.
func (s *settings) all() []setting {
	if s.flat != nil {
		return s.flat
	}
	s.flat = []setting{}
	var visit func(keys []string, f Field)
	visit = func(keys []string, f Field) {
		for key, value := range f.Entries() {
			s.flat = append(s.flat, setting{append(slices.Clip(keys), key), value})
			visit(s.flat[len(s.flat)-1].keys, value)
		}
		for _, item := range f.Items() {
			visit(keys, item)
		}
	}
	for _, layer := range s.layers {
		visit(nil, layer)
	}
	for _, parameter := range s.parameters {
		s.flat = append(s.flat, setting{strings.Split(parameter.Get("name").Text(), "."), parameter.Get("value")})
	}
	return s.flat
}

// valued locates a field at the value that a release gave it, and otherwise in its template.
type valued struct {
	templated
	*settings
	// elsewhere is set for a template that is in no file here.
	elsewhere bool
}

var valuesUse = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

func (v valued) locate(f Field) Place {
	place, line := v.templated.locate(f), ""
	if place.Line <= len(v.lines) {
		_, line = keyOf(v.lines[place.Line-1])
	}
	if v.elsewhere && v.chart.Object != nil {
		place = v.chart.Place()
	}
	var keys []string
	for _, s := range f.steps() {
		if s.item == nil {
			keys = append(keys, s.key)
		}
	}
	if !f.Exists() || len(keys) == 0 {
		return place
	}
	// Where the template has the field's own line, that says what it is made of.
	spelt := strings.HasPrefix(line, keys[len(keys)-1]+":")
	uses := valuesUse.FindAllStringSubmatch(line, -1)
	best := 0
	for _, s := range v.all() {
		score := 0
		switch {
		case spelt && len(uses) > 0:
			// A subchart's values are below its name.
			named := slices.ContainsFunc(uses, func(use []string) bool { return strings.HasSuffix("."+strings.Join(s.keys, "."), use[1]) })
			if named && s.value.Text() != "" && (strings.Contains(f.Text(), s.value.Text()) || len(uses) == 1) {
				score = yamldoc.MaxDepth - len(s.keys)
			}
		case spelt && f.Text() != "" && !strings.Contains(line, "{{"):
		case f.Text() != "" && f.Text() == s.value.Text(), f.Text() == "" && reflect.DeepEqual(f.Value(), s.value.Value()):
			for score < min(len(keys), len(s.keys)) && keys[len(keys)-1-score] == s.keys[len(s.keys)-1-score] {
				score++
			}
		case keys[len(keys)-1] == "image" && s.keys[len(s.keys)-1] == "tag" && strings.HasSuffix(f.Text(), ":"+s.value.Text()):
			score = 1
		}
		if score > 0 && score >= best {
			best, place = score, s.value.Place()
		}
	}
	return place
}
