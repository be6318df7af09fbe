package git

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

// Proposal is a Change on a branch of its own, waiting to be merged.
type Proposal struct {
	// Commit is the change's own commit, and Base the one that it was made on.
	Commit, Base string
	// Tip is where the branch is: at Commit, unless others have added to it.
	Tip string
	// Changed is false if there was no diff. Nothing was pushed then, and all
	// three are the head of the base branch.
	Changed bool
}

// Propose makes the change's commit on the fresh head of Change.Branch and sets
// branch to it. Check is called before each push, and when there is no diff.
//
// A branch that holds the change already is adopted as it is, with no call of
// Edit or Check, if it merges cleanly or has been merged. One that conflicts is
// rebuilt, unless that would lose someone else's commits: the error is then
// BranchNotOurs, as it is for a branch without the change. So after any error
// the same call can be made again. Errors of Edit and Check come back as they are.
func (r *Repo) Propose(ctx context.Context, change Change, branch string) (Proposal, error) {
	return r.propose(ctx, change, branch, false)
}

// Rebuild is Propose that adopts no unmerged branch on trust: it leaves one that
// holds exactly what Edit makes of the base's head.
func (r *Repo) Rebuild(ctx context.Context, change Change, branch string) (Proposal, error) {
	return r.propose(ctx, change, branch, true)
}

func (r *Repo) propose(ctx context.Context, change Change, branch string, exact bool) (Proposal, error) {
	if err := errors.Join(change.validate(), checkOwnBranch(branch)); err != nil {
		return Proposal{}, err
	}
	base, err := r.resolve(ctx, change.Branch)
	if err != nil {
		return Proposal{}, err
	}
	if base == branch {
		return Proposal{}, fail(InvalidBranch, "branch %q cannot be proposed to itself", branch)
	}
	defer r.use()()
	p := &proposer{request: &request{Change: change, ctx: ctx, repo: r}, pusher: pusher{repo: r}, base: base, branch: branch, exact: exact}
	for {
		if proposal, done, err := p.attempt(ctx); err != nil {
			return Proposal{}, err
		} else if done {
			return proposal, nil
		}
	}
}

// DeleteBranch deletes a proposal's branch if its tip is the change with these
// trailers. Any other stays, with the error BranchNotOurs. An absent one is fine.
func (r *Repo) DeleteBranch(ctx context.Context, branch string, trailers []Trailer) error {
	if err := errors.Join(checkOwnBranch(branch), checkTrailers(trailers)); err != nil {
		return err
	}
	defer r.use()()
	for p := (pusher{repo: r}); ; {
		tip, err := r.tip(ctx, branch)
		if err != nil || tip.commit == "" {
			return err
		}
		commit, err := r.object(ctx, tip.source(), tip.commit, "")
		if err != nil {
			return err
		}
		if !carries(commit.message(), trailers) {
			return fail(BranchNotOurs, "branch %q of %s ends in someone else's commit, so it is not deleted", branch, r.remote.url)
		}
		if done, err := p.try(ctx, update{from: tip}); done || err != nil {
			return err
		}
	}
}

func checkOwnBranch(branch string) error {
	if branch == "" {
		return fail(InvalidBranch, "the proposal's branch has no name")
	}
	return checkBranch(branch)
}

// tip returns a fresh head, with no commit if the branch is missing. That is
// the usual case, which a listing settles without waiting for other fetches.
func (r *Repo) tip(ctx context.Context, branch string) (h head, err error) {
	missing := func() bool { return KindOf(err) == BranchNotFound || KindOf(err) == RepositoryEmpty }
	if _, err = r.list(ctx, branch); !missing() {
		h, _, err = r.headSince(ctx, branch, time.Now())
	}
	if missing() {
		r.forget(branch)
		return head{branch: branch}, nil
	}
	return h, err
}

// proposer is a call of Propose or, if exact is set, of Rebuild.
type proposer struct {
	*request
	pusher       pusher
	base, branch string
	exact        bool
}

// attempt starts from a fresh look at both branches, and pushes at most once.
func (p *proposer) attempt(ctx context.Context) (proposal Proposal, done bool, err error) {
	tip, err := p.repo.tip(ctx, p.branch)
	if err != nil {
		return Proposal{}, false, err
	}
	base, _, err := p.repo.headSince(ctx, p.base, time.Now())
	if KindOf(err) == BranchNotFound && p.CreateBranch {
		return Proposal{}, false, p.startBase(ctx)
	}
	if err == nil && tip.commit != "" {
		proposal, done, err = p.adopt(ctx, base, tip)
	}
	if err != nil || done {
		return proposal, done, err
	}
	built := (&batch{repo: p.repo, branch: p.base, requests: []*request{p.request}}).build(base)
	if err := built.outcomes[0].err; err != nil {
		return Proposal{}, false, err
	}
	if p.exact && tip.commit != "" && built.tip != base.commit {
		old, err := p.repo.object(ctx, tip.source(), tip.commit, "")
		made, _ := built.unsaved.Load(built.tip)
		if err != nil || old.parent() == base.commit && old.tree() == made.(*object).tree() {
			return Proposal{Commit: tip.commit, Tip: tip.commit, Base: base.commit, Changed: true}, true, err
		}
	}
	proposal = Proposal{Commit: built.tip, Tip: built.tip, Base: base.commit, Changed: built.tip != base.commit}
	if err := p.check(ctx); err != nil || !proposal.Changed {
		return proposal, true, err
	}
	done, err = p.pusher.try(ctx, update{from: tip, to: built.tip, objects: built.objects()})
	return proposal, done, err
}

func (p *proposer) check(ctx context.Context) error {
	if p.Check == nil {
		return nil
	}
	return p.call(func() error { return p.Check(ctx) })
}

// startBase gives a pull request something to be merged into.
func (p *proposer) startBase(ctx context.Context) error {
	root, err := p.repo.newCommit(emptyTree.id, "", p.Author, cmp.Or(words.OneLine(p.StartSubject), "Start "+p.base)+"\n", time.Now())
	if err != nil {
		return err
	}
	if err := p.check(ctx); err != nil {
		return err
	}
	_, err = p.pusher.try(ctx, update{from: head{branch: p.base}, to: root.id, objects: []*object{root, emptyTree}})
	return err
}

// adopt returns the proposal on an existing branch, or false if the branch is to be rebuilt.
func (p *proposer) adopt(ctx context.Context, base, tip head) (Proposal, bool, error) {
	r := p.repo
	out, err := r.query(ctx, []string{"rev-list", "--max-count=2", tip.commit, "^" + base.commit, "--"}, tip.source(), base.source())
	if err != nil {
		return Proposal{}, false, err
	}
	ahead, except := len(strings.Fields(out)), base
	if ahead == 0 {
		except = head{} // It has been merged, so its commit is among the base's.
	}
	own, err := r.findCommit(ctx, tip, except, p.Trailers, carries)
	if err != nil {
		return Proposal{}, false, err
	}
	if own == "" {
		return Proposal{}, false, fail(BranchNotOurs, "branch %q of %s exists without this change: delete or rename it", p.branch, r.remote.url)
	}
	commit, err := r.object(ctx, tip.source(), own, "")
	if err != nil {
		return Proposal{}, false, err
	}
	proposal := Proposal{Commit: own, Base: commit.parent(), Tip: tip.commit, Changed: true}
	conflict, err := r.conflicts(ctx, base, tip)
	if err != nil || !conflict && (!p.exact || ahead == 0) {
		return proposal, true, err
	}
	// What was squashed into the base conflicts with later edits there.
	if landed, err := r.findCommit(ctx, base, tip, p.Trailers, quotes); err != nil || landed != "" {
		return proposal, true, err
	}
	switch {
	case ahead == 1 && !commit.rewritten():
		return Proposal{}, false, nil
	case conflict:
		return Proposal{}, false, fail(BranchNotOurs, "branch %q of %s conflicts with %q, and rebuilding it would lose someone else's commits: resolve the conflict there, or delete the branch",
			p.branch, r.remote.url, p.base)
	}
	return Proposal{}, false, fail(BranchNotOurs, "branch %q of %s holds someone else's commits: merge it by hand, or delete it", p.branch, r.remote.url)
}

// pusher makes the pushes of one call outside a batch, and knows when to give up.
type pusher struct {
	repo                         *Repo
	pushes, refusals, unanswered int
}

// try pushes once. With neither done nor an error, the caller looks at the
// remote again, which also tells whether an unanswered push arrived.
func (p *pusher) try(ctx context.Context, u update) (done bool, err error) {
	r, branch := p.repo, u.from.branch
	if p.pushes++; p.pushes > maxRaces {
		return false, r.busy(branch)
	}
	if u.to != "" {
		defer r.tidy()
		if err := r.writePack(u.objects); err != nil {
			return false, r.cacheFailed(err)
		}
		// If the base has moved on, git sees no commit in common and would send
		// a history whose files the cache does not have.
		u.negotiate = p.unanswered > 0
	}
	switch result := r.send(ctx, u); result.verdict {
	case accepted:
		return true, nil
	case refused:
		// The first may be a lost race or a locked ref.
		if p.refusals++; p.refusals > 1 {
			return false, r.rejected(branch, result.reason)
		}
	case unanswered:
		if cause := r.probe(ctx, writing); cause != nil {
			return false, cause
		}
		if p.unanswered++; p.unanswered == maxUnanswered {
			return false, r.unconfirmed(branch)
		}
	}
	backOff(ctx, p.pushes)
	return false, nil
}
