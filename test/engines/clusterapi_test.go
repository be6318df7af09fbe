package engines_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// machinery is the namespace of the kamaji cluster vms.
type machinery struct {
	*team
	home string
}

// one waits until there is just one object of a kind, and that passes a check.
func (m machinery) one(apiVersion, kind string, check func(*unstructured.Unstructured) bool) *unstructured.Unstructured {
	m.T.Helper()
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	testkit.Eventually(m.T, func() error {
		if err := m.Cluster.Client.List(m.T.Context(), list, client.InNamespace(m.home)); err != nil {
			return err
		}
		if len(list.Items) != 1 || check != nil && !check(&list.Items[0]) {
			return fmt.Errorf("the %ss are %v\n%s", kind, list.Items, enginetest.Logs(m.home))
		}
		return nil
	})
	return &list.Items[0]
}

// playProviders does what Kamaji and its provider would for a control plane that has started.
func (m machinery) playProviders(plane *testkit.Cluster) {
	m.T.Helper()
	ctx, management := m.T.Context(), m.Cluster.Client
	kubeconfig, err := os.ReadFile(plane.Kubeconfig)
	m.must(err)
	// No node joins, so the authority is only hashed.
	authority, key, err := cert.GenerateSelfSignedCertKey("vms", nil, nil)
	m.must(err)
	for name, data := range map[string]map[string][]byte{
		"vms-ca":               {"tls.crt": authority, "tls.key": key},
		"vms-kubeconfig":       {"value": kubeconfig},
		"vms-admin-kubeconfig": {"admin.conf": kubeconfig},
	} {
		secret := &corev1.Secret{Data: data}
		secret.Namespace, secret.Name, secret.Labels = m.home, name, map[string]string{"cluster.x-k8s.io/cluster-name": "vms"}
		m.must(management.Create(ctx, secret))
	}
	infrastructure := m.one("infrastructure.cluster.x-k8s.io/v1alpha1", "KubevirtCluster", nil)
	m.must(management.Patch(ctx, infrastructure, m.merge("spec: {controlPlaneEndpoint: {host: 127.0.0.1, port: 6443}}")))
	m.must(management.Status().Patch(ctx, infrastructure, m.merge("status: {ready: true}")))
	m.must(management.Status().Patch(ctx, m.one(tenancy.ControlPlaneAPI, "KamajiControlPlane", nil),
		m.merge("status: {ready: true, version: v1.34.1, initialization: {controlPlaneInitialized: true}}")))
}

// bootsWith waits for a Machine other than an earlier one, and looks for words in its cloud-init.
func (m machinery) bootsWith(earlier string, words ...string) *unstructured.Unstructured {
	m.T.Helper()
	var name string
	machine := m.one(tenancy.ClusterAPI, "Machine", func(machine *unstructured.Unstructured) bool {
		name, _, _ = unstructured.NestedString(machine.Object, "spec", "bootstrap", "dataSecretName")
		return name != "" && machine.GetName() != earlier
	})
	var secret corev1.Secret
	m.must(m.Cluster.Client.Get(m.T.Context(), client.ObjectKey{Namespace: m.home, Name: name}, &secret))
	for _, word := range words {
		if !strings.Contains(string(secret.Data["value"]), word) {
			m.T.Errorf("the cloud-init lacks %q:\n%s", word, secret.Data["value"])
		}
	}
	return machine
}

func TestClusterAPIMakesAndReplacesMachines(t *testing.T) {
	tm := newTeam(t, enginetest.ClusterAPI)
	mirror := func(url string) {
		tm.apply(scenario.Manifest("IsolationProfile", tm.Namespace, "network: {registryMirrors: [{registry: '*', url: '"+url+"'}]}"))
	}
	mirror("http://first.example")
	tm.apply(scenario.Manifest("ComponentProfile", tm.Namespace, "{version: v1.34.1, nodeGroups: {gpu: {gpus: [nvidia.com/a100]}}}"))
	tm.Object("Kubernetes", "vms", tm.expand("{provisioner: kamaji, isolationProfile: $NS, componentProfile: $NS}"))

	// The webhooks have admitted every object, and Cluster API's own condition is passed on.
	cluster := &v1alpha1.Kubernetes{}
	tm.AwaitReason("vms", cluster, "Provisioning", "waiting for Kamaji", "Cluster vms has InfrastructureReady=False")
	m := machinery{tm, cluster.Status.Namespace}
	m.playProviders(testkit.NewCluster(t, "--control-plane-only"))
	first := m.bootsWith("", "kubeadm join", "cluster-api/accelerator=a100", "certs.d/_default/hosts.toml", "http://first.example")
	// A machine that is still to boot is no fault.
	tm.AwaitReason("vms", cluster, "Ready")
	set := m.one(tenancy.ClusterAPI, "MachineSet", nil)

	mirror("http://second.example")
	m.one("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate", func(template *unstructured.Unstructured) bool {
		return strings.Contains(fmt.Sprint(template.Object["spec"]), "second.example")
	})
	// Only a MachineHealthCheck that selects the Machine acts on this.
	tm.must(tm.Cluster.Client.Patch(t.Context(), first, tm.merge("metadata: {annotations: {cluster.x-k8s.io/remediate-machine: ''}}")))
	m.bootsWith(first.GetName(), "http://second.example")
	if now := m.one(tenancy.ClusterAPI, "MachineSet", nil); now.GetUID() != set.GetUID() {
		t.Errorf("a new mirror has rolled the group from %s to %s", set.GetName(), now.GetName())
	}
}
