package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

const (
	dockerConfigKey = ".dockerconfigjson"
	caKey           = "ca.crt"
	// WebhookKey holds what a registry's webhook must prove that it knows.
	WebhookKey = "webhookSecret"
)

// credentials reads a Secret's data. It never runs a credential helper or reads
// the machine's own Docker configuration.
func credentials(secret map[string][]byte, repo name.Repository) (authn.Authenticator, error) {
	if config, ok := secret[dockerConfigKey]; ok {
		return fromDockerConfig(config, repo)
	}
	access, err := outbound.AccessFrom(secret)
	switch {
	case err != nil:
		return nil, err
	case access.Username != "":
		return &authn.Basic{Username: access.Username, Password: access.Password + access.Token}, nil
	case access.Token != "":
		return &authn.Bearer{Token: access.Token}, nil
	case secret != nil && access.CA == nil && secret[WebhookKey] == nil:
		return nil, errors.New("the Secret needs the key " + dockerConfigKey + ", or username and password, or token, or ca.crt")
	}
	return authn.Anonymous, nil
}

// secretFor returns the part of a repository's Secret that is for another. A login that
// names no host stays on the repository's own.
func secretFor(address string, own name.Repository, secret map[string][]byte) map[string][]byte {
	other, _, err := parseAddress(address)
	if err != nil || other.RegistryStr() == own.RegistryStr() {
		return secret
	}
	if _, err := fromDockerConfig(secret[dockerConfigKey], other); err == nil {
		return secret
	}
	if ca := secret[caKey]; ca != nil {
		return map[string][]byte{caKey: ca}
	}
	return nil
}

// Login returns the user and password that a Docker configuration has for the
// repositories below an address.
func Login(config []byte, address string) (username, password string, err error) {
	_, rest, _ := strings.Cut(address, "://")
	host, path, _ := strings.Cut(rest, "/")
	registry, err := name.NewRegistry(host)
	if err != nil {
		return "", "", err
	}
	// With a name of one segment, Docker Hub would mean an official image.
	auth, err := fromDockerConfig(config, registry.Repo(path, "any"))
	if err != nil {
		return "", "", err
	}
	login, err := auth.Authorization()
	if err != nil || login.Password == "" {
		return "", "", fmt.Errorf("%s has no password for %s", dockerConfigKey, host)
	}
	return login.Username, login.Password, nil
}

// fromDockerConfig takes the entry that names the most of the repository.
func fromDockerConfig(data []byte, repo name.Repository) (authn.Authenticator, error) {
	var config struct{ Auths map[string]authn.AuthConfig }
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &config) != nil {
		return nil, errors.New(dockerConfigKey + " is not a Docker configuration")
	}
	var best authn.Authenticator
	longest := 0
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		if prefix := entryPrefix(key); strings.HasPrefix(strings.ToLower(repo.Name())+"/", prefix) && len(prefix) > longest {
			best, longest = authn.FromConfig(config.Auths[key]), len(prefix)
		}
	}
	if best == nil {
		return nil, fmt.Errorf("%s has no entry in auths for %s", dockerConfigKey, repo.RegistryStr())
	}
	return best, nil
}

// entryPrefix turns a key such as https://index.docker.io/v1/ into the start of
// the repository names that it is for.
func entryPrefix(key string) string {
	host, path, _ := strings.Cut(strings.TrimRight(Name(strings.ToLower(key)), "/"), "/")
	if host == "docker.io" || host == "registry-1.docker.io" {
		host = name.DefaultRegistry
	}
	if path == "" || path == "v1" || path == "v2" {
		return host + "/"
	}
	return host + "/" + path + "/"
}
