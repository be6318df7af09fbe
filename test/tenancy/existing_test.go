package tenancy_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func testAdoption(w world) {
	kubeconfig, dev, other := w.kubeconfig("dev"), w.inside("dev"), w.neighbour()
	other.Object("Kubernetes", "found", "{provisioner: existing, componentProfile: minimal, kubeconfigSecretRef: {name: found, key: config}}")
	other.cluster("found", "InvalidKubeconfig", `no Secret "found"`)
	other.secret(other.Namespace, "found", "config", bytes.Replace(kubeconfig, []byte("  user:\n"), []byte("  user:\n    exec: {command: 'true'}\n"), 1))
	other.cluster("found", "InvalidKubeconfig", "runs a program")

	// A Secret of the tenant's own is not overwritten.
	other.secret(other.Namespace, "found-admin-kubeconfig", "value", []byte("mine"))
	other.secret(other.Namespace, "found", "config", kubeconfig)
	other.cluster("found", "Conflict", "found-admin-kubeconfig")
	other.Delete("found-admin-kubeconfig", &corev1.Secret{})
	found := other.cluster("found", "Ready", "cannot guarantee")

	// Deleting it takes away what was placed, and leaves the cluster.
	w.define("Lodger", "placement: found")
	// What the cluster has already is not taken over until it is handed over.
	theirs := &corev1.ConfigMap{ObjectMeta: named(other.Namespace, "lodger-a"), Data: map[string]string{"greeting": "theirs"}}
	w.must(dev.Create(w.ctx(), &corev1.Namespace{ObjectMeta: named("", other.Namespace)}))
	w.must(dev.Create(w.ctx(), theirs))
	owner := "Lodger.apps.sluice.dev/" + other.Namespace + "/a"
	other.app("Lodger", "a", "", "InstallFailed", "not installed by Sluice", "sluice.dev/owner="+owner)
	w.says(dev, other.Namespace, "lodger-a", "theirs")
	w.must(dev.Patch(w.ctx(), theirs, mergePatch(`{"metadata": {"annotations": {"sluice.dev/owner": "`+owner+`"}}}`)))
	lodger := other.app("Lodger", "a", "", "Installed")
	placed := w.says(dev, other.Namespace, "lodger-a", "hello")
	other.Delete("found", &corev1.Secret{})
	other.Delete("found", found)
	w.gone(w.Cluster.Client, found)
	w.gone(dev, placed)
	other.awaitApp(lodger, "PlacementNotFound")
	w.gone(w.Cluster.Client, configMap(other.Namespace, "lodger-a"))
}

// relay passes connections on to an address until it is cut.
func (w world) relay(to string) (address string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	ctx, cancel := context.WithCancel(w.ctx())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { _ = near.Close() })
			if far, err := net.Dial("tcp", to); err == nil {
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
				go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			}
		}
	}()
	return listener.Addr().String(), cancel
}

func testDeletionDeadline(w world) {
	endpoint, dev, other := strings.TrimPrefix(w.ready("dev").Status.Endpoint, "https://"), w.inside("dev"), w.neighbour()
	address, cut := w.relay(endpoint)
	// It has the name of the first tenant's cluster, which must come to no harm.
	other.adopt("dev", "componentProfile: minimal", bytes.Replace(w.kubeconfig("dev"), []byte(endpoint), []byte(address), 1))
	w.define("Castaway", "placement: dev")
	castaway := other.app("Castaway", "a", "", "Installed")

	cut()
	cluster := other.cluster("dev", "Unreachable", address)
	other.awaitApp(castaway, "PlacementNotReady")
	other.Delete("dev", cluster)
	w.gone(w.Cluster.Client, cluster)
	w.eventually(func() error {
		var events corev1.EventList
		err := w.Cluster.Client.List(w.ctx(), &events, client.InNamespace(other.Namespace), client.MatchingFields{"reason": "Abandoned"})
		if err != nil || len(events.Items) == 0 || !strings.Contains(events.Items[0].Message, "Castaway a") {
			return fmt.Errorf("no Event says what was abandoned: %v: %w", events.Items, err)
		}
		return nil
	})
	w.must(w.Cluster.Client.Delete(w.ctx(), castaway))
	w.gone(w.Cluster.Client, castaway)
	w.says(dev, other.Namespace, "castaway-a", "hello")
	w.must(w.inside("dev").List(w.ctx(), &corev1.NamespaceList{}))
}
