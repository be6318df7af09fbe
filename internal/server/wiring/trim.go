package wiring

import (
	"hash/maphash"
	"reflect"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// These have what the objects of one Pipeline tend to repeat.
var (
	recentStrings recent[string]
	recentLabels  recent[map[string]string]
	recentOwners  recent[[]metav1.OwnerReference]
	recentPlans   recent[*v1alpha1.Plan]
	recentNodes   recent[[]v1alpha1.GraphNode]
)

// trim drops what no controller reads before it enters the cache, and makes the rest smaller.
// Cached objects never change, so those with equal parts can share them.
func trim(object any) (any, error) {
	meta, ok := object.(metav1.Object)
	if !ok {
		return object, nil
	}
	meta.SetManagedFields(nil)
	pack(reflect.ValueOf(object))
	if labels := meta.GetLabels(); len(labels) > 0 {
		var sum uint64
		for name, value := range labels {
			sum += hash(name, value)
		}
		meta.SetLabels(recentLabels.share(sum, labels))
	}
	if owners := meta.GetOwnerReferences(); len(owners) > 0 {
		meta.SetOwnerReferences(recentOwners.share(hash(string(owners[0].UID), ""), owners))
	}
	switch o := object.(type) {
	case *metav1.PartialObjectMetadata:
		// The annotations of a Secret may hold a copy of its data.
		o.Annotations = nil
	case *v1alpha1.PromotionStep:
		o.Status.Plan = recentPlans.share(hash(o.Namespace, o.Spec.Pipeline)+hash(o.Spec.Environment, ""), o.Status.Plan)
	case *v1alpha1.Graph:
		o.Spec.Nodes = recentNodes.share(hash(o.Namespace, o.Spec.Pipeline), o.Spec.Nodes)
	}
	return object, nil
}

// pack makes a decoded value smaller and leaves it equal: its slices lose their spare room,
// and its strings are shared with equal ones that were seen lately.
func pack(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		pack(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				pack(field)
			}
		}
	case reflect.Slice:
		if v.Cap() > v.Len() {
			exact := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			reflect.Copy(exact, v)
			v.Set(exact)
		}
		for i := range v.Len() {
			pack(v.Index(i))
		}
	case reflect.String:
		if v.Len() > 0 {
			v.SetString(recentStrings.share(hash(v.String(), ""), v.String()))
		}
	default:
	}
}

// recent has values that were seen lately. One takes the place of any other with its hash, so it never grows.
type recent[T any] [1 << 14]atomic.Pointer[T]

// share returns the last value with that hash if it is equal, and otherwise the one that it is given.
func (r *recent[T]) share(hash uint64, value T) T {
	slot := &r[hash%uint64(len(r))]
	if known := slot.Load(); known != nil && reflect.DeepEqual(known, &value) {
		return *known
	}
	slot.Store(&value)
	return value
}

var hashSeed = maphash.MakeSeed()

func hash(a, b string) uint64 { return maphash.Comparable(hashSeed, [2]string{a, b}) }
