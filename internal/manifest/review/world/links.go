package world

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
)

func isFlux(o *Object) bool { return strings.HasSuffix(o.Group, ".fluxcd.io") }

// learn notes the objects that one of Flux's may name.
func (l *loader) learn(objects []*Object) {
	for _, o := range objects {
		if (o.Type == "ConfigMap" || isFlux(o)) && !o.Patch {
			l.known[o.Kind+"/"+o.Name] = append(l.known[o.Kind+"/"+o.Name], o)
		}
	}
}

// link is a reference from one of Flux's objects.
type link struct {
	job
	kind, namespace string
	name            Field
}

func (j job) link(ref Field, kind string) link {
	return link{j, cmp.Or(kind, ref.Get("kind").Text()), cmp.Or(ref.Get("namespace").Text(), j.object.Namespace), ref.Get("name")}
}

func (k link) fits(o *Object) bool {
	return o.within(k.namespace) || Deferred(o.Namespace+k.namespace)
}

// beside reports whether an object is surely in the cluster of a link.
func (k link) beside(o *Object) bool {
	return o.Unit == k.object.Unit && o.Unit.Dir != "" || clusterOf(o) == k.cluster || o.Unit.cluster == "" && gitops.Within(k.cluster, clusterOf(o))
}

func (l *loader) candidates(k link) []*Object { return l.known[k.kind+"/"+k.name.Text()] }

// closeness is 2 for an object that is applied with a link's own, 1 for one that an
// engine applies to its cluster, and 0 for one that only lies below that cluster's folder.
func (k link) closeness(o *Object) int {
	switch {
	case o.Beside(k.object):
		return 2
	case o.Unit.cluster != "":
		return 1
	}
	return 0
}

// near returns what a link names in its own cluster, or nil.
func (l *loader) near(k link) (found *Object) {
	for _, o := range l.candidates(k) {
		if k.fits(o) && k.beside(o) && (found == nil || k.closeness(o) > k.closeness(found)) {
			found = o
		}
	}
	return found
}

// configMap returns the one that a link names. One that is not in its cluster must have no namesake.
func (l *loader) configMap(k link) *Object {
	if all := l.candidates(k); len(all) == 1 && k.fits(all[0]) && (all[0].Unit.cluster == "" || k.object.Unit.cluster == "") {
		return all[0]
	}
	found := l.near(k)
	l.unsure = l.unsure || found == nil && !k.object.aside
	return found
}

// source returns the source that a link names, from wherever in the repository, or nil.
func (l *loader) source(k link) *Object {
	if o := l.near(k); o != nil {
		return o
	}
	all := slices.Concat(l.candidates(k), l.inFiles()[k.kind+"/"+k.name.Text()])
	// A patch of a source says too little.
	all = slices.DeleteFunc(all, func(o *Object) bool {
		return !o.Get("spec", "url").Or(o.Get("spec", "chart")).Or(o.Get("spec", "bucketName")).Exists()
	})
	if len(all) == 0 {
		return nil
	}
	return nearest(all, k.object)
}

func nearest(all []*Object, to *Object) *Object {
	return slices.MaxFunc(all, func(a, b *Object) int { return sharedFolders(a.File, to.File) - sharedFolders(b.File, to.File) })
}

// inFiles returns Flux's objects as they are written anywhere in the repository.
func (l *loader) inFiles() map[string][]*Object {
	if l.written != nil {
		return l.written
	}
	l.written = map[string][]*Object{}
	names := slices.Collect(maps.Keys(l.named))
	if l.Repository != nil {
		names = append(names, l.Repository()...)
	}
	aside := loader{World: &World{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		f := l.files.read[name]
		if f == nil && MayHoldManifests(name) {
			// UTF-16 has zeros between the letters.
			if data, err := l.files.content(name); err == nil && (bytes.Contains(data, []byte(".fluxcd.io/")) || bytes.IndexByte(data, 0) >= 0) {
				f = parseFile(name, data)
			}
		}
		if f == nil || f.err != nil {
			continue
		}
		for _, doc := range f.yaml.Documents {
			for _, o := range aside.objectsIn(doc.Root, name, &Unit{}, written{file: f}) {
				if isFlux(o) {
					l.written[o.Kind+"/"+o.Name] = append(l.written[o.Kind+"/"+o.Name], o)
				}
			}
		}
	}
	return l.written
}

// checkLinks reports what Flux's objects name and nothing makes.
func (l *loader) checkLinks() {
	for _, o := range l.Objects {
		if l.Deployed || o.aside || o.Patch || !isFlux(o) || l.dropped(o) {
			continue
		}
		j, spec := job{o, clusterOf(o)}, o.Get("spec")
		if o.Type == FluxKustomization || o.Type == HelmRelease || o.Kind == "HelmChart" {
			for _, ref := range []Field{spec.Get("sourceRef"), spec.Get("chart", "spec", "sourceRef"), spec.Get("chartRef")} {
				if k := j.link(ref, ""); !k.isBootstrapped() && k.kind != "ExternalArtifact" {
					l.checkLink(MissingSource, k)
				}
			}
		}
		if o.Type == FluxKustomization || o.Type == HelmRelease {
			for _, ref := range spec.Get("dependsOn").Items() {
				l.checkDependency(j.link(ref, o.Kind))
			}
		}
	}
}

func (k link) isBootstrapped() bool {
	return k.name.Text() == bootstrapped && slices.Contains([]string{"GitRepository", "OCIRepository", "Kustomization"}, k.kind)
}

func (l *loader) checkDependency(k link) {
	if !k.isBootstrapped() {
		l.checkLink(MissingDependency, k)
	}
	seen := map[*Object]bool{}
	for todo := []link{k}; len(todo) > 0; todo = todo[1:] {
		next := l.near(todo[0])
		if next == nil || seen[next] {
			continue
		}
		if seen[next] = true; next.Name == k.object.Name && next.Namespace == k.object.Namespace {
			l.Faults = append(l.Faults, Fault{Kind: MissingDependency, Field: k.name, Message: "through " + k.name.Text() + " it depends on itself"})
			return
		}
		for _, ref := range next.Get("spec", "dependsOn").Items() {
			todo = append(todo, job{next, k.cluster}.link(ref, k.kind))
		}
	}
}

func (l *loader) checkLink(kind FaultKind, k link) {
	name := k.name.Text()
	if name == "" || k.kind == "" || Deferred(name) || l.near(k) != nil {
		return
	}
	fault := Fault{Kind: kind, Field: k.name, Name: name, Doubtful: l.open[k.cluster]}
	all := l.candidates(k)
	switch i := slices.IndexFunc(all, k.beside); {
	case i >= 0:
		fault.Message = k.kind + " " + name + " is in the namespace " + all[i].Namespace + ", and is sought in " + k.namespace
		// Until an engine has applied both, it may still move them.
		fault.Doubtful = fault.Doubtful || all[i].Unit.cluster == "" && all[i].Unit.Dir != k.object.Unit.Dir
	case len(all)+len(l.inFiles()[k.kind+"/"+name]) == 0:
		fault.Message = "there is no " + k.kind + " " + name
		// A repository that deploys nothing through Flux itself is a part of one that does.
		governs := false
		for key := range l.inFiles() {
			if path.Dir(key) == k.kind {
				fault.Known = append(fault.Known, path.Base(key))
			}
			// A variable may give any name.
			fault.Doubtful = fault.Doubtful || path.Dir(key) == k.kind && Deferred(key) && !l.whole[k.cluster]
			governs = governs || path.Dir(key) == "Kustomization"
		}
		slices.Sort(fault.Known)
		fault.Doubtful = fault.Doubtful || !governs && (kind == MissingDependency || len(fault.Known) == 0)
	case l.whole[k.cluster] && !l.open[k.cluster]:
		fault.Message, fault.Doubtful = "nothing deploys "+k.kind+" "+name+" from "+k.cluster, true
	default:
		return
	}
	l.Faults = append(l.Faults, fault)
}
