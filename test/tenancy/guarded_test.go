package tenancy_test

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func testGuardedCluster(w world) {
	management, other := w.Cluster.Client, w.neighbour()
	other.Grant("user", "sluice-tenant-user")
	other.Grant("boss", "sluice-tenant-admin")
	other.adopt("own", "componentProfile: minimal", w.kubeconfig("dev"))
	cluster, user := other.ready("own"), other.As("user")
	remove := func() error { return user.Delete(w.ctx(), cluster, client.DryRunAll) }
	w.define("Plain", "placement: own")
	w.define("Covert", "placement: own\naccess: {visibility: privileged}")

	plain := other.app("Plain", "a", "", "Installed")
	w.eventually(remove)
	w.must(management.Patch(w.ctx(), plain, mergePatch(`{"metadata": {"labels": {"sluice.dev/restricted": "true"}}}`)))
	w.refused("privileged tier", remove)
	w.must(management.Delete(w.ctx(), plain))
	w.eventually(remove)

	covert := other.app("Covert", "payroll", "", "Installed")
	if err := remove(); err == nil || !strings.Contains(err.Error(), "privileged tier") || strings.Contains(err.Error(), "payroll") {
		w.T.Fatalf("deleting the cluster of a hidden app: %v", err)
	}
	w.refused("privileged tier", func() error { return user.Patch(w.ctx(), cluster, mergePatch(`{"metadata": {"labels": null}}`)) })
	w.must(user.Patch(w.ctx(), cluster, mergePatch(`{"spec": {"nodeGroups": {"workers": {"maxReplicas": 2}}}}`)))

	// What regular users can read does not name the app when the privileged tier deletes the cluster.
	changes, err := management.Watch(w.ctx(), &v1alpha1.KubernetesList{}, client.InNamespace(other.Namespace))
	w.must(err)
	defer changes.Stop()
	w.must(other.As("boss").Delete(w.ctx(), cluster))
	for change := range changes.ResultChan() {
		if text := fmt.Sprint(change.Object); strings.Contains(text, "payroll") {
			w.T.Errorf("the cluster names the hidden app: %s", text)
		}
		if change.Type == "DELETED" {
			break
		}
	}
	other.awaitApp(covert, "PlacementNotFound")
	var events corev1.EventList
	if w.must(management.List(w.ctx(), &events, client.InNamespace(other.Namespace))); strings.Contains(fmt.Sprint(events), "payroll") {
		w.T.Errorf("an Event names the hidden app: %v", events)
	}
}

func namespaceOf(app *unstructured.Unstructured) string {
	if namespace, _, _ := unstructured.NestedString(app.Object, "status", "namespace"); namespace != "" {
		return namespace
	}
	return app.GetNamespace()
}

func testAppsApart(w world) {
	box := w.inside("box")
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: payroll%s}}"
	w.define("Safe", "placement: box\naccess: {visibility: privileged}")
	home := namespaceOf(w.app("Safe", "a", "values: {extra: ["+fmt.Sprintf(secret, "")+"]}", "Installed"))
	w.must(box.Get(w.ctx(), client.ObjectKey{Namespace: home, Name: "payroll"}, &corev1.Secret{}))

	// A pod can mount the Secrets of its own namespace alone.
	w.NamedPipeline("neighbour", "environments: [{name: test, placement: box, apply: {namespace: "+home+"}}]")
	w.AwaitAt(w.Bundle("neighbour", []string{scenario.Image + ":8"}), "test", "NamespaceReserved", home)
	w.Delete("neighbour", &v1alpha1.Pipeline{})
	w.define("Open", "placement: box")
	w.app("Open", "a", "values: {extra: ["+fmt.Sprintf(secret, ", namespace: "+home)+"]}", "InstallFailed", "may not")

	// An app that runs already is not moved away from its data.
	open := w.app("Open", "a", "", "Installed")
	before := w.says(box, w.Namespace, "open-a", "hello")
	w.must(w.Cluster.Client.Patch(w.ctx(), open, mergePatch(`{"metadata": {"labels": {"sluice.dev/restricted": "true"}}}`)))
	w.awaitApp(open, "Installed", "Pipelines can reach")
	if after := w.says(box, w.Namespace, "open-a", "hello"); after.UID != before.UID {
		w.T.Error("the app was installed again")
	}
}

func testDegraded(w world) {
	dev, other := w.inside("dev"), w.neighbour()
	const agent = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {tolerations: [{operator: Exists}], containers: [{name: c, image: "registry.example/agent:1"}]}}}}`
	chart := w.charts.Publish(w.T, "watcher", "1.0.0", greeter)
	profile := func(more string) {
		w.preset("ComponentProfile", "watched", fmt.Sprintf("components:\n- {name: watcher, chart: %s, version: 1.0.0, values: {extra: [%s, %s]}}\n%s", chart, agent, workload("hub", "1"), more))
	}
	profile("")
	other.adopt("own", "componentProfile: watched", w.kubeconfig("dev"))
	other.ready("own")
	w.define("Worker", "placement: own")

	node := &corev1.Node{ObjectMeta: named("", "no-kubelet"), Spec: corev1.NodeSpec{Unschedulable: true}}
	w.must(dev.Create(w.ctx(), node))
	other.cluster("own", "Degraded", "component watcher", "DaemonSet watcher/agent")
	other.app("Worker", "a", "", "Installed")
	// Nor does the node hold up a first installation.
	w.preset("ComponentProfile", "late", fmt.Sprintf("components: [{name: late, chart: %s, version: 1.0.0, values: {extra: [%s]}}]", chart, agent))
	other.adopt("late", "componentProfile: late", w.kubeconfig("dev"))
	other.cluster("late", "Degraded", "DaemonSet late/agent")
	w.must(dev.Delete(w.ctx(), node))

	hub := &appsv1.Deployment{ObjectMeta: named("watcher", "hub")}
	w.must(dev.Patch(w.ctx(), hub, mergePatch(`{"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "registry.example/hub:1-broken"}]}}}}`)))
	other.cluster("own", "Degraded", "Deployment watcher/hub")

	// A new add-on that cannot be installed stops no work either.
	profile(fmt.Sprintf("- {name: absent, chart: %s, version: 9.0.0}", chart))
	other.cluster("own", "ComponentFailed", "component absent")
	other.app("Worker", "b", "", "Installed")
}

func testSchemaEdits(w world) {
	w = w.neighbour()
	w.define("Store", "schema: {properties: {greeting: {type: string}, tier: {type: string, default: basic}, disks: {type: array, items: {type: object, properties: {size: {type: integer}}}}}}")
	instance := w.app("Store", "a", "values: {greeting: hi, disks: [{size: 5}]}", "Installed")
	chart := w.charts.Push(w.T, "store", "2.0.0", greeter)
	w.preset("ApplicationDefinition", "store", fmt.Sprintf(`{kind: Store, chart: '%s', version: 2.0.0,
schema: {properties: {greeting: {type: string}, disks: {type: array, items: {type: object, properties: {gigabytes: {type: integer}}}}}}}`, chart))
	w.definition("store", "DropsValues", "values.disks[].size")
	w.awaitApp(instance, "UpgradeHeld")
	if values := fmt.Sprint(instance.Object["spec"]); !strings.Contains(values, "size:5") {
		w.T.Errorf("a value was dropped: %s", values)
	}

	// The default of tier, which nobody chose, does not stand in the way.
	w.app("Store", "a", "values: {greeting: bye}", "Installed")
	w.definition("store", "Served")
	if data := w.says(w.Cluster.Client, w.Namespace, "store-a", "bye").Data; data["version"] != "2.0.0" {
		w.T.Errorf("the chart was not upgraded: %v", data)
	}
}

func testMoves(w world) {
	management := w.Cluster.Client
	w.define("Rooted", "")
	// A placement can be corrected until something is installed.
	w.app("Rooted", "a", "placement: dve", "PlacementNotFound")
	instance := w.app("Rooted", "a", "", "Installed", "ManagementPlane")
	before := w.says(management, w.Namespace, "rooted-a", "hello")
	if err := management.Patch(w.ctx(), instance, mergePatch(`{"spec": {"placement": "dev"}}`)); err == nil || !strings.Contains(err.Error(), "cannot move") {
		w.T.Fatalf("moving an app: %v", err)
	}

	// A new default is for new instances.
	w.define("Rooted", "placement: dev")
	w.app("Rooted", "b", "", "Installed", "dev")
	w.app("Rooted", "a", "values: {greeting: still here}", "Installed", "ManagementPlane")
	w.app("Rooted", "a", "placement: ManagementPlane, values: {greeting: named}", "Installed")
	if after := w.says(management, w.Namespace, "rooted-a", "named"); after.UID != before.UID {
		w.T.Error("the app was installed again")
	}
}
