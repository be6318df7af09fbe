// Package tenancy_test uses tenant clusters and apps as people do, on one
// sluice-local with two clusters of its own making.
package tenancy_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// world is a tenant with the standard cluster dev and the sandbox box.
type world struct {
	*scenario.Team
	charts *charttest.Server
}

func TestTenancy(t *testing.T) {
	management := testkit.NewCluster(t, "--simulate-nodes", "1", "--cluster-deletion-timeout", "30s")
	w := world{scenario.New(t, management, repository()), charttest.NewServer(t)}
	w.Grant("user", "sluice-tenant-user")
	w.Grant("boss", "sluice-tenant-admin")
	w.Grant("boss", "admin")
	w.Object("Kubernetes", "dev", "{}")
	w.Object("Kubernetes", "box", "{isolationProfile: sandbox, componentProfile: gpu}")
	w.ready("dev")
	w.ready("box")

	w.stage(t, "without Flux", map[string]func(world){
		"standard": testStandard, "components": testComponents, "sandbox": testSandbox, "refusals": testRefusals,
		"promotion": testPromotion, "missing placement": testMissingPlacement, "apps": testApps, "tiers": testTiers,
		"definitions": testDefinitions, "adoption": testAdoption, "API down": testDeletionDeadline, "CLI": testCLI,
		"guarded cluster": testGuardedCluster, "apps apart": testAppsApart, "degraded": testDegraded, "schema edits": testSchemaEdits, "moves": testMoves,
		"viewer": testViewer,
	})
	w.stage(t, "changing the hardening", map[string]func(world){"drift": testDrift, "profile edits": testProfileEdits, "add-on namespaces": testAddOnNamespaces})
	w.stage(t, "notebooks", map[string]func(world){"notebooks": testNotebooks})
	w.stage(t, "restart", map[string]func(world){"restart": testRestart})
	// Flux's kinds change how everything after them is delivered.
	t.Run("providers", func(t *testing.T) {
		w.in(t).installProviders()
		w.stage(t, "with Flux", map[string]func(world){"schemas": testSchemas, "kamaji": testKamaji, "apps": testFluxApps})
	})
	w.stage(t, "deletion", map[string]func(world){"local": testLocalDeletion})
}

// stage runs tests side by side, and returns when all have ended.
func (w world) stage(t *testing.T, name string, tests map[string]func(world)) {
	t.Run(name, func(t *testing.T) {
		var running sync.WaitGroup
		for name, test := range tests {
			running.Go(func() { t.Run(name, func(t *testing.T) { test(w.in(t)) }) })
		}
		running.Wait()
	})
}

func (w world) in(t testing.TB) world {
	team := *w.Team
	team.T, w.Team = t, &team
	return w
}

// neighbour returns another tenant, with no clusters.
func (w world) neighbour() world {
	w = w.in(w.T)
	w.Namespace = w.Cluster.Namespace(w.T)
	return w
}

func (w world) ctx() context.Context { return w.T.Context() }

func (w world) must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

func (w world) eventually(check func() error) {
	w.T.Helper()
	testkit.Eventually(w.T, check)
}

// refused waits for a refusal, since roles and policies take a moment to load.
func (w world) refused(words string, request func() error) {
	w.T.Helper()
	w.eventually(func() error {
		if err := request(); err == nil || !strings.Contains(err.Error(), words) {
			return fmt.Errorf("want a refusal with %q, got: %w", words, err)
		}
		return nil
	})
}

func (w world) cluster(name, reason string, words ...string) *v1alpha1.Kubernetes {
	w.T.Helper()
	cluster := &v1alpha1.Kubernetes{}
	w.AwaitReason(name, cluster, reason, words...)
	return cluster
}

func (w world) ready(name string) *v1alpha1.Kubernetes {
	w.T.Helper()
	return w.cluster(name, "Ready")
}

// kubeconfig reads a cluster's credential as only the operator can.
func (w world) kubeconfig(name string) []byte {
	w.T.Helper()
	var secret corev1.Secret
	w.must(w.Cluster.Client.Get(w.ctx(), client.ObjectKey{Namespace: w.ready(name).Status.Namespace, Name: v1alpha1.AccessSecret}, &secret))
	return secret.Data[v1alpha1.KubeconfigKey]
}

// inside returns a client that is a cluster's administrator.
func (w world) inside(name string) client.Client {
	w.T.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(w.kubeconfig(name))
	w.must(err)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: w.Cluster.Client.Scheme()})
	w.must(err)
	return c
}

// object reads YAML, in which $NS stands for the tenant's namespace.
func (w world) object(manifest string) *unstructured.Unstructured {
	w.T.Helper()
	object := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "$NS", w.Namespace)), object))
	return object
}

func (w world) secret(namespace, name, key string, value []byte) {
	w.T.Helper()
	w.Cluster.Apply(w.T, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, stringData: {%s: %q}}", namespace, name, key, value))
}

func (w world) preset(kind, name, spec string) {
	w.T.Helper()
	w.Cluster.Apply(w.T, scenario.Manifest(kind, name, spec))
}

func (w world) gone(c client.Client, object client.Object) {
	w.T.Helper()
	w.eventually(func() error {
		if err := c.Get(w.ctx(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s has not gone: %w", object.GetName(), err)
		}
		return nil
	})
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(namespace, name)}
}

// says waits until the ConfigMap of a greeter has a greeting.
func (w world) says(c client.Client, namespace, name, greeting string) *corev1.ConfigMap {
	w.T.Helper()
	live := configMap(namespace, name)
	w.eventually(func() error {
		if err := c.Get(w.ctx(), client.ObjectKeyFromObject(live), live); err != nil || live.Data["greeting"] != greeting {
			return fmt.Errorf("%s says %q, not %q: %w", name, live.Data["greeting"], greeting, err)
		}
		return nil
	})
	return live
}

// greeter is a chart with a ConfigMap, and whatever objects its values hold.
var greeter = map[string]string{
	"values.yaml": "greeting: hello\nextra: []\n",
	"templates/all.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {greeting: {{ .Values.greeting | quote }}, version: {{ .Chart.Version | quote }}, kubernetes: {{ .Capabilities.KubeVersion.Version }}}
{{ range .Values.extra }}
---
{{ toYaml . }}
{{ end }}`,
}

// define offers the greeter as a kind.
func (w world) define(kind, more string) {
	w.T.Helper()
	name := strings.ToLower(kind)
	w.preset("ApplicationDefinition", name, fmt.Sprintf("kind: %s\nchart: %s\nversion: 1.0.0\n%s", kind, w.charts.Push(w.T, name, "1.0.0", greeter), more))
	w.definition(name, "Served")
	w.eventually(func() error { return w.Cluster.Client.List(w.ctx(), tenancy.AppList(kind)) })
}

func (w world) definition(name, reason string, words ...string) {
	w.T.Helper()
	w.in(w.T).withNamespace("").AwaitReason(name, &v1alpha1.ApplicationDefinition{}, reason, words...)
}

func (w world) withNamespace(namespace string) world {
	w.Namespace = namespace
	return w
}

func app(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: apps.sluice.dev/v1alpha1, kind: %s, metadata: {name: %s, namespace: $NS}, spec: {%s}}", kind, name, spec)
}

// app applies an instance, and waits for its reason.
func (w world) app(kind, name, spec, reason string, words ...string) *unstructured.Unstructured {
	w.T.Helper()
	manifest := strings.ReplaceAll(app(kind, name, spec), "$NS", w.Namespace)
	w.Apply(manifest)
	live := w.object(manifest)
	w.awaitApp(live, reason, words...)
	return live
}

func (w world) awaitApp(live *unstructured.Unstructured, reason string, words ...string) {
	w.T.Helper()
	w.eventually(func() error {
		if err := w.Get(live.GetName(), live); err != nil {
			return err
		}
		instance, err := tenancy.AppFrom(live)
		if err != nil {
			return err
		}
		outcome := condition.Of(instance)
		if instance.Status.ObservedGeneration != instance.Generation || outcome.Reason != reason || !containsAll(outcome.Message, words) {
			return fmt.Errorf("%s says %+v; want %s with %q", live.GetName(), outcome, reason, words)
		}
		return nil
	})
}

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// run runs a program against the management cluster, in the tenant's namespace.
func (w world) run(stdin, program string, args ...string) (string, error) {
	command := exec.CommandContext(w.ctx(), program, append(args, "-n", w.Namespace)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+w.Cluster.Kubeconfig, "KUBECACHEDIR="+w.T.TempDir())
	command.Stdin = strings.NewReader(strings.ReplaceAll(stdin, "$NS", w.Namespace))
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}

func (w world) file(content []byte) string {
	w.T.Helper()
	path := filepath.Join(w.T.TempDir(), "file")
	w.must(os.WriteFile(path, content, 0o600))
	return path
}
