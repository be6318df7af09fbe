package applier

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// hooksAt returns an event's hooks in Helm's order: by weight, then by name, and
// then so that what a hook refers to comes before it.
func hooksAt(hooks []*unstructured.Unstructured, event string) []*unstructured.Unstructured {
	due := slices.DeleteFunc(slices.Clone(hooks), func(hook *unstructured.Unstructured) bool {
		return !slices.Contains(render.HookList(hook.GetAnnotations()[render.HookAnnotation]), event)
	})
	slices.SortStableFunc(due, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(rank(a), rank(b)))
	})
	return due
}

// weight is 0 where the annotation is no number, as it is to Helm.
func weight(hook *unstructured.Unstructured) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(hook.GetAnnotations()["helm.sh/hook-weight"]), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

func rank(hook *unstructured.Unstructured) int {
	if i := slices.Index(releaseutil.InstallOrder, hook.GetKind()); i >= 0 {
		return i
	}
	return len(releaseutil.InstallOrder)
}

// pair returns, for each of an event's hooks, the index of its record or -1. Every
// call renders anew, and a chart may give a hook a random name. So a record whose
// name has gone belongs to the first unknown hook of its kind and weight.
func pair(hooks []*unstructured.Unstructured, records []v1alpha1.HookStatus, event string) []int {
	indices := slices.Repeat([]int{-1}, len(hooks))
	for _, byName := range []bool{true, false} {
		for j, record := range records {
			if record.Event != event || slices.Contains(indices, j) {
				continue
			}
			for i, hook := range hooks {
				ref := kube.RefOf(hook)
				if !byName {
					ref.Name = record.Name
				}
				if indices[i] < 0 && ref == kube.Ref(record.ObjectReference) && weight(hook) == record.Weight {
					indices[i] = j
					break
				}
			}
		}
	}
	return indices
}
