package wiring

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// minGarbage spares a small controller collections that would free next to nothing.
	minGarbage = 64 << 20
	// largeHeap is the live data from which Go's own pace holds.
	largeHeap = 1 << 30
)

// PaceCollector decides how much garbage Go lets gather, until the context ends. By default that is as much as
// the live data, which here is a cache that hardly changes, so half of the memory would go unused. But a
// collection takes longer with more live data, so the share grows with it. GOGC, if set, decides instead.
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

func gcPercent(live uint64) int {
	return int(max(min(400, 100*minGarbage/max(live, 1)), min(100, 100*live/largeHeap)))
}
