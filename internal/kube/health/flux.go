package health

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// fluxObject has what all of Flux's kinds share.
type fluxObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Suspend         bool           `json:"suspend"`
		KubeConfig      map[string]any `json:"kubeConfig"`
		TargetNamespace string         `json:"targetNamespace"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration     int64              `json:"observedGeneration"`
		Conditions             []metav1.Condition `json:"conditions"`
		LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
		Inventory              struct {
			Entries []struct {
				ID      string `json:"id"`
				Version string `json:"v"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

type fluxReference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// source returns the object that fetches commits, or nothing for a chart or a bucket.
func (r fluxReference) source(namespace string) Member {
	if r.Kind != "GitRepository" && r.Kind != "OCIRepository" {
		return Member{}
	}
	return Member{APIVersion: "source.toolkit.fluxcd.io/v1", Kind: r.Kind, Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

const suspended = "is suspended; someone must resume it"

// fluxWaits are the reasons for Ready=False that are no result of an attempt.
var fluxWaits = []string{"DependencyNotReady", "ArtifactFailed", "SourceNotReady", "AccessDenied", "HealthCheckCanceled"}

// condition is not told apart by its generation. Flux patches a condition onto the
// latest object, so an old result can carry a new one.
func (f *fluxObject) condition(kind string) metav1.Condition {
	if c := meta.FindStatusCondition(f.Status.Conditions, kind); c != nil {
		return *c
	}
	return metav1.Condition{}
}

func (f *fluxObject) managed() Managed {
	managed := Managed{Namespace: f.Spec.TargetNamespace, Remote: f.Spec.KubeConfig != nil}
	for _, entry := range f.Status.Inventory.Entries {
		// Only the names of roles and bindings have more underscores.
		if id := strings.Split(entry.ID, "_"); len(id) == 4 {
			version := schema.GroupVersion{Group: id[2], Version: entry.Version}
			managed.Members = append(managed.Members, Member{APIVersion: version.String(), Kind: id[3], Namespace: id[0], Name: id[1]})
		}
	}
	return managed
}

// deliverFlux applies a rule to an object's shared fields and its own.
func deliverFlux[T any](live *unstructured.Unstructured, q Inquiry, rule func(*fluxObject, *T) Delivery) Delivery {
	return deliver(live, func(f *fluxObject) Delivery {
		own, err := decode[T](live.Object)
		if err != nil {
			return Delivery{Verdict: verdict(Unknown, "cannot be read: %v", err)}
		}
		d := rule(f, own)
		switch {
		case !f.Spec.Suspend:
		case d.State == Healthy && !q.Config:
			// Its old results get each new generation, so only the workloads can tell.
			d.Stage, d.Hold = NotBegun, suspended
		default:
			d = Delivery{Verdict: needsPerson(suspended)}
		}
		return d
	})
}

// staleFailure is the delivery of an object that has not looked since it failed in an earlier attempt.
func staleFailure(ready metav1.Condition) Delivery {
	return Delivery{Stale: true, Verdict: verdict(Undelivered, "has not looked again since it failed with %s before this attempt", ready.Reason)}
}

// Answered reports whether one of Flux's objects has handled a request to look that
// was made at that time or later.
func Answered(live *unstructured.Unstructured, asked time.Time) bool {
	f, _ := decode[fluxObject](live.Object)
	handled, err := time.Parse(time.RFC3339Nano, f.Status.LastHandledReconcileAt)
	return err == nil && !handled.Before(asked)
}

// FluxHealth returns the result of Flux's last health check of what an object
// manages. It is Healthy if there was none.
func FluxHealth(live *unstructured.Unstructured) Verdict {
	return read(live, func(f *fluxObject) Verdict {
		if healthy := f.condition("Healthy"); healthy.Status == metav1.ConditionFalse {
			return verdict(Waiting, "has an object that is not healthy%s", because(healthy.Message))
		}
		return verdict(Healthy, "reports nothing unhealthy")
	})
}

// Source says what keeps one of Flux's sources from fetching. It is
// Healthy if nothing does.
func Source(live *unstructured.Unstructured) Verdict {
	return read(live, func(f *fluxObject) Verdict {
		switch ready := f.condition("Ready"); {
		case f.Spec.Suspend:
			return needsPerson(suspended)
		case ready.Status == metav1.ConditionFalse:
			return verdict(Undelivered, "is not ready (%s)%s", ready.Reason, because(ready.Message))
		default:
			return verdict(Healthy, "is fetching")
		}
	})
}

type kustomization struct {
	Spec struct {
		Path      string        `json:"path"`
		SourceRef fluxReference `json:"sourceRef"`
	} `json:"spec"`
	Status struct {
		LastAppliedRevision       string `json:"lastAppliedRevision"`
		LastAppliedOriginRevision string `json:"lastAppliedOriginRevision"`
		LastAttemptedRevision     string `json:"lastAttemptedRevision"`
		History                   []struct {
			Metadata struct {
				Revision       string `json:"revision"`
				OriginRevision string `json:"originRevision"`
			} `json:"metadata"`
		} `json:"history"`
	} `json:"status"`
}

// revisions returns the last revision that was applied and found healthy, and the
// last that was tried. An OCI artifact stands for the commit that it was built from.
func (k *kustomization) revisions() (applied, attempted string) {
	origins := map[string]string{k.Status.LastAppliedRevision: k.Status.LastAppliedOriginRevision}
	for _, run := range k.Status.History {
		origins[run.Metadata.Revision] = cmp.Or(origins[run.Metadata.Revision], run.Metadata.OriginRevision)
	}
	origin := func(revision string) string {
		if revisionForm.MatchString(revision) {
			return revision
		}
		return cmp.Or(origins[revision], revision)
	}
	return origin(k.Status.LastAppliedRevision), origin(k.Status.LastAttemptedRevision)
}

// KustomizationManages returns what a Flux Kustomization manages.
func KustomizationManages(live *unstructured.Unstructured) Managed {
	f, _ := decode[fluxObject](live.Object)
	k, _ := decode[kustomization](live.Object)
	managed := f.managed()
	managed.Paths, managed.Source = []string{path.Join(".", k.Spec.Path)}, k.Spec.SourceRef.source(live.GetNamespace())
	return managed
}

// KustomizationTracking says how a Kustomization stands to the release's branch.
func KustomizationTracking(live *unstructured.Unstructured, release Release) Tracking {
	k, _ := decode[kustomization](live.Object)
	applied, attempted := k.revisions()
	for _, revision := range []string{applied, attempted} {
		if ref, _ := parseRevision(revision); release.isBranch(ref) && release.relate(revision) != Foreign {
			return TracksBranch
		}
	}
	if applied != "" && !revisionForm.MatchString(applied) {
		return TracksNoCommit
	}
	return TracksOther
}

// Kustomization tells what Flux has done with a release. It does not wait for
// Flux's own health checks of an image release, which cover other workloads too.
func Kustomization(live *unstructured.Unstructured, q Inquiry) Delivery {
	return deliverFlux(live, q, func(f *fluxObject, k *kustomization) Delivery {
		applied, attempted := k.revisions()
		ready := f.condition("Ready")
		// Only a reconcile that succeeds moves the status's generation.
		observed := f.Status.ObservedGeneration >= f.Metadata.Generation
		succeeded := observed && (!q.ByCommit || q.in(applied))
		failure := verdict(Failed, "failed with %s%s", ready.Reason, because(ready.Message))
		// An image that Flux has applied, or is about to, shows in the workloads.
		shows := !q.Config && f.Spec.KubeConfig == nil
		checking := shows && f.condition("Healthy").Status == metav1.ConditionUnknown && f.Status.Inventory.Entries != nil

		switch failed := ready.Status == metav1.ConditionFalse; {
		case succeeded && (q.ByCommit || ready.Status == metav1.ConditionTrue):
			// What has happened since is somebody else's.
			return Delivery{Stage: Done, Verdict: verdict(Healthy, "has applied %s", brief(applied))}
		case failed && slices.Contains(fluxWaits, ready.Reason):
			return Delivery{Verdict: verdict(Undelivered, "is held up by %s%s", ready.Reason, because(ready.Message))}
		case q.ByCommit && !q.in(attempted):
			return Delivery{Verdict: verdict(Undelivered, "has applied %s, which does not carry the change in %s", brief(applied), brief(q.Commit))}
		case ready.Status == metav1.ConditionUnknown && checking:
			return Delivery{Stage: Begun, Verdict: verdict(Healthy, "has applied %s", brief(attempted))}
		case ready.Status == metav1.ConditionUnknown, ready.Status == metav1.ConditionTrue && observed:
			// Flux writes Ready a moment before the revision that it is about.
			return Delivery{Stage: Begun, Verdict: verdict(Waiting, "is reconciling")}
		case !failed || ready.ObservedGeneration < f.Metadata.Generation:
			return Delivery{Verdict: verdict(Undelivered, "has a change that its controller has not seen yet")}
		case q.stale(ready.LastTransitionTime.Time) && !q.Answered:
			return staleFailure(ready)
		case ready.Reason == "BuildFailed" && !q.Config:
			return Delivery{Verdict: needsPerson("cannot build %s, which an image's version does not cause%s", brief(attempted), because(ready.Message))}
		case ready.Reason == "HealthCheckFailed" && shows:
			return Delivery{Stage: Done, Complaint: failure.Message, Verdict: verdict(Healthy, "has applied %s, though another of its objects is not healthy", brief(attempted))}
		case shows:
			return Delivery{Stage: Begun, Verdict: failure, Refusal: ready.Message}
		default:
			return Delivery{Stage: Begun, Verdict: failure}
		}
	})
}
