package startup

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// firstHeap is what the runtime takes for the live heap until it has collected.
const firstHeap = 4 << 20

var paced atomic.Bool

// Pace is for a command that keeps most of what it reads. By default the heap may double
// between collections, which is too often while it is small and too much once it is large.
// From here on a small heap may grow by 128 MB, and a large one by a sixth. GOGC overrides this.
var Pace = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paced.Store(true)
		pace(struct{}{})
	}
})

func pace(struct{}) {
	const garbage, large = 128 << 20, 304 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), firstHeap)
	debug.SetGCPercent(int(100 * max(min(max(garbage, live), large-live), live/6) / live))
	// The cleanup of garbage runs after the next collection.
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
