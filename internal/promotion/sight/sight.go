// Package sight compares a Ledger with Git, and reads the commits that it does not know.
package sight

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const (
	// maxCommits bounds the commits to a destination that one look reads, and maxRendered
	// those among them that it renders. Older ones get no entry.
	maxCommits, maxRendered = 100, 20
	// maxOwn bounds the promotions that are stepped over without asking git for a log.
	maxOwn = 8
)

// Look is one look at an environment's destination.
type Look struct {
	Snapshot *promotion.Snapshot
	Env      *change.Environment
	// MaxAge is how old a view of the branch may be, as long as it shows nothing new. So long
	// the default branch is taken to be Default, or else the one of the last look.
	MaxAge  time.Duration
	Default string
	// Coming are artifacts about to be written. The Ledger learns what they replace.
	Coming artifact.Set
	Now    time.Time
}

// Compare returns the destination's Ledger as Git leaves it. news says that Git
// had more to tell than that Sluice's own commits are there.
func (k Look) Compare(ctx context.Context) (l *v1alpha1.Ledger, news bool, err error) {
	l = k.Snapshot.Ledger(k.Env.Plan)
	var head *git.View
	var seen v1alpha1.Seen
	if was := l.Record.Seen; was != nil && k.MaxAge > 0 {
		head, seen, err = k.head(ctx, l, cmp.Or(k.Env.Branch(), k.Default, was.Branch), k.MaxAge)
		if err == nil {
			news, err = k.hasNews(ctx, l, head, seen)
		}
	}
	// An old view may be from before a merge that the record has.
	if seen.Branch == "" || news || git.KindOf(err) == git.BranchNotFound {
		if head, seen, err = k.head(ctx, l, k.Env.Branch(), 0); err == nil {
			news, err = k.hasNews(ctx, l, head, seen)
		}
	}
	if err != nil {
		return l, false, err
	}
	if l.Record.Seen == nil && k.Env.Branch() == "" {
		l = k.Snapshot.OnDefaultBranch(k.Env.Plan, seen.Branch)
		seen.Turn = l.Record.Turn
	}
	record := ledger.Record(l.Record)
	if news {
		if record, err = k.read(ctx, record, l.Spec.Destination.Path, head, seen); err != nil {
			return l, false, err
		}
	} else if record.Seen.Turn != seen.Turn {
		record.Seen = &seen
	}
	if k.maySetMore(ledger.Record(l.Record), record) && head != nil {
		holds, err := heldIn(ctx, k.Env, head, record.State())
		if err != nil {
			return l, false, err
		}
		before := len(record.Entries)
		record = record.ReadBack(holds)
		news = news || len(record.Entries) > before
	}

	if unknown := k.unknown(record); len(unknown) > 0 && head != nil {
		pinned, err := replacedIn(ctx, k.Env, head, unknown)
		if err != nil {
			return l, false, err
		}
		inflated, err := k.inflated(ctx, unknown.Among(k.Coming, artifact.SameSlot).Without(pinned, artifact.SameSlot))
		if err != nil {
			return l, false, err
		}
		if pinned = append(pinned, inflated...); len(pinned) > 0 {
			s, err := k.sighting(head)
			if s.Holds = pinned; err != nil {
				return l, false, err
			}
			record, news = record.Learn(s, k.Now), true
		}
	}
	if news || record.Seen != l.Record.Seen {
		l = new(*l)
		l.Record = v1alpha1.LedgerRecord(record)
	}
	return l, news, nil
}

// Quiet reports whether [Look.Compare] would leave the Ledger as it is. Where
// the Ledger lacks its older entries it may say no in vain, and never yes.
func (k Look) Quiet(ctx context.Context) bool {
	l := k.Snapshot.Ledger(k.Env.Plan)
	was := l.Record.Seen
	if was == nil || was.Turn != l.Record.Turn || k.MaxAge == 0 || len(k.unknown(ledger.Record(l.Record))) > 0 {
		return false
	}
	head, seen, err := k.head(ctx, l, cmp.Or(k.Env.Branch(), k.Default, was.Branch), k.MaxAge)
	if err != nil {
		return false
	}
	news, err := k.hasNews(ctx, l, head, seen)
	return err == nil && !news && seen.Branch != ""
}

// unknown returns the artifacts whose present versions a record has yet to learn.
func (k Look) unknown(record ledger.Record) artifact.Set {
	return k.Coming.Where(artifact.Versioned).Fill(k.releasedCharts()).Without(record.State(), artifact.SameSlot)
}

// maySetMore reports whether a record ends in a promotion that is new since the last look,
// and may have changed other versions than its own.
func (k Look) maySetMore(was, now ledger.Record) bool {
	last := now.Promoted()
	if last == nil || now.Index(last) != len(now.Entries)-1 || was.Seen != nil && was.Seen.Turn == was.Turn {
		return false
	}
	return k.Env.Plan.Layout() == v1alpha1.LayoutBranch || last.Restores != "" || slices.ContainsFunc(last.Artifacts, func(a artifact.Artifact) bool { return a.Kind != v1alpha1.ArtifactImage })
}

// head returns a nil view for a rendered branch that has yet to be made.
func (k Look) head(ctx context.Context, l *v1alpha1.Ledger, branch string, maxAge time.Duration) (*git.View, v1alpha1.Seen, error) {
	seen := v1alpha1.Seen{Branch: branch, Turn: l.Record.Turn}
	repo, err := k.Env.Repo(ctx)
	if err != nil {
		return nil, seen, err
	}
	head, err := repo.Head(ctx, branch, maxAge)
	if git.KindOf(err) == git.BranchNotFound && k.Env.Branch() != k.Env.Plan.Git.Branch {
		return nil, seen, nil
	} else if err != nil {
		return nil, seen, err
	}
	seen.Branch, seen.Commit = head.Branch, head.Commit
	seen.Content, err = head.ContentID(l.Spec.Destination.Path)
	return head, seen, err
}

// hasNews reports whether the branch must be read, for a change to the destination or to its inputs.
func (k Look) hasNews(ctx context.Context, l *v1alpha1.Ledger, head *git.View, now v1alpha1.Seen) (bool, error) {
	if l.Record.Seen == nil {
		follow(l)
	}
	path := l.Spec.Destination.Path
	if news, err := k.unexplained(ctx, ledger.Record(l.Record), path, now); news || err != nil {
		return news, err
	}
	if missed, err := missedCommits(l, head); missed || err != nil {
		return missed, err
	}
	return k.inputsDiffer(ctx, head, l.Record.Seen.Commit, path)
}

// unexplained reports whether the destination holds other than the promotions since the last
// look account for. It reads only what the cache has in memory.
func (k Look) unexplained(ctx context.Context, record ledger.Record, path string, now v1alpha1.Seen) (bool, error) {
	was := record.Seen
	if was == nil || was.Branch != now.Branch {
		return true, nil
	} else if was.Turn == now.Turn {
		return was.Content != now.Content, nil
	}
	content, steps := now.Content, 0
	for e := range record.Backward() {
		if steps++; e.Found || steps > maxOwn {
			break
		}
		after, before, err := k.around(ctx, now.Branch, e.Commit, path)
		if err != nil || after != content {
			return true, err
		}
		if len(e.Paths) > 0 {
			content = before
		}
		if content == was.Content {
			return false, nil
		}
	}
	return true, nil
}

// around returns what a path holds in a commit and in its parent. Both are empty
// for a commit that a forced push has taken away.
func (k Look) around(ctx context.Context, branch, commit, path string) (after, before string, err error) {
	view, err := k.at(ctx, branch, commit)
	if view == nil {
		return "", "", err
	}
	if after, err = view.ContentID(path); err != nil {
		return "", "", err
	}
	if view, err = view.Parent(); err == nil {
		before, err = view.ContentID(path)
	}
	return after, before, err
}

// read adds the commits that have changed the destination or its inputs since the last look.
func (k Look) read(ctx context.Context, record ledger.Record, path string, head *git.View, seen v1alpha1.Seen) (ledger.Record, error) {
	if head == nil || head.Commit == "" {
		return record.See(nil, seen, k.Now), nil
	}
	var since string
	if record.Seen != nil {
		since = record.Seen.Commit
	}
	inputs, err := k.inputs(ctx, head, path)
	if err != nil {
		return record, err
	}
	views, sightings, err := k.log(head, append(inputs, path), since, maxCommits)
	if err != nil {
		return record, err
	}
	if since == "" {
		// Of what came before the Pipeline's first commit, only the last state matters.
		oldest := 0
		for i, s := range sightings {
			if s.Claim != nil || record.Knows(s.Commit) {
				oldest = i + 1
			}
		}
		sightings = sightings[:min(len(sightings), oldest+1)]
	}

	known, rendered := record.State().Fill(k.Coming), 0
	for _, s := range sightings {
		if s.Claim != nil {
			known = known.Fill(s.Claim.Artifacts)
		}
	}
	var kept []ledger.Sighting
	for i, s := range sightings {
		if !record.Knows(s.Commit) {
			if s.Indirect, err = onlyInputs(views[i], path); err != nil {
				return record, err
			}
			if s.Holds = claimed(ctx, k.Env, views[i], s.Claim); s.Holds == nil {
				if rendered++; rendered > maxRendered && i < len(sightings)-1 {
					continue
				}
				s.Holds, err = heldIn(ctx, k.Env, views[i], known)
			}
			if err != nil {
				return record, err
			}
		}
		kept = append(kept, s)
	}
	if kept, err = k.withUnwritten(ctx, record, seen.Branch, kept); err != nil {
		return record, err
	}
	slices.Reverse(kept)
	record = record.See(kept, seen, k.Now)
	return k.afterRewind(ctx, record, path, head, known)
}

// afterRewind records the head if the last entry's commit does not hold what that does.
// A forced push can take a branch back with no new commit.
func (k Look) afterRewind(ctx context.Context, record ledger.Record, path string, head *git.View, known artifact.Set) (ledger.Record, error) {
	if len(record.Entries) == 0 {
		return record, nil
	}
	commit := record.Entries[len(record.Entries)-1].Commit
	last, _, err := k.around(ctx, head.Branch, commit, path)
	differs := last != record.Seen.Content
	if err == nil && !differs {
		differs, err = k.inputsDiffer(ctx, head, commit, path)
	}
	if err != nil || !differs {
		return record, err
	}
	s, err := k.sighting(head)
	if err == nil {
		s.Holds, err = heldIn(ctx, k.Env, head, known)
	}
	return record.Rewind(s, k.Now), err
}

// Log returns the latest commits to the destination, the newest first, without what they hold.
func (k Look) Log(ctx context.Context, limit int) ([]ledger.Sighting, error) {
	l := k.Snapshot.Ledger(k.Env.Plan)
	head, _, err := k.head(ctx, l, k.Env.Branch(), k.MaxAge)
	if err != nil || head == nil || head.Commit == "" {
		return nil, err
	}
	_, sightings, err := k.log(head, []string{l.Spec.Destination.Path}, "", limit)
	return sightings, err
}

func (k Look) log(head *git.View, paths []string, since string, limit int) ([]*git.View, []ledger.Sighting, error) {
	views, err := head.Touching(paths, since, limit)
	sightings := make([]ledger.Sighting, len(views))
	for i := 0; i < len(views) && err == nil; i++ {
		sightings[i], err = k.sighting(views[i])
	}
	return views, sightings, err
}

func (k Look) sighting(view *git.View) (ledger.Sighting, error) {
	note, err := view.Note(ledger.KeyPrefix)
	trailers := make([]ledger.Trailer, len(note.Trailers))
	for i, t := range note.Trailers {
		trailers[i] = ledger.Trailer(t)
	}
	return ledger.Sighting{
		Commit: view.Commit, Author: note.Author.Name, Subject: note.Subject, At: note.Time,
		Claim: ledger.ReadClaim(client.ObjectKeyFromObject(k.Env.Pipeline), trailers),
	}, err
}
