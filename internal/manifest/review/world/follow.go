package world

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The types of the objects that tell an engine what to deploy.
const (
	FluxKustomization = "Kustomization.kustomize.toolkit.fluxcd.io"
	HelmRelease       = "HelmRelease.helm.toolkit.fluxcd.io"
	Application       = "Application.argoproj.io"
	ApplicationSet    = "ApplicationSet.argoproj.io"
)

// maxDepth bounds a chain of such objects, which a chart could go on making.
const maxDepth = 16

func isSync(name string) bool {
	return name == FluxKustomization || name == Application || name == ApplicationSet
}

// FaultKind says what stops an engine.
type FaultKind int

// The kinds of fault.
const (
	// MissingPath is a folder or a chart that its repository lacks.
	MissingPath FaultKind = iota
	// MissingSource is a source of Flux that nothing makes.
	MissingSource
	// MissingDependency is an entry of dependsOn that never becomes ready.
	MissingDependency
	// MissingValues is a file or a ConfigMap of values or variables that is not there.
	MissingValues
	// BadSubstitution is a variable that Flux cannot fill in.
	BadSubstitution
	// notFollowed is no fault, and ends as a [Problem].
	notFollowed
)

// Fault is something that Flux or Argo CD would trip over.
type Fault struct {
	Kind    FaultKind
	Field   Field
	Message string
	// Name is what is missing, and Known are the names of its like.
	Name  string
	Known []string
	// Doubtful is set where it may come from somewhere that was not seen.
	Doubtful bool
}

// job is an object to follow, and the name of the cluster that it is in.
type job struct {
	object  *Object
	cluster string
}

// follower is what a loader keeps to follow the engines.
type follower struct {
	queue []job
	// followed holds the jobs that are done, and examined counts the objects that were searched for releases.
	followed map[string]bool
	examined int
	// known holds the objects that an engine's object may name, and written those of them that are only in files.
	known, written map[string][]*Object
	// whole holds the clusters that deploy themselves, and open those with a part that was not rendered.
	whole, open map[string]bool
	// defaulted holds the kinds whose every object some patch completes.
	defaulted map[string]bool
	// plugins are the folders that Argo CD gives to a plugin.
	plugins []string
	home    home
}

// clusterOf names a cluster by the folder from which all of it is deployed.
func clusterOf(o *Object) string { return cmp.Or(o.Unit.cluster, o.Unit.Dir, path.Dir(o.File)) }

func (l *loader) enqueue(objects []*Object) {
	for _, o := range objects {
		if isSync(o.Type) && !o.Patch && !l.Deployed && l.Asked(o.File) {
			l.queue = append(l.queue, job{o, clusterOf(o)})
		}
	}
}

// followSyncs puts off a job that waits for what another may bring.
func (l *loader) followSyncs() {
	for len(l.queue) > 0 && l.ctx.Err() == nil {
		i := max(0, slices.IndexFunc(l.queue, func(j job) bool { return !l.waits(j) }))
		j := l.queue[i]
		l.queue = slices.Delete(l.queue, i, i+1)
		switch j.object.Type {
		case FluxKustomization:
			l.followKustomization(j)
		case Application:
			l.followApplication(j)
		default:
			l.followSet(j)
		}
	}
}

func (l *loader) followReleases() {
	for ; l.examined < len(l.Objects) && l.ctx.Err() == nil && !l.Deployed; l.examined++ {
		if o := l.Objects[l.examined]; o.Type == HelmRelease && !o.Patch && !l.dropped(o) && l.Asked(o.File) {
			l.followHelmRelease(job{o, clusterOf(o)})
			l.followSyncs()
		}
	}
}

// unitFor starts the unit of what an object deploys from a path. It returns nil if that has been followed.
func (l *loader) unitFor(j job, at Field, suffix string) *Unit {
	o := j.object
	name := fmt.Sprintf("%s: %s %s%s", j.cluster, o.Kind, path.Join(o.Namespace, o.Name), suffix)
	key := strings.Join([]string{name, o.File, at.Text()}, "\n")
	if l.followed[key] {
		return nil
	}
	// Files in one folder may be alternatives.
	if l.followed[name] {
		name += " in " + o.File
	}
	l.followed[key], l.followed[name] = true, true
	unit := &Unit{Dir: path.Dir(o.File), name: name, cluster: j.cluster, parent: o.Unit, sources: map[string]bool{}}
	if o.Unit.Dir == "" {
		unit.parent = &Unit{name: o.File}
	}
	if unit.depth = unit.parent.depth + 1; unit.depth > maxDepth {
		l.giveUp(unit, at, fmt.Sprintf("it is nested more than %d deep", maxDepth))
		return nil
	}
	return unit
}

// giveUp lists a unit that is not rendered, through no fault of its own.
func (l *loader) giveUp(unit *Unit, at Field, why string) {
	l.unbuilt[unit.id()] = true
	l.open[unit.cluster] = l.open[unit.cluster] || at.Object.Type != HelmRelease
	l.note(at, "what it deploys is not rendered: "+why)
}

func (l *loader) note(at Field, text string) {
	l.Faults = append(l.Faults, Fault{Kind: notFollowed, Field: at, Message: at.Object.String() + ": " + text})
}

// deployed takes up what a unit has added to the world since it had a number of objects.
func (l *loader) deployed(unit *Unit, since int) {
	objects := slices.DeleteFunc(slices.Clone(l.Objects[since:]), func(o *Object) bool { return o.Unit != unit })
	l.learn(objects)
	if !l.unbuilt[unit.id()] {
		l.enqueue(objects)
	}
}

func (o *Object) unstructured() *unstructured.Unstructured {
	fields, _ := o.Data().(map[string]any)
	return &unstructured.Unstructured{Object: fields}
}
