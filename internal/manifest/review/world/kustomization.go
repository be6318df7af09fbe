package world

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

var kustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Kustomization is a kustomization or a component. Its Object is the file.
type Kustomization struct {
	*Object
	Dir        string
	References []Reference
	Patches    []*Patch
	// Built is set once a build that includes it has succeeded, and Hollow if
	// that had a resource file with nothing in it yet, as before flux bootstrap.
	Built, Hollow bool

	// children are the kustomizations that it includes, and resources the files of objects.
	children  []*Kustomization
	resources []string
	included  bool
	// images are the names of the images in the builds that it is part of, before and after them.
	images map[string]bool
	// broken is set where a cause of failure is already known, and needs no build to find it.
	broken bool
}

// Reference is a file, folder or address that a kustomization names.
type Reference struct {
	Field Field
	// Path is relative to the root of the repository, and empty for a remote source.
	Path    string
	Missing bool

	// excuse says why it is not here, where that is no fault.
	excuse string
}

// Patch is an entry of patches, patchesStrategicMerge or patchesJson6902.
type Patch struct {
	Entry Field
	// Matched is set once its target has been seen in a build.
	Matched bool

	layers []layer
}

// kustomization reads a kustomization and those that it includes. It returns nil for one that does not parse.
func (l *loader) kustomization(name string) *Kustomization {
	if k, seen := l.kustomizations[name]; seen {
		return k
	}
	f := l.files.get(name)
	l.kustomizations[name] = nil
	if f.err != nil {
		l.addUnparsed(f, &Unit{})
	}
	document := f.document("Kustomization")
	if document == nil {
		return nil
	}
	k := &Kustomization{Object: document, Dir: path.Dir(name), images: map[string]bool{}}
	l.kustomizations[name] = k
	for _, key := range []string{"resources", "bases", "components"} {
		for _, entry := range k.Get(key).Items() {
			l.include(k, entry)
		}
	}
	for _, key := range []string{"patchesStrategicMerge", "patches", "patchesJson6902"} {
		for _, entry := range k.Get(key).Items() {
			k.Patches = append(k.Patches, l.patch(k, entry))
		}
	}
	l.referToOthers(k)
	return k
}

// refer records a reference, and returns its path if it is there.
func (l *loader) refer(k *Kustomization, entry Field, target string) string {
	if target == "" || strings.Contains(target, "\n") {
		return ""
	}
	r := Reference{Field: entry}
	if !render.IsRemote(target) || l.Exists(path.Join(k.Dir, target)) {
		r.Path = path.Join(k.Dir, target)
		r.excuse = l.excuse(k, entry, r.Path)
		r.Missing = r.excuse == "" && !l.Exists(r.Path)
	}
	k.References = append(k.References, r)
	if r.Path == "" || r.Missing || r.excuse != "" {
		k.broken = k.broken || r.Path != "" || l.Remotes == nil
		return ""
	}
	return r.Path
}

func (l *loader) include(k *Kustomization, entry Field) {
	name := l.refer(k, entry, entry.Text())
	if name == "" {
		return
	}
	if mode, _ := l.files.stat(name); !mode.IsDir() {
		k.resources = append(k.resources, name)
		k.broken = k.broken || l.files.get(name).err != nil
		return
	}
	if resolved, _, err := render.Resolve(l.files.fsys, name); err == nil {
		name = resolved
	}
	if file := l.files.find(name, kustomizationFiles...); file != "" {
		if child := l.kustomization(file); child != nil {
			k.children = append(k.children, child)
		} else if l.files.get(file).err != nil {
			k.broken = true
		}
	}
}

func (l *loader) referToOthers(k *Kustomization) {
	for _, key := range []string{"crds", "configurations", "generators", "transformers", "validators"} {
		for _, entry := range k.Get(key).Items() {
			l.refer(k, entry, entry.Text())
		}
	}
	for _, entry := range append(k.Get("replacements").Items(), k.Get("openapi")) {
		l.refer(k, entry.Get("path"), entry.Get("path").Text())
	}
	for _, generator := range slices.Concat(k.Get("configMapGenerator").Items(), k.Get("secretGenerator").Items()) {
		for _, entry := range slices.Concat(generator.Get("files").Items(), generator.Get("envs").Items(), []Field{generator.Get("env")}) {
			l.refer(k, entry, entry.Text()[strings.IndexByte(entry.Text(), '=')+1:])
		}
	}
}

func (l *loader) patch(k *Kustomization, entry Field) *Patch {
	p := &Patch{Entry: entry}
	var where written
	var parsed *yamldoc.File
	if inline := entry.Get("patch").Or(entry); strings.Contains(inline.Text(), ":") && !render.IsRemote(inline.Text()) {
		// Kustomize reports an inline patch that does not parse.
		parsed, _ = yamldoc.Parse([]byte(inline.Text()))
		where = written{file: l.files.get(k.File), within: inline.node.Resolve(), inner: parsed}
	} else if name := l.refer(k, entry.Get("path").Or(entry), entry.Get("path").Or(entry).Text()); name != "" {
		where.file = l.files.get(name)
		if parsed = where.file.yaml; where.file.err != nil {
			l.Problems, k.broken = append(l.Problems, where.file.problem()), true
		}
	}
	if parsed != nil {
		p.layers = layersIn(parsed, layer{written: where})
	}
	return p
}

// layersIn returns the layers of a patch, each placed like the given one.
func layersIn(parsed *yamldoc.File, like layer) (layers []layer) {
	for _, doc := range parsed.Documents {
		if doc.Root.Is(yamldoc.Mapping) {
			layers = append(layers, layer{written: like.written, at: like.at, root: doc.Root})
		}
		for _, operation := range doc.Root.Items() {
			if value := operation.Get("value"); value != nil && operation.Get("op").Text() != "test" {
				layers = append(layers, layer{written: like.written, at: like.at, root: value, pointer: splitPointer(operation.Get("path").Text())})
			}
		}
	}
	return layers
}

func splitPointer(pointer string) []string {
	parts := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(part, "~1", "/"), "~0", "~")
	}
	return parts
}

// layersFor returns what the patch lays over a built object.
func (p *Patch) layersFor(o *Object) []layer {
	if p.Entry.Get("target").Exists() {
		if p.targets(o) {
			return p.layers
		}
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.layers), func(l layer) bool {
		name := l.root.Get("metadata").Get("name").Text()
		return l.root.Get("kind").Text() != o.Kind || !strings.Contains(o.Name, name) && name != o.sourceName || !strings.Contains(name, o.sourceName)
	})
}

// targets judges by the finished object, as the one that the patch saw is gone.
// So it takes any name between the source's and the last, and any namespace.
func (p *Patch) targets(o *Object) bool {
	target := p.Entry.Get("target")
	matches := func(key string, values ...string) bool {
		text := target.Get(key).Text()
		if text == "" || slices.Contains(values, text) {
			return true
		}
		pattern, err := regexp.Compile("^(?:" + text + ")$")
		return err != nil || slices.ContainsFunc(values, pattern.MatchString)
	}
	selects := func(key, field string) bool {
		selector, err := labels.Parse(target.Get(key).Text())
		return err != nil || selector.Matches(labels.Set(o.Get("metadata", field).Map()))
	}
	name := target.Get("name").Text()
	between := strings.Contains(o.Name, name) && strings.Contains(name, o.sourceName)
	return matches("kind", o.Kind) && matches("group", o.Group) && matches("version", path.Base(o.APIVersion)) &&
		(between || matches("name", o.sourceName, o.Name)) && selects("labelSelector", "labels") && selects("annotationSelector", "annotations")
}

// tree returns k and all that it includes, innermost first.
func (k *Kustomization) tree() []*Kustomization {
	var all []*Kustomization
	seen := map[*Kustomization]bool{}
	var visit func(*Kustomization)
	visit = func(k *Kustomization) {
		if !seen[k] {
			seen[k] = true
			for _, child := range k.children {
				visit(child)
			}
			all = append(all, k)
		}
	}
	visit(k)
	return all
}

// remote reports whether it names a remote source.
func (k *Kustomization) remote() bool {
	return slices.ContainsFunc(k.References, func(r Reference) bool { return r.Path == "" })
}

// HasImage reports whether a build that it is part of has an image of that name.
func (k *Kustomization) HasImage(name string) bool { return k.images[name] }

// IsComponent reports whether it can be built only as part of another.
func (k *Kustomization) IsComponent() bool { return k.Get("kind").Text() == "Component" }
