package pool_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/internal/kpssh/pool"
)

func TestDNSIsReadFromTheCluster(t *testing.T) {
	service := func(ip string, port int32) corev1.Service {
		return corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: ip, Ports: []corev1.ServicePort{{Port: port}}}}
	}
	services := []corev1.Service{service("None", 53), service("10.95.0.9", 9153), service("10.95.0.10", 53)}
	for config, want := range map[string]string{
		"": "{[10.95.0.10] cluster.local}",
		"clusterDNS: [169.254.20.10]\nclusterDomain: shop.local": "{[169.254.20.10] shop.local}",
		"clusterDNS: ['a\"]']\nclusterDomain: 'b\"'":             "{[10.95.0.10] cluster.local}",
	} {
		if got := fmt.Sprint(pool.DNSOf(config, services)); got != want {
			t.Errorf("%q: got %s, want %s", config, got, want)
		}
	}
	if got := pool.DNSOf("", nil); len(got.Servers) > 0 {
		t.Errorf("a cluster with no DNS has %v", got)
	}
}
