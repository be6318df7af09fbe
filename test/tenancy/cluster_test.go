package tenancy_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func testStandard(w world) {
	status := w.cluster("dev", "Ready", "no VM or network boundary").Status
	if len(status.Components) == 0 || status.Provisioner != v1alpha1.ProvisionerLocal {
		w.T.Errorf("%+v", status)
	}
	for _, component := range status.Components {
		if component.State != v1alpha1.ChartSkipped {
			w.T.Errorf("%+v", component)
		}
	}
	var secret corev1.Secret
	w.must(w.As("boss").Get(w.ctx(), client.ObjectKey{Namespace: w.Namespace, Name: "dev-admin-kubeconfig"}, &secret))
	namespaces, err := w.run("", locate.Program(w.T, "kubectl"), "--kubeconfig", w.file(secret.Data["value"]), "get", "namespaces")
	if err != nil || !strings.Contains(namespaces, "kube-system") || strings.Contains(namespaces, "sluice-system") {
		w.T.Errorf("this is not a second cluster: %s %v", namespaces, err)
	}
}

func workload(name, tag string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: "registry.example/%[1]s:%[2]s"}]}}}}`, name, tag)
}

// adopt makes dev a cluster of another tenant too, which costs no further control plane.
func (w world) adopt(name, spec string, kubeconfig []byte) {
	w.T.Helper()
	w.secret(w.Namespace, name, "value", kubeconfig)
	w.Object("Kubernetes", name, fmt.Sprintf("provisioner: existing\nkubeconfigSecretRef: {name: %s}\n%s", name, spec))
}

func testComponents(w world) {
	dev, other := w.inside("dev"), w.neighbour()
	chart := w.charts.Publish(w.T, "addon", "1.0.0", greeter)
	w.charts.Publish(w.T, "addon", "2.0.0", greeter)
	const (
		second = "- {name: second, chart: %[1]s, version: 1.0.0, namespace: add-ons, dependsOn: [first], values: {greeting: '${CLUSTER_NAME}'}}\n"
		beside = "- {name: beside, chart: %[1]s, version: 1.0.0, runsOn: management}\n"
		first  = "- {name: first, chart: %[1]s, version: %[2]s, namespace: add-ons, values: {extra: [%[3]s]}}\n"
	)
	profile := func(components, version, extra string) {
		w.preset("ComponentProfile", "own", fmt.Sprintf("include: [minimal]\ncomponents:\n"+components, chart, version, extra))
	}
	profile(second+beside+first, "1.0.0", workload("first", "1-broken"))
	other.adopt("own", "componentProfile: own", w.kubeconfig("dev"))
	other.cluster("own", "Installing", "component first", "Deployment add-ons/first")
	w.gone(dev, configMap("add-ons", "second"))

	const (
		hook = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: "registry.example/migrate:%s"}]}}}}`
		precious = "{apiVersion: v1, kind: ConfigMap, metadata: {name: precious, annotations: {helm.sh/resource-policy: keep}}, data: {greeting: kept}}"
	)
	profile(second+beside+first, "1.0.0", workload("first", "1")+", "+precious+", "+fmt.Sprintf(hook, "1"))
	w.says(dev, "add-ons", "second", "own")
	machinery := other.ready("own").Status.Namespace
	w.says(w.Cluster.Client, machinery, "beside", "hello")

	// A deleted workload comes back.
	deployment := &appsv1.Deployment{ObjectMeta: named("add-ons", "first")}
	w.must(dev.Delete(w.ctx(), deployment))
	w.eventually(func() error { return dev.Get(w.ctx(), client.ObjectKeyFromObject(deployment), deployment) })

	// An upgrade prunes what the chart has dropped, and the profile what it has. A Job cannot be changed, only made anew.
	profile(first, "2.0.0", fmt.Sprintf(hook, "2"))
	w.gone(dev, deployment)
	w.gone(dev, configMap("add-ons", "second"))
	w.gone(w.Cluster.Client, configMap(machinery, "beside"))
	if data := w.says(dev, "add-ons", "first", "hello").Data; data["version"] != "2.0.0" || data["kubernetes"] != w.ready("dev").Status.Version {
		w.T.Errorf("the chart was rendered with %v", data)
	}

	profile(first, "2.0.0", fmt.Sprintf(hook, "3-broken"))
	other.cluster("own", "ComponentFailed", "the pre-upgrade hook Job add-ons/migrate failed")
	w.rerunsWhenDeleted(dev, "add-ons", "migrate")

	profile(first, "9.0.0", "")
	other.cluster("own", "ComponentFailed", "does not have that version")
	other.Object("Kubernetes", "own", "provisioner: existing\nkubeconfigSecretRef: {name: own}\ncomponentProfile: ssh-nodes")
	w.gone(dev, configMap("add-ons", "first"))
	// The version is what makes an upgrade of Sluice apply the chart again.
	if components := other.ready("own").Status.Components; components[len(components)-1].Version == "" {
		w.T.Errorf("the built-in chart has no version: %+v", components)
	}
	var pools appsv1.DeploymentList
	if w.must(dev.List(w.ctx(), &pools, client.InNamespace("kpssh-system"))); len(pools.Items) != 1 {
		w.T.Fatalf("ssh-nodes gave %d Deployments", len(pools.Items))
	}

	other.Delete("own", &v1alpha1.Kubernetes{})
	w.gone(w.Cluster.Client, &v1alpha1.Kubernetes{ObjectMeta: named(other.Namespace, "own")})
	w.gone(dev, &pools.Items[0])
	w.says(dev, "add-ons", "precious", "kept")
}

func testRefusals(w world) {
	w = w.neighbour()
	w.Object("Kubernetes", "typo", "isolationProfile: sandbx")
	w.cluster("typo", "UnknownProfile", "sandbox, standard")
	w.Object("Kubernetes", "adopted", "{isolationProfile: sandbox, provisioner: existing, kubeconfigSecretRef: {name: k}}")
	refused := w.cluster("adopted", "NotAllowed", "existing")
	w.gone(w.Cluster.Client, &corev1.Namespace{ObjectMeta: named("", refused.MachineryNamespace())})
	w.Object("Kubernetes", "vms", "{provisioner: kamaji, componentProfile: minimal}")
	w.cluster("vms", "ProvisionerUnavailable", "Cluster API")
	w.refused("cannot be changed", func() error {
		return w.TryApply(w.Cluster.Client, scenario.Manifest("Kubernetes", "vms", "provisioner: local"))
	})
	w.Delete("vms", &v1alpha1.Kubernetes{})
	w.gone(w.Cluster.Client, &v1alpha1.Kubernetes{ObjectMeta: named(w.Namespace, "vms")})

	// Whoever made the namespace first would hold the cluster's credential.
	squatted := &v1alpha1.Kubernetes{ObjectMeta: named(w.Namespace, "late")}
	w.must(w.Cluster.Client.Create(w.ctx(), &corev1.Namespace{ObjectMeta: named("", squatted.MachineryNamespace())}))
	w.must(w.Cluster.Client.Create(w.ctx(), squatted))
	w.cluster("late", "Conflict", "was not made for this cluster")
}

func testRestart(w world) {
	w.must(w.inside("dev").Create(w.ctx(), &corev1.ConfigMap{ObjectMeta: named("default", "kept"), Data: map[string]string{"greeting": "again"}}))
	w.preset("ComponentProfile", "minimal", "version: v1.33.9")
	dev, endpoint := w.inside("dev"), strings.TrimPrefix(w.ready("dev").Status.Endpoint, "https://")

	w.Cluster.Kill(w.T)
	w.refused("refused", func() error { return knock(endpoint) })
	w.Cluster.Start(w.T)
	w.says(dev, "default", "kept", "again")
	var edited v1alpha1.ComponentProfile
	if w.must(w.Get("minimal", &edited)); edited.Spec.Version != "v1.33.9" {
		w.T.Errorf("the restart undid the operator's edit of a preset: %s", edited.Spec.Version)
	}
}

func knock(address string) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func testLocalDeletion(w world) {
	for _, name := range []string{"dev", "box"} {
		cluster := &v1alpha1.Kubernetes{}
		w.must(w.Get(name, cluster))
		data := filepath.Join(w.Cluster.DataDir, "clusters", w.Namespace+"."+name)
		_, err := os.Stat(data)
		w.must(err)
		w.Delete(name, cluster)
		w.gone(w.Cluster.Client, cluster)
		w.gone(w.Cluster.Client, &corev1.Secret{ObjectMeta: named(w.Namespace, cluster.AdminSecret())})
		if _, err := os.Stat(data); !os.IsNotExist(err) || knock(strings.TrimPrefix(cluster.Status.Endpoint, "https://")) == nil {
			w.T.Errorf("%s left its data or its process: %v", name, err)
		}
	}
}

func testCLI(w world) {
	sluice, other := testkit.Binary(w.T, "sluice"), w.neighbour()
	other.secret(other.Namespace, "found", "kubeconfig", w.kubeconfig("dev"))
	const sandbox = "\uFEFF# notebooks\r\n---\r\napiVersion: sluice.dev/v1alpha1\r\nkind: Kubernetes\r\nmetadata: {name: nb}\r\nspec: {isolationProfile: sandbox}\r\n---\r\n"
	for _, c := range []struct {
		as          world
		args, stdin string
		status      int
		want        []string
	}{
		{w, "cluster list", "", 0, []string{"box", "sandbox", "dev", "local"}},
		{w, "cluster describe box", "", 0, []string{"withheld", "restricted", "no VM or network boundary", "gpu-operator", "Skipped"}},
		{w, "cluster describe dev -o json", "", 0, []string{`"kubeconfigSecret": "dev-admin-kubeconfig"`}},
		{w, "cluster describe nope", "", 2, []string{"its clusters are: box, dev"}},
		{w, "cluster kubeconfig dev", "", 0, []string{"client-key-data"}},
		{w, "cluster kubeconfig box", "", 2, []string{"withheld"}},
		{w, "cluster kubeconfig dev --read-only", "", 2, []string{"not withheld"}},
		{other, "cluster create a --kubeconfig-secret found --component-profile minimal --wait", "", 0, []string{"Ready"}},
		{other, "cluster delete a --wait", "", 0, []string{"is deleted"}},
		{other, "cluster create b --node-group workers=1:99 --egress db:5432 --version 1.34.1 --wait", "", 1, []string{"1 to 99 replicas is outside"}},
		{other, "cluster delete b --timeout 1s", "", 2, []string{"needs --wait"}},
		{other, "cluster create c --isolation-profile sandbox --provisioner existing --wait --timeout 2m", "", 1, []string{"cannot be used"}},
		{other, "cluster create d --egress db", "", 2, []string{"SERVICE:PORT"}},
		{other, "app list", "", 0, []string{"No apps"}},
		{w, "cluster render -", sandbox, 0, []string{"kind: KamajiControlPlane", "name: deny-all", "super-admin.svc", "no registry"}},
		{w, "cluster render -", strings.Replace(sandbox, "isolationProfile", "isolation", 1), 2, []string{"document 2", `unknown field "spec.isolation"`}},
		// Both start with a brace, and only one is JSON.
		{w, "cluster render -", "{apiVersion: sluice.dev/v1alpha1, kind: Kubernetes, metadata: {name: nb}, spec: {isolationProfile: sandbox}}", 0, []string{"name: deny-all"}},
		{w, "cluster render -", `{"apiVersion":"sluice.dev/v1alpha1","kind":"Kubernetes","metadata":{"name":"nb"},"spec":{"isolationProfile":"sandbox"}}`, 0, []string{"name: deny-all"}},
	} {
		output, err := c.as.run(c.stdin, sluice, strings.Fields(c.args)...)
		if failed := err != nil; failed != (c.status != 0) || failed && !strings.HasPrefix(err.Error(), "exit status "+strconv.Itoa(c.status)) || !containsAll(output, c.want) {
			w.T.Errorf("sluice %s: %v\n%s", c.args, err, output)
		}
	}
}
