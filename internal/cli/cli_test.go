package cli_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli"
	"github.com/sluice-cd/sluice/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestClusterWithoutSluice(t *testing.T) {
	cluster := testkit.NewCluster(t, "--control-plane-only")
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), []string{"status", "--kubeconfig", cluster.Kubeconfig}, nil, &stdout, &stderr)
	if status != 2 || stdout.Len() > 0 || !strings.Contains(stderr.String(), "does not have Sluice's CRDs") {
		t.Errorf("got status %d, stdout %q and stderr %q", status, &stdout, &stderr)
	}
}

func TestLostOutputIsAnError(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "out"))
	must(t, err)
	must(t, closed.Close())
	var stderr bytes.Buffer
	if status := cli.Run(t.Context(), []string{"version"}, nil, closed, &stderr); status != 2 {
		t.Errorf("got status %d and stderr %q", status, &stderr)
	}
}

// waiter is "create bundle --wait" behind a proxy that can be cut. No controller
// runs, so the test decides what becomes of the Bundle, and when.
type waiter struct {
	cluster   *testkit.Cluster
	bundle    v1alpha1.Bundle
	proxy     *httptest.Server
	down      atomic.Bool
	watching  atomic.Bool
	interrupt context.CancelFunc
	log       string
	status    chan int
}

func startWaiter(t *testing.T) *waiter {
	t.Helper()
	w := &waiter{cluster: testkit.SharedCluster(t), log: filepath.Join(t.TempDir(), "log"), status: make(chan int, 1)}
	namespace := w.cluster.Namespace(t)
	w.cluster.Apply(t, fmt.Sprintf(`{apiVersion: sluice.dev/v1alpha1, kind: Pipeline, metadata: {name: shop, namespace: %s},
  spec: {git: {url: %q}, environments: [{name: test}]}}`, namespace, closedAddress()))
	w.startProxy(t)

	log, err := os.Create(w.log)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	w.interrupt = cancel
	args := []string{"create", "bundle", "shop", "--image", "shop:2", "--name", "two", "--wait", "-n", namespace, "--server", w.proxy.URL, "--kubeconfig", os.DevNull}
	go func() {
		defer func() { _ = log.Close() }()
		w.status <- cli.Run(ctx, args, nil, log, log)
	}()
	w.awaitOutput(t, "Bundle: Waiting: not yet seen by Sluice's controller")
	testkit.Eventually(t, func() error {
		if !w.watching.Load() {
			return errors.New("no watch is open")
		}
		return nil
	})
	must(t, w.cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "two"}, &w.bundle))
	return w
}

func (w *waiter) startProxy(t *testing.T) {
	t.Helper()
	target, err := url.Parse(w.cluster.Config.Host)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(w.cluster.Config)
	must(t, err)
	forward.ModifyResponse = func(response *http.Response) error {
		if response.Request.URL.Query().Has("watch") {
			w.watching.Store(true)
		}
		return nil
	}
	w.proxy = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if w.down.Load() {
			http.Error(response, "away", http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(response, request)
	}))
	t.Cleanup(w.proxy.Close)
}

func (w *waiter) cut(t *testing.T) {
	t.Helper()
	w.down.Store(true)
	w.proxy.CloseClientConnections()
	w.awaitOutput(t, "lost, trying again")
}

func (w *waiter) awaitOutput(t *testing.T, want string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		got, err := os.ReadFile(w.log)
		if err == nil && !strings.Contains(string(got), want) {
			return fmt.Errorf("no %q in:\n%s", want, got)
		}
		return err
	})
}

func TestWaitEnds(t *testing.T) {
	verify := func(t *testing.T, w *waiter) {
		w.bundle.Status.Phase = v1alpha1.BundleVerified
		must(t, w.cluster.Client.Status().Update(t.Context(), &w.bundle))
	}
	for _, c := range []struct {
		why    string
		act    func(*testing.T, *waiter)
		want   string
		status int
	}{
		{"a verdict that came while the server was away is found", func(t *testing.T, w *waiter) {
			w.cut(t)
			verify(t, w)
			w.down.Store(false)
		}, "Bundle two is Verified", 0},
		{"a deleted Bundle will have no verdict", func(t *testing.T, w *waiter) {
			must(t, w.cluster.Client.Delete(t.Context(), &w.bundle))
		}, "it was deleted", 2},
		{"the verdict on a namesake is not ours", func(t *testing.T, w *waiter) {
			w.cut(t)
			must(t, w.cluster.Client.Delete(t.Context(), &w.bundle))
			w.bundle.ResourceVersion, w.bundle.UID = "", ""
			must(t, w.cluster.Client.Create(t.Context(), &w.bundle))
			verify(t, w)
			w.down.Store(false)
		}, "it was deleted", 2},
		{"an interrupt leaves the release alone", func(_ *testing.T, w *waiter) { w.interrupt() }, "The release goes on", 2},
	} {
		t.Run(c.why, func(t *testing.T) {
			w := startWaiter(t)
			c.act(t, w)
			w.awaitOutput(t, c.want)
			if status := <-w.status; status != c.status {
				t.Errorf("got exit status %d, want %d", status, c.status)
			}
		})
	}
}
