package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// service is one of a git server's two programs.
type service string

const (
	reading service = "git-upload-pack"
	writing service = "git-receive-pack"

	probeTimeout = 20 * time.Second
)

// probe asks the server directly why git may have failed. It returns nil if the
// server offers the service to these credentials.
func (r *Repo) probe(ctx context.Context, s service) error {
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var err error
	switch r.remote.scheme {
	case "file":
		err = r.probeFile()
	case "ssh":
		err = r.probeSSH(limited, s)
	default:
		err = r.probeHTTP(limited, s)
	}
	return cmp.Or(r.engine.interrupted(ctx), err)
}

func (r *Repo) probeFile() error {
	for _, suffix := range []string{"/HEAD", "/.git", ".git/HEAD"} {
		if _, err := os.Stat(r.remote.path + suffix); err == nil {
			return nil
		}
	}
	return r.notFound()
}

func (r *Repo) probeHTTP(ctx context.Context, s service) error {
	suffix := "/info/refs?service=" + string(s)
	request, err := r.newRequest(ctx, http.MethodGet, r.remote.url+suffix, nil)
	if err != nil {
		return err
	}
	response, err := r.httpClient().Do(request)
	if problem := outbound.CertificateProblem(err); problem != "" {
		return fail(CertificateRejected, "the TLS certificate of %s %s", r.remote.url, problem)
	}
	if err != nil {
		return r.unreachable(err)
	}
	_ = response.Body.Close() // The status tells all.

	base, sameService := strings.CutSuffix(response.Request.URL.String(), suffix)
	switch code := response.StatusCode; {
	case code >= 500, code == http.StatusProxyAuthRequired, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return fail(RemoteUnreachable, "%s answers with HTTP %d", r.remote.url, code)
	case code == http.StatusUnauthorized && request.Header.Get("Authorization") == "":
		return fail(AuthenticationFailed, "%s needs credentials: a Secret with token, or username and password", r.remote.url)
	case code == http.StatusUnauthorized:
		return fail(AuthenticationFailed, "%s refuses the credentials (HTTP 401)", r.remote.url)
	case code == http.StatusForbidden:
		return r.forbidden(s)
	case code/100 == 3:
		return fail(InvalidURL, "%s redirects to another server, or in a loop: use the repository's own URL", r.remote.url)
	case code != http.StatusOK, !sameService, !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-"):
		return r.notFound()
	}
	r.redirected.Store(&base)
	return nil
}

func (r *Repo) newRequest(ctx context.Context, method, url string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, badURL("is malformed")
	}
	request.Header.Set("User-Agent", "git/sluice")
	request.Header.Set("Git-Protocol", "version=2")
	if header := r.credentials.Load().authorization(r.remote.user); header != "" {
		request.Header.Set("Authorization", header)
	}
	return request, nil
}

// httpClient follows redirects only within the server that the URL names.
func (r *Repo) httpClient() *http.Client {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca := r.trusted(); ca != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(ca))
	}
	transport := r.engine.options.Outbound.Transport(config)
	transport.DisableKeepAlives = true
	return &http.Client{
		Transport: transport,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if first := via[0].URL; len(via) > 5 || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || next.URL.User != nil {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

func (r *Repo) probeSSH(ctx context.Context, s service) error {
	signer, err := ssh.ParsePrivateKey([]byte(r.credentials.Load().secrets().identity))
	if err != nil {
		return badSecret("identity is not an SSH private key")
	}
	verify, err := r.knownHosts()
	if err != nil {
		return err
	}
	address, knownAs := r.remote.address(), r.knownAs()
	conn, err := r.engine.options.Outbound.Dial(ctx, address)
	if err != nil {
		return r.unreachable(err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	// How far the handshake gets tells its causes apart.
	verdicts := make(chan error, 1)
	client, channels, requests, err := ssh.NewClientConn(conn, knownAs, &ssh.ClientConfig{
		User:              r.remote.user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyAlgorithms: hostKeyAlgorithms(verify, knownAs, conn.RemoteAddr(), signer.PublicKey()),
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			err := verify(host, remote, key)
			select {
			case verdicts <- err:
			default:
			}
			return err
		},
	})
	switch {
	case err == nil:
		return r.probeService(ssh.NewClient(client, channels, requests), s)
	case len(verdicts) == 0 || ctx.Err() != nil:
		return r.unreachable(cmp.Or(ctx.Err(), err))
	case <-verdicts != nil:
		return fail(HostKeyRejected, "the host key of %s is not the one in the Secret's known_hosts", address)
	}
	return fail(AuthenticationFailed, "%s refuses the key %s", r.remote.url, ssh.FingerprintSHA256(signer.PublicKey()))
}

func (r *Repo) knownHosts() (ssh.HostKeyCallback, error) {
	dir, err := r.scratch(map[string]string{"known_hosts": r.credentials.Load().secrets().knownHosts})
	if err != nil {
		return nil, r.cacheFailed(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	verify, err := knownhosts.New(filepath.Join(dir, "known_hosts"))
	if err != nil {
		return nil, badSecret("known_hosts has a line that is not a host key")
	}
	return verify, nil
}

// hostKeyAlgorithms puts first, as ssh does, the types of key that are known
// for the host. Offering a key that is not the host's makes verify list them.
func hostKeyAlgorithms(verify ssh.HostKeyCallback, host string, remote net.Addr, other ssh.PublicKey) []string {
	var algorithms []string
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](verify(host, remote, other)); ok {
		for _, known := range mismatch.Want {
			if known.Key.Type() == ssh.KeyAlgoRSA {
				algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			}
			algorithms = append(algorithms, known.Key.Type())
		}
	}
	return append(algorithms, ssh.SupportedAlgorithms().HostKeys...)
}

// probeService starts the service and asks it for nothing.
func (r *Repo) probeService(client *ssh.Client, s service) error {
	session, err := client.NewSession()
	if err != nil {
		return r.unreachable(err)
	}
	path := r.remote.path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	session.Stdin = strings.NewReader("0000")
	err = session.Run(string(s) + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
	switch _, refused := errors.AsType[*ssh.ExitError](err); {
	case refused && s == writing:
		return r.forbidden(s)
	case refused:
		return r.notFound()
	case err != nil:
		return r.unreachable(err)
	}
	return nil
}

func (r *Repo) notFound() error {
	return fail(RepositoryNotFound, "%s is not a git repository, or the credentials cannot see it", r.remote.url)
}

func (r *Repo) forbidden(s service) error {
	if s == writing {
		return fail(AuthenticationFailed, "the credentials may not push to %s", r.remote.url)
	}
	return fail(AuthenticationFailed, "the credentials may not read %s", r.remote.url)
}

// unreachable words the cause itself, as Go's text holds ports that change.
func (r *Repo) unreachable(err error) error {
	if refusal, ok := errors.AsType[*outbound.RefusedError](err); ok {
		return refusedHost(refusal)
	}
	why := "the connection broke"
	if proxy, ok := errors.AsType[*outbound.ProxyError](err); ok {
		why = proxy.Error()
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		why = "its name does not resolve"
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		why = "the connection was refused"
	} else if errors.Is(err, context.DeadlineExceeded) || os.IsTimeout(err) {
		why = "it did not answer in time"
	}
	return fail(RemoteUnreachable, "cannot reach %s: %s", r.remote.url, why)
}
