package soak_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// findings has what is wrong, by app.
type findings map[string][]string

func (f findings) add(p place, format string, args ...any) {
	f[p.app] = append(f[p.app], p.String()+": "+fmt.Sprintf(format, args...))
}

// check reports all that is wrong with what has happened so far.
func (s *soak) check() *history {
	s.seen.mu.Lock()
	s.reviewer.mu.Lock()
	// Git is read last, so it has all that has been seen.
	h := s.readGit()
	h.observed, h.closed = s.seen.observed, s.reviewer.closed
	found := h.check()
	s.reviewer.mu.Unlock()
	s.seen.mu.Unlock()

	for i, app := range slices.Sorted(maps.Keys(found)) {
		for _, finding := range slices.Compact(slices.Sorted(slices.Values(found[app]))) {
			s.t.Error(finding)
		}
		if i < 10 {
			s.t.Logf("the story of %s:\n%s", app, s.seen.story(app))
		}
	}
	return h
}

func (h *history) check() findings {
	f := findings{}
	for p := range h.changes {
		h.checkCommits(f, p)
	}
	for v, at := range h.verdicts {
		h.checkVerdict(f, v, at)
	}
	h.checkEntries(f)
	for _, commit := range h.pushed {
		if _, kept := h.position[commit]; !kept {
			f.add(place{}, "a person's commit %.7s is lost", commit)
		}
	}
	proposed := map[promotionID]bool{}
	for _, id := range h.proposed {
		if proposed[id] && !h.metRollback(id) {
			f.add(id.place, "%s has a second pull request", id.bundle)
		}
		proposed[id] = true
	}
	return f
}

// metRollback reports whether a release was under way together with a rollback by hand of the same
// environment. It then closes its pull request to give way, and opens another afterwards.
func (h *history) metRollback(id promotionID) bool {
	p := placeOf(id.place.app, id.place.stage)
	endedBefore := func(first, second string) bool {
		for v, at := range h.verdicts {
			if v.promotionID == (promotionID{first, p}) && at < h.bundles[second].created {
				return true
			}
		}
		return false
	}
	for name, b := range h.bundles {
		if b.byHand && name != id.bundle && placeOf(b.app, b.target) == p && !endedBefore(name, id.bundle) && !endedBefore(id.bundle, name) {
			return true
		}
	}
	return false
}

// checkCommits holds each of Sluice's commits to a place against those before it.
func (h *history) checkCommits(f findings, p place) {
	changes, newest := h.changes[p], 0
	for i, c := range changes {
		if c.bundle == "" {
			if i > 0 && !slices.Contains(h.pushed, c.commit) {
				f.add(p, "%.7s is neither a person's nor a Bundle's", c.commit)
			}
			continue
		}
		wrong := func(what string) { f.add(p, "%.7s, which sets %s for %s, %s", c.commit, c.tag, c.bundle, what) }
		b, earlier := h.bundles[c.bundle], changes[:i]
		switch {
		case c.stray:
			wrong("changes more than that")
		case b.app != p.app || b.tag != c.tag:
			wrong("is not what the Bundle has")
		case slices.ContainsFunc(earlier, func(e change) bool { return e.bundle == c.bundle }):
			wrong("is repeated")
		case p.stage == "prod" && gated(c.tag):
			wrong("has passed a closed gate")
		case b.undoes == "":
			if versionOf(c.tag) <= newest {
				wrong("is out of order")
			} else if why := h.barred(p, c); why != "" {
				wrong(why)
			}
			newest = max(newest, versionOf(c.tag))
		case placeOf(p.app, b.target) != p || !slices.ContainsFunc(earlier, func(e change) bool { return e.tag == c.tag }):
			wrong("rolls back to what was never there")
		case !b.byHand && (!broken(earlier[i-1].tag) || broken(c.tag)):
			wrong("is an automatic rollback from " + earlier[i-1].tag)
		}
	}
}

// barred says why the stages before a place should have kept a release out of it, or returns "".
func (h *history) barred(p place, c change) string {
	for _, st := range h.stages[p.app] {
		if st.name == p.stage {
			break
		}
		upstream := place{p.app, st.name}
		before := slices.DeleteFunc(slices.Clone(h.changes[upstream]), func(e change) bool { return h.position[e.commit] > h.position[c.commit] })
		switch {
		case !slices.ContainsFunc(before, func(e change) bool { return e.tag == c.tag }):
			return "has skipped " + st.name
		case st.runs && len(h.runs[running{upstream, c.tag}]) == 0:
			return "never ran in " + st.name
		// A person may merge whatever is open.
		case !c.byPull && slices.ContainsFunc(before, func(e change) bool { return e.holds == c.tag }):
			return "was rolled back in " + st.name
		}
	}
	return ""
}

// checkVerdict wants proof for a pass, and a cause for any other end.
func (h *history) checkVerdict(f findings, v verdict, at revision) {
	b, p := h.bundles[v.bundle], v.place
	wrong := func(what string) {
		f.add(p, "%s with %s is %s (%s) at %d, but %s", v.bundle, b.tag, v.phase, v.reason, at, what)
	}
	if v.phase == v1alpha1.StepFailed && !h.explains(v) {
		wrong("nothing was done to it that explains this")
	}
	if v.phase != v1alpha1.StepVerified {
		return
	}
	runs := slices.ContainsFunc(h.stages[p.app], func(st stage) bool { return st.name == p.stage && st.runs })
	ran := slices.ContainsFunc(h.runs[running{p, b.tag}], func(s *span) bool { return s.from < at && (s.until == 0 || s.until > b.created) })
	own := slices.IndexFunc(h.changes[p], func(c change) bool { return c.bundle == v.bundle })
	switch {
	case h.tagAt(p, v.commit) != b.tag || own >= 0 && h.position[v.commit] < h.position[h.changes[p][own].commit]:
		wrong(fmt.Sprintf("its commit %.7s does not have it", v.commit))
	case runs == (v.reason == promotion.ReasonUnchecked):
		wrong("only an environment without a health check is unchecked")
	case runs && !ran:
		wrong("no pod had run it")
	}
}

func (h *history) explains(failure verdict) bool {
	switch failure.reason {
	case promotion.ReasonUnhealthy:
		return broken(h.bundles[failure.bundle].tag)
	case promotion.ReasonRejected:
		return h.closed[failure.pull]
	case promotion.ReasonOverwritten:
		return h.overwritten(failure)
	}
	return false
}

// overwritten reports whether a hotfix followed a release, or the one that a rollback was to undo.
func (h *history) overwritten(failure verdict) bool {
	b, changes := h.bundles[failure.bundle], h.changes[failure.place]
	for i, c := range changes[1:] {
		if before := changes[i]; c.bundle == "" && (before.tag == b.tag || b.undoes != "" && before.bundle == b.undoes) {
			return true
		}
	}
	return false
}

// checkEntries holds every state that a Ledger has had against Git.
func (h *history) checkEntries(f findings) {
	recorded := map[entry]bool{}
	for e := range h.entries {
		recorded[entry{place: e.place, commit: e.commit, tag: e.tag}] = true
		switch held := h.tagAt(e.place, e.commit); {
		case held == "" || e.tag != "" && e.tag != held:
			f.add(e.place, "the Ledger says that %.7s has %s, and Git says %q", e.commit, e.tag, held)
		case e.writer != "" && !slices.ContainsFunc(h.changes[e.place], func(c change) bool { return c.commit == e.commit && c.bundle == e.writer }):
			f.add(e.place, "the Ledger says that %s made %.7s, and Git does not", e.writer, e.commit)
		}
	}
	for n := range h.neighbours {
		if h.position[n.earlier] > h.position[n.later] {
			f.add(n.place, "the Ledger has %.7s before %.7s, and Git has it after", n.earlier, n.later)
		}
	}
	for p, changes := range h.changes {
		for _, c := range changes {
			if !recorded[entry{place: p, commit: c.commit, tag: c.tag}] {
				f.add(p, "the Ledger never had %.7s, which sets %s", c.commit, c.tag)
			}
		}
	}
}
