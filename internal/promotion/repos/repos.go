// Package repos opens a tenant's repository, or its forge, with the Secret that an
// object names.
package repos

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// Opener is safe for concurrent use.
type Opener struct {
	Git     *git.Engine
	Forges  *forges.Pool
	Secrets *control.Secrets
	// Outbound guards calls to the URLs that tenants give.
	Outbound outbound.Policy
}

// Remote returns a recorded repository with the Pipeline's present credential,
// which may be replaced at any time, after the write too. It goes only to the API
// that the Pipeline names with it.
func Remote(recorded v1alpha1.Git, pipeline *v1alpha1.Pipeline) v1alpha1.Git {
	if pipeline != nil && sharesCredential(giturl.Parse(recorded.URL), giturl.Parse(pipeline.Spec.Git.URL)) {
		recorded.SecretRef, recorded.APIURL = pipeline.Spec.Git.SecretRef, pipeline.Spec.Git.APIURL
	}
	return recorded
}

func sharesCredential(a, b giturl.URL) bool {
	return a.Repository() == b.Repository() && a.SameOrigin(b)
}

// Open returns a repository with the credentials that its owner names. It checks
// the URL and the Secret. Its only call is to renew a GitHub App's token.
func (o *Opener) Open(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (*git.Repo, error) {
	return o.open(ctx, owner, remote, true)
}

// OpenSource is [Opener.Open] for the repository that an image is built from.
func (o *Opener) OpenSource(ctx context.Context, pipeline *v1alpha1.Pipeline, source v1alpha1.Source) (*git.Repo, error) {
	remote := v1alpha1.Git{URL: source.URL, SecretRef: source.SecretRef}
	// A GitHub App's token comes from the API that the Pipeline names with that Secret.
	if own := pipeline.Spec.Git; ptr.Equal(own.SecretRef, source.SecretRef) && giturl.Parse(own.URL).SameOrigin(giturl.Parse(source.URL)) {
		remote.Provider, remote.APIURL = own.Provider, own.APIURL
	}
	if _, err := o.Secrets.Optional(ctx, pipeline, source.SecretRef); err != nil {
		return nil, fmt.Errorf("the secretRef of the source of %s: %w", source.Image, err)
	}
	return o.Open(ctx, pipeline, remote)
}

// Check is [Opener.Open] with no call at all.
func (o *Opener) Check(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) error {
	_, err := o.open(ctx, owner, remote, false)
	return err
}

func (o *Opener) open(ctx context.Context, owner metav1.Object, remote v1alpha1.Git, online bool) (*git.Repo, error) {
	if err := o.Git.Check(remote.URL); err != nil {
		return nil, err
	}
	config, err := o.forgeConfig(ctx, owner, remote)
	if err != nil {
		return nil, err
	}
	var credentials git.Credentials
	if remote.SecretRef != nil {
		if credentials, err = git.CredentialsFrom(config.GitSecret()); err != nil {
			return nil, fmt.Errorf("git.secretRef: Secret %q: %w", remote.SecretRef.Name, err)
		}
	}
	if online && strings.HasPrefix(remote.URL, "http") {
		token, isApp, err := o.Forges.GitToken(ctx, config)
		if err != nil {
			return nil, err
		}
		if isApp {
			credentials = credentials.WithToken(token)
		}
	}
	return o.Git.Open(remote.URL, credentials)
}

// Forge returns the forge of a repository that has one.
func (o *Opener) Forge(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (forge.Forge, error) {
	config, err := o.forgeConfig(ctx, owner, remote)
	if err != nil {
		return nil, err
	}
	return o.Forges.Open(config)
}

func (o *Opener) forgeConfig(ctx context.Context, owner metav1.Object, remote v1alpha1.Git) (config forges.Config, err error) {
	config = forges.Config{Provider: remote.Provider, URL: remote.URL, APIURL: remote.APIURL}
	if ref := remote.SecretRef; ref != nil {
		if config.Secret, err = o.Secrets.Data(ctx, owner, ref.Name); err != nil {
			return config, fmt.Errorf("git.secretRef: %w", err)
		}
	}
	return config, nil
}
