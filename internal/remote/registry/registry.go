// Package registry reads OCI repositories and chart repositories, and finds the releases
// in them that come after a given one.
//
// Nothing here waits or retries: a failed call ends the look, and the error says
// when the registry would like the next. Every error is an [*outbound.Failure].
package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// The reasons of failures, beside those of package outbound.
const (
	ReasonInvalidSecret    = "InvalidSecret"
	ReasonInvalidSelection = "InvalidSelection"
)

const (
	server         = "the registry"
	requestTimeout = 30 * time.Second
	maxAnswer      = 16 << 20
	// pageSize is the largest that all the well-known registries accept.
	pageSize = 1000
	maxTags  = 100_000
	// maxPages ends a chain of Link headers that goes round in a circle.
	maxPages        = 2000
	builtRemembered = 50_000
)

// Client opens repositories. It is safe for concurrent use.
type Client struct {
	policy outbound.Policy
	clock  clock.PassiveClock
	// built holds build times by tenant and digest.
	built *lru.Cache
}

// NewClient returns a client that keeps to the policy.
func NewClient(policy outbound.Policy, c clock.PassiveClock) *Client {
	return &Client{policy: policy, clock: c, built: lru.New(builtRemembered)}
}

// Repository is an image repository as one credential sees it.
type Repository struct {
	client *Client
	tenant string
	// address is the name as the user spelt it.
	address string
	name    name.Repository
	http    *http.Client
	puller  *remote.Puller
	// with are the repositories that must have the same tags.
	with []*Repository
}

// Name returns a repository's address without the scheme that it may have.
func Name(address string) string {
	return strings.TrimPrefix(strings.TrimPrefix(address, "http://"), "https://")
}

// Open signs in to a repository, which the caller must close. TLS is required
// unless the address begins with http:// or has no scheme and a loopback host.
// secret is a Secret's data, or nil. Tenants share nothing that is cached.
//
// The repositories in with must have a tag for it to count.
func (c *Client) Open(ctx context.Context, tenant, address string, secret map[string][]byte, with ...string) (*Repository, error) {
	r, err := c.open(ctx, tenant, address, secret)
	if err != nil {
		return nil, err
	}
	for _, other := range with {
		beside, err := c.open(ctx, tenant, other, secretFor(other, r.name, secret))
		if err != nil {
			r.Close()
			return nil, about("image.with "+Name(other), err)
		}
		r.with = append(r.with, beside)
	}
	return r, nil
}

func (c *Client) open(ctx context.Context, tenant, address string, secret map[string][]byte) (*Repository, error) {
	repo, plain, err := parseAddress(address)
	if err != nil {
		return nil, fail(ReasonInvalidSelection, "%s: %v", Name(address), err)
	}
	auth, err := credentials(secret, repo)
	if err != nil {
		return nil, fail(ReasonInvalidSecret, "secretRef: %v", err)
	}
	client, err := c.policy.Client(outbound.Limits{Timeout: requestTimeout, MaxBytes: maxAnswer, CA: secret[caKey]})
	if err != nil {
		return nil, fail(ReasonInvalidSecret, "secretRef: %v", err)
	}
	r := &Repository{client: c, tenant: tenant, address: Name(address), name: repo, http: client}
	// With a transport that is signed in already, the library adds no retries.
	signedIn, err := transport.NewWithContext(ctx, repo.Registry, auth, guard{client.Transport, server, plain, c.clock}, []string{repo.Scope(transport.PullScope)})
	if err == nil {
		r.puller, err = remote.NewPuller(remote.WithTransport(signedIn), remote.WithPageSize(pageSize))
	}
	if err != nil {
		r.Close()
		return nil, explain(err)
	}
	return r, nil
}

// Close ends the repository's connections.
func (r *Repository) Close() {
	r.http.CloseIdleConnections()
	for _, other := range r.with {
		other.Close()
	}
}

func parseAddress(address string) (repo name.Repository, plain bool, err error) {
	if repo, err = name.NewRepository(Name(address)); err != nil {
		return repo, false, err
	}
	host := (&url.URL{Host: repo.RegistryStr()}).Hostname()
	ip, _ := netip.ParseAddr(host)
	if plain = strings.HasPrefix(address, "http://") || address == Name(address) && (host == "localhost" || ip.IsLoopback()); plain {
		repo, err = name.NewRepository(Name(address), name.Insecure)
	}
	return repo, plain, err
}

// tags returns all of the repository's tags.
func (r *Repository) tags(ctx context.Context) ([]string, error) {
	lister, err := r.puller.Lister(ctx, r.name)
	if err != nil {
		return nil, explain(err)
	}
	var tags []string
	for pages := 0; lister.HasNext(); pages++ {
		page, err := lister.Next(ctx)
		if err != nil {
			return nil, explain(err)
		}
		if tags = append(tags, page.Tags...); len(tags) > maxTags || pages >= maxPages {
			return nil, fail(outbound.ReasonBadAnswer, "the repository has more than %d tags or %d pages of them", maxTags, maxPages)
		}
	}
	return tags, nil
}

// guard refuses plain HTTP, to which the library falls back for any private
// address, and keeps Retry-After, which the library's errors drop.
type guard struct {
	next   http.RoundTripper
	server string
	plain  bool
	clock  clock.PassiveClock
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !g.plain {
		return nil, errPlainHTTP
	}
	response, err := g.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if failure := outbound.BadStatus(g.server, response.StatusCode, response.Header, g.clock.Now()); failure.Temporary {
		_ = response.Body.Close()
		return nil, failure
	}
	return response, nil
}

var errPlainHTTP = errors.New("plain HTTP is not allowed")

func explain(err error) *outbound.Failure {
	if failure, ok := errors.AsType[*outbound.Failure](err); ok {
		return failure
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return outbound.BadStatus(server, answer.StatusCode, nil, time.Time{})
	}
	if _, network := errors.AsType[net.Error](err); network || errors.Is(err, outbound.ErrTooLarge) {
		return outbound.CallFailed(server, err)
	}
	// The library's text can quote a token server's whole answer.
	return &outbound.Failure{Reason: outbound.ReasonBadAnswer, Message: "the host does not answer as an OCI registry does", Temporary: true}
}

// about says what a failed call was for.
func about(what string, err error) *outbound.Failure {
	failure := *explain(err)
	failure.Message = what + ": " + failure.Message
	return &failure
}

func fail(reason, format string, args ...any) *outbound.Failure {
	return &outbound.Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
