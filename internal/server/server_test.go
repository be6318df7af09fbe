package server_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/server"
	"github.com/sluice-cd/sluice/internal/server/certificate"
	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestProbesAndMetricsNeedNoToken(t *testing.T) {
	newTeam(t)
	// Probes come to the pod's address, which the UI's check of the host would refuse.
	call(t, "GET", "/healthz", "", "Host: pod.example").want(http.StatusOK, "ok")
	call(t, "GET", "/readyz", "").want(http.StatusOK, "ok")
	call(t, "GET", "/metrics", "").want(http.StatusOK, "controller_runtime_reconcile_total")
}

func TestANewCertificateIsServedWithoutARestart(t *testing.T) {
	newTeam(t)
	serves := func(host string) error {
		conn, err := tls.Dial("tcp", shared.options.Listener.Addr().String(), &tls.Config{InsecureSkipVerify: true})
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		return conn.ConnectionState().PeerCertificates[0].VerifyHostname(host)
	}
	if err := serves("first.example"); err != nil {
		t.Fatal(err)
	}
	writeCertificate(t, "second.example")
	testkit.Eventually(t, func() error { return serves("second.example") })
}

func TestBadOptionsStopTheStart(t *testing.T) {
	tm := newTeam(t)
	absent, listener := filepath.Join(t.TempDir(), "absent.pem"), must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	err := server.Run(t.Context(), tm.Cluster.Config, server.Options{Listener: listener, TLS: certificate.Source{CertFile: absent, KeyFile: absent}})
	if !strings.Contains(fmt.Sprint(err), "--tls-cert-file") || !strings.Contains(fmt.Sprint(err), absent) {
		t.Errorf("got %v, want the flag and the file", err)
	}
	if err := new(server.Options).Validate(true); !strings.Contains(fmt.Sprint(err), "1 or more") {
		t.Errorf("got %v for a rate limit that would refuse everyone", err)
	}
}

func TestWebhook(t *testing.T) {
	tm := newTeam(t)
	tm.Apply("{apiVersion: v1, kind: Secret, metadata: {name: git}, stringData: {token: t, webhookSecret: s3cret}}")
	tm.Pipeline("git: {url: $URL, secretRef: {name: git}}" + unchecked)
	deliver := func(body, secret string) answer {
		return call(t, "POST", "/webhook/scm", body, "X-Gitlab-Event: Merge Request Hook", "X-Gitlab-Token: "+secret)
	}
	event := fmt.Sprintf(`{"project": {"git_http_url": %q}}`, tm.Repo.URL)

	testkit.Eventually(t, func() error { return deliver(event, "s3cret").check(http.StatusAccepted) })
	deliver(event, "guess").want(http.StatusUnauthorized)
	deliver(strings.Repeat(" ", 1<<20+1), "s3cret").want(http.StatusRequestEntityTooLarge)
	flood(t, func() answer { return deliver("{}", "guess") })
}

// flood repeats a request until it is refused, and checks how.
func flood(t *testing.T, request func() answer) {
	t.Helper()
	for range 20_000 {
		if got := request(); got.StatusCode == http.StatusTooManyRequests {
			if got.Header.Get("Retry-After") == "" {
				t.Error("the refusal does not say when to try again")
			}
			return
		}
	}
	t.Fatal("the flood was never refused")
}
