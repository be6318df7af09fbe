// Package fetch downloads Helm charts from OCI registries, chart repositories
// and Git, and keeps them in memory.
//
// Every request goes through the HTTP client that it is given, so the caller
// decides what may be reached. Downloads and what they unpack to are bounded.
// A version is taken to be immutable, so it is downloaded once; only a Git
// branch or tag is looked up on every call. Everything is safe for concurrent use.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"

	"golang.org/x/sync/singleflight"
	"k8s.io/utils/lru"
)

const (
	// maxDownload bounds an archive, an index or a pack.
	maxDownload = 64 << 20
	// treesKept is how many downloads stay in memory.
	treesKept = 64
)

// ErrTooLarge is the cause when a download, or what it unpacks to, is over a limit.
var ErrTooLarge = errors.New("too large")

// ErrNotFound matches the error where a server has answered that it lacks the source.
var ErrNotFound = errors.New("not found")

type notFound struct{ error }

func (notFound) Is(target error) bool { return target == ErrNotFound }

// withStatus classes an error by the status that it came with.
func withStatus(status int, err error) error {
	if status == http.StatusNotFound || status == http.StatusGone {
		return notFound{err}
	}
	return err
}

// Cache fetches charts and remembers them.
type Cache struct {
	client  *http.Client
	trees   *lru.Cache
	pending singleflight.Group
}

// NewCache returns a cache that makes its requests with the client.
func NewCache(client *http.Client) *Cache {
	return &Cache{client: client, trees: lru.New(treesKept)}
}

// Chart returns the chart at a source. For Git, its files are the whole repository's.
func (c *Cache) Chart(ctx context.Context, source Source) (*Chart, error) {
	files, err := c.files(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", source, err)
	}
	return &Chart{files: files, Dir: path.Join(root, source.Path)}, nil
}

func (c *Cache) files(ctx context.Context, source Source) (tree, error) {
	download := c.fromRepository
	switch source.Kind {
	case OCI:
		download = c.fromRegistry
	case Git:
		var err error
		if source, err = c.resolve(ctx, source); err != nil {
			return nil, err
		}
		download = c.fromGit
	}
	source.Path = ""
	files, err, _ := c.pending.Do(source.String(), func() (any, error) {
		if files, ok := c.trees.Get(source); ok {
			return files, nil
		}
		files, err := download(ctx, source)
		if err == nil {
			c.trees.Add(source, files)
		}
		return files, err
	})
	return files.(tree), err
}

func (c *Cache) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	body, _, err := c.do(request)
	return body, err
}

// do returns the body of a successful answer, and the request that got it after redirects.
func (c *Cache) do(request *http.Request) ([]byte, *http.Request, error) {
	response, err := c.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		status := response.StatusCode
		return nil, nil, withStatus(status, fmt.Errorf("%s%s answered %d %s", request.URL.Host, request.URL.Path, status, http.StatusText(status)))
	}
	body, err := readBounded(response.Body)
	return body, response.Request, err
}

func readBounded(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("%w: the download is over %d MiB", ErrTooLarge, maxDownload>>20)
	}
	return data, err
}
