// Package startup keeps the garbage collector off while the program's packages are
// initialised. Kubernetes' and Helm's allocate a few megabytes, nearly all to keep,
// and collecting among them takes a quarter of a short command's time.
//
// Packages are initialised as soon as their imports are, so this one imports little.
package startup

import "runtime/debug"

var gcPercent = debug.SetGCPercent(-1)

// End lets the collector run as it was configured.
func End() { debug.SetGCPercent(gcPercent) }
