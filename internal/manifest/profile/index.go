package profile

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// entry is a page that an index routes to.
type entry struct {
	page string
	// condition is nil for a page that is always loaded.
	condition sentence
}

// loadIf allows for emphasis around the words.
var loadIf = regexp.MustCompile(`(?i)[*_]*Load if[*_]*:[*_]*`)

func startsCondition(text string) bool {
	at := loadIf.FindStringIndex(text)
	return at != nil && at[0] == 0
}

// index returns the entries of a phase, and none if the profile lacks the phase.
func (f Folder) index(phase string) ([]entry, []error) {
	if _, err := fs.Stat(f.FS, phase); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	name := path.Join(phase, indexFile)
	text, err := f.read(name)
	if err != nil {
		return nil, []error{err}
	}
	var entries []entry
	var errs []error
	items, _ := outline(text)
	for _, item := range items {
		found, err := readEntries(item, phase)
		if err != nil {
			errs = append(errs, f.errorf(name, item.line, "%v", err))
		}
		entries = append(entries, found...)
	}
	return entries, errs
}

func readEntries(item item, phase string) ([]entry, error) {
	parts := loadIf.Split(item.text, 2)
	pages := links(parts[0], phase)
	var condition sentence
	switch {
	case len(parts) == 2 && len(pages) == 0:
		return nil, errors.New(`"Load if:" must follow a link, in the same list item`)
	case len(parts) == 2:
		var err error
		if condition, err = readCondition(parts[1]); err != nil {
			return nil, err
		}
	case len(pages) > 0 && strings.HasPrefix(item.heading, "conditional"):
		return nil, errors.New(`a conditional entry needs a "Load if:" clause`)
	}
	var entries []entry
	for _, page := range pages {
		entries = append(entries, entry{page, condition})
	}
	return entries, nil
}

func readCondition(text string) (sentence, error) {
	s, err := readSentence(text, []string{"file", "kind", "contains", "language"}, nil)
	if err != nil || len(s) == 0 {
		return nil, cmp.Or(err, errors.New("\"Load if:\" needs a condition, such as file `*.tf` or kind `Job`"))
	}
	s["file"] = slices.Concat(s[""], s["file"])
	return s, globs(s["file"]).check()
}
