package enginetest

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// kubevirtMachines stands in for the kind that Cluster API makes from a KubevirtMachineTemplate.
const kubevirtMachines = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubevirtmachines.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: KubevirtMachine, plural: kubevirtmachines}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// ClusterAPI is Cluster API's core and kubeadm bootstrap controllers, with their
// webhooks. Kamaji's and KubeVirt's providers have only their kinds, so a test plays their parts.
var ClusterAPI = &Engine{name: "Cluster API", start: func(t testing.TB, cluster *testkit.Cluster) {
	runWithWebhooks(t, cluster, "core", 7600)
	runWithWebhooks(t, cluster, "kubeadm", 7601)
}}

func applyClusterAPIKinds(t testing.TB, cluster *testkit.Cluster) {
	t.Helper()
	// By such a label, which each project adds when it releases, Cluster API finds a kind's version.
	for _, kinds := range []struct{ folder, contract, version string }{
		{built("clusterapi", "core", "crds"), "v1beta2", "v1beta2"},
		{built("clusterapi", "kubeadm", "crds"), "v1beta2", "v1beta2"},
		{locate.Shared(t, "crds/capi-kamaji"), "v1beta2", "v1alpha2"},
		{locate.Shared(t, "crds/capk"), "v1beta1", "v1alpha1"},
	} {
		applyEdited(t, cluster, filepath.Join(kinds.folder, "*.yaml"), func(crd *unstructured.Unstructured) {
			crd.SetLabels(map[string]string{"cluster.x-k8s.io/" + kinds.contract: kinds.version})
		})
	}
	cluster.Apply(t, kubevirtMachines)
}

// runWithWebhooks starts one of Cluster API's programs, and has the API server call it.
func runWithWebhooks(t testing.TB, cluster *testkit.Cluster, name string, port int) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	dir := scratch(t, cluster, "certificate-"+name)
	must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	program{name: "cluster-api-" + name, path: built("clusterapi", "bin", name), port: port, args: []string{
		fmt.Sprint("--webhook-port=", port), "--webhook-cert-dir=" + dir, "--health-addr=0", "--diagnostics-address=0", "--insecure-diagnostics",
		"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
	}}.run(t, cluster)

	applyEdited(t, cluster, built("clusterapi", name, "webhooks.yaml"), func(configuration *unstructured.Unstructured) {
		configuration.SetName("cluster-api-" + name)
		for _, item := range configuration.Object["webhooks"].([]any) {
			webhook := item.(map[string]any)
			path, _, err := unstructured.NestedString(webhook, "clientConfig", "service", "path")
			must(t, err)
			webhook["clientConfig"] = map[string]any{"url": fmt.Sprintf("https://127.0.0.1:%d%s", port, path), "caBundle": base64.StdEncoding.EncodeToString(chain)}
		}
	})
}

// applyEdited applies the objects of the files that match a pattern, each after an edit.
func applyEdited(t testing.TB, cluster *testkit.Cluster, pattern string, edit func(*unstructured.Unstructured)) {
	t.Helper()
	files, err := filepath.Glob(pattern)
	must(t, err)
	if len(files) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		objects, err := charts.Decode(data)
		must(t, err)
		for _, object := range objects {
			edit(object)
			text, err := object.MarshalJSON()
			must(t, err)
			cluster.Apply(t, string(text))
		}
	}
}
