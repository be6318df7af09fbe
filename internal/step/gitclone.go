package step

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/git"
)

// trustCacheFor is how old a view of the branch may be. A stale one does no harm,
// since the writer makes the edits again on the true head and a failure is
// checked against a fresh one; so this only spares a fetch between environments.
const trustCacheFor = time.Minute

// gitClone brings the shared cache up to date and opens a draft on the branch.
func gitClone(ctx context.Context, p *pass) (string, error) {
	repo, err := p.repository(ctx)
	if err != nil {
		return "", err
	}
	maxAge := trustCacheFor
	if p.fresh || p.needsRendering() {
		maxAge = 0
	}
	view, err := repo.Head(ctx, p.Status.Plan.Git.Branch, maxAge)
	if err != nil {
		return "", err
	}
	p.draft = view.Draft()
	return "opened branch " + view.Branch, nil
}

func (p *pass) repository(ctx context.Context) (*git.Repo, error) {
	if p.repo != nil {
		return p.repo, nil
	}
	remote := p.Status.Plan.Git
	if remote.URL == p.Pipeline.Spec.Git.URL {
		// A credential may be replaced at any time, after the write too.
		remote.SecretRef = p.Pipeline.Spec.Git.SecretRef
	}
	var err error
	p.repo, err = p.Open(ctx, p.Pipeline, remote)
	return p.repo, err
}

// Open returns a repository with the credentials that its owner names. It checks
// the URL and the Secret, and does not call the remote.
func (r *Runner) Open(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (*git.Repo, error) {
	var credentials git.Credentials
	if ref := remote.SecretRef; ref != nil {
		data, err := r.Secrets.Data(ctx, owner, ref.Name)
		if err != nil {
			return nil, fmt.Errorf("git.secretRef: %w", err)
		}
		if credentials, err = git.CredentialsFrom(data); err != nil {
			return nil, fmt.Errorf("git.secretRef: Secret %q: %w", ref.Name, err)
		}
	}
	return r.Git.Open(remote.URL, credentials)
}

func short(commit string) string { return commit[:min(len(commit), 7)] }
