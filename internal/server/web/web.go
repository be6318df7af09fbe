// Package web is the HTTP API and the web UI.
//
// It has no rights of its own. Every read, watch and action goes through an
// [ops.Service] that holds the caller's credentials, so the API server's RBAC
// decides. For an ID token that the cluster does not know, the Service impersonates
// the token's user and groups. The API takes bearer tokens only, and the UI cookies only. No GET
// changes anything in the cluster.
//
// A page is a function that returns a view, and a template of the same name. The
// page's URL also serves it as server-sent events, drawn again on each change.
package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/internal/server/ratelimit"
)

// MaxBody caps every request's body.
const MaxBody = 1 << 20

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options say who can sign in, and how.
type Options struct {
	// Tokens serves the API, and lets people sign in with a Kubernetes token.
	Tokens bool
	// Issuers, if set, check the tokens that the cluster refuses. It needs Tokens.
	Issuers Issuers
	// Sessions, if set, let people sign in at an issuer. It needs Issuers and ExternalURL.
	Sessions Sessions
	// ExternalURL is the scheme and host at which browsers reach the UI.
	ExternalURL string
	// Links allows [Handler.Link]. It is for a server on loopback: pages are then
	// refused under any other host name.
	Links bool
	// SessionFile, if set, keeps the sessions of those who came by a link over a restart.
	SessionFile string
	// Namespace is where those who came by a link start, unless they may see all.
	Namespace string
	// RateLimit is the requests a second that one caller may keep up. Zero means
	// [ratelimit.Default].
	RateLimit int
	Log       logr.Logger
	// Clock defaults to the wall clock.
	Clock clock.Clock
}

// Handler serves the API and the UI.
type Handler struct {
	options Options
	callers *callers
	links   *links
	// Pages' streams and relayed requests are counted apart.
	streams, relays streams
	// readers limits how often a user's sessions are read.
	readers *ratelimit.Limiter
	// Those who have shown no identity are limited by address, and the others by name.
	strangers, users *ratelimit.Limiter
	origins          http.CrossOriginProtection
	mux              http.ServeMux
}

// New returns a Handler for the cluster. The config's credentials serve for
// discovery, for those who come by a link, and to impersonate the issuers' users.
func New(config *rest.Config, options Options) (*Handler, error) {
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	callers, err := newCallers(config, options.Clock)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	h := &Handler{
		options: options, callers: callers, links: newLinks(options.Clock, options.SessionFile),
		strangers: ratelimit.New(options.RateLimit), users: ratelimit.New(options.RateLimit), readers: ratelimit.New(options.RateLimit),
	}
	if options.Tokens {
		h.routeAPI()
	}
	if options.Issuers != nil {
		h.mux.HandleFunc(RelayPath+"/", h.relay)
	}
	h.routeUI()
	return h, nil
}

// ServeHTTP applies the rules that hold for every route.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, MaxBody)

	refuse := h.failPage
	if isAPI(r) {
		refuse = h.failAPI
	}
	switch {
	case h.origins.Check(r) != nil || fromElsewhere(r) && r.Header.Get("Sec-Fetch-Mode") != "navigate":
		refuse(w, r, refusal(http.StatusForbidden, "requests from other sites are refused"))
	case h.options.Links && !isAPI(r) && !isLoopback(r.Host):
		// A name that someone else controls may have been pointed at this machine.
		refuse(w, r, refusal(http.StatusForbidden, "this UI answers only at localhost and loopback addresses"))
	default:
		h.mux.ServeHTTP(w, r)
	}
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

// fromElsewhere reports whether a browser says that another origin caused the request.
func fromElsewhere(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}

func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || err == nil && address.IsLoopback()
}
