package git

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestANewDefaultBranchCountsAtOnce(t *testing.T) {
	change := appendLine("log", "second")
	change.Branch = ""
	// Each returns the branch that it took for the default.
	for name, use := range map[string]func(*fixture) string{
		"Head": func(f *fixture) string {
			view, err := f.repo.Head(f.t.Context(), "", time.Hour)
			ok(f.t, err)
			return view.Branch
		},
		"Land": func(f *fixture) string {
			return f.remote.Git(f.t, "branch", "--format=%(refname:short)", "--points-at", f.land(change).Commit)
		},
		"Propose": func(f *fixture) string {
			proposal, err := f.repo.Propose(f.t.Context(), change, "topic")
			ok(f.t, err)
			return f.remote.Git(f.t, "branch", "--format=%(refname:short)", "--points-at", proposal.Base)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.remote.Git(t, "branch", "trunk", "main")
			first := appendLine("log", "first")
			first.Branch = ""
			f.land(first)
			f.remote.Git(t, "symbolic-ref", "HEAD", "refs/heads/trunk")
			equal(t, "branch", use(f), "trunk")
		})
	}
}

func TestCallersShareTheQuestionForTheDefaultBranch(t *testing.T) {
	f := newFixture(t)
	landing := f.land(appendLine("log", "ours"))
	fetches := f.server.Fetches()
	ask := func() {
		if view, err := f.repo.Head(t.Context(), "", time.Hour); err != nil || view.Commit != landing.Commit {
			t.Errorf("got %v, %v", view, err)
		}
	}
	ask()
	equal(t, "requests, since what we pushed needs no fetch", f.server.Fetches()-fetches, 1)

	const callers = 50
	var group sync.WaitGroup
	for range callers {
		group.Go(ask)
	}
	group.Wait()
	if requests := f.server.Fetches() - fetches - 1; requests >= callers/2 {
		t.Errorf("%d callers made %d requests", callers, requests)
	}
}

func TestOwnUnansweredPushNeedsNoFetch(t *testing.T) {
	f := newFixture(t)
	hold := f.server.HoldAnswer(t)
	landing := start(t.Context(), f.repo, appendLine("log", "ours"))
	hold.Wait(t)
	fetches := f.server.Fetches()
	view, err := f.repo.Head(t.Context(), "", 0)
	ok(t, err)
	equal(t, "content", read(t, view, "log"), "ours\n")
	equal(t, "requests", f.server.Fetches()-fetches, 1)
	hold.Release()
	ok(t, (<-landing).err)
}

func TestDefaultBranchIsAskedForInOneRequest(t *testing.T) {
	for protocol, want := range map[string]int64{"version=2": 1, "version=0": 1, "only for git": 2} {
		t.Run(protocol, func(t *testing.T) {
			f := newFixture(t)
			var requests atomic.Int64
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				if strings.HasPrefix(protocol, "version") {
					r.Header.Set("Git-Protocol", protocol)
				} else if r.UserAgent() == "git/sluice" {
					http.Error(w, "refused", http.StatusForbidden)
					return
				}
				f.server.ServeHTTP(w, r)
			}))
			defer front.Close()
			repo := open(t, f.engine, strings.Replace(f.remote.URL, f.server.URL, front.URL, 1), nil)
			for range 3 {
				requests.Store(0)
				view, err := repo.Head(t.Context(), "", 0)
				ok(t, err)
				equal(t, "branch", view.Branch, "main")
			}
			equal(t, "requests", requests.Load(), want)
		})
	}
}
