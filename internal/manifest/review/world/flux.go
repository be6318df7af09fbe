package world

import (
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// waits reports whether a Kustomization names something that its cluster does not have yet.
func (l *loader) waits(j job) bool {
	if j.object.Type != FluxKustomization {
		return false
	}
	return slices.ContainsFunc(j.object.Get("spec", "postBuild", "substituteFrom").Items(), func(ref Field) bool {
		k := j.link(ref, "")
		found := l.near(k)
		return k.kind == "ConfigMap" && (found == nil || k.closeness(found) == 0)
	})
}

// fluxOrigin returns where a path of a source is, or else why that is not known.
func (l *loader) fluxOrigin(j job, ref Field, dir string) (origin, string) {
	k := j.link(ref, "")
	if k.kind == "ExternalArtifact" {
		var generators []*unstructured.Unstructured
		for _, key := range slices.Sorted(maps.Keys(l.inFiles())) {
			if path.Dir(key) == "ArtifactGenerator" {
				// Of those with one name, the nearest counts.
				generators = append(generators, nearest(l.inFiles()[key], j.object).unstructured())
			}
		}
		var from gitops.Reference
		from, dir = gitops.CopiedFrom(generators, k.name.Text(), dir)
		k.kind, k.name = from.Kind, scalar(from.Name)
	}
	if k.kind != "GitRepository" || k.name.Text() == "" {
		return origin{}, "its source is not a Git repository"
	}
	from := origin{dir: dir, surely: k.isBootstrapped()}
	if o := l.source(k); o != nil {
		spec := gitops.As[gitops.Source](o.Get("spec").Value())
		from.url, from.revision, from.ignore, from.mixed = spec.URL, spec.Revision(), o.Get("spec", "ignore").Text(), o.Get("spec", "include").Len() > 0
		if spec.Ref.Tag != "" && from.revision == spec.Ref.Tag {
			from.revision = "refs/tags/" + from.revision
		}
	}
	return from, ""
}

func (l *loader) followKustomization(j job) {
	spec := j.object.Get("spec")
	at := spec.Get("path")
	// One with no source is a patch that nothing uses.
	if !spec.Get("sourceRef", "name").Exists() {
		return
	}
	unit := l.unitFor(j, at, "")
	if unit == nil {
		return
	}
	unit.keeps = spec.Get("prune").False() || spec.Get("suspend").True()
	unit.orphans = spec.Get("deletionPolicy").Text() == "Orphan"
	from, why := l.fluxOrigin(j, spec.Get("sourceRef"), at.Text())
	if why != "" {
		l.giveUp(unit, spec.Get("sourceRef"), why)
		return
	}
	f := folder{unit: unit, at: at, from: from, editor: spec, edits: gitops.As[gitops.Kustomization](spec.Value()).Edits(), recurse: true}
	dir, elsewhere := l.locate(unit, from, at)
	if dir == "" && !elsewhere {
		return
	}
	if dir == j.cluster && j.object.Unit.cluster == "" {
		l.whole[j.cluster] = true
	}
	if spec.Get("ignoreMissingComponents").True() && !elsewhere {
		f.edits.Components = slices.DeleteFunc(f.edits.Components, func(name string) bool { return !l.Exists(path.Join(dir, name)) })
	}
	ignored := source.ParsePatterns(from.ignore)
	if name := l.files.find(l.home.top, ".sourceignore"); name != "" && !elsewhere {
		ignored = append(source.ParsePatterns(l.Text(name)), ignored...)
	}
	f.skip = func(name string) bool {
		return path.Ext(name) == ".json" || ignored.Match(path.Join(gitops.FromRoot(from.dir), name))
	}
	variables := l.variablesOf(j)
	f.finish = func(objects []*Object) { l.substitute(objects, variables) }
	f.reached = !j.object.aside || variables.changed || l.reachesFile(path.Join(l.home.top, ".sourceignore"))
	l.apply(f, dir)
}

func (l *loader) followHelmRelease(j job) {
	spec := j.object.Get("spec")
	chart := spec.Get("chart", "spec")
	at, ref := chart.Get("chart"), chart.Get("sourceRef")
	if !ref.Get("name").Exists() {
		at, ref = spec.Get("chartRef"), spec.Get("chartRef")
	}
	if !ref.Get("name").Exists() {
		return
	}
	unit := l.unitFor(j, at, "")
	if unit == nil {
		return
	}
	r := &release{unit: unit, at: at, reached: !j.object.aside}
	if k := j.link(ref, ""); k.kind == "HelmChart" {
		if o := l.source(k); o != nil {
			r.needs(o, k)
			chart, ref = o.Get("spec"), o.Get("spec", "sourceRef")
		}
	}
	r.files = chart.Get("valuesFiles").Items()
	if chart.Get("valuesFile").Exists() {
		r.files = slices.Insert(r.files, 0, chart.Get("valuesFile"))
	}
	if l.findChart(j, r, ref, chart.Get("chart")) {
		l.gatherValues(j, r)
		l.install(r)
	}
}

// findChart gives a release its source, and reports whether the chart can be had from there.
func (l *loader) findChart(j job, r *release, ref, chart Field) bool {
	k := j.link(ref, "")
	o := l.source(k)
	l.findTop(j.object.File, origin{dir: chart.Text()})
	if k.kind == "GitRepository" {
		from, _ := l.fluxOrigin(j, ref, chart.Text())
		if dir, elsewhere := l.locate(r.unit, from, r.at); dir != "" {
			r.known = append(r.known, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": k.kind, "metadata": map[string]any{"name": k.name.Text()}, "spec": map[string]any{"url": ownAddress},
			}})
			return true
		} else if !elsewhere {
			return false
		}
	}
	switch {
	case o == nil:
		l.giveUp(r.unit, r.at, "its source is not defined in the repository")
	case l.Remotes == nil:
		l.giveUp(r.unit, r.at, needsHost("chart", o.Get("spec", "url").Text()))
	case Deferred(o.Get("spec", "url").Text() + chart.Text() + chart.Parent().Get("version").Text()):
		l.giveUp(r.unit, r.at, "its chart has a variable whose value is not known")
	default:
		r.needs(o, k)
		return true
	}
	return false
}

// needsHost leaves out all of an address but its host, as the rest may hold a token.
func needsHost(what, address string) string {
	_, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		rest = address
	}
	host, _, _ := strings.Cut(rest, "/")
	host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	if host == "" {
		return "its " + what + " is in no repository that Sluice reads"
	}
	return "its " + what + " is on " + host + ", which is not in --allow-remote-sources"
}

func (l *loader) gatherValues(j job, r *release) {
	spec := j.object.Get("spec")
	for _, ref := range spec.Get("valuesFrom").Items() {
		if k := j.link(ref, ""); k.kind == "ConfigMap" {
			if o := l.needConfigMap(k, ref); o != nil {
				r.needs(o, k)
				key := ref.Get("valuesKey").Or(scalar("values.yaml")).Text()
				if text := o.Get("data", key); text.Exists() && !ref.Get("targetPath").Exists() {
					r.inline = append(r.inline, l.valuesIn(text, key))
				}
			}
		}
	}
	r.inline = append(r.inline, spec.Get("values"))
}

// needConfigMap reports one that is not there, which a cluster's provisioning may well make.
func (l *loader) needConfigMap(k link, ref Field) *Object {
	o := l.configMap(k)
	if name := k.name.Text(); len(l.candidates(k)) == 0 && l.whole[k.cluster] && !ref.Get("optional").True() && !Deferred(name) {
		l.Faults = append(l.Faults, Fault{Kind: MissingValues, Field: k.name, Name: name, Message: "there is no ConfigMap " + name, Doubtful: true})
	}
	return o
}
