package soak_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
)

// awaitLedgers asks for each Ledger to be compared with Git, and waits until all agree with it.
func (s *soak) awaitLedgers() {
	refresh := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationRefresh, time.Now().Format(time.RFC3339Nano))
	for _, a := range s.apps() {
		pipeline := &v1alpha1.Pipeline{}
		pipeline.Namespace, pipeline.Name = a.team.Namespace, a.name
		s.must(s.client.Patch(s.t.Context(), pipeline, client.RawPatch(types.MergePatchType, refresh)))
	}
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(10 * tick) {
		ledgers := map[place][]*v1alpha1.Ledger{}
		for _, l := range s.seen.presentLedgers() {
			p := placeOf(l.Spec.Pipeline, l.Spec.Environment)
			ledgers[p] = append(ledgers[p], l)
		}
		h, agreed := s.readGit(), true
		for _, a := range s.apps() {
			for i, p := range a.places() {
				err := agrees(ledgers[p], a.environments[i], h.changes[p])
				if agreed = agreed && err == nil; err != nil && time.Now().After(deadline) {
					s.t.Errorf("%s: the Ledger %v\n%s", p, err, s.seen.story(a.name))
				}
			}
		}
		if agreed || time.Now().After(deadline) {
			return
		}
	}
}

// agrees says how the Ledgers of a place that is at rest differ from its history in Git.
func agrees(ledgers []*v1alpha1.Ledger, env string, changes []change) error {
	if len(ledgers) != 1 || ledgers[0].Spec.Environment != env {
		return fmt.Errorf("of %s is not the only one: there are %d", env, len(ledgers))
	}
	record, head, live := ledgers[0].Record, "", ""
	for _, e := range record.Entries {
		if !e.Found && e.Phase == "" {
			return fmt.Errorf("has no verdict on %s", e.Name)
		}
		if len(e.Artifacts) == 0 {
			continue
		}
		if head = e.Artifacts[0].Version; e.Found || e.Phase == v1alpha1.StepVerified {
			live = head
		}
	}
	if want := changes[len(changes)-1].tag; head != want || record.Live != live {
		return fmt.Errorf("ends in %q and has %q live, but Git has %q and the last good entry %q", head, record.Live, want, live)
	}
	// A lost Ledger gets back the holds of the commits that it reads, but a merge may drop the trailers.
	recent := changes[max(0, len(changes)-50):]
	for i, c := range recent {
		held := slices.ContainsFunc(record.Holds, func(h v1alpha1.Hold) bool { return h.Artifacts[0].Version == c.holds })
		if c.holds != "" && !c.byPull && !held && !slices.ContainsFunc(recent[i:], func(later change) bool { return later.tag == c.holds }) {
			return fmt.Errorf("does not hold back %s, which %.7s rolled back", c.holds, c.commit)
		}
	}
	return nil
}

// checkNoneOpen waits for the last pull requests to end. One that does not leaves the other checks to run.
func (s *soak) checkNoneOpen() {
	for deadline := time.Now().Add(2 * time.Minute); len(s.reviewer.stillOpen()) > 0 && time.Now().Before(deadline); {
		time.Sleep(tick)
	}
	for _, number := range s.reviewer.stillOpen() {
		pull, err := s.reviewer.pulls.Get(number)
		s.must(err)
		s.t.Errorf("pull request %d, from %s, is left open\n%s", number, pull.Head, s.storyOfBranch(pull.Head))
	}
}

// storyOfBranch takes a name of the form sluice/APP/ENVIRONMENT/UID.
func (s *soak) storyOfBranch(branch string) string {
	return s.seen.story(strings.Split(branch, "/")[1])
}

// checkLast wants each app's last release verified in all its stages.
func (s *soak) checkLast(h *history) {
	for _, a := range s.apps() {
		for _, p := range a.places() {
			if last := h.changes[p][len(h.changes[p])-1]; last.bundle != a.bundle || s.seen.bundle(a.bundle).phase != v1alpha1.BundleVerified {
				s.t.Errorf("%s: the last release, %s, is not verified there\n%s", p, a.bundle, s.seen.story(a.name))
			}
		}
	}
}

// checkLeaks wants no branch left over, and compares the idle controller with one that has just started.
func (s *soak) checkLeaks() {
	t := s.t
	fresh := s.cluster.StartController(t, t.TempDir())
	fresh.AwaitReady(t)
	testkit.Eventually(t, func() error {
		var leaks []error
		for metric, slack := range map[string]float64{"go_goroutines": 25, "process_open_fds": 10} {
			if got, base := s.controller.Metric(t, metric), fresh.Metric(t, metric); got > base+slack {
				leaks = append(leaks, fmt.Errorf("%s is %v, and %v in a fresh controller", metric, got, base))
			}
		}
		for _, child := range readProcesses()[s.controller.PID()] {
			leaks = append(leaks, fmt.Errorf("the process %d (%s) is left", child.PID, child.Comm))
		}
		if entries, _ := filepath.Glob(filepath.Join(s.cache, "*")); len(entries) > 2*len(s.teams) {
			leaks = append(leaks, fmt.Errorf("the cache of %d repositories holds %v", len(s.teams), entries))
		}
		for _, tm := range s.teams {
			branches := strings.Fields(tm.Repo.Git(t, "for-each-ref", "--format=%(refname:short)", "refs/heads/sluice"))
			for _, branch := range slices.DeleteFunc(branches, s.reviewer.isOrphan) {
				leaks = append(leaks, fmt.Errorf("the branch %s is left\n%s", branch, s.storyOfBranch(branch)))
			}
		}
		return errors.Join(leaks...)
	})
}
