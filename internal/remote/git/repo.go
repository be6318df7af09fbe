package git

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// Repo is a remote repository as one credential sees it.
type Repo struct {
	engine *Engine
	remote remote
	// credentials change only by a renewed token.
	credentials atomic.Pointer[Credentials]
	dir         string
	reader      reader

	// fetching admits one fetch, repair or eviction at a time.
	fetching chan struct{}
	// working has a place for each command that reads the cache. A new Pipeline's
	// environments would otherwise start hundreds at once.
	working chan struct{}
	// direct says whether the remote's HEAD is asked for without git.
	direct atomic.Int32
	// generation counts the times that the cache was deleted.
	generation atomic.Int64
	// unfiltered is set for a server that leaves blobs out and then withholds them.
	unfiltered atomic.Bool
	redirected atomic.Pointer[string]
	users      atomic.Int64
	lastUsed   atomic.Int64
	untidy     atomic.Int64

	mu sync.Mutex
	// Both maps are by branch, with "" for the remote's HEAD.
	heads   map[string]head
	flights map[string]*flight
}

// head is where a branch was, at asOf or later.
type head struct {
	branch, commit string
	asOf           time.Time
	// settled is when a push of ours was answered. A fetch that began earlier
	// may have missed the push.
	settled time.Time
}

// flight is a fetch that callers share.
type flight struct {
	began time.Time
	done  chan struct{}
	head  head
	err   error
}

func newRepo(e *Engine, remote remote, credentials Credentials, dir string) *Repo {
	r := &Repo{
		engine: e, remote: remote, dir: dir,
		fetching: make(chan struct{}, 1), working: make(chan struct{}, maxWorking),
		heads: map[string]head{}, flights: map[string]*flight{},
	}
	r.reader.repo = r
	r.credentials.Store(&credentials)
	return r
}

// Head returns the branch as the remote had it no longer than maxAge ago; a push
// of ours counts. With zero it reports a fetch that began after the call.
// Concurrent callers share fetches.
//
// The branch "" is the remote's HEAD, and is always asked for, whatever maxAge is.
// A push to a branch that has moved fails, and so a stale commit is found out; but
// nothing in a push says that the branch is no longer the default.
func (r *Repo) Head(ctx context.Context, branch string, maxAge time.Duration) (*View, error) {
	if err := checkBranch(branch); err != nil {
		return nil, err
	}
	h, cached, err := r.headSince(ctx, branch, time.Now().Add(-maxAge))
	if err != nil {
		return nil, err
	}
	return r.view(ctx, h.branch, h.commit, cached), nil
}

// At returns a commit of the branch. It fetches only if the commit is not cached.
func (r *Repo) At(ctx context.Context, branch, commit string) (*View, error) {
	if err := errors.Join(checkBranch(branch), checkCommit(commit)); err != nil {
		return nil, err
	}
	o, err := r.cached(commit)
	cached := err == nil
	if !cached {
		if o, err = r.object(ctx, source{branch, commit}, commit, ""); err != nil {
			return nil, err
		}
	}
	if o.kind != commitObject {
		return nil, fail(CommitNotFound, "%s is a %s, not a commit", commit, o.kind)
	}
	if branch == "" {
		branch = r.known("").branch
	}
	return r.view(ctx, branch, commit, cached), nil
}

// IsAncestor reports whether descendant is ancestor or has it in its history.
// It fetches descendant if need be.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	if err := errors.Join(checkCommit(ancestor), checkCommit(descendant)); err != nil {
		return false, err
	}
	var found bool
	err := r.repairing(ctx, source{commit: descendant}, func() error {
		_, err := r.run(ctx, command{args: []string{"merge-base", "--is-ancestor", ancestor, descendant}})
		exit, failed := errors.AsType[*exitError](err)
		if found = err == nil; !failed {
			return err
		}
		if exit.code == 1 && exit.stderr == "" {
			return nil
		}
		// A commit that the cache lacks is in no history that the cache has whole.
		if _, absent := r.reader.read(ancestor); errors.Is(absent, errMissing) {
			_, err = r.run(ctx, command{args: []string{"rev-list", "--count", descendant, "--"}})
		}
		return err
	})
	return found, err
}

// headSince returns the branch as the remote had it at some time after since, and
// its HEAD as it was after the call.
func (r *Repo) headSince(ctx context.Context, branch string, since time.Time) (h head, cached bool, err error) {
	called := time.Now()
	for cached = true; ; cached = false {
		if err := r.engine.interrupted(ctx); err != nil {
			return head{}, false, err
		}
		if h := r.known(branch); branch != "" && h.asOf.After(since) {
			return h, cached, nil
		}
		f := r.join(branch)
		select {
		case <-ctx.Done():
			return head{}, false, ctx.Err()
		case <-f.done:
		}
		if !f.began.Before(called) {
			return f.head, false, f.err
		}
	}
}

// join returns the branch's running fetch, starting one if there is none.
func (r *Repo) join(branch string) *flight {
	r.mu.Lock()
	f, running := r.flights[branch]
	if !running {
		f = &flight{began: time.Now(), done: make(chan struct{})}
		r.flights[branch] = f
	}
	r.mu.Unlock()
	if running {
		return f
	}
	finish := func(h head, err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		h.asOf, h.settled = f.began, f.began
		f.head, f.err = h, err
		r.record(branch, h, err)
		delete(r.flights, branch)
		close(f.done)
	}
	if err := r.engine.background(func() { finish(r.fetchHead(r.engine.ctx, branch)) }); err != nil {
		finish(head{}, err)
	}
	return f
}

// record keeps what was learnt about a branch. The caller holds r.mu.
func (r *Repo) record(branch string, h head, err error) {
	if err != nil {
		if kind := KindOf(err); kind != RemoteUnreachable && kind != CacheFailed {
			delete(r.heads, branch)
		}
		return
	}
	if branch == "" {
		r.heads[""] = h
	}
	if !h.settled.Before(r.heads[h.branch].settled) {
		r.heads[h.branch] = h
	}
}

// known returns the latest word on a branch, or the zero head.
func (r *Repo) known(branch string) head {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heads[branch]
}

// resolve returns the branch's name, asking the remote for that of its HEAD.
func (r *Repo) resolve(ctx context.Context, branch string) (string, error) {
	if branch != "" {
		return branch, checkBranch(branch)
	}
	h, _, err := r.headSince(ctx, "", time.Now())
	return h.branch, err
}

// location is the URL after the server's own redirects.
func (r *Repo) location() string {
	if url := r.redirected.Load(); url != nil {
		return *url
	}
	return r.remote.url
}

// use protects the cache from eviction until the returned function is called.
func (r *Repo) use() (done func()) {
	r.users.Add(1)
	r.lastUsed.Store(time.Now().UnixNano())
	return func() { r.users.Add(-1) }
}
