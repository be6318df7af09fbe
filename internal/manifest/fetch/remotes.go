package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

const (
	// maxSources bounds what one rendering fetches, since remote bases can name each other.
	maxSources = 64
	// vendored starts the name of everything that is added to a repository.
	vendored = ".sluice-remote"
)

// UnavailableError reports a source that may be fetched, and could not be.
type UnavailableError struct{ Err error }

// Error gives the cause.
func (e *UnavailableError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *UnavailableError) Unwrap() error { return e.Err }

// Remotes renders what has remote bases and charts, fetching them from a list
// of hosts and no other. A source that it may not fetch gives a
// [*render.RemoteError], as every source does for a nil Remotes.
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
		return refusal(address.Host + " is not in the controller's --allow-remote-sources")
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

// Kustomize is [render.Kustomize] with remote resources and components.
func (r *Remotes) Kustomize(ctx context.Context, fsys fs.FS, dir string) ([]*unstructured.Unstructured, error) {
	files := &overlay{fsys, tree{}}
	return complete(
		func() ([]*unstructured.Unstructured, error) { return render.Kustomize(files, dir) },
		func(missing *render.RemoteError) error { return r.addBase(ctx, files, missing.File) })
}

// IsAddress tells a chart's address from its folder.
func IsAddress(chart string) bool { return strings.Contains(chart, "://") }

// Helm is [render.Helm] with remote dependencies. The chart's Dir may also be
// ADDRESS@VERSION, with an address that [Parse] takes.
func (r *Remotes) Helm(ctx context.Context, fsys fs.FS, chart render.Chart) ([]*unstructured.Unstructured, error) {
	files := &overlay{fsys, tree{}}
	if IsAddress(chart.Dir) {
		address, version := chart.Dir, ""
		if at := strings.LastIndex(address, "@"); at > strings.LastIndex(address, "/") {
			address, version = address[:at], address[at+1:]
		}
		source, err := Parse(address, version)
		if err != nil {
			return nil, fmt.Errorf("a remote chart is given as ADDRESS@VERSION: %w", err)
		}
		fetched, err := r.download(ctx, source)
		if err != nil {
			return nil, explain(&render.RemoteError{File: "the chart", Source: address}, err)
		}
		files.mount(vendored, fetched.files, root)
		chart.Dir = path.Join(vendored, source.Path)
	}
	return complete(
		func() ([]*unstructured.Unstructured, error) { return render.Helm(files, chart) },
		func(missing *render.RemoteError) error { return r.addDependency(ctx, files, missing) })
}

// complete renders until no source is missing.
func complete(build func() ([]*unstructured.Unstructured, error), add func(*render.RemoteError) error) ([]*unstructured.Unstructured, error) {
	for fetched := 0; ; fetched++ {
		objects, err := build()
		missing, ok := errors.AsType[*render.RemoteError](err)
		if !ok {
			return objects, err
		}
		if fetched == maxSources {
			return nil, fmt.Errorf("%s: the rendering needs more than %d remote sources", missing.File, maxSources)
		}
		if err := add(missing); err != nil {
			return nil, explain(missing, err)
		}
	}
}

func explain(missing *render.RemoteError, err error) error {
	_, tried := errors.AsType[*UnavailableError](err)
	if why, ok := errors.AsType[refusal](err); ok && !tried {
		return fmt.Errorf("%w (%s)", missing, why.Error())
	}
	return fmt.Errorf("%s: %w", missing.File, err)
}
