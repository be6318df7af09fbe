package pace

import (
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func begin(p *Pace, promotions int, at time.Time) {
	for range promotions {
		p.Begin("team", at)
	}
}

func TestOnlyABurstPostponesReports(t *testing.T) {
	var p Pace
	begin(&p, burstSize-1, noon)
	if wait := p.Postpone("team", noon, 0, noon); wait != 0 {
		t.Errorf("one short of a burst, a report waits %v", wait)
	}
	p.Begin("team", noon)
	if wait := p.Postpone("team", noon, 0, noon.Add(time.Second)); wait != 9*time.Second {
		t.Errorf("a second into a burst, a report waits %v", wait)
	}
	if wait := p.Postpone("team", noon, 0, noon.Add(10*time.Second)); wait != 0 {
		t.Errorf("after the burst, a report waits %v", wait)
	}
}

func TestABurstPostponesOnlyItsOwnNamespacesReports(t *testing.T) {
	var p Pace
	begin(&p, 2*burstSize, noon)
	p.Begin("other", noon)
	if own, other := p.Postpone("team", noon, 0, noon), p.Postpone("other", noon, 0, noon); own == 0 || other != 0 {
		t.Errorf("a report of the busy namespace waits %v, and another's %v", own, other)
	}
}

func TestAnEndlessBurstStarvesNoReport(t *testing.T) {
	var p Pace
	now := noon
	for wait := time.Duration(1); wait > 0; now = now.Add(wait) {
		begin(&p, burstSize, now)
		wait = p.Postpone("team", noon, 0, now)
	}
	if waited := now.Sub(noon); waited != 30*time.Second {
		t.Errorf("the report waited %v", waited)
	}
}

func TestPatienceCountsFromTheFirstPostponement(t *testing.T) {
	var p Pace
	for waited, want := range map[time.Duration]time.Duration{0: 3 * time.Second, time.Second: 2 * time.Second, time.Minute: 0} {
		if wait := p.Postpone("team", noon, 3*time.Second, noon.Add(waited)); wait != want {
			t.Errorf("after %v, a report waits %v more", waited, wait)
		}
	}
}
