package health

import (
	"cmp"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

type helmRelease struct {
	Spec struct {
		ValuesFrom []fluxReference `json:"valuesFrom"`
		ChartRef   fluxReference   `json:"chartRef"`
		Chart      struct {
			Spec struct {
				Chart       string        `json:"chart"`
				SourceRef   fluxReference `json:"sourceRef"`
				ValuesFiles []string      `json:"valuesFiles"`
			} `json:"spec"`
		} `json:"chart"`
	} `json:"spec"`
	Status struct {
		LastAttemptedGeneration int64          `json:"lastAttemptedGeneration"`
		LastAttemptedRevision   string         `json:"lastAttemptedRevision"`
		History                 []helmSnapshot `json:"history"`
	} `json:"status"`
}

type helmSnapshot struct {
	Version      int64       `json:"version"`
	Status       string      `json:"status"`
	ChartName    string      `json:"chartName"`
	ChartVersion string      `json:"chartVersion"`
	LastDeployed metav1.Time `json:"lastDeployed"`
}

func (h *helmRelease) newest() helmSnapshot {
	if len(h.Status.History) == 0 {
		return helmSnapshot{}
	}
	return slices.MaxFunc(h.Status.History, func(a, b helmSnapshot) int { return cmp.Compare(a.Version, b.Version) })
}

// The labels that Flux puts on what a HelmRelease installs.
const (
	HelmNameLabel      = "helm.toolkit.fluxcd.io/name"
	HelmNamespaceLabel = "helm.toolkit.fluxcd.io/namespace"
)

// HelmReleaseManages returns what a Flux HelmRelease manages. It has no inventory
// before its first install has succeeded, nor in Flux's older versions.
func HelmReleaseManages(live *unstructured.Unstructured) Managed {
	f, _ := decode[fluxObject](live.Object)
	h, _ := decode[helmRelease](live.Object)
	managed := f.managed()
	managed.Namespace = cmp.Or(managed.Namespace, live.GetNamespace())
	labelled := func(apiVersion, kind string) Member {
		origin := labels.Set{HelmNameLabel: live.GetName(), HelmNamespaceLabel: live.GetNamespace()}
		return Member{APIVersion: apiVersion, Kind: kind, Namespace: managed.Namespace, LabelSelector: origin.String()}
	}
	if len(managed.Members) == 0 {
		managed.Members = []Member{
			labelled("apps/v1", "Deployment"), labelled("apps/v1", "StatefulSet"), labelled("apps/v1", "DaemonSet"), labelled("batch/v1", "CronJob"),
			labelled("argoproj.io/v1alpha1", "Rollout"), labelled("flagger.app/v1beta1", "Canary"),
		}
	}
	managed.Hooks = []Member{labelled("batch/v1", "Job")}
	for _, from := range h.Spec.ValuesFrom {
		managed.ValuesFrom = append(managed.ValuesFrom, Member{APIVersion: "v1", Kind: from.Kind, Namespace: live.GetNamespace(), Name: from.Name})
	}
	if chart := h.Spec.Chart.Spec; chart.SourceRef.Kind == "GitRepository" {
		managed.Source, managed.Chart = chart.SourceRef.source(live.GetNamespace()), path.Join(".", chart.Chart)
		for _, file := range chart.ValuesFiles {
			managed.Paths = append(managed.Paths, path.Join(".", file))
		}
	} else if from := chart.SourceRef; from.Kind == "HelmRepository" {
		managed.ChartSource = Member{APIVersion: "source.toolkit.fluxcd.io/v1", Kind: from.Kind, Namespace: cmp.Or(from.Namespace, live.GetNamespace()), Name: from.Name}
	} else {
		managed.ChartSource = h.Spec.ChartRef.source(live.GetNamespace())
	}
	return managed
}

// UpgradedSince reports whether a HelmRelease has made a Helm release after that time.
func UpgradedSince(live *unstructured.Unstructured, t time.Time) bool {
	h, _ := decode[helmRelease](live.Object)
	return h.newest().LastDeployed.After(t)
}

// HelmRelease tells what Flux has done with a HelmRelease's present spec. It
// reports no commit, so the caller must know by other means that this has the release.
func HelmRelease(live *unstructured.Unstructured, q Inquiry) Delivery {
	return deliverFlux(live, q, func(f *fluxObject, h *helmRelease) Delivery {
		observed := f.Status.ObservedGeneration >= f.Metadata.Generation
		// Released=False stays when the next upgrade begins, so only Ready says that one has failed.
		ready, newest := f.condition("Ready"), h.newest()
		// A source can bring another chart with no change to the HelmRelease.
		tried, deployed := hasVersions(h.Status.LastAttemptedRevision, q.Installs), hasVersions(newest.ChartVersion, q.Installs)
		switch failed := ready.Status == metav1.ConditionFalse; {
		case failed && slices.Contains(fluxWaits, ready.Reason) && (!observed || !deployed || newest.Status != "deployed" || f.condition("Released").Status != metav1.ConditionTrue):
			return Delivery{Verdict: verdict(Undelivered, "is held up by %s%s", ready.Reason, because(ready.Message))}
		case failed && slices.Contains(fluxWaits, ready.Reason), observed && ready.Status == metav1.ConditionTrue && newest.Status == "deployed" && deployed:
			if len(q.Installs) > 0 {
				return Delivery{Stage: Done, Verdict: verdict(Healthy, "has deployed the chart %s %s as Helm release %d", newest.ChartName, newest.ChartVersion, newest.Version)}
			}
			return Delivery{Stage: Done, Verdict: verdict(Healthy, "has deployed Helm release %d", newest.Version)}
		case failed && ready.Reason == "ValuesError":
			return Delivery{Verdict: needsPerson("cannot read its values%s", because(ready.Message))}
		case !observed && h.Status.LastAttemptedGeneration < f.Metadata.Generation:
			return Delivery{Verdict: verdict(Undelivered, "has a change that its controller has not seen yet")}
		case !tried && failed:
			return Delivery{Verdict: verdict(Undelivered, "has not tried version %s of its chart yet, and is not ready (%s)%s", q.Installs[0].Version, ready.Reason, because(ready.Message))}
		case !tried:
			return Delivery{Verdict: verdict(Undelivered, "has not tried version %s of its chart yet", q.Installs[0].Version)}
		case !failed:
			return Delivery{Stage: Begun, Verdict: verdict(Waiting, "is reconciling")}
		case q.stale(ready.LastTransitionTime.Time) && !q.Answered:
			return staleFailure(ready)
		}
		// After a remediation, Ready tells of that, and another condition of the cause.
		cause := ready
		for _, kind := range []string{"TestSuccess", "Released"} {
			if c := f.condition(kind); c.Status == metav1.ConditionFalse {
				cause = c
			}
		}
		return Delivery{Stage: Begun, Verdict: verdict(Failed, "failed with %s%s", cause.Reason, because(cause.Message))}
	})
}
