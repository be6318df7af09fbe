package soak_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// meter measures the run from its first release.
type meter struct {
	start, reported time.Time
	cpu             time.Duration
}

func newMeter() *meter { return &meter{time.Now(), time.Now(), cpuUsed()} }

func (m *meter) progress(s *soak) {
	if time.Since(m.reported) < 20*time.Second {
		return
	}
	m.reported = time.Now()
	merged, _ := s.reviewer.totals()
	s.t.Logf("%v: %d of %d promotions, %d merges, %d faults, %v of CPU", time.Since(m.start).Round(time.Second),
		s.seen.landed(""), *promotions, merged, s.strikes, (cpuUsed() - m.cpu).Round(time.Second))
}

// counts are of commits in Git, but ran is of verdicts that pods bore out.
type counts struct{ promotions, byPull, underFlux, automatic, byHand, ran int }

func (s *soak) count(h *history) (n counts) {
	s.seen.mu.Lock()
	defer s.seen.mu.Unlock()
	add := func(to *int, counts bool) {
		if counts {
			*to++
		}
	}
	for p, changes := range h.changes {
		for _, c := range changes {
			b := h.bundles[c.bundle]
			add(&n.promotions, c.bundle != "")
			add(&n.byPull, c.byPull)
			add(&n.underFlux, c.bundle != "" && strings.HasPrefix(p.app, "flux"))
			add(&n.automatic, b.undoes != "" && !b.byHand)
			add(&n.byHand, b.byHand)
		}
	}
	ran := map[promotionID]bool{}
	for v := range h.verdicts {
		if v.phase == v1alpha1.StepVerified && v.reason != promotion.ReasonUnchecked {
			ran[v.promotionID] = true
		}
	}
	n.ran = len(ran)
	return n
}

func (m *meter) table(s *soak, h *history) {
	var table strings.Builder
	row := func(name string, value any) { fmt.Fprintf(&table, "\n%-44s %8v", name, value) }
	n, took, cpu := s.count(h), time.Since(m.start), cpuUsed()-m.cpu
	row("Promotions", n.promotions)
	row("  by pull request", n.byPull)
	row("  under Flux", n.underFlux)
	row("  automatic rollbacks", n.automatic)
	row("  rollbacks by hand", n.byHand)
	row("Verified releases compared with pods", n.ran)
	for _, method := range methods {
		row("A pull request merged by "+string(method), s.reviewer.merged[method])
	}
	_, closed := s.reviewer.totals()
	row("A pull request closed", closed)
	for _, f := range faults {
		row(f.name, s.struck[f.name])
	}
	row("Time", took.Round(time.Second))
	if cpu > 0 {
		row("CPU of all programs", cpu.Round(time.Second))
		row("Promotions a CPU-second", fmt.Sprintf("%.1f", float64(n.promotions)/cpu.Seconds()))
	}
	s.t.Logf("seed %d:%s", *seed, &table)
}
