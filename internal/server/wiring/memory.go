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
	// From smallHeap to largeHeap of live data, the garbage's share grows to largeShare percent.
	smallHeap, largeHeap, largeShare = 128 << 20, 1 << 30, 200
)

// PaceCollector decides how much garbage Go lets gather, until the context ends. By default that is as much as
// the live data, which here is a cache that hardly changes, so half of the memory would go unused. But a
// collection takes longer with more live data, so the share grows with it, as far as a memory limit allows.
// GOGC, if set, decides instead.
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
	least := min(400, 100*minGarbage/max(live, 1))
	grown := largeShare * (min(max(live, smallHeap), largeHeap) - smallHeap) / (largeHeap - smallHeap)
	return int(max(least, grown))
}
