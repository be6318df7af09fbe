package wiring

import (
	"context"
	"hash/maphash"
	"os"
	"reflect"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trim drops what no controller reads before it enters the cache, and packs the rest.
// The annotations of a Secret may hold a copy of its data.
func trim(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		partial.Annotations = nil
	}
	pack(reflect.ValueOf(object))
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
			v.SetString(share(v.String()))
		}
	default:
	}
}

// A string takes the place of any other with its hash, so the table never grows.
var (
	recent     [1 << 14]atomic.Pointer[string]
	recentSeed = maphash.MakeSeed()
)

func share(text string) string {
	slot := &recent[maphash.String(recentSeed, text)%uint64(len(recent))]
	if known := slot.Load(); known != nil && *known == text {
		return *known
	}
	slot.Store(new(text))
	return text
}

// minGarbage spares a small controller collections that would free next to nothing.
const minGarbage = 64 << 20

// PaceCollector has Go collect garbage when there is half as much as live data, until the context ends.
// By default it waits for as much again, and a large controller's live data is a cache that hardly
// changes. GOGC, if set, decides instead.
func PaceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for os.Getenv("GOGC") == "" {
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func gcPercent(live uint64) int { return int(min(400, max(50, 100*minGarbage/max(live, 1)))) }
