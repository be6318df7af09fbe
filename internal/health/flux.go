package health

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// fluxObject is a Kustomization or a HelmRelease.
type fluxObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Suspend         bool           `json:"suspend"`
		Wait            bool           `json:"wait"`
		HealthChecks    []any          `json:"healthChecks"`
		KubeConfig      map[string]any `json:"kubeConfig"`
		TargetNamespace string         `json:"targetNamespace"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration        int64              `json:"observedGeneration"`
		Conditions                []metav1.Condition `json:"conditions"`
		LastAppliedRevision       string             `json:"lastAppliedRevision"`
		LastAppliedOriginRevision string             `json:"lastAppliedOriginRevision"`
		LastAttemptedRevision     string             `json:"lastAttemptedRevision"`
		History                   []helmSnapshot     `json:"history"`
		Inventory                 struct {
			Entries []struct {
				ID      string `json:"id"`
				Version string `json:"v"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

type helmSnapshot struct {
	Version int64  `json:"version"`
	Status  string `json:"status"`
}

// Managed says where the workloads of a Kustomization or a HelmRelease are.
type Managed struct {
	// Members is the inventory, which older HelmReleases lack.
	Members []Member
	// Namespace is where a HelmRelease installs.
	Namespace string
	// Remote says that they are in another cluster.
	Remote bool
	// Awaited says that a Kustomization is Ready only once they are healthy.
	Awaited bool
}

// ManagedBy returns what a Kustomization or a HelmRelease manages.
func ManagedBy(live *unstructured.Unstructured) Managed {
	f, err := decode[fluxObject](live.Object)
	if err != nil {
		return Managed{}
	}
	managed := Managed{
		Namespace: cmp.Or(f.Spec.TargetNamespace, live.GetNamespace()),
		Remote:    f.Spec.KubeConfig != nil,
		Awaited:   f.Spec.Wait || len(f.Spec.HealthChecks) > 0,
	}
	for _, entry := range f.Status.Inventory.Entries {
		// Only the names of roles and bindings have more underscores.
		if id := strings.Split(entry.ID, "_"); len(id) == 4 {
			managed.Members = append(managed.Members, Member{Namespace: id[0], Name: id[1], Group: id[2], Kind: id[3], Version: entry.Version})
		}
	}
	return managed
}

// Kustomization judges a Flux Kustomization. Unless [Managed.Awaited] is set,
// Healthy only means applied, and the caller must judge the workloads too.
func Kustomization(live *unstructured.Unstructured, release Release) Verdict {
	return read(live, func(k *fluxObject) Verdict {
		// An OCI artifact names the commit that it was built from as its origin.
		at := cmp.Or(commitOf(k.Status.LastAppliedRevision), k.Status.LastAppliedOriginRevision, k.Status.LastAppliedRevision)
		applied, ready := release.in(at), k.condition("Ready")
		blocked := ready.Reason == "DependencyNotReady" || ready.Reason == "ArtifactFailed"
		switch {
		case k.Spec.Suspend && !applied:
			return verdict(Waiting, "is suspended at %s", brief(at))
		case !k.observed():
			return waiting(applied, "has a change that its controller has not seen yet")
		case ready.Status == metav1.ConditionFalse && blocked:
			return waiting(applied, "is held up by %s%s", ready.Reason, because(ready.Message))
		case ready.Status == metav1.ConditionFalse && release.in(k.Status.LastAttemptedRevision):
			return verdict(Failed, "failed with %s%s", ready.Reason, because(ready.Message))
		case !applied:
			return verdict(Waiting, "has applied %s, which does not carry the change in %s", brief(at), brief(release.Commit))
		case ready.Status == metav1.ConditionFalse:
			return verdict(Waiting, "is not ready (%s)%s", ready.Reason, because(ready.Message))
		case ready.Status != metav1.ConditionTrue:
			return waiting(true, "is reconciling")
		default:
			return verdict(Healthy, "is Ready at %s", brief(at))
		}
	})
}

// InValues reports whether a HelmRelease's inline values name the version of
// every image. Its revision is the chart's version, and says nothing of a commit.
func InValues(live *unstructured.Unstructured, images []image.Ref) bool {
	values, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "values")
	fields := FieldsOf(values)
	return !slices.ContainsFunc(images, func(img image.Ref) bool { return len(fields.Pinning([]image.Ref{img})) == 0 })
}

// ValuesFor returns the images' versions that a change to a file sets in a
// HelmRelease's inline values, as a change to that object.
func ValuesFor(live *unstructured.Unstructured, file Change, images []image.Ref) Change {
	change := Change{Set: Fields{}}
	for at, value := range file.Set.Pinning(images) {
		if inObject, ok := strings.CutPrefix(at, "["+identify(live.Object)+"]"); ok {
			change.Set[inObject] = value
		}
	}
	return change.Within(".spec.values")
}

// HelmRelease judges a Flux HelmRelease that is known to ask for the release.
func HelmRelease(live *unstructured.Unstructured) Verdict {
	return read(live, func(h *fluxObject) Verdict {
		var newest helmSnapshot
		if len(h.Status.History) > 0 {
			newest = slices.MaxFunc(h.Status.History, func(a, b helmSnapshot) int { return cmp.Compare(a.Version, b.Version) })
		}
		ready, released := h.condition("Ready"), h.condition("Released")
		remediated, stalled := h.condition("Remediated"), h.condition("Stalled")
		switch {
		case !h.observed() && h.Spec.Suspend:
			return verdict(Waiting, "is suspended")
		case !h.observed():
			return waiting(true, "has a change that its controller has not seen yet")
		case released.Status == metav1.ConditionFalse:
			return verdict(Failed, "failed with %s%s", released.Reason, because(released.Message))
		case remediated.Status == metav1.ConditionTrue && (released.Status != metav1.ConditionTrue || ready.Status == metav1.ConditionFalse):
			// Released stays true where it was the chart's tests that failed.
			return verdict(Failed, "was remediated, so its pods run an earlier release%s", because(remediated.Message))
		case stalled.Status == metav1.ConditionTrue:
			return verdict(Failed, "has stalled with %s%s", stalled.Reason, because(stalled.Message))
		case ready.Status == metav1.ConditionFalse:
			return waiting(newest.Status == "deployed", "is not ready (%s)%s", ready.Reason, because(ready.Message))
		case ready.Status != metav1.ConditionTrue:
			return waiting(true, "is reconciling")
		case newest.Status != "deployed":
			return verdict(Waiting, "has a newest Helm release that is %s", cmp.Or(newest.Status, "not recorded yet"))
		default:
			return verdict(Healthy, "is Ready, with Helm release %d deployed", newest.Version)
		}
	})
}

// observed also asks the Ready condition, since a reconcile that fails may leave
// the status's own generation behind.
func (f *fluxObject) observed() bool {
	return max(f.Status.ObservedGeneration, f.condition("Ready").ObservedGeneration) >= f.Metadata.Generation
}

// condition leaves out one that an earlier generation left behind.
func (f *fluxObject) condition(kind string) metav1.Condition {
	c := meta.FindStatusCondition(f.Status.Conditions, kind)
	if c == nil || c.ObservedGeneration != 0 && c.ObservedGeneration < f.Metadata.Generation {
		return metav1.Condition{}
	}
	return *c
}
