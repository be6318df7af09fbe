package pipeline_test

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestOneTenantsHeldWritesDelayNoOthersStatus(t *testing.T) {
	other := newChain(t, 1)
	busy := scenario.New(t, other.Cluster, nil)
	var held, ended atomic.Int32
	var called atomic.Bool
	letGo := make(chan struct{})
	slow := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		called.Store(true)
		if review, _ := io.ReadAll(r.Body); !bytes.Contains(review, []byte(`"pipeline":"probe"`)) {
			held.Add(1)
			defer ended.Add(1)
			select {
			case <-letGo:
			case <-r.Context().Done():
			}
		}
	}))
	defer slow.Close()
	defer close(letGo)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: slow.Certificate().Raw})
	busy.Cluster.Apply(t, fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: slow.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 30
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [sluice.dev], apiVersions: ["*"], operations: [UPDATE], resources: [bundles/status]}]
`, busy.Namespace, slow.URL, base64.StdEncoding.EncodeToString(authority)))
	// A call that is not held shows that the webhook is in force.
	probe := busy.Bundle("probe", []string{scenario.Image + ":1"})
	testkit.Eventually(t, func() error {
		bundle := &v1alpha1.Bundle{}
		if err := busy.Get(probe, bundle); called.Load() || err != nil {
			return err
		}
		_ = busy.Cluster.Client.Status().Update(t.Context(), bundle, client.DryRunAll)
		return fmt.Errorf("the webhook has not been called")
	})

	// More Pipelines than the controller has workers.
	var creators errgroup.Group
	for i := range 40 {
		creators.Go(func() error {
			name := fmt.Sprint("app", i)
			return busy.TryApply(busy.Cluster.Client, scenario.Manifest("Bundle", name, "{pipeline: "+name+", images: [{repository: shop, tag: v1}]}"))
		})
	}
	if err := creators.Wait(); err != nil {
		t.Fatal(err)
	}
	const share = 16
	testkit.Eventually(t, func() error {
		if held.Load() < share {
			return fmt.Errorf("%d writes are held", held.Load())
		}
		return nil
	})
	other.AwaitReason(other.Bundle("none", []string{scenario.Image + ":1"}), &v1alpha1.Bundle{}, "PipelineNotFound")
	if ended.Load() >= share {
		t.Errorf("%d held writes had to end first", ended.Load())
	}
}

func TestANamespaceWaitsAsideForItsShareOfWorkers(t *testing.T) {
	options := control.Fair(4, func(key string) string { return key[:1] })
	queue := options.NewQueue("", workqueue.DefaultTypedControllerRateLimiter[string]())
	defer queue.ShutDown()
	next := func(want string) {
		t.Helper()
		if got, _ := queue.Get(); got != want {
			t.Fatalf("the next is %s, want %s", got, want)
		}
	}
	for _, key := range []string{"a1", "a2", "a3", "a4", "b1"} {
		queue.Add(key)
	}
	next("a1")
	next("a2")
	next("b1")
	// One that is asked for again while it runs goes behind those that wait.
	queue.Add("a1")
	queue.Done("a1")
	next("a3")
	queue.Add("b2")
	next("b2")
	queue.Done("a2")
	next("a4")
	queue.Done("a3")
	next("a1")
}
