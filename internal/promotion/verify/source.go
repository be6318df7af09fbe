package verify

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Source is what Git gives an environment at the release's commit. An engine may
// rename the objects and move them, so it says what is expected of those that are
// found, and not that all will be.
type Source struct {
	// Dir is the environment's folder.
	Dir     string
	Objects []Object
	// Whole says that Objects are all that the environment renders.
	Whole bool
	// Unseen says why the objects cannot show the release's configuration, or is "".
	Unseen string
	// Pins are those that have the release's charts, and Replaced all that the objects had before it.
	Pins, Replaced chart.Pins
}

// Object is one rendered object. Its namespace may be empty.
type Object struct {
	kube.Ref
	// Images are the versions that it has of the release's images.
	Images []image.Ref
	// Charts are those of the release's that it installs.
	Charts []chart.Ref
	// Change is what the release does to it, as far as a live object can show that.
	Change health.Change
	// Changed says that the release changes it in any way.
	Changed bool
	// Hook marks a hook, and Engine an object that delivers others.
	Hook, Engine bool
}

// Rendering is an environment's objects.
type Rendering = []*unstructured.Unstructured

// unobserved kinds cannot show a change: Sluice reads no Secret for health, and
// Jobs and Pods may be gone once they have run.
var unobserved = []string{"Secret", "Job", "Pod"}

// NeedsEarlier reports whether [NewSource] has a use for earlier renderings. Images
// show in workloads by themselves, but not in the values of an engine's object.
func NeedsEarlier(release health.Release, after Rendering) bool {
	return release.Config || slices.ContainsFunc(after, func(object *unstructured.Unstructured) bool {
		return engines[object.GroupVersionKind().GroupKind()] != nil
	})
}

// NewSource describes a rendering of the release. Each of the earlier ones lacks all
// of the release or a part of it, and is empty if it could not be made.
func NewSource(release health.Release, dir string, whole bool, after Rendering, earlier ...Rendering) *Source {
	source := &Source{Dir: dir, Whole: whole}
	scaled, differs, shows := scaledIn(after), false, false
	for _, rendered := range after {
		object := Object{Ref: kube.RefOf(rendered), Hook: health.IsHook(rendered)}
		kind := groupKind(object.APIVersion, object.Kind)
		if object.Engine = engines[kind] != nil; object.Engine {
			object.Change = health.Change{Set: health.FieldsOf(rendered.Object).Pinning(release.Images)}.Within(".spec")
		} else if mayRun(kind) {
			object.Images = health.UsedBy(health.Images(rendered), release.Images)
		}
		for _, before := range earlier {
			was := counterpart(before, rendered)
			object.Changed = object.Changed || was == nil || !reflect.DeepEqual(was.Object, rendered.Object)
			if object.Engine || release.Config && !object.Hook && !slices.Contains(unobserved, object.Kind) {
				object.Change = object.Change.With(health.ObjectChange(was, rendered, scaled[object.Name]))
			}
		}
		differs, shows = differs || object.Changed, shows || object.Changed && !object.Change.Empty()
		source.Objects = append(source.Objects, object)
	}
	for _, before := range earlier {
		differs = differs || len(before) != len(after)
	}

	switch {
	case !release.Config || shows:
		return source
	case !whole:
		source.Unseen = "the environment cannot be rendered"
	case differs:
		source.Unseen = "it alters no field that Sluice can read back"
	}
	// The workloads must at least be those of this commit.
	for i, rendered := range after {
		if object := &source.Objects[i]; !object.Hook && !slices.Contains(unobserved, object.Kind) {
			object.Change = object.Change.With(health.TemplateOf(rendered))
		}
	}
	return source
}

func counterpart(objects Rendering, of *unstructured.Unstructured) *unstructured.Unstructured {
	if i := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return kube.RefOf(object) == kube.RefOf(of) }); i >= 0 {
		return objects[i]
	}
	return nil
}

// scaledIn returns the names of the workloads that an autoscaler, a Canary or a
// Rollout scales.
func scaledIn(objects Rendering) map[string]bool {
	scaled := map[string]bool{}
	for _, object := range objects {
		for _, field := range []string{"scaleTargetRef", "targetRef", "workloadRef"} {
			if ref, ok := referenceIn(object, field); ok {
				scaled[ref.Name] = true
			}
		}
	}
	return scaled
}

// find returns the rendered object that a live one is, or nil.
func (s *Source) find(live kube.Ref) *Object {
	var found *Object
	for i := range s.Objects {
		if object := &s.Objects[i]; object.isNamed(live) && (found == nil || object.Namespace == live.Namespace) {
			found = object
		}
	}
	return found
}

func (o *Object) isNamed(live kube.Ref) bool {
	return o.Name == live.Name && groupKind(o.APIVersion, o.Kind) == groupKind(live.APIVersion, live.Kind)
}

// Carries reports whether the object is given some of the release, or may pass it on.
func (o *Object) Carries(release health.Release) bool {
	return o.Engine || len(health.RunBy(release.Images, o.Images)) > 0 || release.Config && workloads[groupKind(o.APIVersion, o.Kind)] != nil
}

// mayBeIn reports whether Flux's message names, as KIND/NAMESPACE/NAME, an object that
// carries the release. Flux has no field for what it could not apply. Where no such
// object is known, any may be meant.
func (s *Source) mayBeIn(message string, release health.Release) bool {
	carriers := slices.DeleteFunc(slices.Clone(s.Objects), func(o Object) bool { return !o.Carries(release) })
	return len(carriers) == 0 || slices.ContainsFunc(carriers, func(o Object) bool {
		return slices.ContainsFunc(strings.Fields(message), func(word string) bool {
			return strings.HasPrefix(word, o.Kind+"/") && path.Base(strings.TrimRight(word, ":,")) == o.Name
		})
	})
}

// holds reports whether a folder or a file is the environment's.
func (s *Source) holds(name string) bool {
	return s.Dir == "." || strings.HasPrefix(path.Clean(name)+"/", s.Dir+"/")
}

// using leaves out the images that a whole rendering has no use for, such as that
// of a part which the environment's values turn off.
func (s *Source) using(images []image.Ref) []image.Ref {
	var rendered []image.Ref
	for _, object := range s.Objects {
		if !s.Whole || object.Engine {
			return images
		}
		rendered = append(rendered, object.Images...)
	}
	if used := health.UsedBy(images, rendered); len(used) > 0 {
		return used
	}
	return images
}
