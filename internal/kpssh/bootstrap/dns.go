package bootstrap

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/kpssh/pool"
)

// DiscoverDNS returns what the cluster's pods use. It is empty where the cluster does not say.
func DiscoverDNS(ctx context.Context, c client.Reader) (pool.DNS, error) {
	var config corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kubelet-config"}, &config); client.IgnoreNotFound(err) != nil {
		return pool.DNS{}, fmt.Errorf("reading kubelet-config: %w", err)
	}
	var services corev1.ServiceList
	if err := c.List(ctx, &services, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": "kube-dns"}); err != nil {
		return pool.DNS{}, fmt.Errorf("looking for the DNS Service: %w", err)
	}
	return pool.DNSOf(config.Data["kubelet"], services.Items), nil
}
