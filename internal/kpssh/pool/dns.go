package pool

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

// DNS is what a kubelet tells its pods. Scripts put it in files, so it holds only addresses and a name.
type DNS struct {
	Servers []string `json:"clusterDNS"`
	Domain  string   `json:"clusterDomain"`
}

// DNSOf prefers the configuration that the cluster's other kubelets share, which may name a cache on
// each node, to the DNS server's Services. Either may be empty.
func DNSOf(kubeletConfig string, services []corev1.Service) (dns DNS) {
	if yaml.Unmarshal([]byte(kubeletConfig), &dns) != nil || len(validation.IsDNS1123Subdomain(dns.Domain)) > 0 {
		dns.Domain = "cluster.local"
	}
	dns.Servers = slices.DeleteFunc(dns.Servers, notAnAddress)
	for _, service := range services {
		// The one for metrics has the same label.
		serves := slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == 53 })
		if len(dns.Servers) == 0 && serves && !notAnAddress(service.Spec.ClusterIP) {
			dns.Servers = []string{service.Spec.ClusterIP}
		}
	}
	return dns
}

func notAnAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err != nil || address.Zone() != ""
}
