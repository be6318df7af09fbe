package promotionstep

import (
	"sync"
	"time"

	"github.com/sluice-cd/sluice/internal/promotion/pace"
)

// hushes are the lanes that have just reported on a rollout. They go by the wall clock.
type hushes struct {
	mu sync.Mutex
	// owed says of each such lane whether it has kept a report back since.
	owed map[lane]bool
}

// begin hushes a lane for [pace.RolloutPatience], and then wakes it if it owes a report.
func (h *hushes) begin(key lane, wake func(lane)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.owed == nil {
		h.owed = map[lane]bool{}
	}
	_, hushed := h.owed[key]
	if h.owed[key] = false; hushed {
		return
	}
	time.AfterFunc(pace.RolloutPatience, func() {
		h.mu.Lock()
		owed := h.owed[key]
		delete(h.owed, key)
		h.mu.Unlock()
		if owed {
			wake(key)
		}
	})
}

// keep reports whether a lane is hushed, and so may keep a report back.
func (h *hushes) keep(key lane) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, hushed := h.owed[key]
	if hushed {
		h.owed[key] = true
	}
	return hushed
}
