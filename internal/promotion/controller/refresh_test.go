package controller_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// slowAnswer keeps the first answer about gates from its caller until it is released.
type slowAnswer struct {
	http.RoundTripper
	once           sync.Once
	held, released chan struct{}
}

func (s *slowAnswer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.RoundTripper.RoundTrip(request)
	if strings.HasSuffix(request.URL.Path, "/policygates") {
		s.once.Do(func() { close(s.held); <-s.released })
	}
	return response, err
}

func TestTheCheckBeforeAPushSharesNoOlderRead(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Pipeline(scenario.Unchecked("test"))
	bundle := tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	snapshot := tm.Snapshot()

	slow := &slowAnswer{held: make(chan struct{}), released: make(chan struct{})}
	config := rest.CopyConfig(tm.Cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { slow.RoundTripper = next; return slow })
	live, err := client.New(config, client.Options{Scheme: tm.Cluster.Client.Scheme(), Mapper: tm.Cluster.Client.RESTMapper()})
	if err != nil {
		t.Fatal(err)
	}
	objects := &store.Store{Client: &control.Client{Client: tm.Cluster.Client, Live: live}}
	go func() { _, _ = objects.Refresh(t.Context(), snapshot, bundle) }()
	<-slow.held

	tm.Object("PolicyGate", "closed", `expression: "false"`)
	time.AfterFunc(500*time.Millisecond, func() { close(slow.released) })
	fresh, err := objects.Refresh(t.Context(), snapshot, bundle)
	if err != nil {
		t.Fatal(err)
	} else if len(fresh.Gates) != 1 {
		t.Errorf("got the gates %v", fresh.Gates)
	}
}

func TestTheCheckBeforeAPushTakesNoOtherBundleOfTheSameName(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Pipeline(scenario.Unchecked("test"))
	bundle := tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	tm.Delete(bundle.Name, &v1alpha1.Bundle{})
	again := &v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Namespace: bundle.Namespace, Name: bundle.Name}, Spec: bundle.Spec}
	if err := tm.Cluster.Client.Create(t.Context(), again); err != nil {
		t.Fatal(err)
	}
	objects := &store.Store{Client: &control.Client{Client: tm.Cluster.Client, Live: tm.Cluster.Client}}
	if _, err := objects.Refresh(t.Context(), tm.Snapshot(), bundle); !apierrors.IsNotFound(err) {
		t.Errorf("got %v", err)
	}
}
