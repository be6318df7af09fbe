package server_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/sluice-cd/sluice/internal/server"
	"github.com/sluice-cd/sluice/internal/server/certificate"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/server/wiring"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// shared is the package's one Sluice. It speaks TLS, has an administrator's
// credentials, and runs until the process ends.
var shared struct {
	once    sync.Once
	url     string
	link    string
	options server.Options
}

// httpClient trusts any certificate, since a test replaces the server's.
var httpClient = &http.Client{
	Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// team is a scenario's team, with a Sluice to call.
type team struct{ *scenario.Team }

// newTeam also makes the test run in parallel with the others.
func newTeam(t *testing.T) team {
	t.Helper()
	t.Parallel()
	cluster := testkit.SharedCluster(t)
	shared.once.Do(func() { startSluice(t, cluster) })
	return team{scenario.New(t, cluster, scenario.Overlays("test", "prod"))}
}

func (tm team) neighbour() team {
	return team{scenario.New(tm.T, tm.Cluster, scenario.Overlays("test", "prod"))}
}

func startSluice(t *testing.T, cluster *testkit.Cluster) {
	link := make(chan string, 1)
	shared.options = server.Options{
		Listener: must(net.Listen("tcp", "127.0.0.1:0")), Link: func(path string) { link <- path },
		TLS:        certificate.Source{CertFile: filepath.Join(cluster.DataDir, "ui.crt"), KeyFile: filepath.Join(cluster.DataDir, "ui.key")},
		Controller: wiring.Options{CacheDir: filepath.Join(cluster.DataDir, "git"), AllowLocalGit: true, AllowLoopback: true, Log: logr.Discard()},
	}
	shared.url = "https://" + shared.options.Listener.Addr().String()
	writeCertificate(t, "first.example")
	go func() {
		err := server.Run(context.Background(), cluster.Config, shared.options)
		_, _ = fmt.Fprintln(os.Stderr, "the server stopped:", err)
		close(link)
	}()
	if shared.link = <-link; shared.link == "" {
		t.Fatal("the server did not start")
	}
	testkit.Eventually(t, func() error { return call(t, "GET", "/readyz", "").check(http.StatusOK) })
}

func writeCertificate(t *testing.T, host string) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, content := range map[string][]byte{shared.options.TLS.CertFile: chain, shared.options.TLS.KeyFile: key} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// site serves the API and UI alone, over plain HTTP, until the test ends.
func (tm team) site(options web.Options) (string, *web.Handler) {
	handler, listener := must(web.New(tm.Cluster.Config, options)), must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = web.Serve(tm.T.Context(), listener, handler, nil, logr.Discard()) }()
	return "http://" + listener.Addr().String(), handler
}

// token makes a service account with the roles in the team's namespace, and
// returns its token once the roles hold.
func (tm team) token(account string, roles ...string) string {
	tm.T.Helper()
	tm.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + account + "}}")
	for _, role := range roles {
		tm.Grant(account, role)
	}
	var request authenticationv1.TokenRequest
	testkit.Eventually(tm.T, func() error {
		owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, Name: account}}
		return tm.Cluster.Client.SubResource("token").Create(tm.T.Context(), owner, &request)
	})
	want := http.StatusOK
	if len(roles) == 0 {
		want = http.StatusForbidden
	}
	testkit.Eventually(tm.T, func() error {
		return call(tm.T, "GET", "/api/v1/pipelines?namespace="+tm.Namespace, "", bearer(request.Status.Token)).check(want)
	})
	return request.Status.Token
}

func bearer(token string) string { return "Authorization: Bearer " + token }

// page and api return the paths of the team's Pipeline.
func (tm team) page() string { return "/pipelines/" + tm.Namespace + "/" + scenario.App }
func (tm team) api() string  { return "/api/v1" + tm.page() }

const unchecked = `
environments:
- {name: test, health: {type: none}}
- {name: prod, health: {type: none}}`

type answer struct {
	*http.Response
	t    testing.TB
	body string
}

// open sends a request to the shared server, unless the address names another.
func open(t testing.TB, method, address, body string, headers ...string) *http.Response {
	t.Helper()
	if strings.HasPrefix(address, "/") {
		address = shared.url + address
	}
	request := must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body)))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := httpClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func call(t testing.TB, method, address, body string, headers ...string) answer {
	t.Helper()
	response := open(t, method, address, body, headers...)
	return answer{response, t, string(must(io.ReadAll(response.Body)))}
}

func (a answer) check(status int, words ...string) error {
	if a.StatusCode != status {
		return fmt.Errorf("%s %s: got %s, want %d: %.600s", a.Request.Method, a.Request.URL, a.Status, status, a.body)
	}
	for _, word := range words {
		if !strings.Contains(a.body, word) {
			return fmt.Errorf("%s %s: no %q in: %.3000s", a.Request.Method, a.Request.URL, word, a.body)
		}
	}
	return nil
}

// want fails the test unless the answer has the status and all the words.
func (a answer) want(status int, words ...string) answer {
	a.t.Helper()
	if err := a.check(status, words...); err != nil {
		a.t.Fatal(err)
	}
	return a
}

func (a answer) without(words ...string) answer {
	a.t.Helper()
	for _, word := range words {
		if strings.Contains(a.body, word) {
			a.t.Errorf("%s %s shows %q", a.Request.Method, a.Request.URL, word)
		}
	}
	return a
}

// cookies returns the header with which a browser would send the cookies back.
func (a answer) cookies() string {
	var pairs []string
	for _, cookie := range a.Cookies() {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return "Cookie: " + strings.Join(pairs, "; ")
}

const asForm = "Content-Type: application/x-www-form-urlencoded"

func signIn(t testing.TB, token string) string {
	t.Helper()
	return call(t, "POST", "/sign-in", "token="+token, asForm).want(http.StatusSeeOther).cookies()
}
