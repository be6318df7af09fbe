package tenancy_test

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
)

// viewer returns the sandbox's read-only kubeconfig, as its tenant gets it, and a client that uses it.
func (w world) viewer() (string, client.Client) {
	w.T.Helper()
	kubeconfig, err := w.run("", testkit.Binary(w.T, "sluice"), "cluster", "kubeconfig", "box", "--read-only", "--as", "system:serviceaccount:"+w.Namespace+":boss")
	w.must(err)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	w.must(err)
	config.QPS = -1
	c, err := client.New(config, client.Options{Scheme: w.Cluster.Client.Scheme()})
	w.must(err)
	return kubeconfig, c
}

func testViewer(w world) {
	w.define("Shown", "placement: box")
	w.define("Bolted", "placement: box\naccess: {mutation: privileged}")
	w.app("Shown", "a", "", "Installed")
	own := namespaceOf(w.app("Bolted", "a", "", "Installed"))
	kubeconfig, viewer := w.viewer()
	may := func(namespace, right string, want bool) {
		w.T.Helper()
		verb, resource, _ := strings.Cut(right, " ")
		resource, subresource, _ := strings.Cut(resource, "/")
		w.eventually(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{}
			review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: resource, Subresource: subresource}
			if err := viewer.Create(w.ctx(), review); err != nil || review.Status.Allowed != want {
				return fmt.Errorf("%s in %q: allowed is not %t: %w", right, namespace, want, err)
			}
			return nil
		})
	}
	for _, namespace := range []string{w.Namespace, own} {
		for _, right := range []string{"list pods", "get pods/log", "watch events"} {
			may(namespace, right, true)
		}
		for _, right := range []string{"get secrets", "list secrets", "delete pods", "create pods/exec", "get pods/exec", "create pods/portforward", "patch configmaps", "create serviceaccounts/token"} {
			may(namespace, right, false)
		}
	}
	may("kube-system", "list pods", false)
	w.define("Bolted", "placement: box\naccess: {visibility: privileged}")
	may(own, "list pods", false)

	secret := &corev1.Secret{ObjectMeta: named(w.Namespace, "box-viewer-kubeconfig")}
	w.must(w.Cluster.Client.Patch(w.ctx(), secret, mergePatch(`{"metadata": {"annotations": {"sluice.dev/renew-at": "2020-01-01T00:00:00Z"}}}`)))
	w.eventually(func() error {
		if err := w.Get(secret.Name, secret); err != nil || string(secret.Data[v1alpha1.KubeconfigKey]) == kubeconfig {
			return fmt.Errorf("the token was not renewed: %w", err)
		}
		return nil
	})

	w.must(w.As("user").List(w.ctx(), &v1alpha1.ComponentProfileList{}))
}

func testNotebooks(w world) {
	w.Object("Kubernetes", "box", "{isolationProfile: sandbox, componentProfile: notebooks}")
	w.ready("box")
	_, viewer := w.viewer()
	var server appsv1.Deployment
	// Its pod has been admitted as restricted, and has got its volume.
	if w.must(viewer.Get(w.ctx(), client.ObjectKey{Namespace: "default", Name: "jupyter"}, &server)); server.Status.AvailableReplicas != 1 {
		w.T.Errorf("%+v", server.Status)
	}
	w.refused("violates PodSecurity", func() error { return w.tryPrivileged(w.inside("box"), "default") })

	w.Object("Kubernetes", "box", "{isolationProfile: sandbox, componentProfile: minimal}")
	w.gone(viewer, &server)
	var home corev1.PersistentVolumeClaim
	if w.must(viewer.Get(w.ctx(), client.ObjectKeyFromObject(&server), &home)); home.DeletionTimestamp != nil {
		w.T.Error("the notebooks went with the server")
	}
}
