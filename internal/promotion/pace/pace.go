// Package pace has the rules for how long a status may wait before it is written.
package pace

import (
	"maps"
	"sync"
	"time"
)

const (
	// A burst is this many promotions begun within burstWindow.
	burstSize   = 50
	burstWindow = 10 * time.Second
	// maxPostponement is how far a report may fall behind in a burst that goes on.
	maxPostponement = 30 * time.Second
)

// Pace keeps the API server for the promotions themselves during a namespace's burst. A status
// of that namespace which says only how far a release has come may wait, and is then often
// replaced by the verdict before it is written. The zero value is ready for use.
type Pace struct {
	mu sync.Mutex
	// begun has the times at which each namespace's last promotions began, oldest first.
	begun map[string][]time.Time
	swept time.Time
}

// Begin counts a promotion that begins.
func (p *Pace) Begin(namespace string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.begun == nil {
		p.begun = map[string][]time.Time{}
	}
	if now.Sub(p.swept) > burstWindow {
		p.swept = now
		maps.DeleteFunc(p.begun, func(_ string, times []time.Time) bool { return now.Sub(times[len(times)-1]) > burstWindow })
	}
	times := append(p.begun[namespace], now)
	p.begun[namespace] = times[max(0, len(times)-burstSize):]
}

// Postpone returns how much longer a report of progress should wait, or zero to write
// it now. It has waited since a time, and outside a burst waits as long as its patience.
func (p *Pace) Postpone(namespace string, since time.Time, patience time.Duration, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait := max(0, since.Add(patience).Sub(now))
	if times := p.begun[namespace]; len(times) == burstSize {
		wait = max(wait, min(times[0].Add(burstWindow).Sub(now), since.Add(maxPostponement).Sub(now)))
	}
	return wait
}
