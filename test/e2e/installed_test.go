package e2e_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// promoteAsInstalled takes a release past a missing right, a gate and a review,
// and finds each of these in the metrics.
func promoteAsInstalled(t *testing.T, cluster *testkit.Cluster, at port) {
	tm := scenario.New(t, cluster, scenario.Overlays("test", "prod"))
	gate := func(expression string) {
		tm.Object("PolicyGate", "hold", fmt.Sprintf("expression: %q\nmessage: held\nappliesTo: {environments: [prod]}", expression))
	}
	gate("false")
	tm.NamedPipeline("broken", "git: {url: $URL, secretRef: {name: absent}}\nenvironments: [{name: test}]")
	tm.Pipeline("environments: [{name: test, apply: {}}, {name: prod, approval: pr-review, apply: {}}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "Forbidden")
	awaitSeries(t, at, `sluice_promotion_stalled{reason="Forbidden"} 1`, `sluice_pipeline_objects{state="invalid"} 1`, `sluice_pipeline_objects{state="ready"} 1`)

	tm.Grant("default", "edit")
	tm.AwaitAt(bundle, "prod", "GateBlocked")
	awaitSeries(t, at, `sluice_gate_closed{reason="GateBlocked"} 1`, `sluice_bundle_objects{phase="Promoting"} 1`)
	gate("true")
	tm.AwaitAt(bundle, "prod", "WaitingForApproval")
	tm.Object("Approval", "yes", tm.Decision(bundle, "prod"))
	tm.Await(bundle, v1alpha1.BundleVerified)
	tm.WantPromotions("2 to test", "2 to prod")

	gate("no such thing")
	awaitSeries(t, at, `sluice_promotion_steps{phase="Verified"} 2`, `sluice_gate_closed{reason="GateBlocked"} 0`, `sluice_object_stalled{kind="PolicyGate"} 1`)
	_, served := at.fetch(t, "/metrics")
	t.Run("monitoring", func(t *testing.T) { checkMonitoring(t, served) })
}

// port is an installed controller's.
type port struct {
	address string
	client  *http.Client
}

// trustedPort calls an address by the Service's name, and trusts only the published authority.
func trustedPort(t *testing.T, cluster *testkit.Cluster, address string) port {
	var public corev1.ConfigMap
	testkit.Eventually(t, func() error { return cluster.Client.Get(t.Context(), ownObject("sluice-ca"), &public) })
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "sluice.sluice-system.svc"}
	config.RootCAs.AppendCertsFromPEM([]byte(public.Data["ca.crt"]))
	return port{address, &http.Client{Transport: &http.Transport{TLSClientConfig: config}}}
}

func (p port) fetch(t *testing.T, path string) (code int, body string) {
	t.Helper()
	response, err := p.client.Get("https://" + p.address + path)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func awaitSeries(t *testing.T, at port, series ...string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		_, served := at.fetch(t, "/metrics")
		for _, line := range series {
			if !strings.Contains(served, line+"\n") {
				return fmt.Errorf("no %s among %q", line, matches(`(?m)^(sluice_\w+\{[^l].*)$`, served))
			}
		}
		return nil
	})
}

// checkMonitoring holds the manual, the alerts and the dashboard to what a controller serves.
func checkMonitoring(t *testing.T, served string) {
	// This one has no series once the last stall is over.
	served += "# TYPE sluice_promotion_stalled gauge\nsluice_promotion_stalled 0\n"
	read := func(path string) string { return readFile(t, filepath.Join(locate.Root(t), path)) }
	if got, want := matches("(?m)^\\| `(sluice_\\w+)`", read("docs/operations.md")), matches(`# TYPE (sluice_\w+)`, served); !slices.Equal(got, want) {
		t.Errorf("the manual lists\n%q, and the controller serves\n%q", got, want)
	}
	alerts, dashboard := read("charts/sluice/monitoring/alerts.yaml"), read("charts/sluice/monitoring/dashboard.json")
	for _, name := range matches(`\b((?:sluice|controller_runtime|workqueue|leader_election|process)_\w+)`, alerts+dashboard) {
		if !strings.Contains(served, "\n"+name) {
			t.Errorf("%s is queried, and not served", name)
		}
	}

	// As recording rules, the dashboard's queries can be parsed too.
	queries := matches(`"expr": ("(?:[^"\\]|\\.)*")`, strings.ReplaceAll(dashboard, "$__rate_interval", "5m"))
	for i, query := range queries {
		alerts += fmt.Sprintf("  - {record: panel%d, expr: %s}\n", i, query)
	}
	run(t, &testkit.Cluster{}, alerts, locate.Program(t, "promtool"), "check", "rules", "/dev/stdin")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// hostTenantAsInstalled adopts a cluster, places an app, and makes a cluster with Kamaji's and Flux's kinds.
func hostTenantAsInstalled(t *testing.T, cluster *testkit.Cluster) {
	tm, charts := scenario.New(t, cluster, scenario.Overlays()), charttest.NewServer(t)
	secret := func(namespace, name, key string) {
		cluster.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, stringData: {%s: %q}}", namespace, name, key, readFile(t, cluster.Kubeconfig)))
	}
	secret(tm.Namespace, "found", "value")
	tm.Object("Kubernetes", "found", "{provisioner: existing, componentProfile: minimal, kubeconfigSecretRef: {name: found}}")
	found := &v1alpha1.Kubernetes{}
	tm.AwaitReason("found", found, "Ready")

	chart := charts.Publish(t, "note", "1.0.0", map[string]string{"templates/note.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}"})
	definition := &v1alpha1.ApplicationDefinition{}
	definition.Name = "note"
	cluster.Apply(t, scenario.Manifest("ApplicationDefinition", definition.Name, "kind: Note\nversion: 1.0.0\nchart: "+chart))
	const locked = "{apiVersion: apps.sluice.dev/v1alpha1, kind: Note, metadata: {name: a, labels: {sluice.dev/restricted: 'true'}}, spec: {}}"
	testkit.Eventually(t, func() error { return tm.TryApply(cluster.Client, locked) })
	testkit.Eventually(t, func() error { return tm.Get("note", &corev1.ConfigMap{}) })
	app := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(locked), app); err != nil {
		t.Fatal(err)
	}
	app.SetNamespace(tm.Namespace)
	for _, object := range []client.Object{app, definition, found} {
		deleteAndAwait(t, cluster, object)
	}

	for _, file := range locate.ProviderCRDs(t) {
		cluster.Apply(t, readFile(t, file))
	}
	narrow := &v1alpha1.IsolationProfile{}
	narrow.Name = "narrow"
	cluster.Apply(t, scenario.Manifest("IsolationProfile", narrow.Name, "network: {egress: scoped, mesh: true, clientRanges: [192.0.2.0/24]}"))
	tm.Object("Kubernetes", "vm", "{provisioner: kamaji, isolationProfile: narrow}")
	vm := &v1alpha1.Kubernetes{}
	tm.AwaitReason("vm", vm, "Provisioning", "waiting for Kamaji")
	secret(vm.Status.Namespace, "vm-admin-kubeconfig", "admin.conf")
	tm.AwaitReason("vm", vm, "Installing", "Flux has not reported")
	// The controller's own role cannot write Services, yet a load balancer is made. The ranges share
	// no client, which makes that a cluster IP: here it is inside too, and would get one of its own.
	tm.Apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, loadBalancerSourceRanges: [198.51.100.0/24], ports: [{port: 80}]}}")
	balancer := &corev1.Service{}
	balancer.Namespace, balancer.Name = tm.Namespace, "web"
	testkit.Eventually(t, func() error {
		return cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: vm.Status.Namespace, Name: tenancy.BalancerName(balancer)}, &corev1.Service{})
	})
	deleteAndAwait(t, cluster, vm)
	deleteAndAwait(t, cluster, narrow)
}

func deleteAndAwait(t *testing.T, cluster *testkit.Cluster, object client.Object) {
	t.Helper()
	if err := cluster.Client.Delete(t.Context(), object); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, func() error {
		if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("still there: %+v: %w", object, err)
		}
		return nil
	})
}
