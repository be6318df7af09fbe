// Package startup keeps the garbage collector off while the program's packages are
// initialised. Kubernetes' and Helm's allocate a few megabytes, nearly all to keep,
// and collecting among them takes a quarter of a short command's time.
//
// Packages are initialised as soon as their imports are, so this one imports little.
package startup

import (
	"os"
	"runtime"
	"runtime/debug"
)

var gcPercent = debug.SetGCPercent(-1)

// End lets the collector run as it was configured. Unless GOGC is set, the first
// collection waits for 32 MB, as it would otherwise begin at once and free nothing.
func End() {
	if os.Getenv("GOGC") != "" {
		debug.SetGCPercent(gcPercent)
		return
	}
	debug.SetGCPercent(100 * (32 << 20) / firstHeap)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		if !paced.Load() {
			debug.SetGCPercent(gcPercent)
		}
	}, struct{}{})
}
