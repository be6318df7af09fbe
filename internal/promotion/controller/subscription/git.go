package subscription

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

const (
	// ownTrailer is on every commit that Sluice makes.
	ownTrailer  = "Sluice-Bundle-UID"
	shortCommit = 7
	// firstLookDepth is how far back a first look searches for a commit to release.
	firstLookDepth = 200
	maxAuthor      = 256
)

// lookAtBranch releases each commit by itself, because a config Bundle carries
// the change of one commit and not a state.
func (r *Reconciler) lookAtBranch(ctx context.Context, s *v1alpha1.Subscription) error {
	spec := s.Spec.Git
	if err := gate.CheckPathGlob(spec.PathGlob); err != nil {
		return &outbound.Failure{Reason: registry.ReasonInvalidSelection, Message: err.Error()}
	}
	repo, err := r.Repos.Open(ctx, s, v1alpha1.Git{URL: spec.RepoURL, SecretRef: s.Spec.SecretRef})
	if err != nil {
		return err
	}
	head, err := repo.Head(ctx, spec.Branch, 0)
	if err != nil {
		return err
	}
	// The URL is no part of the source: under another one, the cursor's commit is
	// either found or not.
	source, from := hash(head.Branch), ""
	if cursor := s.Status.LastSeen; cursor != nil && cursor.Source == source {
		from = cursor.Commit
	}
	own, err := r.ownWork(ctx, s, repo, head.Branch)
	if err != nil {
		return err
	}
	commits, err := newCommits(ctx, repo, own, from, head.Commit, spec.PathGlob)
	if err != nil {
		return err
	}
	for _, commit := range slices.Backward(commits) {
		if err := r.release(ctx, s, configBundle(spec.RepoURL, commit), commit.ID); err != nil {
			return err
		}
		s.Status.LastSeen = &v1alpha1.SubscriptionCursor{Source: source, Commit: commit.ID}
	}
	s.Status.LastSeen = &v1alpha1.SubscriptionCursor{Source: source, Commit: head.Commit}
	return nil
}

// newCommits returns the commits to release, newest first. Without a commit to
// start from, or with one that a force push has removed, that is the newest alone.
func newCommits(ctx context.Context, repo *git.Repo, own ownWork, from, to, glob string) (commits []git.LogEntry, err error) {
	if from == to {
		return nil, nil
	}
	limit := 0
	if from == "" {
		limit = firstLookDepth
	}
	log, err := repo.Log(ctx, from, to, limit)
	if from != "" && git.KindOf(err) == git.CommitNotFound {
		return newCommits(ctx, repo, own, "", to, glob)
	} else if err != nil {
		return nil, err
	}
	glob = path.Join(strings.TrimLeft(glob, "/"), "**")
	for _, commit := range log {
		if !slices.ContainsFunc(commit.Paths, func(file string) bool { return doublestar.MatchUnvalidated(glob, file) }) {
			continue
		}
		if ours, err := own.has(ctx, commit.ID); err != nil {
			return nil, err
		} else if ours {
			continue
		}
		if commits = append(commits, commit); from == "" {
			break
		}
	}
	return commits, nil
}

func configBundle(url string, commit git.LogEntry) v1alpha1.BundleSpec {
	return v1alpha1.BundleSpec{
		Type:      v1alpha1.BundleConfig,
		ConfigRef: &v1alpha1.ConfigRef{GitRepo: url, CommitSHA: commit.ID},
		Provenance: v1alpha1.Provenance{
			CommitSHA: commit.ID,
			Author:    condition.Clip(commit.Author.Name, maxAuthor),
			Timestamp: &metav1.Time{Time: commit.Time},
		},
	}
}
