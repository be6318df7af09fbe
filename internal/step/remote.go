package step

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/forge"
	"github.com/sluice-cd/sluice/internal/forge/forges"
	"github.com/sluice-cd/sluice/internal/git"
)

// Remote returns a recorded repository with the Pipeline's present credential,
// which may be replaced at any time, after the write too.
func Remote(recorded v1alpha1.Git, pipeline *v1alpha1.Pipeline) v1alpha1.Git {
	if pipeline != nil && recorded.URL == pipeline.Spec.Git.URL {
		recorded.SecretRef = pipeline.Spec.Git.SecretRef
	}
	return recorded
}

// Provider returns the forge that hosts a repository, or [v1alpha1.ProviderGit].
func Provider(remote v1alpha1.Git) string { return cmp.Or(remote.Provider, forge.Infer(remote.URL)) }

// Open returns a repository with the credentials that its owner names. It checks
// the URL and the Secret, and calls no remote but to renew a GitHub App's token.
func (r *Runner) Open(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (*git.Repo, error) {
	return r.open(ctx, owner, remote, true)
}

// Check is [Runner.Open] with no call at all.
func (r *Runner) Check(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) error {
	_, err := r.open(ctx, owner, remote, false)
	return err
}

func (r *Runner) open(ctx context.Context, owner metav1.Object, remote v1alpha1.Git, renew bool) (*git.Repo, error) {
	config, err := r.forgeConfig(ctx, owner, remote)
	if err != nil {
		return nil, err
	}
	var credentials git.Credentials
	if remote.SecretRef != nil {
		if credentials, err = git.CredentialsFrom(config.Secret); err != nil {
			return nil, fmt.Errorf("git.secretRef: Secret %q: %w", remote.SecretRef.Name, err)
		}
	}
	if renew && config.Provider == "github" {
		token, isApp, err := r.Forges.GitToken(ctx, config)
		if err != nil {
			return nil, err
		}
		if isApp {
			credentials = credentials.WithToken(token)
		}
	}
	return r.Git.Open(remote.URL, credentials)
}

// Forge returns the forge of a repository that has one.
func (r *Runner) Forge(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (forge.Forge, error) {
	config, err := r.forgeConfig(ctx, owner, remote)
	if err != nil {
		return nil, err
	}
	return r.Forges.Open(config)
}

func (r *Runner) forgeConfig(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (config forges.Config, err error) {
	config = forges.Config{Provider: Provider(remote), URL: remote.URL, APIURL: remote.APIURL}
	if ref := remote.SecretRef; ref != nil {
		if config.Secret, err = r.Secrets.Data(ctx, owner, ref.Name); err != nil {
			return config, fmt.Errorf("git.secretRef: %w", err)
		}
	}
	return config, nil
}
