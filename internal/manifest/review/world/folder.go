package world

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// folder is an overlay, or a folder of manifests, as an engine deploys it.
type folder struct {
	unit *Unit
	// at is the path in the engine's object, and editor the field that holds the edits.
	at, editor Field
	from       origin
	edits      gitops.Edits
	// reached is set where the change reaches the engine's object.
	reached bool
	// argo marks Argo CD's way to read a folder, and plain its order to use no kustomization.
	argo, plain, recurse bool
	// skip leaves out a file, by its name below the folder.
	skip func(name string) bool
	// finish changes the objects, and chart is called for a remote folder that holds one. Either may be nil.
	finish func([]*Object)
	chart  func()
}

// contents are what an engine takes from a folder: its kustomization, or else files and other overlays.
type contents struct {
	own             string
	files, overlays []string
	jsonnet         bool
}

func (f folder) scan(s *files, top string) (c contents) {
	if c.own = s.find(top, kustomizationFiles...); c.own != "" && !f.plain {
		return c
	}
	c.own = ""
	var visit func(below string)
	visit = func(below string) {
		entries := s.entries(path.Join(top, below))
		for _, base := range slices.Sorted(maps.Keys(entries)) {
			relative := path.Join(below, base)
			switch name := path.Join(top, relative); {
			case base[0] == '.', base == "node_modules":
			case !entries[base].IsDir():
				c.jsonnet = c.jsonnet || f.argo && path.Ext(base) == ".jsonnet"
				if MayHoldManifests(base) && !slices.Contains(kustomizationFiles, base) && !f.skip(relative) {
					c.files = append(c.files, name)
				}
			case !f.recurse, s.find(name, chartFile) != "":
			case !f.argo && s.find(name, kustomizationFiles...) != "":
				if file := s.find(name, kustomizationFiles...); !f.skip(path.Join(relative, path.Base(file))) {
					c.overlays = append(c.overlays, file)
				}
			default:
				visit(relative)
			}
		}
	}
	visit(".")
	return c
}

// amended returns the kustomization that the engine builds, and its file. It returns no text where that is the folder's own.
func (f folder) amended(fsys fs.FS, dir string, c contents) (name string, text []byte, err error) {
	k := &types.Kustomization{}
	if name = c.own; name == "" {
		name = path.Join(dir, kustomizationFiles[0])
		// Kustomize refuses a kustomization with nothing in it.
		if len(c.files)+len(c.overlays) == 0 {
			k.BuildMetadata = []string{types.OriginAnnotations}
		}
	} else if f.edits.None() {
		return name, nil, nil
	} else if text, err = render.ReadText(fsys, name); err != nil {
		return "", nil, err
	} else if err = k.Unmarshal(text); err != nil {
		return "", nil, fmt.Errorf("%s: %w", name, err)
	}
	relative := func(name string) string { return "./" + strings.TrimPrefix(name, dir+"/") }
	for _, file := range c.files {
		k.Resources = append(k.Resources, relative(file))
	}
	for _, file := range c.overlays {
		k.Resources = append(k.Resources, relative(path.Dir(file)))
	}
	f.edits.Apply(k)
	text, err = json.Marshal(k)
	return name, text, err
}

// apply adds the objects of a folder. An empty dir is one in another repository.
func (l *loader) apply(f folder, dir string) {
	count := len(l.Objects)
	if dir == "" {
		l.applyRemote(f)
	} else {
		f.unit.Dir = dir
		l.applyLocal(f, dir)
	}
	if f.finish != nil {
		f.finish(slices.DeleteFunc(slices.Clone(l.Objects[count:]), func(o *Object) bool { return o.Unit != f.unit }))
	}
	l.deployed(f.unit, count)
}

func (l *loader) applyLocal(f folder, dir string) {
	c := f.scan(l.files, dir)
	if c.jsonnet {
		f.unit.Partial = true
		l.note(f.at, "its Jsonnet is not run")
	}
	// Among the paths, what was not found is ignored by git or by the settings.
	c.files = slices.DeleteFunc(c.files, func(name string) bool { return !l.named[name] && l.amongPaths(name) })
	whole := l.editor(f.editor)
	whole.resources = c.files
	l.noteDefaults(whole)
	kustomizations := slices.Concat(c.overlays, []string{c.own})
	for _, component := range f.edits.Components {
		kustomizations = append(kustomizations, l.files.find(path.Join(dir, component), kustomizationFiles...))
	}
	reached := f.reached || c.own == "" && l.Change.touchesFolder(dir) || slices.ContainsFunc(c.files, l.reachesFile)
	for _, file := range kustomizations {
		if file == "" {
			continue
		}
		if k := l.kustomization(file); k != nil {
			l.list(k)
			whole.children, reached = append(whole.children, k), reached || l.reachesTree(k)
		} else {
			whole.broken = l.files.get(file).err != nil
		}
	}
	covers := func() {
		for _, name := range slices.Concat(kustomizations, c.files) {
			l.covered[name] = name != ""
		}
	}
	if !l.visit(f.unit.id(), reached, l.isNeeded(whole), func() {
		if l.buildFolder(f, dir, c, whole) {
			covers()
		}
	}) {
		covers()
	}
}

func (l *loader) amongPaths(name string) bool {
	return slices.ContainsFunc(l.Paths, func(dir string) bool { return gitops.Within(path.Clean(dir), name) })
}

// buildFolder reports whether the folder could be built. If not, its parts are judged by themselves.
func (l *loader) buildFolder(f folder, dir string, c contents, whole *Kustomization) bool {
	if c.own == "" && (f.argo || len(c.overlays) == 0 && f.edits.None()) {
		for _, name := range c.files {
			l.addManifests(f.unit, name)
		}
		return true
	}
	c.files = slices.DeleteFunc(slices.Clone(c.files), func(name string) bool {
		objects, problems := l.capture(func() { l.addManifests(f.unit, name) })
		l.Problems = append(l.Problems, problems...)
		return len(objects) == 0 || len(problems) > 0
	})
	whole.resources = c.files
	tree := whole.tree()
	var err error
	if !slices.ContainsFunc(tree, func(k *Kustomization) bool { return k.broken }) {
		var outputs []render.Output
		name, text, unread := f.amended(l.files.fsys, dir, c)
		if err = unread; err == nil {
			outputs, err = l.kustomize(tree, dir, name, text)
		}
		if err == nil {
			l.addBuilt(f.unit, f.at, tree, outputs)
			return true
		}
	}
	l.unbuilt[f.unit.id()], l.open[f.unit.cluster] = true, true
	partsWork := true
	for _, k := range whole.children {
		partsWork = l.buildPart(k) && partsWork
	}
	if err != nil && partsWork {
		l.folderProblem(f, tree, err)
	}
	return false
}

// addManifests passes over other tools' files as a walk does, and leaves the unit partial for a manifest that is bad.
func (l *loader) addManifests(unit *Unit, name string) {
	if f := l.files.get(name); f.err == nil || manifestKey.MatchString(f.text) {
		l.addFile(f, unit)
		unit.sources[name] = true
	}
}

func (l *loader) folderProblem(f folder, tree []*Kustomization, err error) {
	if fetch.OutOfReach(err) || l.hasEncrypted(tree) {
		l.giveUp(f.unit, f.at, oneLine(err))
		return
	}
	l.unbuilt[f.unit.id()] = true
	l.Problems = append(l.Problems, Problem{BuildFailed, f.at.Place(), f.at.Object.String() + ": " + oneLine(err)})
}

func (l *loader) applyRemote(f folder) {
	if l.Remotes == nil || Deferred(f.from.url+f.from.revision) {
		what := "folder"
		if l.isOwn(f.from.url) {
			what = "revision"
		}
		l.giveUp(f.unit, f.at, needsHost(what, f.from.url))
		return
	}
	// It may hold a Kustomization that leads back here.
	l.visit(f.unit.id(), f.reached, true, func() {
		w := l.session().Workspace(l.files.fsys)
		dir, err := w.AddRepository(l.ctx, f.from.url, f.from.revision)
		if err == nil {
			dir, err = w.Resolve(l.ctx, path.Join(dir, gitops.FromRoot(f.from.dir)))
			if err != nil && !fetch.OutOfReach(err) {
				l.Faults = append(l.Faults, Fault{Kind: MissingPath, Field: f.at, Message: f.from.dir + " is not in its repository"})
				return
			}
		}
		var outputs []render.Output
		if err == nil {
			outputs, err = l.buildCopy(f, w, dir)
		}
		if err != nil {
			l.folderProblem(f, nil, err)
			return
		}
		l.addBuilt(f.unit, f.at, []*Kustomization{l.editor(f.editor)}, outputs)
	})
}

func (l *loader) buildCopy(f folder, w *fetch.Workspace, dir string) ([]render.Output, error) {
	copied := newFiles(w)
	if !w.IsCopy(dir) {
		return nil, fmt.Errorf("%s leads out of its repository", f.from.dir)
	}
	c := f.scan(copied, dir)
	if c.own == "" && !f.plain && f.chart != nil && copied.find(dir, chartFile) != "" {
		f.chart()
		return nil, nil
	}
	c.files = slices.DeleteFunc(c.files, func(name string) bool {
		objects, _ := render.File(w, name) // What does not parse is another tool's.
		return len(objects) == 0
	})
	name, text, err := f.amended(w, dir, c)
	if err != nil {
		return nil, err
	}
	if text != nil {
		w.Put(name, text)
	}
	return w.KustomizeOutput(l.ctx, dir)
}

// editor presents the patches and images in an engine's object as a kustomization.
func (l *loader) editor(f Field) *Kustomization {
	k := &Kustomization{Object: &Object{File: f.Object.File, root: f.node, locator: derived{f}}, images: map[string]bool{}}
	for _, entry := range f.Get("patches").Items() {
		if parsed, err := yamldoc.Parse([]byte(entry.Get("patch").Text())); err == nil {
			k.Patches = append(k.Patches, &Patch{Entry: entry, layers: layersIn(parsed, layer{at: l.inside(entry.Get("patch"), parsed)})})
		}
	}
	return k
}
