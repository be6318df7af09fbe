package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// Check returns every mistake in a profile: in its signals, its indexes and its
// links, and any page that no index would ever load.
func (f Folder) Check() []error {
	_, errs := f.load()
	if _, err := fs.Stat(f.FS, overviewFile); err != nil {
		errs = append(errs, f.problem(overviewFile, errMissing))
	}
	routed := map[string]bool{}
	for _, phase := range Phases {
		entries, mistakes := f.index(phase)
		errs = append(errs, mistakes...)
		for _, e := range entries {
			routed[e.page] = true
		}
		// Until an index can be read, what it leaves out is not known.
		routed[phase] = len(mistakes) > 0
	}
	err := fs.WalkDir(f.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".md" {
			return err
		}
		switch top, rest, nested := strings.Cut(name, "/"); {
		case nested && !slices.Contains(Phases, top) && rest == indexFile:
			errs = append(errs, f.problem(top, fmt.Errorf("not a phase; the phases are %s", strings.Join(Phases, ", "))))
		case slices.Contains(Phases, top) && rest != indexFile && !routed[name] && !routed[top]:
			errs = append(errs, f.problem(name, fmt.Errorf("no list item of %s/%s links to it", top, indexFile)))
		}
		errs = append(errs, f.checkLinks(name)...)
		return nil
	})
	if err != nil {
		errs = append(errs, f.problem(".", err))
	}
	return errs
}

func (f Folder) problem(name string, err error) error {
	return &source.Error{Path: filepath.Join(f.Path, name), Err: err}
}

func (f Folder) checkLinks(name string) []error {
	page, err := f.read(name)
	if err != nil {
		return []error{err}
	}
	var errs []error
	for number, line := range prose(page) {
		for _, target := range links(line, path.Dir(name)) {
			switch _, err := fs.Stat(f.FS, target); {
			case fs.ValidPath(target) && errors.Is(err, fs.ErrNotExist):
				errs = append(errs, f.errorf(name, number, "the link leads to %s, which does not exist", target))
			case err != nil:
				errs = append(errs, f.errorf(name, number, "the link leads to %s, which is outside the profile", target))
			}
		}
	}
	return errs
}
