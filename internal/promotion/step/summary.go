package step

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const looksKept = 1 << 14

// asked returns what the change's summary must have.
func (b *builder) asked() change.Asked {
	h := b.history
	asked := change.Asked{Parts: b.parts(), Builds: h.snapshot.Builds(h.release, h.env)}
	if asked.Review {
		asked.Sourced = h.sourced()
	}
	if asked.Rendered && b.steps.has(promotion.StepApply) {
		asked.Applied = &change.Applied{From: h.snapshot.LastApplied(h.release, h.env), Inventory: h.applied().Inventory, Prune: prunes(b.change.Site.Env)}
	}
	if i := max(b.steps.index(promotion.StepKustomizeBuild), b.steps.index(promotion.StepHelmTemplate)); i >= 0 {
		output, _ := outputPathIn(b.steps[i].spec) // A fault has stalled the list.
		asked.Output = &output
	}
	return asked
}

// parts returns those of the change that the environment's gates read.
func (b *builder) parts() gate.Parts {
	return b.history.snapshot.ChangeRead(b.history.release, b.history.env)
}

// looks remembers when and on what the summary of each waiting promotion was last worked
// out. Losing that costs one more rendering.
type looks struct {
	once  sync.Once
	known *lru.Cache
}

type look struct {
	at time.Time
	// head is the pull request's.
	head string
	// basis stands for all that the summary depends on, and summary for what came of it. A status
	// with another summary, as after a write that failed, has not had this look.
	basis, summary digest
}

type digest [sha256.Size]byte

func digestOf(values ...any) digest {
	text, _ := json.Marshal(values) // These types always can be.
	return sha256.Sum256(text)
}

func (l *looks) cache() *lru.Cache {
	l.once.Do(func() { l.known = lru.New(looksKept) })
	return l.known
}

// again has work bring a summary up to date if the branches have moved, or if a part of it is
// unknown. Unless it must, it looks only once in an interval. head is the pull request's.
func (in *input) again(ctx context.Context, head string, must bool, work func(deployed *git.View) error) error {
	c, now := in.change, in.clock.Now()
	key := fmt.Sprint(in.release.Bundle.UID, in.history.env)
	known, _ := in.looks.cache().Get(key)
	last, _ := known.(look)
	whole := in.parts().In(c.Summary) && last.summary == digestOf(c.Summary)
	if !must && whole && last.head == head && now.Before(last.at.Add(in.interval)) {
		return nil
	}
	repo, err := c.Repo(ctx)
	if err != nil {
		return err
	}
	sources, err := repo.Head(ctx, c.Plan.Git.Branch, 0)
	deployed := sources
	if err == nil && c.Branch() != c.Plan.Git.Branch {
		if deployed, err = repo.Head(ctx, c.Branch(), 0); git.KindOf(err) == git.BranchNotFound {
			deployed, err = repo.Empty(ctx, c.Branch()), nil
		}
	}
	if err != nil {
		return err
	}
	basis := digestOf(sources.Commit, deployed.Commit, head, c.Pipeline.Generation, in.asked(), in.release.Carried(in.history.env))
	if basis != last.basis || !whole || !change.Settled(c.Summary) {
		if err := in.history.compare(ctx, c.Environment, sources.Branch); err != nil {
			return err
		}
		if err := work(deployed); err != nil {
			return err
		}
	}
	in.looks.cache().Add(key, look{now, head, basis, digestOf(c.Summary)})
	return nil
}

// Reconsider brings up to date the summary of a promotion that a gate on its change holds out of
// the environment, and returns when to call again. The promotion then has a summary that gates
// may judge, or none if it has to start in order to report what is wrong.
func (r *Runner) Reconsider(ctx context.Context, promo *Promotion) time.Time {
	// The change is built as the promotion would start now, and nothing else of that start is kept.
	own, snapshot, env := *promo, *promo.Snapshot, promo.Environment
	snapshot.Releases = slices.Clone(snapshot.Releases)
	own.Snapshot, own.Release = &snapshot, snapshot.Edit(promo.Release, env)
	own.Status = &own.Release.Steps[env].Status
	own.Status.Plan, own.Status.Restores, own.Status.Overtaken = snapshot.Plan(env), snapshot.Restores(own.Release), snapshot.Overtaken(own.Release, env)
	in := &r.newPass(&own).in
	err := in.again(ctx, "", false, func(*git.View) error { return in.Rebuild(ctx, change.Committed) })
	promo.Snapshot.Ledgers = snapshot.Ledgers // Git may have added to them.
	switch c := in.change; {
	case err == nil:
		promo.Status.Change, promo.Status.Diff, promo.Status.Findings = c.Summary, c.Diff, c.Findings
	case halt.Is(err) || halt.Misconfiguration(err) != "":
		promo.Status.Change = nil
	}
	return r.Clock.Now().Add(r.interval())
}

// hold waits out a block. No watch tells of a branch or a source, so a gate on the change is polled.
func (in *input) hold(block *promotion.Block) *halt.Error {
	held := halt.Hold(block)
	if block.OnChange {
		held.Deadline = promotion.Earliest(held.Deadline, in.clock.Now().Add(in.interval))
	}
	return held
}

// complete tries again what is unknown of a change that has landed.
func (in *input) complete(ctx context.Context) error {
	if change.Settled(in.change.Summary) || !in.parts().Any() {
		return nil
	}
	defer in.driver.note()
	return in.change.Complete(ctx, in.asked(), in.status.PullRequest, in.landed())
}

func (r *Runner) interval() time.Duration { return cmp.Or(r.PollInterval, time.Minute) }

// Follow keeps the summary true to what merging the pull request would do now.
func (p proposer) Follow(ctx context.Context, pr *v1alpha1.PullRequest, head string, must bool) (next time.Time, _ error) {
	c, gated := p.change, p.parts().Any()
	if !gated && change.Settled(c.Summary) {
		return time.Time{}, nil
	}
	err := p.again(ctx, head, must && gated, func(base *git.View) error {
		repo, err := c.Repo(ctx)
		if err != nil {
			return err
		}
		tip, err := repo.At(ctx, pr.Branch, head)
		if err == nil {
			err = c.SummariseMerge(ctx, p.asked(), base, tip)
		}
		// The branch layout reviews its sources, which are not in the pull request.
		if err == nil && !p.parts().In(c.Summary) {
			if err = p.Rebuild(ctx, change.Committed); err == nil {
				err = c.SummariseMerge(ctx, p.asked(), base, tip)
			}
		}
		return err
	})
	p.note()
	if !gated {
		// Commits that only people read hold nothing up.
		err = nil
	}
	return p.clock.Now().Add(p.interval), err
}

// Merged makes the summary that of what the merge has done.
func (p proposer) Merged(ctx context.Context, pr *v1alpha1.PullRequest, commit string) error {
	if !p.parts().Any() {
		return nil
	}
	defer p.note()
	return p.change.SummariseLanded(ctx, p.asked(), pr, commit)
}
