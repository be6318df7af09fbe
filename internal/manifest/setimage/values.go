package setimage

import (
	"errors"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// chartValues is the values that one chart is given, strongest layer first.
type chartValues []layer

// layer is one place in a file that holds values.
type layer struct {
	root yamldoc.Path // in the file
	// parameters is set if root is Argo CD's list of names and values.
	parameters bool
	// embedded is the parsed text, if root is a string of YAML.
	embedded *yamldoc.File
}

// valuesFile finds values wherever a file keeps them, and collects changes.
type valuesFile struct {
	*file
	charts []chartValues
	// documents holds whole resources, for paths that lead outside their values.
	documents []chartValues

	changes  []yamldoc.Change
	embedded map[*yamldoc.File][]yamldoc.Change
}

func newValuesFile(f *file) (*valuesFile, error) {
	v := &valuesFile{file: f, embedded: map[*yamldoc.File][]yamldoc.Change{}}
	for i, doc := range f.Documents {
		whole, spec := chartValues{{root: yamldoc.Path{i}}}, yamldoc.Path{i, "spec"}
		kind := doc.Root.Get("kind").Text()
		switch {
		case f.At(spec) == nil || kind != "HelmRelease" && kind != "Application":
			v.charts = append(v.charts, whole)
			continue
		case kind == "HelmRelease":
			v.charts = append(v.charts, chartValues{{root: spec.Join("values")}})
		default:
			sources := []yamldoc.Path{spec.Join("source")}
			for n := range f.At(spec.Join("sources")).Items() {
				sources = append(sources, spec.Join("sources", n))
			}
			for _, source := range sources {
				if err := v.addArgoSource(source.Join("helm")); err != nil {
					return nil, err
				}
			}
		}
		v.documents = append(v.documents, whole)
	}
	return v, nil
}

// addArgoSource follows Argo CD's order: parameters override the rest, and a
// valuesObject stands in for the whole values string.
func (v *valuesFile) addArgoSource(helm yamldoc.Path) error {
	base := layer{root: helm.Join("valuesObject")}
	if text := v.At(helm.Join("values")); !v.At(base.root).Is(yamldoc.Mapping) && text.Text() != "" {
		parsed, err := yamldoc.Parse([]byte(text.Text()))
		if err != nil {
			return v.embeddedError(text, err)
		}
		base = layer{root: helm.Join("values"), embedded: parsed}
	}
	v.charts = append(v.charts, chartValues{{root: helm.Join("parameters"), parameters: true}, base})
	return nil
}

// embeddedError moves an error in a string of YAML to its place in the file.
func (v *valuesFile) embeddedError(text *yamldoc.Node, err error) error {
	var inner *yamldoc.Error
	if text = text.Resolve(); text.Style != yamldoc.Literal || !errors.As(err, &inner) {
		return v.errorAt(text, "in helm.values, at %v", err)
	}
	line, _ := v.Position(text.Content)
	return v.update(nil, &yamldoc.Error{Line: line + inner.Line, Column: text.Indent + inner.Column, Cause: inner.Cause})
}

// relative turns a path from the document's root into one from the values' root.
func (v *valuesFile) relative(chart chartValues, path yamldoc.Path) yamldoc.Path {
	for _, l := range chart {
		prefix := l.root[1:]
		if len(path) <= len(prefix) || !slices.Equal(path[:len(prefix)], prefix) {
			continue
		}
		rest := path[len(prefix):]
		if !l.parameters {
			return rest
		}
		if name := parameterName(v.At(l.root).At(rest[0])); name != nil && slices.Equal(rest[1:], yamldoc.Path{"value"}) {
			return name
		}
	}
	return path
}

// parameterName returns nil for a name that is not a path.
func parameterName(parameter *yamldoc.Node) yamldoc.Path {
	name, _ := yamldoc.ParsePath(parameter.Get("name").Text())
	return name
}

// value is a single value that exists, though it may be null.
type value struct {
	text     string
	at       yamldoc.Path
	embedded *yamldoc.File // what at points into, if not the file itself
}

// get returns the value that the chart sees at a path, or nil.
func (v *valuesFile) get(chart chartValues, path yamldoc.Path) *value {
	for _, l := range chart {
		in, at := v.File, l.root.Join(path...)
		switch {
		case l.embedded != nil:
			in, at = l.embedded, yamldoc.Path{0}.Join(path...)
		case l.parameters:
			at = nil
			for i, parameter := range v.At(l.root).Items() {
				if slices.Equal(parameterName(parameter), path) {
					at = l.root.Join(i, "value")
				}
			}
		}
		if n := in.At(at); n.Is(yamldoc.Scalar) || l.parameters && at != nil {
			return &value{text: n.Text(), at: at, embedded: l.embedded}
		}
	}
	return nil
}

func (v *valuesFile) text(chart chartValues, path yamldoc.Path) string {
	if found := v.get(chart, path); found != nil {
		return found.text
	}
	return ""
}

// set leaves alone a value that is absent, or is to be empty and is so already.
func (v *valuesFile) set(target *value, text string) {
	switch {
	case target == nil || text == "" && target.text == "":
	case target.embedded != nil:
		v.embedded[target.embedded] = append(v.embedded[target.embedded], yamldoc.Change{Path: target.at, Value: text})
	default:
		v.changes = append(v.changes, yamldoc.Change{Path: target.at, Value: text})
	}
}

// apply makes the changes together, so that values that share an anchor keep it.
func (v *valuesFile) apply() error {
	for _, l := range slices.Concat(v.charts...) {
		if changes := v.embedded[l.embedded]; len(changes) > 0 {
			edited, err := l.embedded.Set(changes...)
			if err != nil {
				return v.embeddedError(v.At(l.root), err)
			}
			v.changes = append(v.changes, yamldoc.Change{Path: l.root, Value: string(edited.Bytes())})
		}
	}
	return v.update(v.Set(v.changes...))
}

// around lists what each chart has where a path stops leading anywhere.
func (v *valuesFile) around(path yamldoc.Path) []string {
	var found []string
	for _, chart := range v.charts {
		for _, l := range chart {
			n := v.At(l.root)
			if l.parameters {
				for _, parameter := range n.Items() {
					found = append(found, "."+parameter.Get("name").Text())
				}
				continue
			}
			if l.embedded != nil {
				n = l.embedded.At(yamldoc.Path{0})
			}
			found = append(found, deepestPaths(n, v.relative(chart, path))...)
		}
	}
	return found
}

func deepestPaths(root *yamldoc.Node, path yamldoc.Path) []string {
	for ; ; path = path[:len(path)-1] {
		var found []string
		for key := range root.At(path...).Entries() {
			found = append(found, path.Join(key.Text()).String())
		}
		for i := range root.At(path...).Items() {
			found = append(found, path.Join(i).String())
		}
		if len(found) > 0 || len(path) == 0 {
			return found
		}
	}
}
