package soak_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

// fault is one kind of trouble. Its strike is given an app, mostly one with a release under
// way, and reports whether there was anything to strike.
type fault struct {
	name string
	// weight is how often it is picked. Those that stop all work for seconds are rare.
	weight int
	strike func(*soak, *app) bool
}

// faults strike first in this order, and then at random.
var faults = []fault{
	{"A push's answer lost", 10, always(func(s *soak, _ *app) { s.forge.LosePushAnswer() })},
	{"A forge's answer lost", 6, always(func(s *soak, _ *app) { s.forge.LoseAnswer() })},
	{"A Bundle deleted under way", 12, deleting(false)},
	{"A release right after another", 16, always((*soak).hurry)},
	{"The git cache deleted", 4, always(func(s *soak, _ *app) { _ = os.RemoveAll(s.cache) })},
	{"A hotfix", 10, always((*soak).hotfix)},
	{"kill -9 of the controller", 4, always(func(s *soak, _ *app) {
		s.controller.Kill()
		s.startController()
	})},
	{"An environment renamed", 12, always((*soak).rename)},
	{"A push by someone else", 6, always(func(s *soak, a *app) {
		a.team.push("Take a note", fmt.Sprint("notes/", s.strikes), "kept")
	})},
	{"kill -9 of Gitea", 2, always(func(s *soak, _ *app) { forgetest.RestartGitea(s.t) })},
	{"A finished Bundle deleted", 8, deleting(true)},
	{"kill -9 of the API server and etcd", 1, always(func(s *soak, _ *app) {
		s.cluster.Kill(s.t)
		s.cluster.Start(s.t)
	})},
	{"A Ledger lost", 12, (*soak).loseLedger},
	{"A restore from manifests", 1, always(func(s *soak, a *app) { s.restore(a.team) })},
	{"A rollback by hand", 14, (*soak).rollBack},
}

func always(strike func(*soak, *app)) func(*soak, *app) bool {
	return func(s *soak, a *app) bool {
		strike(s, a)
		return true
	}
}

func (s *soak) faultIsDue() bool {
	landed := s.seen.landed("")
	return landed > 0 && len(s.struck) < len(faults) || s.strikes < min(landed, *promotions) / *perFault
}

func (s *soak) strike() {
	// Each team is picked as often, however many apps it has.
	var busy [][]*app
	for _, tm := range s.teams {
		resting := s.resting(tm)
		if apps := slices.DeleteFunc(slices.Clone(tm.apps), func(a *app) bool { return slices.Contains(resting, a) }); len(apps) > 0 {
			busy = append(busy, apps)
		}
	}
	if len(busy) == 0 {
		return
	}
	a := pick(s.random, pick(s.random, busy))
	if s.random.IntN(5) == 0 {
		a = pick(s.random, a.team.apps)
	}
	if f := s.nextFault(); f.strike(s, a) {
		s.struck[f.name]++
		s.strikes++
		s.seen.tell(a.name, "fault: %s", f.name)
	}
}

func (s *soak) nextFault() fault {
	if len(s.struck) < len(faults) {
		return faults[len(s.struck)]
	}
	var weighted []fault
	for _, f := range faults {
		weighted = append(weighted, slices.Repeat([]fault{f}, f.weight)...)
	}
	return pick(s.random, weighted)
}

func (a *app) disturb() { a.disturbed, a.since = true, time.Now() }

func (tm *team) push(message, file, content string) {
	tm.commits = append(tm.commits, tm.Repo.Commit(tm.T, message, map[string]string{file: content}))
}

func (s *soak) hurry(a *app) {
	s.release(a)
	a.disturb()
}

func (s *soak) hotfix(a *app) {
	p := pick(s.random, a.places())
	a.team.push("Fix it by hand", p.file(), p.manifest(fmt.Sprintf("h%d-fix", s.strikes)))
	a.disturb()
}

func (s *soak) rename(a *app) {
	i := s.random.IntN(len(a.environments))
	a.environments[i] = fmt.Sprint(a.team.stages[i].name, "-", s.strikes)
	a.applyPipeline()
	a.disturb()
}

func (s *soak) rollBack(a *app) bool {
	request := ops.RollbackRequest{Pipeline: types.NamespacedName{Namespace: a.team.Namespace, Name: a.name}, Environment: pick(s.random, a.environments), Reason: byHand}
	created, err := ops.New(s.client, clock.RealClock{}).Rollback(s.t.Context(), request)
	if _, refused := errors.AsType[*access.ConflictError](err); refused {
		return false
	}
	s.must(err)
	a.bundle = created.Name
	a.disturb()
	return true
}

func deleting(finished bool) func(*soak, *app) bool {
	return func(s *soak, a *app) bool {
		bundles := slices.DeleteFunc(s.seen.bundlesOf(a.name), func(b bundle) bool { return b.phase.Finished() != finished })
		if len(bundles) == 0 {
			return false
		}
		s.deleteBundle(a, pick(s.random, bundles).name)
		a.disturb()
		return true
	}
}

func (s *soak) loseLedger(a *app) bool {
	ledgers := slices.DeleteFunc(s.seen.presentLedgers(), func(l *v1alpha1.Ledger) bool { return l.Spec.Pipeline != a.name })
	if len(ledgers) == 0 {
		return false
	}
	l := pick(s.random, ledgers)
	s.must(client.IgnoreNotFound(s.client.Delete(s.t.Context(), l.DeepCopy())))
	s.seen.tell(a.name, "the Ledger of %s is deleted", l.Spec.Environment)
	s.sendAgain(a, l)
	a.disturb()
	return true
}

// sendAgain releases the last broken version that a lost Ledger held back, as a
// Subscription might. Git has the hold, so it must not be written.
func (s *soak) sendAgain(a *app, lost *v1alpha1.Ledger) {
	for _, hold := range slices.Backward(lost.Record.Holds) {
		if tag := hold.Artifacts[0].Version; broken(tag) {
			s.send(a, tag)
			return
		}
	}
}
