// Package gittest serves real git repositories to tests, over smart HTTP and
// SSH on loopback, and makes the faults that a remote has in life.
package gittest

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Server is `git http-backend` on a loopback port. It stops with its test.
type Server struct {
	// URL is the server's address, with no trailing slash.
	URL string
	// CA is the PEM certificate to trust, for a server with TLS.
	CA []byte

	root    string
	tls     bool
	token   string
	backend http.Handler

	pushes, fetches atomic.Int64
	down, readOnly  atomic.Bool
	heldFetch       atomic.Pointer[Hold]

	mu     sync.Mutex
	faults []fault
}

// Option configures a Server.
type Option func(*Server)

// WithTLS serves HTTPS with the certificate in Server.CA.
func WithTLS() Option { return func(s *Server) { s.tls = true } }

// WithToken demands the token as the password of every request.
func WithToken(token string) Option { return func(s *Server) { s.token = token } }

// NewServer starts a server with no repositories.
func NewServer(t testing.TB, options ...Option) *Server {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{root: t.TempDir()}
	for _, option := range options {
		option(s)
	}
	quiet := log.New(io.Discard, "", 0)
	s.backend = &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: s.root, Logger: quiet, Stderr: io.Discard,
		Env: append(isolation(), "GIT_PROJECT_ROOT="+s.root, "GIT_HTTP_EXPORT_ALL=1"),
	}
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = quiet
	if s.tls {
		server.StartTLS()
		s.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	} else {
		server.Start()
	}
	s.URL = server.URL
	t.Cleanup(server.Close)
	return s
}

// Pushes counts the pushes that sent commits, whether accepted or not.
func (s *Server) Pushes() int { return int(s.pushes.Load()) }

// Fetches counts the conversations that read: clones, fetches and ref listings.
func (s *Server) Fetches() int { return int(s.fetches.Load()) }

// Down makes the server drop every connection until Up.
func (s *Server) Down() { s.down.Store(true) }

// Up ends Down.
func (s *Server) Up() { s.down.Store(false) }

// ReadOnly sets whether pushes are forbidden, as for a token without write access.
func (s *Server) ReadOnly(on bool) { s.readOnly.Store(on) }

// ServeHTTP answers one request of git's smart HTTP protocol.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.down.Load() {
		panic(http.ErrAbortHandler)
	}
	if _, password, _ := r.BasicAuth(); s.token != "" && password != s.token {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "wrong credentials", http.StatusUnauthorized)
		return
	}
	if s.readOnly.Load() && strings.HasSuffix(r.RequestURI, "git-receive-pack") {
		http.Error(w, "read only", http.StatusForbidden)
		return
	}
	// CGI cannot take the chunked bodies that git sends for large pushes.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	// Git begins each conversation with a GET. Sluice itself asks for HEAD in a single POST.
	if r.URL.Query().Get("service") == "git-upload-pack" || r.Method == http.MethodPost && r.UserAgent() == "git/sluice" {
		s.fetches.Add(1)
		s.heldFetch.Swap(nil).block()
	}
	// A bare flush packet is git trying its credentials ahead of a large push.
	if strings.HasSuffix(r.URL.Path, "/git-receive-pack") && string(body) != "0000" {
		s.pushes.Add(1)
		s.servePush(w, r)
		return
	}
	s.backend.ServeHTTP(w, r)
}
