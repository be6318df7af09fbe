package soak_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

var methods = []forgetest.Method{forgetest.MergeCommit, forgetest.Squash, forgetest.Rebase}

// reviewer merges or closes each pull request of a repository, a random time after it opens.
// It asks only Gitea, so it acts also while the controller is down.
type reviewer struct {
	t      *testing.T
	repo   *forgetest.Repo
	pulls  forgetest.GiteaPulls
	random *rand.Rand

	mu     sync.Mutex
	open   map[int64]time.Time // when each is next looked at
	merged map[forgetest.Method]int
	// closed has the URLs of those that it has tried to close.
	closed  map[string]bool
	lenient bool
	// refused has the time from which Gitea has refused to merge each.
	refused map[int64]time.Time
	// orphans are the Bundles that a restore has lost. Nobody else would close their pull requests.
	orphans []types.UID
}

func review(t *testing.T, repo *forgetest.Repo) *reviewer {
	r := &reviewer{
		t: t, repo: repo, refused: map[int64]time.Time{}, pulls: forgetest.PullsOnGitea(repo), random: rand.New(rand.NewPCG(*seed, 1)),
		open: map[int64]time.Time{}, merged: map[forgetest.Method]int{}, closed: map[string]bool{},
	}
	var running sync.WaitGroup
	running.Go(func() { r.run(t.Context()) })
	t.Cleanup(running.Wait)
	return r
}

func (r *reviewer) run(ctx context.Context) {
	for next := int64(1); ctx.Err() == nil; time.Sleep(5 * tick) {
		for _, err := r.pulls.Get(next); err == nil; _, err = r.pulls.Get(next) {
			r.lookAgain(next, time.Duration(r.random.IntN(1500))*time.Millisecond)
			next++
		}
		r.mu.Lock()
		open := maps.Clone(r.open)
		r.mu.Unlock()
		for _, number := range slices.Sorted(maps.Keys(open)) {
			if time.Now().Before(open[number]) {
				continue
			}
			if !r.decide(number) {
				r.lookAgain(number, 500*time.Millisecond)
				continue
			}
			r.mu.Lock()
			delete(r.open, number)
			r.mu.Unlock()
		}
	}
}

func (r *reviewer) lookAgain(number int64, after time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[number] = time.Now().Add(after)
}

// decide passes over errors: Gitea may be down or checking for conflicts, or Sluice may be first.
func (r *reviewer) decide(number int64) (ended bool) {
	pull, err := r.pulls.Get(number)
	if err != nil {
		return false
	}
	r.mu.Lock()
	method, closes := r.choose(number, pull)
	if pull.Open && closes {
		r.closed[pull.URL] = true
	}
	r.mu.Unlock()
	switch {
	case !pull.Open:
		return true
	case closes:
		return r.pulls.Close(number) == nil
	}
	if err := r.pulls.Merge(number, method); err != nil {
		r.bear(pull, err)
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.merged[method]++
	return true
}

// bear gives up on a pull request that Gitea has long refused, if git finds no fault with it: a race in
// Gitea's queue can leave one being checked for ever. One that conflicts stays open, for Sluice to rebuild.
func (r *reviewer) bear(pull forgetest.Pull, refusal error) {
	since, known := r.refused[pull.Number]
	if known && time.Since(since) < patience/3 {
		return
	}
	if r.refused[pull.Number] = time.Now(); !known {
		return
	}
	conflict := tryMerge(r.t, r.repo, pull.Base, pull.Head)
	r.t.Logf("%v, since %s; git's own merge ends with the error %v", refusal, since.Format(time.TimeOnly), conflict)
	r.mu.Lock()
	defer r.mu.Unlock()
	if conflict == nil {
		r.closed[pull.URL] = true
	}
}

// tryMerge leaves the repository as it is, since that belongs to Gitea's user.
func tryMerge(t *testing.T, repo *forgetest.Repo, base, head string) error {
	cmd := exec.CommandContext(t.Context(), "git", "--git-dir", repo.Dir, "merge-tree", "--write-tree", base, head)
	cmd.Env = append(cmd.Environ(), "GIT_OBJECT_DIRECTORY="+t.TempDir(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+path.Join(repo.Dir, "objects"))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// choose closes the first and one in twelve, and tries each method once before any twice.
// The number decides, so that a second look comes to the same end.
func (r *reviewer) choose(number int64, pull forgetest.Pull) (_ forgetest.Method, closes bool) {
	random := rand.New(rand.NewPCG(*seed, uint64(number)<<8))
	closes = r.closed[pull.URL] || r.isOrphan(pull.Head) || !r.lenient && (len(r.closed) == 0 || number > 10 && random.IntN(12) == 0)
	if len(r.merged) < len(methods) {
		return methods[len(r.merged)], closes
	}
	return pick(random, methods), closes
}

// isOrphan takes a branch, whose name ends in the start of its Bundle's UID.
func (r *reviewer) isOrphan(branch string) bool {
	return slices.ContainsFunc(r.orphans, func(uid types.UID) bool { return strings.HasPrefix(string(uid), path.Base(branch)) })
}

func (r *reviewer) orphan(bundle types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.orphans = append(r.orphans, bundle)
}

func (r *reviewer) stopClosing() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lenient = true
}

func (r *reviewer) totals() (merged, closed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range r.merged {
		merged += n
	}
	return merged, len(r.closed)
}

// stillOpen returns the numbers of the pull requests that it has not seen end.
func (r *reviewer) stillOpen() []int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.open))
}
