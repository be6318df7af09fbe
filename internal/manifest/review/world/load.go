package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Input says what to load.
type Input struct {
	// Paths are files and folders.
	Paths []string
	// Values are laid over the values of every chart.
	Values []string
	// Release and Namespace are what charts are rendered as.
	Release, Namespace string
	// KubeVersion is what charts are rendered for, such as 1.33.0.
	KubeVersion string
	// Skip leaves out files and folders that are found in a folder. It must not be nil.
	Skip func(name string, folder bool) bool
	// MayLack passes over the Paths and Values that do not exist.
	MayLack bool
	// Deployed says that Paths are applied as they are: nothing in them is a test's fixture
	// or another environment's, and no engine is followed from them.
	Deployed bool
	// Repository, if set, lists the files that git does not ignore.
	Repository func() []string
	Home       Home
	// Remotes is nil where nothing may be fetched.
	Remotes *fetch.Remotes
	// Change is set where two revisions are compared, and Earlier for the first of them.
	Change  *Change
	Earlier bool
}

type loader struct {
	*World
	Input
	plain *Unit
	// direct holds the files that were named themselves, not through a folder.
	direct         map[string]bool
	kustomizations map[string]*Kustomization

	ctx context.Context
	builder
	follower
	rendered map[renderingKey]rendering
}

// Load reads what the paths reach, and renders the overlays and charts among it.
func Load(ctx context.Context, fsys fs.FS, in Input) (*World, error) {
	l := &loader{
		World: &World{
			files: newFiles(fsys), named: map[string]bool{}, borrowed: map[string]bool{},
			covered: map[string]bool{}, visited: map[string]bool{}, unbuilt: map[string]bool{}, unfollowed: map[Place]bool{},
		},
		Input: in, plain: &Unit{},
		direct: map[string]bool{}, kustomizations: map[string]*Kustomization{},
		ctx: ctx, rendered: map[renderingKey]rendering{},
		builder:  builder{listed: map[*Kustomization]bool{}, tried: map[*Kustomization]bool{}, loose: map[string]bool{}, printed: map[string]*yamldoc.File{}},
		follower: follower{followed: map[string]bool{}, known: map[string][]*Object{}, whole: map[string]bool{}, open: map[string]bool{}, defaulted: map[string]bool{}},
	}
	if in.Change != nil {
		l.rendered, l.printed, l.files.shared = in.Change.rendered, in.Change.printed, in.Change.parsed
	}
	names, err := l.expand()
	if err != nil {
		return nil, err
	}
	charts, names := l.findCharts(names)
	overlays, names := l.findOverlays(names)
	if err := l.loadPlain(ctx, names); err != nil {
		return nil, err
	}
	for _, o := range l.Objects {
		o.aside = l.narrow() && !l.reachesFile(o.File)
		l.narrowed = l.narrowed || o.aside
	}
	if err := l.deploy(overlays, charts); err != nil {
		return nil, err
	}
	l.buildIndex()
	return l.World, nil
}

// expand returns the files that the paths stand for, sorted.
func (l *loader) expand() ([]string, error) {
	var names, values []string
	for i, name := range slices.Concat(l.Paths, l.Values) {
		name = path.Clean(name)
		mode, err := l.files.stat(name)
		switch {
		case l.MayLack && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case i >= len(l.Paths):
			values = append(values, name)
		case mode.IsDir():
			found, err := l.files.walk(name, l.skip)
			if err != nil {
				return nil, err
			}
			names = append(names, found...)
		default:
			names, l.direct[name] = append(names, name), true
		}
	}
	for _, name := range names {
		l.named[name] = true
	}
	l.Values = values
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (l *loader) loadPlain(ctx context.Context, names []string) error {
	if err := l.files.prepareAll(ctx, names); err != nil {
		return err
	}
	for _, name := range names {
		if !l.addLong(name) {
			l.addFile(l.files.get(name), l.plain)
		}
	}
	l.plain.Partial = l.plain.Partial || len(names) > 1 && l.isExcerpt(names)
	return nil
}

// isExcerpt reports whether files were picked from among others, as a pre-commit hook picks those that changed.
func (l *loader) isExcerpt(names []string) bool {
	seen := map[string]bool{}
	for _, name := range names {
		if dir := path.Dir(name); l.direct[name] && !seen[dir] {
			seen[dir] = true
			for sibling := range l.files.entries(dir) {
				if MayHoldManifests(sibling) && sibling[0] != '.' && !l.named[path.Join(dir, sibling)] {
					return true
				}
			}
		}
	}
	return false
}

var (
	manifestKey  = regexp.MustCompile(`(?m)^\W{0,8}apiVersion"?\s*:`)
	templateMark = regexp.MustCompile(`(?m)(^|:|-)[ \t]*\{[{%]`)
)

// addFile adds the objects of a file that needs no rendering.
func (l *loader) addFile(f *file, unit *Unit) {
	if f.err != nil {
		l.addUnparsed(f, unit)
		return
	}
	reported := len(l.Problems) + len(l.Objects)
	for _, doc := range f.yaml.Documents {
		if braces := templateBraces(doc.Root); braces != nil && doc.Root.Get("apiVersion") != nil {
			l.Problems = append(l.Problems, Problem{Unavailable, written{file: f}.place(braces), outsideChart})
			continue
		}
		for _, o := range l.objectsIn(doc.Root, f.name, unit, written{file: f}) {
			if unit != l.plain || l.keepsPlain(o, f) {
				l.Objects = append(l.Objects, o)
			}
		}
	}
	if unit == l.plain && len(l.Problems)+len(l.Objects) == reported {
		delete(l.files.read, f.name)
	}
}

// keepsPlain reports whether what a plain file holds is an object, and notes if it may be only a part of one.
func (l *loader) keepsPlain(o *Object, f *file) bool {
	o.Fragment = l.isSpare(f.name)
	return !l.isStrayPatch(o, f)
}

const outsideChart = "the file is a template outside any chart"

// templateBraces finds an unquoted {{ x }}, which YAML reads as a mapping whose key is a mapping.
func templateBraces(n *yamldoc.Node) *yamldoc.Node {
	if n.Kind == yamldoc.Mapping && n.Style == yamldoc.Flow && len(n.Children) > 0 && n.Children[0].Kind == yamldoc.Mapping {
		return n
	}
	for _, child := range n.Children {
		if found := templateBraces(child); found != nil {
			return found
		}
	}
	return nil
}

func (l *loader) addUnparsed(f *file, unit *Unit) {
	// Other tools' YAML and JSON is not ours to judge.
	if unit == l.plain && !l.direct[f.name] && f.text != "" && !manifestKey.MatchString(f.text) {
		return
	}
	problem := f.problem()
	// A parser stumbles on a template's line or just after it. Braces elsewhere may be an alert's text.
	lines := strings.SplitN(f.text, "\n", problem.Place.Line+1)
	end := min(len(lines), problem.Place.Line)
	if slices.ContainsFunc(lines[max(0, end-2):end], templateMark.MatchString) {
		problem.Trouble, problem.Cause = Unavailable, outsideChart
	} else {
		unit.Partial = true
	}
	l.Problems = append(l.Problems, problem)
}

// objectsIn returns the object in a document, or those in a List.
func (l *loader) objectsIn(root *yamldoc.Node, name string, unit *Unit, where locator) []*Object {
	if !root.Is(yamldoc.Mapping) {
		return nil
	}
	o := newObject(root.Resolve(), name, unit, where)
	switch {
	case strings.HasSuffix(o.Kind, "List") && root.Get("items") != nil:
		return l.itemsOf(o)
	case o.Group == "kustomize.config.k8s.io", o.APIVersion == "builtin",
		o.Get("metadata", "annotations", "config.kubernetes.io/local-config").True(),
		o.Get("metadata", "annotations", "config.kubernetes.io/local-config").Text() == "true":
		return nil
	case o.APIVersion != "" && o.Kind != "":
		// Tools such as kind and kubeadm borrow the two keys for their configuration.
		if root.Get("metadata") == nil && root.Get("spec") == nil && (o.Kind == "Config" || strings.Contains(o.Group, ".")) {
			return nil
		}
		return []*Object{o}
	case o.APIVersion+o.Kind != "" && root.Get("metadata") != nil:
		missing := "kind"
		if o.APIVersion == "" {
			missing = "apiVersion"
		}
		l.Problems = append(l.Problems, Problem{NotAnObject, o.Get().Place(), fmt.Sprintf("%s has no %s", cmp.Or(o.String(), "the object"), missing)})
		unit.Partial = true
	}
	return nil
}

func (l *loader) itemsOf(list *Object) []*Object {
	var objects []*Object
	for _, item := range list.root.Get("items").Items() {
		objects = append(objects, l.itemOf(list, item)...)
	}
	return objects
}

func (l *loader) itemOf(list *Object, item *yamldoc.Node) []*Object {
	// The items of a typed list, such as a RoleList, need not repeat their type.
	if list.Kind != "List" && item.Is(yamldoc.Mapping) && item.Get("kind") == nil {
		o := newObject(item.Resolve(), list.File, list.Unit, list.locator)
		o.setType(list.APIVersion, strings.TrimSuffix(list.Kind, "List"))
		return []*Object{o}
	}
	return l.objectsIn(item, list.File, list.Unit, list.locator)
}

// isStrayPatch recognises a patch that lies by a kustomization which does not use it at present.
func (l *loader) isStrayPatch(o *Object, f *file) bool {
	if len(l.files.above(f.name, kustomizationFiles...)) == 0 {
		return false
	}
	needsSelector := o.Type == "Deployment" || o.Type == "StatefulSet" || o.Type == "DaemonSet"
	return needsSelector && !o.Get("spec", "selector").Exists() || o.Get("$patch").Exists() ||
		strings.HasPrefix(path.Base(path.Dir(f.name)), "patch") || patchName.MatchString(path.Base(f.name))
}

// isSpare reports whether a file lies below a kustomization that does not list it.
func (l *loader) isSpare(name string) bool {
	above := l.files.above(name, kustomizationFiles...)
	return len(above) > 0 && !slices.ContainsFunc(above, func(file string) bool {
		k := l.files.get(file).document("Kustomization")
		return k != nil && slices.ContainsFunc(k.Get("resources").Items(), func(entry Field) bool { return path.Join(path.Dir(file), entry.Text()) == name })
	})
}

var patchName = regexp.MustCompile(`(^|[-_.])patch(es)?[-_.]`)
