package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const (
	// maxGateCommits bounds the commits in a status where a gate reads them, and maxShownCommits
	// where only people do.
	maxGateCommits, maxShownCommits = 500, 50
	maxCommitSubject, maxAuthor     = 256, 128

	// A promotion waits this long for its sources where a gate reads their commits, and where none does.
	gatePatience, shownPatience = time.Minute, 5 * time.Second
	// listTimeout allows for a first fetch, which goes on when a promotion stops waiting for it.
	listTimeout  = 15 * time.Minute
	listingsKept = 256
)

// listCommits fails only if the Pipeline's own repository cannot be read. Any trouble with a
// source is in its Unknown.
func (c *Change) listCommits(ctx context.Context, draft *git.Draft) (*v1alpha1.CommitChange, error) {
	var builds []promotion.Build
	list := &v1alpha1.CommitChange{}
	for _, build := range c.asked.Builds {
		if !c.uses(build.Source.Image) {
			continue
		}
		// Images of one repository are mostly built from one commit.
		if i := slices.IndexFunc(builds, func(b promotion.Build) bool { return b.SameCommits(build) }); i >= 0 {
			list.Sources[i].Images = append(list.Sources[i].Images, build.Source.Image)
			continue
		}
		builds = append(builds, build)
		list.Sources = append(list.Sources, v1alpha1.SourceChange{
			Images: []string{build.Source.Image}, URL: build.Source.URL, From: build.From, To: build.To, First: build.First, Unknown: build.Unknown,
		})
	}

	room, patience := maxShownCommits, shownPatience
	if c.asked.Commits {
		room, patience = maxGateCommits, gatePatience
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i, build := range builds {
		if source := &list.Sources[i]; source.Unknown == "" && !source.First {
			between, err := c.between(waiting, build)
			if err != nil {
				source.Unknown = unknown(err)
				continue
			}
			source.From, source.To = between.From, between.To
			source.Dropped, source.MoreDropped = recordCommits(between.Dropped, &room)
			source.Commits, source.MoreCommits = recordCommits(between.Added, &room)
		}
	}

	why, err := c.unsourced(ctx, draft)
	if why != "" {
		list.Sources = append(list.Sources, v1alpha1.SourceChange{Unknown: condition.Clip(why, maxUnknown)})
	}
	return list, cmp.Or(ctx.Err(), err)
}

// uses reports whether the environment runs one of the release's images, perhaps from a mirror.
func (c *Change) uses(repository string) bool {
	ref := image.Ref{Repository: repository}
	if !slices.ContainsFunc(c.Images, func(own image.Ref) bool { return own.Name() == ref.Name() }) {
		return false
	}
	return len(c.Images) == 1 || slices.ContainsFunc(c.Used, func(text string) bool {
		used := image.Split(text)
		named := func(own image.Ref) bool { return own.Name() == used.Name() }
		return named(ref) || !slices.ContainsFunc(c.Images, named)
	})
}

// unsourced says why the Pipeline's sources may not tell all that the change brings, or returns "".
func (c *Change) unsourced(ctx context.Context, draft *git.Draft) (string, error) {
	sources := c.Pipeline.Spec.Sources
	sourced := func(ref image.Ref) bool { return promotion.SourceOf(c.Pipeline, ref.Repository) != nil }
	switch {
	case len(sources) == 0:
		return "the Pipeline has no spec.sources", nil
	case c.asked.Commits && len(c.Images) > 0 && !slices.ContainsFunc(c.Images, sourced):
		return "spec.sources does not name " + c.Images[0].Repository, nil
	case !c.asked.Commits || len(c.Charts)+len(c.Config) == 0 && c.Plan.Layout() != v1alpha1.LayoutBranch:
		return "", nil
	}

	// A chart, a config commit or a shared file may set an image too, and names no commit for it.
	var held [2][]string
	for i, files := range []*git.Draft{draft.Base().Draft(), draft} {
		r, err := c.layout.deployed().read(ctx, files)
		if isTrouble(ctx, err) {
			return "", err
		} else if err != nil {
			return unknown(err), nil
		}
		if len(r.Unrendered) > 0 && files == draft {
			return "the release may change an image, and the environment cannot be rendered: " + r.Unrendered[0], nil
		}
		for _, use := range r.Uses {
			if sourced(use.Ref) && !slices.ContainsFunc(c.Images, func(own image.Ref) bool { return own.Name() == use.Name() }) {
				held[i] = append(held[i], use.Ref.String())
			}
		}
	}
	for _, now := range held[1] {
		replaces := slices.ContainsFunc(held[0], func(was string) bool { return image.Split(was).Name() == image.Split(now).Name() })
		if replaces && !slices.Contains(held[0], now) {
			return "the release sets " + now + " without naming that image, so its commit is not known", nil
		}
	}
	return "", nil
}

func recordCommits(patches []git.Patch, room *int) (commits []v1alpha1.SourceCommit, more int32) {
	for _, p := range patches[:min(len(patches), *room)] {
		commit := v1alpha1.SourceCommit{SHA: p.ID, Subject: condition.Clip(p.Subject, maxCommitSubject), Author: condition.Clip(p.Author, maxAuthor)}
		commit.Cut = commit.Subject != p.Subject || commit.Author != p.Author
		commits = append(commits, commit)
	}
	*room -= len(commits)
	return commits, int32(len(patches) - len(commits))
}

// between reads the source that the Pipeline names, and no other address.
func (c *Change) between(ctx context.Context, build promotion.Build) (git.Range, error) {
	source := build.Source
	if err := gate.CheckGlob("pathGlob", source.PathGlob); err != nil {
		return git.Range{}, err
	}
	repo, err := c.repos.OpenSource(ctx, c.Pipeline, source)
	if err != nil {
		return git.Range{}, err
	}
	l := c.services.Listings.start(ctx, listingKey{repo, build.From, build.To, source.PathGlob})
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	select {
	case <-l.done:
		return l.between, l.err
	default:
		return git.Range{}, fmt.Errorf("%s is still being read", source.URL)
	}
}

// Listings remembers the commits between two builds, which never change, so that the
// environments of a release share one reading. It is safe for concurrent use.
type Listings struct {
	// retry is how long a failure is remembered.
	retry time.Duration
	mu    sync.Mutex
	known *lru.Cache
}

// NewListings returns Listings that try a source again no sooner than retry after it has failed.
func NewListings(retry time.Duration) *Listings {
	return &Listings{retry: retry, known: lru.New(listingsKept)}
}

// listingKey has the repository as one credential sees it.
type listingKey struct {
	repo           *git.Repo
	from, to, glob string
}

// listing may be read once done is closed.
type listing struct {
	done    chan struct{}
	between git.Range
	err     error
	ended   time.Time
}

func (all *Listings) start(ctx context.Context, key listingKey) *listing {
	all.mu.Lock()
	defer all.mu.Unlock()
	if known, ok := all.known.Get(key); ok {
		if l := known.(*listing); l.ended.IsZero() || l.err == nil || time.Since(l.ended) < all.retry {
			return l
		}
	}
	l := &listing{done: make(chan struct{})}
	all.known.Add(key, l)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
		defer cancel()
		glob := path.Join(strings.TrimLeft(key.glob, "/"), "**")
		between, err := key.repo.Between(ctx, key.from, key.to, func(file string) bool { return doublestar.MatchUnvalidated(glob, file) })
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("the source was not read within %s", listTimeout)
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		l.between, l.err, l.ended = between, err, time.Now()
		close(l.done)
	}()
	return l
}
