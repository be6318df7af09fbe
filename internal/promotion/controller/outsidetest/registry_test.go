package outsidetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

const registryReady = "listening on"

// ociRegistry is a real registry with the repository "shop".
type ociRegistry struct {
	*daemon
	w         *world
	transport http.RoundTripper
}

func newRegistry(w *world) *ociRegistry {
	d := newDaemon(w.T, "docker-registry", map[string]string{"htpasswd": "ci:$HASH\n", "config.yaml": `
version: 0.1
log: {accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "$DIR/data"}}
http: {addr: "$ADDRESS", tls: {certificate: "$DIR/tls.crt", key: "$DIR/tls.key"}}
auth: {htpasswd: {realm: test, path: "$DIR/htpasswd"}}
`}, "serve", "$DIR/config.yaml")
	d.up(registryReady)
	client, err := loopback.Client(outbound.Limits{MaxBytes: 1 << 20, CA: []byte(d.ca)})
	w.must(err)
	return &ociRegistry{d, w, client.Transport}
}

// image is the same for the same day, and was built on that day of January.
func (r *ociRegistry) image(day int) v1.Image {
	image, err := mutate.CreatedAt(empty.Image, v1.Time{Time: time.Date(2026, time.January, day, 0, 0, 0, 1234, time.UTC)})
	r.w.must(err)
	return image
}

func (r *ociRegistry) index(day int) v1.ImageIndex {
	return mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: r.image(1), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}}},
		mutate.IndexAddendum{Add: r.image(day), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}}})
}

type artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// push returns TAG@DIGEST.
func (r *ociRegistry) push(tag string, a artifact) string { return r.pushTo("shop", tag, a) }

func (r *ociRegistry) pushTo(repository, tag string, a artifact) string {
	ref, err := name.NewTag(r.address + "/" + repository + ":" + tag)
	r.w.must(err)
	r.w.must(remote.Push(ref, a, remote.WithTransport(r.transport), remote.WithAuth(&authn.Basic{Username: "ci", Password: password})))
	digest, err := a.Digest()
	r.w.must(err)
	return tag + "@" + digest.String()
}

// retag adds a tag in the registry's storage, which costs far less than a push.
func (r *ociRegistry) retag(pushed, tag string) {
	_, digest, _ := strings.Cut(pushed, "@")
	dir := filepath.Join(r.tagDir(tag), "current")
	r.w.must(os.MkdirAll(dir, 0o700))
	r.w.must(os.WriteFile(filepath.Join(dir, "link"), []byte(digest), 0o600))
}

func (r *ociRegistry) untag(tag string) { r.w.must(os.RemoveAll(r.tagDir(tag))) }

func (r *ociRegistry) tagDir(tag string) string {
	return filepath.Join(r.dir, "data/docker/registry/v2/repositories/shop/_manifests/tags", tag)
}

// front stands before the registry as a hosted one's gateway does. It cuts the
// list of tags into pages, which version 2 of the registry cannot, and limits rates.
type front struct {
	address          string
	pages, manifests atomic.Int64
	limited          atomic.Bool
}

func (r *ociRegistry) front() *front {
	const pageSize = 100
	f := &front{}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: r.address})
	proxy.Transport = r.transport
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if f.limited.Load() {
			out.Header().Set("Retry-After", "3600")
			out.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if strings.Contains(in.URL.Path, "/manifests/") {
			f.manifests.Add(1)
		}
		if !strings.HasSuffix(in.URL.Path, "/tags/list") {
			proxy.ServeHTTP(out, in)
			return
		}
		last, whole := in.URL.Query().Get("last"), httptest.NewRecorder()
		in.URL.RawQuery = ""
		proxy.ServeHTTP(whole, in)
		var list remote.Tags
		if whole.Code != http.StatusOK || json.Unmarshal(whole.Body.Bytes(), &list) != nil {
			out.WriteHeader(whole.Code)
			return
		}
		slices.Sort(list.Tags)
		if list.Tags = slices.DeleteFunc(list.Tags, func(tag string) bool { return tag <= last }); len(list.Tags) > pageSize {
			list.Tags = list.Tags[:pageSize]
			out.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, in.URL.Path, list.Tags[pageSize-1]))
		}
		f.pages.Add(1)
		_ = json.NewEncoder(out).Encode(list)
	}))
	r.w.T.Cleanup(server.Close)
	f.address = server.Listener.Addr().String()
	return f
}
