package tenancy_test

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func repository() map[string]string {
	return scenario.With(scenario.Overlays("test", "prod"), map[string]string{
		"base/deployment.yaml": scenario.Deployment(scenario.App, scenario.Image+":0.1") + `        securityContext:
          allowPrivilegeEscalation: false
          runAsNonRoot: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
`})
}

func (w world) wantDeployments(c client.Client, namespace string, want ...string) {
	w.T.Helper()
	var list appsv1.DeploymentList
	w.must(c.List(w.ctx(), &list, client.InNamespace(namespace)))
	var got []string
	for _, d := range list.Items {
		got = append(got, d.Name+" "+d.Spec.Template.Spec.Containers[0].Image)
	}
	if strings.Join(got, ",") != strings.Join(want, ",") {
		w.T.Fatalf("namespace %s has %q, want %q", namespace, got, want)
	}
}

func testPromotion(w world) {
	// The default account could apply to the management cluster, were anything sent there.
	w.Grant("default", "edit")
	w.Pipeline("environments: [{name: test, placement: dev, apply: {}}, {name: prod, placement: box, apply: {namespace: shop}}]")
	w.Await(w.Release("1.0"), v1alpha1.BundleVerified)
	w.wantDeployments(w.inside("dev"), w.Namespace, "shop-test registry.example/shop:1.0")
	w.wantDeployments(w.inside("box"), "shop", "shop-prod registry.example/shop:1.0")
	w.wantDeployments(w.Cluster.Client, "")

	// What the sandbox would refuse is not even committed.
	restricted := repository()["base/deployment.yaml"]
	w.Repo.Commit(w.T, "Run as root", map[string]string{"base/deployment.yaml": scenario.Deployment(scenario.App, scenario.Image+":0.1")})
	w.AwaitAt(w.Release("2.0"), "prod", "PodSecurity", "restricted")
	w.WantTag("prod", "1.0")

	// Nor does a Pipeline have rights across it.
	w.Repo.Commit(w.T, "Take over", map[string]string{"base/deployment.yaml": restricted + `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: takeover}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
`})
	w.AwaitAt(w.Release("3.0"), "prod", "Forbidden", "clusterrolebindings")
	w.Delete(scenario.App, &v1alpha1.Pipeline{})
}

func testMissingPlacement(w world) {
	other := world{scenario.New(w.T, w.Cluster, repository()), w.charts}
	other.Grant("default", "edit")
	// The first tenant has a cluster of this name.
	other.Pipeline("environments: [{name: test, placement: dev, apply: {}}]")
	bundle := other.Release("1.0")
	other.AwaitAt(bundle, "test", "PlacementNotFound", other.Namespace)
	other.adopt("dev", "componentProfile: absent", w.kubeconfig("dev"))
	other.AwaitAt(bundle, "test", "PlacementNotReady", "absent")
	if commits := other.Repo.Log(w.T, gittest.Branch); len(commits) != 1 {
		w.T.Fatalf("something was written: %v", commits)
	}

	other.adopt("dev", "componentProfile: minimal", w.kubeconfig("dev"))
	other.Await(bundle, v1alpha1.BundleVerified)
	other.wantDeployments(w.Cluster.Client, other.Namespace)
	other.wantDeployments(w.inside("dev"), other.Namespace, "shop-test registry.example/shop:1.0")
	cluster := other.ready("dev")
	other.Delete("dev", cluster)
	w.gone(w.Cluster.Client, cluster)
	other.wantDeployments(w.inside("dev"), other.Namespace)
}
