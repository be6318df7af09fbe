package source

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// File is one file to work on.
type File struct {
	// Path is relative to the working directory if the file lies below it.
	Path string
	// Named is true if the file was given itself, and not found in a folder.
	Named bool
}

// Walk returns the files that paths name and, from the folders that they name,
// the files that git does not ignore and that keep accepts. No paths mean the
// working directory, and a nil keep accepts all. What is named is never ignored.
// keep is shown every file of each folder that is entered.
//
// The result is sorted, and holds a file once however many links lead to it.
// Like git, Walk does not enter a link to a folder that it meets on its way.
// A path that cannot be read gives an error and does not stop the rest.
func Walk(paths []string, keep func(path string) bool) ([]File, []error) {
	return WalkShowing(paths, keep, func(string, []fs.DirEntry) {})
}

// WalkShowing is [Walk] that shows each folder which it has listed, before those below it.
func WalkShowing(paths []string, keep func(path string) bool, listed func(folder string, entries []fs.DirEntry)) ([]File, []error) {
	wd, err := os.Getwd()
	if err != nil {
		return nil, []error{err}
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	w := walker{wd: wd, keep: keep, listed: listed, found: map[string]File{}}
	w.listing.SetLimit(runtime.GOMAXPROCS(0))
	for _, path := range paths {
		w.start(spell(wd, path))
	}
	for _, link := range w.links {
		w.add(link)
	}
	return slices.SortedFunc(maps.Values(w.found), func(a, b File) int { return strings.Compare(a.Path, b.Path) }), w.errs
}

type walker struct {
	wd     string
	keep   func(string) bool
	listed func(string, []fs.DirEntry)
	found  map[string]File // by resolved path
	links  []place         // added last, so that a file goes by its own name if it can
	errs   []error
	// listing runs the goroutines that list folders.
	listing errgroup.Group
}

// place is a path as it is shown, and with its links resolved.
type place struct{ shown, resolved string }

func (p place) child(name string) place {
	return place{filepath.Join(p.shown, name), filepath.Join(p.resolved, name)}
}

func (w *walker) start(path string) {
	info, err := os.Stat(path)
	if err != nil {
		w.errs = append(w.errs, &Error{path, err})
		return
	}
	at := place{path, absolute(w.wd, path)}
	// A pipe, such as the shell's <(…), resolves to no path.
	if resolved, err := filepath.EvalSymlinks(at.resolved); err == nil {
		at.resolved = resolved
	}
	if info.IsDir() {
		top := &listing{place: at}
		w.list(top, inheritedRules(at.resolved, w.wd))
		_ = w.listing.Wait() // Errors are in the listings.
		w.take(top)
	} else if !w.found[at.resolved].Named {
		w.found[at.resolved] = File{Path: path, Named: true}
	}
}

// listing is a folder, and those in it that git does not ignore.
type listing struct {
	place
	entries []fs.DirEntry
	err     error
	rules   ignoreRules
	// below has a listing at the index of each entry that is entered.
	below []*listing
}

// list reads a folder and those below it, on whichever processors are free.
func (w *walker) list(l *listing, rules ignoreRules) {
	l.entries, l.err = os.ReadDir(l.shown)
	for _, entry := range l.entries {
		switch entry.Name() {
		case ".git":
			rules = repositoryRules(l.resolved)
		case ".gitignore":
			rules = rules.with(l.resolved, ".gitignore")
		}
	}
	l.rules, l.below = rules, make([]*listing, len(l.entries))
	for i, entry := range l.entries {
		if !entry.IsDir() || entry.Name() == ".git" {
			continue
		}
		if child := (&listing{place: l.child(entry.Name())}); !rules.ignore(child.resolved, true) {
			l.below[i] = child
			if !w.listing.TryGo(func() error { w.list(child, rules); return nil }) {
				w.list(child, rules)
			}
		}
	}
}

// take goes through the listings in order.
func (w *walker) take(l *listing) {
	if l.err != nil {
		w.errs = append(w.errs, &Error{l.shown, l.err})
	} else {
		w.listed(l.shown, l.entries)
	}
	for i, entry := range l.entries {
		if l.below[i] != nil {
			w.take(l.below[i])
		}
		if entry.IsDir() || entry.Name() == ".git" {
			continue
		}
		switch child := l.child(entry.Name()); {
		case w.keep != nil && !w.keep(child.shown), l.rules.ignore(child.resolved, false):
		case entry.Type().IsRegular():
			w.add(child)
		case entry.Type()&fs.ModeSymlink != 0:
			w.link(child)
		}
	}
}

// link takes a link to a file. One that leads nowhere holds nothing to work on.
func (w *walker) link(at place) {
	resolved, err := filepath.EvalSymlinks(at.resolved)
	if err != nil {
		return
	}
	if info, err := os.Stat(resolved); err == nil && info.Mode().IsRegular() {
		w.links = append(w.links, place{at.shown, resolved})
	}
}

func (w *walker) add(at place) {
	if _, seen := w.found[at.resolved]; !seen {
		w.found[at.resolved] = File{Path: at.shown}
	}
}
