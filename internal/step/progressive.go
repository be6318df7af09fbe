package step

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

func (in *inspection) checkArgoRollout(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	return in.rollout(ctx, live, in.wantedOf)
}

// rollout judges an Argo Rollout by its own template or its workloadRef's.
func (in *inspection) rollout(ctx context.Context, live *unstructured.Unstructured, wanted func(*unstructured.Unstructured) []image.Ref) (health.Verdict, error) {
	check := func(template *unstructured.Unstructured) (health.Verdict, error) {
		want := wanted(template)
		return in.sized(health.Rollout(live, template, want), live, template, want), nil
	}
	if ref, ok := referenceIn(live, "workloadRef"); ok {
		return in.judge(ctx, queryFor(ref), check)
	}
	return check(live)
}

func (in *inspection) checkCanary(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	ref, _ := referenceIn(live, "targetRef")
	if ref.Name == "" || ref.Kind != "Deployment" && ref.Kind != "DaemonSet" {
		return health.Verdict{}, fmt.Errorf("%s targets %s, and only a Deployment or a DaemonSet can prove a release", health.Name(live), ref)
	}
	return in.judge(ctx, queryFor(ref), func(target *unstructured.Unstructured) (health.Verdict, error) {
		return in.judge(ctx, primaryOf(ref), func(primary *unstructured.Unstructured) (health.Verdict, error) {
			pending, err := in.configPending(ctx, ref, primary)
			want := in.wantedOf(target)
			verdict := health.Canary(live, health.Analysis{
				Target: target, Primary: primary, Images: want, ConfigPending: pending,
				Rollback: in.Status.Restores != "", Since: in.record.StartedAt.Time,
			})
			if arrived(verdict) {
				verdict = health.Combine([]health.Verdict{verdict, in.workload(primary, want)})
			}
			return verdict, err
		})
	})
}

// configPending reports whether Flagger has yet to copy a config release to the
// primary, or to its copy of a ConfigMap.
func (in *inspection) configPending(ctx context.Context, target kube.Ref, primary *unstructured.Unstructured) (bool, error) {
	for _, change := range in.changes {
		switch {
		case change.Ref == target && !health.Copied(primary, change.Within(".spec.template")):
			return true, nil
		case change.Kind == "ConfigMap":
			copies, err := in.observe(ctx, primaryOf(change.Ref))
			if err != nil || len(copies) > 0 && !health.Copied(copies[0], change.Within(".data")) {
				return true, err
			}
		}
	}
	return false, nil
}

func primaryOf(ref kube.Ref) kube.Query {
	ref.Name += health.PrimarySuffix
	return queryFor(ref)
}

// referenceIn returns the workload that a field of an object's spec names.
func referenceIn(object *unstructured.Unstructured, field string) (kube.Ref, bool) {
	text := func(key string) string {
		value, _, _ := unstructured.NestedString(object.Object, "spec", field, key)
		return value
	}
	ref := kube.Ref{APIVersion: cmp.Or(text("apiVersion"), "apps/v1"), Kind: cmp.Or(text("kind"), "Deployment"), Namespace: object.GetNamespace(), Name: text("name")}
	return ref, ref.Name != ""
}
