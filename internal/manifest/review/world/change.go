package world

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Change is what differs between two revisions. Their loads share it, and so share
// each rendering that reads no changed file.
type Change struct {
	// Narrow leaves out of both worlds what the change does not reach.
	Narrow bool

	sides    [2]*watched
	files    map[string]bool
	reached  map[string]bool
	rendered map[renderingKey]rendering
	parsed   map[string]*file
	printed  map[string]*yamldoc.File
}

// NewChange takes two revisions, and the names of all files that differ.
func NewChange(before, after fs.FS, changed []string) *Change {
	c := &Change{
		files: map[string]bool{}, reached: map[string]bool{}, rendered: map[renderingKey]rendering{},
		parsed: map[string]*file{}, printed: map[string]*yamldoc.File{},
	}
	for _, name := range changed {
		c.files[name] = true
	}
	for i, fsys := range []fs.FS{before, after} {
		c.sides[i] = &watched{FS: fsys, changed: c.files, folders: map[string][]fs.DirEntry{}}
	}
	return c
}

// watched is a revision that notes when a changed file is read.
type watched struct {
	fs.FS
	changed map[string]bool
	folders map[string][]fs.DirEntry
	touched bool
}

func (w *watched) Open(name string) (fs.File, error) {
	w.touched = w.touched || w.changed[name]
	return w.FS.Open(name)
}

func (w *watched) ReadLink(name string) (string, error) {
	w.touched = w.touched || w.changed[name]
	return fs.ReadLink(w.FS, name)
}

func (w *watched) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(w.FS, name) }

func (w *watched) ReadDir(name string) (entries []fs.DirEntry, err error) {
	if entries = w.folders[name]; entries == nil {
		entries, err = fs.ReadDir(w.FS, name)
		w.folders[name] = entries
	}
	return slices.Clone(entries), err
}

// reaches reports whether some reading opens a changed file in either revision. With no change, all is new.
func (l *loader) reaches(key string, read func(fs.FS)) bool {
	c := l.Change
	if c == nil {
		return true
	}
	reached, known := c.reached[key]
	if !known {
		reached = slices.ContainsFunc(c.sides[:], func(side *watched) bool {
			side.touched = false
			read(side)
			return side.touched
		})
		c.reached[key] = reached
	}
	return reached
}

func (l *loader) reachesOverlay(dir string) bool {
	return l.reaches("overlay "+dir, func(fsys fs.FS) { render.ReadOverlay(fsys, dir) })
}

// reachesTree also goes by what the kustomizations name, as the parts of one that Kustomize cannot read are judged too.
func (l *loader) reachesTree(top *Kustomization) bool {
	return l.reachesOverlay(top.Dir) || slices.ContainsFunc(top.tree(), func(k *Kustomization) bool {
		return slices.ContainsFunc(k.References, func(r Reference) bool { return l.Change.files[r.Path] }) || l.Change.files[k.File]
	})
}

func (l *loader) reachesFile(name string) bool {
	if l.Change == nil || l.Change.files[name] {
		return true
	}
	// The file that a link leads to may have changed.
	return l.files.entries(path.Dir(name))[path.Base(name)]&fs.ModeSymlink != 0 &&
		l.reaches("file "+name, func(fsys fs.FS) { _, _ = render.ReadText(fsys, name) })
}

func (c *Change) touchesFolder(dir string) bool {
	if c == nil {
		return true
	}
	for name := range c.files {
		if gitops.Within(dir, name) && MayHoldManifests(name) {
			return true
		}
	}
	return false
}

func (l *loader) narrow() bool { return l.Change != nil && l.Change.Narrow }

// visit loads a unit, unless the change does not reach it and nothing else needs its
// objects. It reports whether it did.
func (l *loader) visit(id string, reached, needed bool, load func()) bool {
	count, checked := len(l.Objects), reached || !l.narrow()
	if checked || needed {
		load()
	}
	if l.visited[id] = reached; !checked {
		l.narrowed = true
		for _, o := range l.Objects[count:] {
			o.aside = true
		}
	}
	return checked || needed
}

// isNeeded reports whether an overlay holds what leads to other objects, or what they are judged by.
func (l *loader) isNeeded(top *Kustomization) bool {
	return l.narrow() && l.holds(top, func(f *file) bool {
		return f.has(isSync) || strings.Contains(f.text, "pod-security.kubernetes.io/enforce") || f.has(func(name string) bool {
			return name == "LimitRange" || name == HelmRelease && l.reachesReleases()
		})
	})
}

// reachesReleases reports whether the change may alter a release whose own object stays the same.
func (l *loader) reachesReleases() bool {
	reached, known := l.Change.reached["releases"]
	if known {
		return reached
	}
	for name := range l.Change.files {
		switch {
		case len(l.files.above(name, chartFile)) > 0:
			reached = true
		case (len(l.Charts) > 0 || l.Remotes != nil) && MayHoldManifests(name):
			text := l.Text(name)
			isValues := !manifestKey.MatchString(text) && !slices.Contains(kustomizationFiles, path.Base(name))
			reached = reached || isValues || strings.Contains(text, "onfigMap") || strings.Contains(text, "source.toolkit.fluxcd.io")
		}
	}
	l.Change.reached["releases"] = reached
	return reached
}

// holds reports whether any kustomization or file of objects in an overlay is accepted.
func (l *loader) holds(top *Kustomization, accept func(*file) bool) bool {
	return slices.ContainsFunc(top.tree(), func(k *Kustomization) bool {
		return k.Dir != "" && accept(l.files.get(k.File)) || slices.ContainsFunc(k.resources, func(name string) bool { return accept(l.files.get(name)) })
	})
}

// has reports whether a file has an object of a type that is accepted.
func (f *file) has(accept func(name string) bool) bool {
	if f.err != nil {
		return false
	}
	var is func(n *yamldoc.Node) bool
	is = func(n *yamldoc.Node) bool {
		var o Object
		o.setType(n.Get("apiVersion").Text(), n.Get("kind").Text())
		return accept(o.Type) || slices.ContainsFunc(n.Get("items").Items(), is)
	}
	return slices.ContainsFunc(f.yaml.Documents, func(doc yamldoc.Document) bool { return is(doc.Root) })
}

type rendering struct {
	outputs []render.Output
	err     error
}

// renderingKey has a side only for a rendering that differs between the revisions.
type renderingKey struct {
	what         string
	own, earlier bool
}

// cached runs a rendering once, and once for both revisions if it has not changed.
func (l *loader) cached(what string, changed func() bool, run func() ([]render.Output, error)) ([]render.Output, error) {
	key := renderingKey{what: what}
	if changed() {
		key.own, key.earlier = true, l.Earlier
	}
	r, done := l.rendered[key]
	if !done {
		r.outputs, r.err = run()
		l.rendered[key] = r
	}
	return r.outputs, r.err
}
