package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

// workspace returns the files with the means to fetch what they lack, as this Pipeline.
func (e *Environment) workspace(files fs.FS) *fetch.Workspace { return e.remotes.Workspace(files) }

// owner says whom the environment's remote sources are fetched for.
func (e *Environment) owner() fetch.Owner {
	return fetch.Owner{
		URL:           e.Plan.Git.URL,
		IsOwn:         func(url string) bool { return giturl.Same(url, e.Plan.Git.URL) },
		DefaultBranch: e.defaultBranch,
		Credentials:   e.credentials,
		Share:         e.share(),
	}
}

// defaultBranch asks the remote, and returns "" if its HEAD names no branch.
func (e *Environment) defaultBranch(ctx context.Context) (string, error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return "", err
	}
	head, err := repo.Head(ctx, "", 0)
	if git.KindOf(err) == git.BranchNotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return head.Branch, nil
}

// credentials reads the Secrets of spec.remoteSources, and no other.
func (e *Environment) credentials(ctx context.Context) []fetch.Credential {
	var all []fetch.Credential
	for i, source := range e.Pipeline.Spec.RemoteSources {
		credential := fetch.Credential{Prefix: source.URL, Secret: source.SecretRef.Name}
		if err := e.fillIn(ctx, &credential, source); err != nil {
			credential.Err = fmt.Errorf("spec.remoteSources[%d]: %w", i, err)
		}
		all = append(all, credential)
	}
	return all
}

func (e *Environment) fillIn(ctx context.Context, credential *fetch.Credential, source v1alpha1.RemoteSource) error {
	secret, err := e.repos.Secrets.Data(ctx, e.Pipeline, source.SecretRef.Name)
	if control.IsSecretNotFound(err) {
		return fmt.Errorf("%w: %w", fetch.ErrDenied, err)
	} else if err != nil {
		return err
	}
	if err := readLogin(credential, secret, e.repos.Outbound); err != nil {
		return fmt.Errorf("%w: Secret %q: %w", fetch.ErrDenied, source.SecretRef.Name, err)
	}
	return nil
}

func readLogin(credential *fetch.Credential, secret map[string][]byte, policy outbound.Policy) error {
	access, err := outbound.AccessFrom(secret)
	if err != nil {
		return err
	}
	// A token is sent as a password, as to a Git remote. Helm too knows no other way.
	credential.Username, credential.Password = cmp.Or(access.Username, "x-access-token"), cmp.Or(access.Token, access.Password)
	if config, ok := secret[corev1.DockerConfigJsonKey]; ok {
		if credential.Username, credential.Password, err = registry.Login(config, credential.Prefix); err != nil {
			return err
		}
	}
	if credential.CA = access.CA; len(access.CA) > 0 {
		client, err := policy.Client(outbound.Limits{Timeout: fetchTimeout, MaxBytes: maxDownload, CA: access.CA})
		if err != nil {
			return err
		}
		credential.Transport = client.Transport
	} else if credential.Password == "" {
		return errors.New("needs the key token, or username and password, or " + corev1.DockerConfigJsonKey)
	}
	return nil
}
