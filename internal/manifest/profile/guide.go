package profile

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Guide returns, as Markdown, the pages that the profiles' indexes route to in
// a phase. If there are none, it returns generic's page, such as design.md.
func (d *Detection) Guide(phase string, generic fs.FS) (string, []error) {
	var text strings.Builder
	var errs []error
	add := func(folder Folder, name string) {
		if page, err := folder.read(name); err != nil {
			errs = append(errs, err)
		} else {
			fmt.Fprintf(&text, "\n<!-- %s/%s -->\n\n%s\n", folder.Name, name, strings.TrimSpace(page))
		}
	}
	for _, match := range d.Profiles {
		pages, unrouted := d.route(match, phase)
		errs = append(errs, unrouted...)
		for _, page := range pages {
			add(match.folder, page)
		}
	}
	if text.Len() == 0 {
		add(Folder{Name: "generic", Path: "generic", FS: generic}, phase+".md")
	}
	whole := "Guidance for the " + phase + " phase of a change in %LANGUAGE%.\n" + text.String()
	return strings.ReplaceAll(whole, "%LANGUAGE%", cmp.Or(d.Language, "this project's language")), errs
}

// route returns the pages that apply to a match's files, in the index's order.
func (d *Detection) route(match Match, phase string) ([]string, []error) {
	entries, errs := match.folder.index(phase)
	loaded := make([]bool, len(entries))
	for i, e := range entries {
		loaded[i] = e.condition == nil || match.meetsByName(e.condition)
	}
	for _, path := range match.Files {
		var content *string // read at most once, and only if an entry waits for it
		for i, e := range entries {
			if loaded[i] || len(e.condition["kind"])+len(e.condition["contains"]) == 0 {
				continue
			}
			if content == nil {
				raw, err := d.files.read(path, yamldoc.MaxSize)
				if content = new(decode(raw)); err != nil {
					errs = append(errs, &source.Error{Path: path, Err: err})
				}
			}
			loaded[i] = meetsByContent(e.condition, *content)
		}
	}
	var pages []string
	for i, e := range entries {
		if loaded[i] {
			pages = appendNew(pages, e.page)
		}
	}
	return pages, errs
}

func (m Match) meetsByName(condition sentence) bool {
	return slices.ContainsFunc(condition["language"], func(language string) bool { return m.languages[language] > 0 }) ||
		slices.ContainsFunc(m.Files, func(path string) bool { return globs(condition["file"]).find(path) != "" })
}

func meetsByContent(condition sentence, text string) bool {
	return slices.ContainsFunc(condition["contains"], func(want string) bool { return strings.Contains(text, want) }) ||
		len(condition["kind"]) > 0 && declaresKind(text, condition["kind"])
}

// declaresKind goes by lines, so that it works on templates too. An indented
// kind is a reference to an object elsewhere, unless the file holds a List.
func declaresKind(text string, kinds []string) bool {
	var list, indented bool
	for line := range strings.Lines(text) {
		value, isKind := strings.CutPrefix(strings.TrimLeft(line, " -"), "kind:")
		if !isKind {
			continue
		}
		value, _, _ = strings.Cut(value, "#")
		kind := strings.Trim(value, " \t\r\n\"'")
		switch wanted := slices.Contains(kinds, kind); {
		case line[0] != 'k':
			indented = indented || wanted
		case wanted:
			return true
		case strings.HasSuffix(kind, "List"):
			list = true
		}
	}
	return list && indented
}
