package tenancy_test

import (
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/ops"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// installProviders installs the real CRDs. None of their controllers runs, so the tests play their parts.
func (w world) installProviders() {
	for _, file := range locate.ProviderCRDs(w.T) {
		crd, err := os.ReadFile(file)
		w.must(err)
		w.Cluster.Apply(w.T, string(crd))
	}
}

func testSchemas(w world) {
	shipped, err := charts.Presets()
	w.must(err)
	presets, err := charts.Decode(shipped)
	w.must(err)
	pairs := 0
	for _, isolation := range presets {
		for _, components := range presets {
			if isolation.GetKind() != "IsolationProfile" || components.GetKind() != "ComponentProfile" {
				continue
			}
			pair := fmt.Sprintf("{isolationProfile: %s, componentProfile: %s}", isolation.GetName(), components.GetName())
			rendered, err := ops.RenderClusters([]byte(scenario.Manifest("Kubernetes", strings.Repeat("n", 40), pair)), w.Namespace)
			if pair == "{isolationProfile: sandbox, componentProfile: ssh-nodes}" && err != nil {
				continue
			}
			w.must(err)
			pairs++
			for _, object := range rendered.Objects {
				if object.GetNamespace() != "" {
					object.SetNamespace(w.Namespace)
				}
				if err := w.Cluster.Client.Create(w.ctx(), object, client.DryRunAll, client.FieldValidation("Strict")); err != nil {
					w.T.Errorf("%s: %s: %v", pair, object.GetKind(), err)
				}
			}
		}
	}
	if pairs != 14 {
		w.T.Errorf("%d pairs were checked", pairs)
	}
}

// holding waits until a namespace has that many objects of a kind, which between them hold the words.
func (w world) holding(namespace, apiVersion, kind string, count int, words ...string) []unstructured.Unstructured {
	w.T.Helper()
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	w.eventually(func() error {
		if err := w.Cluster.Client.List(w.ctx(), list, client.InNamespace(namespace)); err != nil {
			return err
		}
		if text, err := list.MarshalJSON(); err != nil || len(list.Items) != count || !containsAll(string(text), words) {
			return fmt.Errorf("want %d of %s with %q: %s: %w", count, kind, words, text, err)
		}
		return nil
	})
	return list.Items
}

// reportReady does what Flux would once it had installed a release.
func (w world) reportReady(release *unstructured.Unstructured) {
	w.T.Helper()
	w.must(w.Cluster.Client.Status().Patch(w.ctx(), release, mergePatch(fmt.Sprintf(`{"status": {"observedGeneration": %d, "conditions": [
{"type": "Ready", "status": "True", "reason": "InstallSucceeded", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`, release.GetGeneration()))))
}

// reportCreated does what Kamaji's provider would once Kamaji's webhook had answered.
func (w world) reportCreated(namespace, status, message string) {
	w.T.Helper()
	plane := &w.holding(namespace, tenancy.ControlPlaneAPI, "KamajiControlPlane", 1)[0]
	w.must(w.Cluster.Client.Status().Patch(w.ctx(), plane, mergePatch(fmt.Sprintf(`{"status": {"ready": false, "version": "v1.34.1", "conditions": [
{"type": "TenantControlPlaneCreated", "status": %q, "reason": "Pending", "message": %q, "observedGeneration": %d, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`,
		status, message, plane.GetGeneration()))))
}

func testKamaji(w world) {
	kubeconfig, inside, management := w.kubeconfig("dev"), w.inside("dev"), w.Cluster.Client
	w = w.neighbour()
	const policies, templates = "networking.k8s.io/v1", "infrastructure.cluster.x-k8s.io/v1alpha1"
	profile := func(memory string) {
		w.preset("ComponentProfile", "vms", fmt.Sprintf(`version: 1.34.1
nodeGroups: {workers: {memory: %s, minReplicas: 2, maxReplicas: 3}}
components: [{name: cni, chart: %s/cni, version: 1.0.0, namespace: kube-system}]`, memory, w.charts.URL))
	}
	profile("4Gi")
	w.Object("Kubernetes", "vm", "{provisioner: kamaji, isolationProfile: cluster-meshed, componentProfile: vms, egress: [{service: db, port: 5432}]}")
	cluster := w.cluster("vm", "Provisioning", "waiting for Kamaji")
	home := cluster.Status.Namespace
	if !strings.Contains(strings.Join(cluster.Status.Limitations, "\n"), "spec.egress[0] stays closed") {
		w.T.Errorf("%q", cluster.Status.Limitations)
	}

	w.reportCreated(home, "False", "a version greater than the supported one")
	w.cluster("vm", "ControlPlaneRefused", "greater than the supported one")
	w.reportCreated(home, "True", "")
	w.cluster("vm", "Provisioning", "waiting for Kamaji")

	service := "{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s, labels: {%s}}, spec: {selector: {app: the-%[2]s}, ports: [{port: 5432}]}}"
	w.Apply(fmt.Sprintf(service, w.Namespace, "db", ""))
	w.Object("TenantMeshLink", "link", "{cluster: vm, services: [{namespace: default, name: logs, port: 5432}]}")
	w.AwaitReason("link", &v1alpha1.TenantMeshLink{}, "NotAllowed", "shared no Service default/logs")
	w.Cluster.Apply(w.T, fmt.Sprintf(service, "default", "logs", "sluice.dev/shared: 'true'"))
	w.AwaitReason("link", &v1alpha1.TenantMeshLink{}, "Linked")
	rules := w.holding(home, policies, "NetworkPolicy", 4, "the-db", "the-logs")
	w.must(management.Delete(w.ctx(), &rules[2]))
	w.holding(home, policies, "NetworkPolicy", 4, "deny-all")
	w.Grant("boss", "admin")
	w.refused("only the operator", func() error {
		return w.TryApply(w.As("boss"), fmt.Sprintf(service, w.Namespace, "db", "sluice.dev/shared: 'true'"))
	})

	w.secret(home, "vm-admin-kubeconfig", "admin.conf", kubeconfig)
	release := &w.holding(home, tenancy.HelmReleaseAPI, "HelmRelease", 1, `"key":"super-admin.svc"`)[0]
	w.cluster("vm", "Installing", "Flux has not reported")
	w.reportReady(release)
	w.ready("vm")
	w.must(w.Get("vm-admin-kubeconfig", &corev1.Secret{}))

	w.checkLoadBalancer(inside, home)
	w.checkNames(inside)

	// A refused version takes no cluster out of work, and replaces no machine.
	version := func(v string) {
		w.must(management.Patch(w.ctx(), cluster, mergePatch(`{"spec": {"version": "`+v+`"}}`)))
		w.holding(home, tenancy.ControlPlaneAPI, "KamajiControlPlane", 1, `"version":"`+v+`"`)
	}
	version("v1.33.0")
	w.reportCreated(home, "False", "unable to downgrade")
	w.cluster("vm", "Degraded", "unable to downgrade")
	w.holding(home, tenancy.ClusterAPI, "MachineDeployment", 1, `"version":"v1.34.1"`)
	w.holding(home, templates, tenancy.MachineTemplateKind, 1, "disk:v1.34.1")

	// The machines follow once the control plane has been upgraded.
	version("v1.35.0")
	w.reportCreated(home, "True", "")
	w.ready("vm")
	w.holding(home, tenancy.ClusterAPI, "MachineDeployment", 1, `"version":"v1.34.1"`)
	plane := &w.holding(home, tenancy.ControlPlaneAPI, "KamajiControlPlane", 1)[0]
	w.must(management.Status().Patch(w.ctx(), plane, mergePatch(`{"status": {"version": "v1.35.0"}}`)))
	w.holding(home, tenancy.ClusterAPI, "MachineDeployment", 1, `"version":"v1.35.0"`)

	// The old templates stay until the machines have been replaced.
	profile("8Gi")
	w.holding(home, templates, tenancy.MachineTemplateKind, 3)
	group := &w.holding(home, tenancy.ClusterAPI, "MachineDeployment", 1, `"replicas":2`)[0]
	w.eventually(func() error {
		if err := management.Get(w.ctx(), client.ObjectKeyFromObject(group), group); err != nil {
			return err
		}
		w.must(management.Status().Patch(w.ctx(), group, mergePatch(fmt.Sprintf(`{"status": {"observedGeneration": %d, "replicas": 2, "upToDateReplicas": 2}}`, group.GetGeneration()))))
		if err := w.Get("vm", cluster); err != nil || len(cluster.Status.Inventory) != 8 {
			return fmt.Errorf("%v: %w", cluster.Status.Inventory, err)
		}
		return nil
	})
	w.holding(home, templates, tenancy.MachineTemplateKind, 1, "8Gi")

	w.checkVolumes(inside, home)

	// Flux cannot uninstall from a cluster that is down, and must not hold its namespace for ever.
	w.must(management.Patch(w.ctx(), release, mergePatch(`{"metadata": {"finalizers": ["finalizers.fluxcd.io"]}}`)))
	w.Delete("vm", cluster)
	w.cluster("vm", "Deleting", "Flux is uninstalling")
	w.must(management.Status().Patch(w.ctx(), cluster, mergePatch(`{"status": {"deletionDeadline": "2020-01-01T00:00:00Z"}}`)))
	w.gone(management, cluster)
	w.holding(home, tenancy.HelmReleaseAPI, "HelmRelease", 1, `"suspend":true`)
	w.holding(home, tenancy.ClusterAPI, "Cluster", 0)
}

func testFluxApps(w world) {
	w.define("Fluxed", "")
	// Flux would take over a release that somebody installed with Helm.
	box, history := w.inside("box"), &corev1.Secret{ObjectMeta: named(w.Namespace, "sh.helm.release.v1.fluxed-a.v1")}
	history.Labels = map[string]string{"owner": "helm", "name": "fluxed-a"}
	w.must(box.Create(w.ctx(), history))
	w.app("Fluxed", "a", "placement: box", "InstallFailed", "exists already", "-l owner=helm,name=fluxed-a sluice.dev/owner=Fluxed")
	w.must(box.Patch(w.ctx(), history, mergePatch(`{"metadata": {"annotations": {"sluice.dev/owner": "Fluxed.apps.sluice.dev/`+w.Namespace+`/a"}}}`)))

	instance := w.app("Fluxed", "a", "placement: box, values: {greeting: hi}", "Installing", "Flux has not reported")
	home := w.ready("box").Status.Namespace
	release := &w.holding(home, tenancy.HelmReleaseAPI, "HelmRelease", 1, `"serviceAccountName":"sluice-tenant"`, `"name":"sluice-access"`, `"greeting":"hi"`)[0]
	w.reportReady(release)
	w.awaitApp(instance, "Installed")
	// The last release's success proves nothing.
	w.app("Fluxed", "a", "placement: box, values: {greeting: again}", "Installing", "Flux has not reported")

	w.must(w.Cluster.Client.Delete(w.ctx(), instance))
	w.gone(w.Cluster.Client, release)
	w.app("Fluxed", "b", "", "Installing", "sluice-system")
	w.holding("sluice-system", tenancy.HelmReleaseAPI, "HelmRelease", 1, `"serviceAccountName":"sluice-apps-`+w.Namespace)

	w.Object("TenantMeshLink", "link", "{cluster: box, services: [{name: db, port: 5432}]}")
	w.AwaitReason("link", &v1alpha1.TenantMeshLink{}, "NotAllowed", "allows no mesh")
}
