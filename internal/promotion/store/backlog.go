package store

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// backlog is what this process has written and its cache has yet to show. A snapshot waits
// for its own Pipeline's part. The client's List would wait for every tenant's writes.
type backlog struct {
	shelves map[reflect.Type]*shelf

	mu     sync.Mutex
	writes map[section][]*write
}

// section is one Pipeline's objects of one kind, or a namespace's for a kind that is no [Member].
type section struct {
	shelf    *shelf
	pipeline types.NamespacedName
}

type write struct {
	key string
	uid types.UID
	// version is empty for a deletion.
	version string
	shown   chan struct{}
}

// sectionOf is false for a kind that is in no snapshot.
func (b *backlog) sectionOf(object client.Object) (section, bool) {
	at := section{b.shelves[reflect.TypeOf(object)], types.NamespacedName{Namespace: object.GetNamespace()}}
	if member, ok := object.(Member); ok {
		at.pipeline.Name = member.PipelineName()
	}
	return at, at.shelf != nil
}

func (b *backlog) add(object client.Object, deleted bool) {
	at, ok := b.sectionOf(object)
	if !ok {
		return
	}
	w := &write{key: client.ObjectKeyFromObject(object).String(), uid: object.GetUID(), shown: make(chan struct{})}
	if !deleted {
		w.version = object.GetResourceVersion()
	}
	b.mu.Lock()
	b.writes[at] = append(b.writes[at], w)
	b.mu.Unlock()
	b.settle(at)
}

// handler is told of each change after the cache has it.
func (b *backlog) handler() toolscache.ResourceEventHandler {
	changed := func(object any) {
		if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		if object, ok := object.(client.Object); ok {
			at, _ := b.sectionOf(object)
			b.settle(at)
		}
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, object any) { changed(object) }, DeleteFunc: changed}
}

// settle drops the writes that the cache shows, and returns the others.
func (b *backlog) settle(at section) []*write {
	b.mu.Lock()
	defer b.mu.Unlock()
	left := slices.DeleteFunc(b.writes[at], func(w *write) bool {
		shown := w.in(at.shelf.indexer)
		if shown {
			close(w.shown)
		}
		return shown
	})
	if len(left) == 0 {
		delete(b.writes, at)
		return nil
	}
	b.writes[at] = left
	return slices.Clone(left)
}

func (w *write) in(cache toolscache.Indexer) bool {
	found, _, _ := cache.GetByKey(w.key)
	cached, exists := found.(client.Object)
	if w.version == "" {
		return !exists || cached.GetUID() != w.uid || cached.GetDeletionTimestamp() != nil
	}
	reached := func(version string) bool {
		order, err := resourceversion.CompareResourceVersion(version, w.version)
		return err == nil && order >= 0
	}
	return exists && reached(cached.GetResourceVersion()) || reached(cache.LastStoreSyncResourceVersion())
}

// await returns once the cache shows what had been written before the call.
func (b *backlog) await(ctx context.Context, at section) error {
	for _, w := range b.settle(at) {
		for shown := false; !shown; {
			select {
			case <-w.shown:
				shown = true
			case <-time.After(time.Second):
				// A cache that is filled anew tells nothing of an object that came and went meanwhile.
				b.settle(at)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}
