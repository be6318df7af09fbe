package fetch

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// UnavailableError reports a source that may be fetched, and could not be.
type UnavailableError struct{ Err error }

// Error gives the cause.
func (e *UnavailableError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *UnavailableError) Unwrap() error { return e.Err }

// Remotes fetches remote bases and charts from a list of hosts and no other. A
// nil Remotes has an empty list.
type Remotes struct {
	hosts     []string
	plainHTTP bool
	cache     *Cache
}

// NewRemotes allows the hosts, each a name or NAME:PORT. The list is applied to
// every request, so also to redirects and to the addresses in a chart index.
func NewRemotes(client *http.Client, hosts []string, plainHTTP bool) *Remotes {
	r := &Remotes{hosts: hosts, plainHTTP: plainHTTP}
	guarded := *client
	guarded.Transport = guard{r, client.Transport}
	r.cache = NewCache(&guarded)
	return r
}

// AllowsAny reports whether the list has a host.
func (r *Remotes) AllowsAny() bool { return r != nil && len(r.hosts) > 0 }

type guard struct {
	remotes *Remotes
	next    http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.remotes.admit(request.URL); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	if g.next == nil {
		return http.DefaultTransport.RoundTrip(request)
	}
	return g.next.RoundTrip(request)
}

// refusal says why a source is not fetched.
type refusal string

func (r refusal) Error() string { return string(r) }

func (r *Remotes) admit(address *url.URL) error {
	listed := func(host string) bool {
		return strings.EqualFold(host, address.Host) || strings.EqualFold(host, address.Hostname())
	}
	switch {
	case r == nil || !slices.ContainsFunc(r.hosts, listed):
		return refusal(address.Host + " is not in --allow-remote-sources")
	case address.Scheme == "http" && !r.plainHTTP:
		return refusal("plain HTTP needs the controller's --allow-local-git")
	}
	return nil
}

func (r *Remotes) download(ctx context.Context, source Source) (*Chart, error) {
	address, err := url.Parse(source.URL)
	if err != nil {
		return nil, err
	}
	if err := r.admit(address); err != nil {
		return nil, err
	}
	chart, err := r.cache.Chart(ctx, source)
	if err != nil {
		return nil, &UnavailableError{err}
	}
	return chart, nil
}
