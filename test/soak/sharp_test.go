package soak_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

var inTest, inProd = place{"shop", "test"}, place{"shop", "prod"}

// commit adds a change, with its Bundle and its entry. Without a Bundle it is a person's.
func (h *history) commit(p place, tag string, b bundle) *change {
	id := p.stage + "-" + tag + "-" + b.name
	h.position[id], h.entries[entry{p, id, tag, b.name}] = len(h.position), true
	h.changes[p] = append(h.changes[p], change{commit: id, tag: tag, bundle: b.name})
	if b.app, b.tag = p.app, tag; b.name == "" {
		h.pushed = append(h.pushed, id)
	} else {
		h.bundles[b.name] = b
	}
	return &h.changes[p][len(h.changes[p])-1]
}

func (h *history) end(c *change, p place, phase v1alpha1.StepPhase, reason string) {
	h.verdicts[verdict{promotionID: promotionID{c.bundle, p}, phase: phase, reason: reason, commit: c.commit}] = 20
}

// sound has v2 verified in test and in prod, and v3 verified in test.
func sound() *history {
	h := &history{
		observed: newObserved(), changes: map[place][]change{}, position: map[string]int{},
		stages: map[string][]stage{"shop": {{name: "test", runs: true}, {name: "prod"}}},
	}
	h.commit(inTest, "v0", bundle{})
	h.commit(inProd, "v0", bundle{})
	for _, tag := range []string{"v2", "v3"} {
		h.runs[running{inTest, tag}] = []*span{{from: 10}}
		h.end(h.commit(inTest, tag, bundle{name: tag}), inTest, v1alpha1.StepVerified, "Verified")
	}
	h.end(h.commit(inProd, "v2", bundle{name: "v2"}), inProd, v1alpha1.StepVerified, "Unchecked")
	return h
}

func TestChecksFindEachWrongHistory(t *testing.T) {
	if found := sound().check(); len(found) > 0 {
		t.Fatalf("a sound history has %q", found)
	}
	back := bundle{name: "back", undoes: "v3", target: "test", byHand: true}
	automatic := bundle{name: "back", undoes: "v3", target: "test"}
	for want, spoil := range map[string]func(*history){
		"is repeated":                   func(h *history) { h.commit(inTest, "v2", bundle{name: "v2"}) },
		"is out of order":               func(h *history) { h.commit(inTest, "v1", bundle{name: "v1"}) },
		"has skipped test":              func(h *history) { h.commit(inProd, "v4", bundle{name: "v4"}) },
		"changes more than that":        func(h *history) { h.changes[inProd][1].stray = true },
		"is not what the Bundle has":    func(h *history) { h.bundles["v3"] = bundle{app: "shop", tag: "v4"} },
		"neither a person's":            func(h *history) { h.changes[inProd][1].bundle = "" },
		"a person's commit":             func(h *history) { h.pushed = append(h.pushed, "forced away") },
		"has a second pull request":     func(h *history) { h.proposed = []promotionID{{"v2", inProd}, {"v2", inProd}} },
		"what was never there":          func(h *history) { h.commit(inTest, "v1", back) },
		"an automatic rollback from v3": func(h *history) { h.commit(inTest, "v2", automatic) },
		"has passed a closed gate":      func(h *history) { h.commit(inProd, "v5", bundle{name: "v5"}) },
		"never ran in test": func(h *history) {
			h.commit(inTest, "v7-broken", bundle{name: "v7"})
			h.commit(inProd, "v7-broken", bundle{name: "v7"})
		},
		"was rolled back in test": func(h *history) {
			h.commit(inTest, "v2", back).holds = "v3"
			h.commit(inProd, "v3", bundle{name: "v3"})
		},

		// The pod is ready only after the verdict, or had gone before the Bundle came.
		"v3 is Verified (Verified) at 20, but no pod": func(h *history) { h.runs[running{inTest, "v3"}][0].from = 21 },
		"v2 is Verified (Verified) at 20, but no pod": func(h *history) {
			late := back
			h.runs[running{inTest, "v2"}][0].until, late.created = 12, 15
			h.end(h.commit(inTest, "v2", late), inTest, v1alpha1.StepVerified, "Verified")
		},
		"without a health check": func(h *history) { h.end(&h.changes[inTest][1], inTest, v1alpha1.StepVerified, "Unchecked") },
		"does not have it": func(h *history) {
			h.end(&change{commit: "test-v2-v2", bundle: "v3"}, inTest, v1alpha1.StepVerified, "Verified")
		},
		"is Failed (Unhealthy)":   func(h *history) { h.end(&h.changes[inTest][1], inTest, v1alpha1.StepFailed, "Unhealthy") },
		"is Failed (Rejected)":    func(h *history) { h.end(&h.changes[inProd][1], inProd, v1alpha1.StepFailed, "Rejected") },
		"is Failed (Overwritten)": func(h *history) { h.end(&h.changes[inTest][1], inTest, v1alpha1.StepFailed, "Overwritten") },

		`has v3, and Git says "v2"`: func(h *history) { h.entries[entry{inTest, "test-v2-v2", "v3", ""}] = true },
		`and Git says ""`:           func(h *history) { h.entries[entry{inTest, "unmerged", "v3", ""}] = true },
		"says that v3 made":         func(h *history) { h.entries[entry{inTest, "test-v2-v2", "v2", "v3"}] = true },
		"and Git has it after":      func(h *history) { h.neighbours[neighbours{inTest, "test-v3-v3", "test-v2-v2"}] = true },
		"the Ledger never had":      func(h *history) { delete(h.entries, entry{inTest, "test-v2-v2", "v2", "v2"}) },
	} {
		h := sound()
		spoil(h)
		found := h.check()
		if !slices.ContainsFunc(append(found["shop"], found[""]...), func(finding string) bool { return strings.Contains(finding, want) }) {
			t.Errorf("got %q, want %q", found, want)
		}
	}
}

func TestOnlyARollbackUnderWayExcusesASecondPullRequest(t *testing.T) {
	// The release has its verdict at 20.
	for created, excused := range map[revision]bool{15: true, 25: false} {
		h := sound()
		h.proposed = []promotionID{{"v2", inProd}, {"v2", inProd}}
		h.bundles["back"] = bundle{name: "back", app: "shop", target: "prod", byHand: true, created: created}
		if found := h.check(); (len(found) == 0) != excused {
			t.Errorf("with a rollback from %d, the checks find %q", created, found)
		}
	}
}

func TestReviewerTellsAConflictFromGiteasOwnRefusal(t *testing.T) {
	repo := forgetest.Gitea(t).Repo(t, "refusals", map[string]string{"a": "1", "b": "1"})
	repo.CommitTo(t, "clean", "Change b", map[string]string{"b": "2"})
	repo.CommitTo(t, "conflicting", "Change a", map[string]string{"a": "2"})
	repo.Commit(t, "Change a too", map[string]string{"a": "3"})
	r := &reviewer{t: t, repo: repo, closed: map[string]bool{}, refused: map[int64]time.Time{}}
	for head, closes := range map[string]bool{"clean": true, "conflicting": false} {
		r.refused[1] = time.Now().Add(-patience)
		if r.bear(forgetest.Pull{Number: 1, URL: head, Base: "main", Head: head}, errors.New("refused")); r.closed[head] != closes {
			t.Errorf("closing %s: got %t", head, r.closed[head])
		}
	}
}

func TestLedgerAtRestMustAgree(t *testing.T) {
	v2 := []v1alpha1.Artifact{{Version: "v2"}}
	changes := []change{{tag: "v2"}, {tag: "v3"}, {tag: "v2", holds: "v3"}}
	for want, spoil := range map[string]func(*v1alpha1.Ledger){
		"":                   func(*v1alpha1.Ledger) {},
		"not the only one":   func(l *v1alpha1.Ledger) { l.Spec.Environment = "its old name" },
		"has no verdict":     func(l *v1alpha1.Ledger) { l.Record.Entries[0].Phase = "" },
		`ends in "v3"`:       func(l *v1alpha1.Ledger) { l.Record.Entries[0].Artifacts = l.Record.Holds[0].Artifacts },
		`has "v3" live`:      func(l *v1alpha1.Ledger) { l.Record.Live = "v3" },
		"does not hold back": func(l *v1alpha1.Ledger) { l.Record.Holds = nil },
	} {
		l := &v1alpha1.Ledger{Spec: v1alpha1.LedgerSpec{Environment: "test"}, Record: v1alpha1.LedgerRecord{
			Live: "v2", Entries: []v1alpha1.LedgerEntry{{Artifacts: v2, Phase: v1alpha1.StepVerified}},
			Holds: []v1alpha1.Hold{{Artifacts: []v1alpha1.Artifact{{Version: "v3"}}}},
		}}
		spoil(l)
		if err := agrees([]*v1alpha1.Ledger{l}, "test", changes); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
