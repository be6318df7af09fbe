package format

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice-cd/sluice/internal/manifest/config"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// OptionsFor returns the options that a repository's configuration gives one
// of its files. For many files, a [Settings] reads the configuration only once.
func OptionsFor(fsys fs.FS, path string) (Options, error) {
	return NewSettings(config.In(fsys)).For(path)
}

// Settings turns configuration into options. It is safe for concurrent use.
type Settings struct {
	finder *config.Finder

	mu      sync.Mutex
	decoded map[*config.Section]*configured
}

// configured is options before it is known which file they are for.
type configured struct {
	options Options
	ignore  source.Patterns
	kinds   map[string]*configured
}

// NewSettings returns Settings that read what a finder finds.
func NewSettings(finder *config.Finder) *Settings {
	return &Settings{finder: finder, decoded: map[*config.Section]*configured{nil: {options: Default()}}}
}

// For returns the options for a file. An error names the configuration's file
// and the place in it.
func (s *Settings) For(path string) (Options, error) {
	section, err := s.finder.Format(filepath.Dir(path))
	if err != nil {
		return Options{}, err
	}
	c, err := s.decode(section)
	if err != nil {
		return Options{}, err
	}
	if section != nil {
		path = s.finder.Within(section, path)
	}
	return c.forFile(path), nil
}

func (c *configured) forFile(path string) Options {
	opts := c.options
	opts.Ignored, opts.Kustomization = c.ignore.Match(path), source.IsKustomization(path)
	if len(c.kinds) > 0 {
		opts.Kinds = map[string]Options{}
	}
	for kind, own := range c.kinds {
		opts.Kinds[kind] = own.forFile(path)
	}
	return opts
}

var settingKeys = []string{"indent", "fieldOrder", "excludeFields", "sequenceIndent", "comments", "ignore"}

func (s *Settings) decode(section *config.Section) (*configured, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.decoded[section]; c != nil {
		return c, nil
	}
	d := decoder{section: section}
	d.keys(section.Node, append(slices.Clip(settingKeys), "kinds")...)
	c := d.settings(section.Node, Default())
	c.kinds = map[string]*configured{}
	d.keys(section.Node.Get("kinds"))
	for kind, own := range section.Node.Get("kinds").Entries() {
		d.keys(own, settingKeys...)
		c.kinds[kind.Text()] = d.settings(own, c.options)
	}
	if d.err != nil {
		return nil, d.err
	}
	s.decoded[section] = c
	return c, nil
}

// decoder reads a section, and keeps the first mistake that it meets.
type decoder struct {
	section *config.Section
	err     error
}

func (d *decoder) note(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) keys(n *yamldoc.Node, known ...string) { d.note(d.section.CheckKeys(n, known...)) }

// settings returns opts with what n changes in them.
func (d *decoder) settings(n *yamldoc.Node, opts Options) *configured {
	var ignore source.Patterns
	for key, value := range n.Entries() {
		switch key.Text() {
		case "indent":
			opts.Indent = d.indent(value)
		case "fieldOrder":
			d.fieldOrder(value, &opts.FieldOrder)
		case "excludeFields":
			opts.ExcludeFields = d.fields(value)
		case "sequenceIndent":
			opts.SequenceIndent = SequenceIndent(value.Text())
			if !opts.SequenceIndent.valid() {
				d.note(d.section.Errorf(value, "sequenceIndent must be flush, indented or preserve"))
			}
		case "comments":
			if opts.StripComments = value.Text() == "strip"; !opts.StripComments && value.Text() != "keep" {
				d.note(d.section.Errorf(value, "comments must be keep or strip"))
			}
		case "ignore":
			var err error
			ignore, err = d.section.Patterns(value)
			d.note(err)
		}
	}
	return &configured{options: opts, ignore: ignore}
}

func (d *decoder) indent(n *yamldoc.Node) int {
	indent, err := strconv.Atoi(n.Text())
	if err != nil || indent < MinIndent || indent > MaxIndent {
		d.note(d.section.Errorf(n, "indent must be a number from %d to %d", MinIndent, MaxIndent))
	}
	return indent
}

func (d *decoder) fieldOrder(n *yamldoc.Node, order *FieldOrder) {
	d.keys(n, "resource", "metadata", "container", "podSpec")
	lists := map[string]*[]string{
		"resource": &order.Resource, "metadata": &order.Metadata, "container": &order.Container, "podSpec": &order.PodSpec,
	}
	for key, value := range n.Entries() {
		names, err := d.section.Strings(value)
		d.note(err)
		if list := lists[key.Text()]; list != nil && names != nil {
			*list = names
		}
	}
}

func (d *decoder) fields(n *yamldoc.Node) []yamldoc.Path {
	texts, err := d.section.Strings(n)
	d.note(err)
	var paths []yamldoc.Path
	for i, text := range texts {
		path, err := yamldoc.ParsePath(text)
		switch {
		case err != nil || !endsInKey(path):
			d.note(d.section.Errorf(n.Items()[i], "%q is not a field's name, or a path such as metadata.uid", text))
		case len(path) == 1 && (path[0] == "apiVersion" || path[0] == "kind"):
			d.note(d.section.Errorf(n.Items()[i], "a manifest cannot do without %s", path[0]))
		}
		paths = append(paths, path)
	}
	return paths
}

func endsInKey(path yamldoc.Path) bool {
	_, isKey := path[len(path)-1].(string)
	return isKey
}
