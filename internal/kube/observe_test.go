package kube_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/testkit"
)

// proxy stands between a tenant and the API server, to count and break watches.
type proxy struct {
	*httptest.Server
	open, opened atomic.Int32
	down         atomic.Bool
	// beforeWatch runs once, between a read and the watch that follows it.
	beforeWatch chan func()
}

func (n *tenant) throughProxy() *proxy {
	n.t.Helper()
	target, err := url.Parse(n.admin.Config.Host)
	must(n.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(n.admin.Config)
	must(n.t, err)
	p := &proxy{beforeWatch: make(chan func(), 1)}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if r.URL.Query().Has("watch") {
			select {
			case act := <-p.beforeWatch:
				act()
			default:
			}
			p.opened.Add(1)
			p.open.Add(1)
			defer p.open.Add(-1)
		}
		forward.ServeHTTP(w, r)
	}))
	n.t.Cleanup(p.Close)
	n.connect(&rest.Config{Host: p.URL})
	return p
}

func reaches(t *testing.T, counter *atomic.Int32, want int32) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if got := counter.Load(); got != want {
			return fmt.Errorf("the count is %d, want %d", got, want)
		}
		return nil
	})
}

// observe returns the count of the wakes that follow.
func (n *tenant) observe(q kube.Query, want string) *atomic.Int32 {
	n.t.Helper()
	var wakes atomic.Int32
	objects, err := n.Observe(n.t.Context(), "subscriber", q, func() { wakes.Add(1) })
	must(n.t, err)
	var names []string
	for _, object := range objects {
		names = append(names, object.GetKind()+"/"+object.GetName())
	}
	if got := strings.Join(names, " "); got != want {
		n.t.Fatalf("observed %q, want %q", got, want)
	}
	return &wakes
}

func (n *tenant) configMapA() kube.Query {
	return kube.Query{APIVersion: "v1", Kind: "ConfigMap", Namespace: n.namespace, Name: "a"}
}

func TestObserveWakesUntilForgotten(t *testing.T) {
	n := newAdmin(t)
	p := n.throughProxy()
	p.beforeWatch <- func() {
		if _, err := n.apply(configMap("a", ""), configMap("unrelated", "")); err != nil {
			t.Error(err)
		}
	}
	first := n.observe(n.configMapA(), "")
	reaches(t, first, 1)

	second := n.observe(n.configMapA(), "ConfigMap/a")
	n.mustApply(configMap("a", "data: {k: v}"))
	reaches(t, second, 1)
	must(t, n.admin.Client.Delete(t.Context(), n.live(configMap("a", ""))))
	reaches(t, second, 2)
	if first.Load() != 1 || p.opened.Load() != 1 {
		t.Errorf("the replaced wake ran %d times over %d watches, want 1 and 1", first.Load(), p.opened.Load())
	}

	n.clusters.Forget("subscriber")
	reaches(t, &p.open, 0)
	n.observe(n.configMapA(), "")
	n.clusters.Close()
	if _, err := n.Observe(t.Context(), "late", n.configMapA(), func() {}); err == nil {
		t.Error("a watch began after Close")
	}
	reaches(t, &p.open, 0)
}

func TestObserveOutlastsAnOutage(t *testing.T) {
	n := newAdmin(t)
	p := n.throughProxy()
	wakes := n.observe(n.configMapA(), "")
	p.down.Store(true)
	p.CloseClientConnections()
	reaches(t, wakes, 1)

	n.given(configMap("a", ""))
	p.down.Store(false)
	reaches(t, wakes, 2)
	n.given(configMap("a", "data: {k: v}"))
	reaches(t, wakes, 3)
}

func TestObserveByLabel(t *testing.T) {
	n := newAdmin(t)
	n.given(configMap("b", ""), "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS, labels: {app: web}}}")
	q := kube.Query{APIVersion: "v1", Kind: "ConfigMap", Namespace: n.namespace, LabelSelector: "app=web"}
	wakes := n.observe(q, "ConfigMap/a")
	n.given(configMap("a", ""))
	reaches(t, wakes, 1)

	q.LabelSelector = "app in"
	_, err := n.Observe(t.Context(), "subscriber", q, func() {})
	if invalid := as[*kube.InvalidError](t, err); !strings.Contains(invalid.Error(), `"app in"`) {
		t.Errorf("error = %v", invalid)
	}
}

func TestObserveAKindThatComesAndGoes(t *testing.T) {
	n := newAdmin(t)
	q := kube.Query{APIVersion: n.expand("$NS.example.com/v1"), Kind: "Widget", Namespace: n.namespace}
	unknown := func() error {
		_, err := n.Observe(t.Context(), "subscriber", q, func() {})
		if _, ok := errors.AsType[*kube.UnknownKindError](err); !ok {
			return errors.Join(errors.New("want an UnknownKindError"), err)
		}
		return nil
	}
	must(t, unknown())
	n.given(widgetCRD)
	wakes := n.observe(q, "")
	n.given(widget)
	reaches(t, wakes, 1)
	must(t, n.admin.Client.Delete(t.Context(), n.live(widgetCRD)))
	testkit.Eventually(t, unknown)
}
