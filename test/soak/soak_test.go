// Package soak_test promotes while everything around the controller fails and people
// interfere. It then checks Git, the Ledgers, the verdicts and the pods against each other.
package soak_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

var (
	promotions = flag.Int("promotions", 60, "how many promotions to make, at least")
	seed       = flag.Uint64("seed", 1, "the seed of the faults")
	perFault   = flag.Int("per-fault", 15, "how many promotions land for each fault, once every kind has struck")
	withFlux   = flag.Bool("flux", false, "have real Flux deliver some releases; make soak prepares for that")
)

const (
	// One promotion in so many goes by pull request, and one under Flux.
	perPull, perFlux = 20, 100
	tick             = 50 * time.Millisecond
)

type soak struct {
	t       *testing.T
	random  *rand.Rand
	cluster *testkit.Cluster
	// client stays the same when the API server starts again.
	client     client.WithWatch
	forge      *forgetest.Server
	cache      string
	controller *testkit.Controller

	teams    []*team
	reviewer *reviewer
	seen     *observer
	struck   map[string]int
	strikes  int
}

func TestFaults(t *testing.T) {
	t.Parallel()
	s := &soak{t: t, random: rand.New(rand.NewPCG(*seed, 0)), forge: forgetest.Gitea(t), cache: t.TempDir(), struck: map[string]int{}}
	s.cluster = testkit.NewCluster(t, "--control-plane-only", "--simulate-nodes=4")
	s.client = s.cluster.Client
	s.must(install.Base(t.Context(), s.client))
	s.seen = observe(t, s.client)
	s.startController()
	s.addTeams()
	s.awaitLedgers()

	meter := newMeter()
	for next := time.Now(); !s.done(); time.Sleep(tick) {
		s.releaseWaves()
		if s.faultIsDue() && time.Now().After(next) {
			s.strike()
			next = time.Now().Add(time.Duration(s.random.IntN(600)) * time.Millisecond)
		}
		meter.progress(s)
	}

	s.reviewer.stopClosing()
	s.awaitRest()
	s.awaitLedgers()
	for !s.releaseLast() || !s.enough() {
		t.Log("every app gets another last release")
	}
	s.awaitLedgers()
	s.checkNoneOpen()
	h := s.check()
	meter.table(s, h)
	s.checkLast(h)
	s.checkLeaks()
}

func (s *soak) startController() {
	s.controller = s.cluster.StartController(s.t, s.cache, "--poll-interval=1s")
}

// metAll reports whether each kind of fault has struck, and a broken release has been rolled back.
func (s *soak) metAll() bool { return len(s.struck) == len(faults) && s.seen.hasRolledBack() }

// enough counts in Git, since a merge or a promotion may find nothing left to change.
func (s *soak) enough() bool {
	n := s.count(s.readGit())
	return n.promotions >= *promotions && n.byPull >= max(*promotions/perPull, len(methods))
}

func (s *soak) done() bool {
	return s.metAll() && !slices.ContainsFunc(s.teams, func(tm *team) bool { return tm.progress() < 1 })
}

// releaseWaves has each team with enough apps at rest release again. A team's apps go
// together, so that they share pushes, and no team runs far ahead of the others.
func (s *soak) releaseWaves() {
	slowest := 1.0
	for _, tm := range s.teams {
		slowest = min(slowest, tm.progress())
	}
	for i, tm := range s.teams {
		resting, progress := s.resting(tm), tm.progress()
		wanted := progress < 1 && progress <= slowest+0.1 || i == 0 && !s.metAll()
		if !wanted || len(resting) < tm.wave {
			continue
		}
		tm.backUp(s.seen)
		for _, a := range resting {
			a.disturbed = false
			s.release(a)
		}
	}
}

// releaseLast gives every app a good release and waits for it. Each must reach its last
// environment, unless the reviewer had to give up on a pull request.
func (s *soak) releaseLast() (undisturbed bool) {
	_, closedBefore := s.reviewer.totals()
	for _, a := range s.apps() {
		for gated(tag(a.version+1)) || broken(tag(a.version+1)) {
			a.version++
		}
		a.disturbed = false
		s.release(a)
	}
	s.awaitRest()
	_, closed := s.reviewer.totals()
	return closed == closedBefore
}

func (s *soak) awaitRest() {
	for slices.ContainsFunc(s.teams, func(tm *team) bool { return len(s.resting(tm)) < len(tm.apps) }) {
		time.Sleep(tick)
	}
}

func (s *soak) apps() (all []*app) {
	for _, tm := range s.teams {
		all = append(all, tm.apps...)
	}
	return all
}

func (s *soak) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
