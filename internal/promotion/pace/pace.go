// Package pace has the rules for how long a status may wait before it is written.
package pace

import (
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

// Pace keeps the API server for the promotions themselves during a burst. A status
// that says only how far a release has come may wait, and is then often replaced
// by the verdict before it is written. The zero value is ready for use.
type Pace struct {
	mu sync.Mutex
	// begun is a ring of the times at which the last promotions began.
	begun  [burstSize]time.Time
	oldest int
}

// Begin counts a promotion that begins.
func (p *Pace) Begin(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begun[p.oldest], p.oldest = now, (p.oldest+1)%burstSize
}

// Postpone returns how much longer a report of progress should wait, or zero to write
// it now. It has waited since a time, and outside a burst waits as long as its patience.
func (p *Pace) Postpone(since time.Time, patience time.Duration, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	calm := p.begun[p.oldest].Add(burstWindow)
	return max(0, since.Add(patience).Sub(now), min(calm.Sub(now), since.Add(maxPostponement).Sub(now)))
}
