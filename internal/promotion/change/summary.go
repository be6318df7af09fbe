package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const (
	maxUnknown      = 512
	maxGateFindings = 100
)

// Asked says what to put in a change's Summary, and has what that takes to know of the past.
type Asked struct {
	// Parts are those that gates read.
	gate.Parts
	// Builds are the release's images that have a source.
	Builds []promotion.Build
	// Applied is set if Sluice applies the environment.
	Applied *Applied
	// Output is the outputPath of the step that renders into the repository, if there is one.
	Output *string
	// Sourced is as for [Change.Review].
	Sourced []Sourced
}

// Ask says what the Summary is to have the next time that it is worked out.
func (c *Change) Ask(asked Asked) { c.asked, c.summarised = asked, nil }

// Summarise works out the Summary of a change that has been committed. If the branch's
// writer builds on another head, the Summary is worked out again there.
func (c *Change) Summarise(ctx context.Context, asked Asked, resumed bool) error {
	c.Ask(asked)
	if !asked.Any() && len(c.Pipeline.Spec.Sources) == 0 {
		c.Summary = nil
		return nil
	}
	draft, err := c.layout.landing(ctx, c)
	if err != nil {
		return err
	}
	// Gates go on judging what the promotion has written, and not the nothing that is left to do.
	if len(draft.Changed()) == 0 && c.Summary != nil && asked.In(c.Summary) {
		written := c.WrittenBefore
		if !written && resumed {
			landed, err := c.FindPush(ctx, c.Branch(), 0)
			if written = landed != nil; err != nil {
				return err
			}
		}
		if written {
			return c.keepSummary(ctx, draft)
		}
	}
	return c.summarise(ctx, draft, c.draft)
}

// keepSummary is for a draft whose base has the release already. Only what an apply would
// do has moved with the branch since.
func (c *Change) keepSummary(ctx context.Context, draft *git.Draft) error {
	if c.asked.Applied != nil {
		rendered, err := c.compareObjects(ctx, draft)
		if err != nil {
			return err
		}
		c.Summary = &v1alpha1.Change{Rendered: rendered, Review: c.Summary.Review, Commits: c.Summary.Commits}
	}
	c.summarised = draft.Base()
	return nil
}

// summarise compares a draft of [Environment.Branch] with its base. sources is the draft to
// review, or nil where the findings on record stand.
func (c *Change) summarise(ctx context.Context, draft, sources *git.Draft) (err error) {
	summary := &v1alpha1.Change{}
	if c.asked.Rendered {
		if summary.Rendered, err = c.compareObjects(ctx, draft); err != nil {
			return err
		}
	}
	if c.asked.Review && sources == nil && c.Summary != nil {
		summary.Review = c.Summary.Review
	} else if c.asked.Review && sources != nil {
		if summary.Review, err = c.reviewForGates(ctx, sources); err != nil {
			return err
		}
	}
	if c.asked.Commits || len(c.Pipeline.Spec.Sources) > 0 {
		if summary.Commits, err = c.listCommits(ctx, draft); err != nil {
			return err
		}
	}
	if c.Summary, c.summarised = summary, draft.Base(); *summary == (v1alpha1.Change{}) {
		c.Summary = nil
	}
	return nil
}

var errLiveMoved = errors.New("the environment's version changed just before the push; starting again")

// summarising returns a commit whose edit keeps the Summary true to the head that it is made on.
func (c *Change) summarising(commit git.Change) git.Change {
	if !c.asked.Any() {
		return commit
	}
	edit, first := commit.Edit, c.summarised
	commit.Edit = func(ctx context.Context, draft *git.Draft) error {
		if err := edit(ctx, draft); err != nil {
			return err
		}
		if c.summarised != nil && c.summarised.Commit == draft.Base().Commit {
			return nil
		} else if len(draft.Changed()) == 0 && c.asked.In(c.Summary) {
			return c.keepSummary(ctx, draft)
		}
		// Only the Ledger can tell which commit another version was built from.
		if c.asked.Commits && first != nil {
			was, errWas := c.Held(ctx, first, c.Images)
			is, errIs := c.Held(ctx, draft.Base(), c.Images)
			if err := cmp.Or(errWas, errIs); err != nil {
				return err
			} else if !slices.Equal(was, is) {
				return errLiveMoved
			}
		}
		return c.summarise(ctx, draft, c.layout.reviewed(draft))
	}
	return commit
}

// SummariseMerge works out the Summary of merging a pull request's head into its base.
func (c *Change) SummariseMerge(ctx context.Context, asked Asked, base, head *git.View) error {
	common, err := base.MergeBase(head)
	if err != nil {
		return err
	}
	return c.summariseBetween(ctx, asked, base, common, head)
}

// SummariseLanded works out the Summary of what a merge has done to its base.
func (c *Change) SummariseLanded(ctx context.Context, asked Asked, pr *v1alpha1.PullRequest, commit string) error {
	repo, err := c.Repo(ctx)
	if err != nil {
		return err
	}
	merge, err := repo.At(ctx, pr.Base, commit)
	if err != nil {
		return err
	}
	// A rebase lands each of the branch's commits, and Sluice's is the first.
	first := merge
	if own, err := repo.At(ctx, pr.Branch, pr.Commit); err == nil {
		proposed, err := ReadProposed(ctx, repo, own)
		if err != nil {
			return err
		}
		arrival, err := proposed.Arrival(ctx, merge)
		if err == nil {
			first, err = repo.At(ctx, pr.Base, cmp.Or(arrival, commit))
		}
		if err != nil {
			return err
		}
	} else if git.KindOf(err) != git.CommitNotFound {
		return err
	}
	before, err := first.Parent()
	if err != nil {
		return err
	}
	return c.summariseBetween(ctx, asked, before, before, merge)
}

// Complete works out again, from the commit that landed, the parts of the Summary that a source
// which was away may have left unknown. pr is nil where Sluice pushed that commit.
func (c *Change) Complete(ctx context.Context, asked Asked, pr *v1alpha1.PullRequest, landed *Landed) error {
	was := c.Summary
	// Once an apply has pruned, its inventory no longer tells what it did.
	asked.Rendered = asked.Rendered && asked.Applied == nil && !Settled(&v1alpha1.Change{Rendered: was.Rendered})
	asked.Review = asked.Review && !Settled(&v1alpha1.Change{Review: was.Review})
	view, err := landed.View(ctx)
	if err != nil {
		return err
	}
	parent, err := landed.replaced(view)
	if err != nil || parent == nil {
		return err
	}
	if pr != nil && pr.Commit != "" {
		err = c.SummariseLanded(ctx, asked, pr, landed.Commit)
	} else {
		err = c.summariseBetween(ctx, asked, parent, parent, view)
	}
	now := *was
	if err == nil && c.Summary != nil {
		now.Commits = cmp.Or(c.Summary.Commits, now.Commits)
		if asked.Rendered {
			now.Rendered = c.Summary.Rendered
		}
		if asked.Review {
			now.Review = cmp.Or(c.Summary.Review, now.Review)
		}
	}
	c.Summary = &now
	return err
}

// summariseBetween does to a base what turns one commit into another, as a merge would.
func (c *Change) summariseBetween(ctx context.Context, asked Asked, base, from, to *git.View) error {
	c.Ask(asked)
	paths, err := c.repo.ChangedPaths(ctx, from.Commit, to.Commit)
	if err != nil {
		return err
	}
	draft := base.Draft()
	changes, err := readChanges(from, to, paths)
	for _, file := range changes {
		if err == nil {
			err = file.mergeInto(ctx, draft)
		}
	}
	if err == nil && len(draft.Changed()) == 0 && c.Summary != nil && asked.In(c.Summary) {
		return c.keepSummary(ctx, draft)
	} else if err == nil {
		return c.summarise(ctx, draft, c.layout.reviewed(draft))
	} else if isTrouble(ctx, err) {
		return err
	}
	why := unknown(err)
	c.Summary = &v1alpha1.Change{
		Rendered: &v1alpha1.RenderedChange{Unknown: why}, Review: &v1alpha1.ReviewedChange{Unknown: why},
		Commits: &v1alpha1.CommitChange{Sources: []v1alpha1.SourceChange{{Unknown: why}}},
	}
	return nil
}

func (c fileChange) mergeInto(ctx context.Context, draft *git.Draft) error {
	ours, err := readIfPresent(draft, c.path)
	if err != nil || same(ours, c.after) {
		return err
	}
	merged := c.after
	if !same(ours, c.before) {
		conflict := ours == nil || c.after == nil
		if !conflict {
			if merged, conflict, err = git.MergeFile(ctx, c.before, ours, c.after); err != nil {
				return err
			}
		}
		if conflict {
			return fmt.Errorf("the pull request conflicts with its base in %s", c.path)
		}
	} else if c.after == nil {
		return draft.Remove(c.path)
	}
	return draft.WriteFile(c.path, merged)
}

func (c *Change) reviewForGates(ctx context.Context, sources *git.Draft) (*v1alpha1.ReviewedChange, error) {
	on := *c
	on.draft = sources
	findings, err := on.newFindings(ctx, c.asked.Sourced)
	if isTrouble(ctx, err) {
		return nil, err
	} else if err != nil {
		return &v1alpha1.ReviewedChange{Unknown: unknown(err)}, nil
	}
	slices.SortStableFunc(findings, func(a, b review.Finding) int { return cmp.Compare(a.Severity.String(), b.Severity.String()) })
	reviewed := &v1alpha1.ReviewedChange{More: int32(max(len(findings)-maxGateFindings, 0))}
	for _, f := range findings[:min(len(findings), maxGateFindings)] {
		reviewed.Findings = append(reviewed.Findings, recordFinding(f))
	}
	c.Findings = slices.Clone(reviewed.Findings[:min(len(findings), maxFindings)])
	return reviewed, nil
}

// isTrouble reports whether an error is about reaching the repository or the cluster, and so
// says nothing of the change. A remote base or chart that is away leaves the change unknown.
func isTrouble(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || halt.Is(err) || halt.Has[*git.Error](err) && git.KindOf(err) != ReasonSourceUnavailable)
}

func unknown(cause error) string {
	return condition.Clip(convention.OneLine(cause.Error()), maxUnknown)
}

// Settled reports whether a summary, which may be nil, has nothing unknown that a later look might know.
func Settled(summary *v1alpha1.Change) bool {
	return summary == nil || (summary.Rendered == nil || summary.Rendered.Unknown == "") && (summary.Review == nil || summary.Review.Unknown == "") &&
		!slices.ContainsFunc(summary.Sources(), func(s v1alpha1.SourceChange) bool { return s.Unknown != "" && s.From != "" && s.To != "" })
}
