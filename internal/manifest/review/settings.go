package review

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/config"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// settings is the review section of a .sluice.yaml.
type settings struct {
	section                  *config.Section
	podSecurity, kubeVersion string
	ignore                   source.Patterns
	disabled                 map[string]bool
	severity                 map[string]Severity
	custom                   []*customCheck
	// crds are files and folders with definitions, from the root.
	crds []string
}

// settingsFinder decodes each section once.
type settingsFinder struct {
	fsys    fs.FS
	finder  *config.Finder
	decoded map[*config.Section]*settings
}

func newSettingsFinder(fsys fs.FS) *settingsFinder {
	return &settingsFinder{fsys, config.In(fsys), map[*config.Section]*settings{nil: {}}}
}

// in returns the settings that hold in a folder.
func (f *settingsFinder) in(dir string) (*settings, error) {
	section, err := f.finder.Review(dir)
	if err != nil {
		return nil, err
	}
	if f.decoded[section] == nil {
		s, err := decodeSettings(section)
		if err == nil {
			err = s.decodeDefinitions(f.fsys, section.Node.Get("crds"))
		}
		if err != nil {
			return nil, err
		}
		f.decoded[section] = s
	}
	return f.decoded[section], nil
}

// ignores reports whether a file is left out. Bad settings leave nothing out,
// and so are reported when the file is checked.
func (f *settingsFinder) ignores(name string) bool {
	s, err := f.in(path.Dir(name))
	return err == nil && len(s.ignore) > 0 && s.ignore.Match(f.finder.Within(s.section, name))
}

// definitions returns the paths that the settings which have been read name in crds.
func (f *settingsFinder) definitions() (names []string) {
	for _, s := range f.decoded {
		names = append(names, s.crds...)
	}
	return names
}

// customChecks returns the checks of the settings nearest to the objects, each held to its own.
func (f *settingsFinder) customChecks(among []*world.Object) ([]*checks.Check, error) {
	var order []*settings
	objects := map[*settings][]*world.Object{}
	for _, o := range among {
		s, err := f.in(path.Dir(o.File))
		if err != nil {
			return nil, err
		}
		if objects[s] == nil {
			order = append(order, s)
		}
		objects[s] = append(objects[s], o)
	}
	var all []*checks.Check
	for _, s := range order {
		for _, custom := range s.custom {
			all = append(all, custom.over(objects[s]))
		}
	}
	return all, nil
}

// Explain returns a built-in check, or a custom one that holds in a folder.
func Explain(fsys fs.FS, dir, id string) (*checks.Check, error) {
	if check := checks.Find(id); check != nil {
		return check, nil
	}
	s, err := newSettingsFinder(fsys).in(dir)
	if err != nil {
		return nil, err
	}
	if check := s.find(id); check != nil {
		return check, nil
	}
	return nil, errors.New(checks.NoSuch(id))
}

func (s *settings) find(id string) *checks.Check {
	if i := slices.IndexFunc(s.custom, func(c *customCheck) bool { return c.ID == id }); i >= 0 {
		return &s.custom[i].Check
	}
	return checks.Find(id)
}

func decodeSettings(section *config.Section) (*settings, error) {
	n := section.Node
	s := &settings{section: section, podSecurity: n.Get("podSecurity").Text(), kubeVersion: n.Get("kubeVersion").Text()}
	err := section.CheckKeys(n, "podSecurity", "kubeVersion", "ignore", "disable", "severity", "checks", "crds")
	if err != nil {
		return nil, err
	}
	if err := validateLevel(s.podSecurity); err != nil {
		return nil, section.Errorf(n.Get("podSecurity"), "%v", err)
	}
	if _, err := parseKubeVersion(s.kubeVersion); err != nil && n.Get("kubeVersion") != nil {
		return nil, section.Errorf(n.Get("kubeVersion"), "%v", err)
	}
	if s.ignore, err = section.Patterns(n.Get("ignore")); err != nil {
		return nil, err
	}
	if err := s.decodeChecks(n.Get("checks")); err != nil {
		return nil, err
	}
	if err := s.decodeDisabled(n.Get("disable")); err != nil {
		return nil, err
	}
	return s, s.decodeSeverities(n.Get("severity"))
}

func (s *settings) decodeChecks(list *yamldoc.Node) error {
	if list != nil && !list.IsNull() && !list.Is(yamldoc.Sequence) {
		return s.section.Errorf(list, "expected a list")
	}
	for _, item := range list.Items() {
		custom, err := decodeCustom(s.section, item)
		if err != nil {
			return err
		}
		if s.find(custom.ID) != nil {
			return s.section.Errorf(item.Get("id"), "there is already a check %s", custom.ID)
		}
		s.custom = append(s.custom, custom)
	}
	return nil
}

func (s *settings) decodeDefinitions(fsys fs.FS, list *yamldoc.Node) error {
	if _, err := s.section.Strings(list); err != nil {
		return err
	}
	for _, item := range list.Items() {
		name := path.Join(s.section.Dir, item.Text())
		if _, err := fs.Stat(fsys, name); err != nil || path.IsAbs(item.Text()) {
			return s.section.Errorf(item, "%s is not a file or folder of the repository", item.Text())
		}
		s.crds = append(s.crds, name)
	}
	return nil
}

func (s *settings) known(id *yamldoc.Node) error {
	if s.find(id.Text()) == nil {
		return s.section.Errorf(id, "%s", checks.NoSuch(id.Text()))
	}
	return nil
}

func (s *settings) decodeDisabled(list *yamldoc.Node) error {
	if _, err := s.section.Strings(list); err != nil {
		return err
	}
	s.disabled = map[string]bool{}
	for _, id := range list.Items() {
		if err := s.known(id); err != nil {
			return err
		}
		s.disabled[id.Text()] = true
	}
	return nil
}

func (s *settings) decodeSeverities(mapping *yamldoc.Node) error {
	if err := s.section.CheckKeys(mapping); err != nil {
		return err
	}
	s.severity = map[string]Severity{}
	for id, value := range mapping.Entries() {
		if err := s.known(id); err != nil {
			return err
		}
		severity, err := ParseSeverity(value.Text())
		if err != nil {
			return s.section.Errorf(value, "%v", err)
		}
		s.severity[id.Text()] = severity
	}
	return nil
}
