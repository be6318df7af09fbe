package soak_test

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// revision is a resource version. One etcd has every kind, so they order all writes.
type revision int64

func revisionOf(o interface{ GetResourceVersion() string }) revision {
	n, _ := strconv.ParseInt(o.GetResourceVersion(), 10, 64)
	return revision(n)
}

// follow reports each state of each object of a kind until the context ends. Unlike an
// informer it never backs off, so after a restart it is back before the controllers are.
func follow[T client.Object](ctx context.Context, c client.WithWatch, empty client.ObjectList, see func(object T, at revision, gone bool)) {
	present := map[types.UID]T{}
	for ; ctx.Err() == nil; time.Sleep(tick) {
		list := empty.DeepCopyObject().(client.ObjectList)
		if c.List(ctx, list) != nil {
			continue
		}
		missing := present
		present = map[types.UID]T{}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			present[item.(T).GetUID()] = item.(T)
			delete(missing, item.(T).GetUID())
			return nil
		})
		for _, object := range missing {
			see(object, revisionOf(list), true)
		}
		for _, object := range present {
			see(object, revisionOf(object), false)
		}

		events, err := c.Watch(ctx, empty, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		if err != nil {
			continue
		}
		for event := range events.ResultChan() {
			object, ok := event.Object.(T)
			if !ok {
				break
			}
			if present[object.GetUID()] = object; event.Type == watch.Deleted {
				delete(present, object.GetUID())
			}
			see(object, revisionOf(object), event.Type == watch.Deleted)
		}
		events.Stop()
	}
}
