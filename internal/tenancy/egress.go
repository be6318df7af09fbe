package tenancy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Surroundings are the parts of the management cluster that network rules depend on.
type Surroundings struct {
	Services []corev1.Service
	Links    []v1alpha1.TenantMeshLink
	// ManagementAPI are the addresses that no range in platformEgress opens.
	ManagementAPI []netip.Addr
}

// privateRanges are not the internet's. The management cluster's pods, Services and nodes
// are among them, and some CNIs match pods by a range of addresses.
var privateRanges = []string{"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15", "240.0.0.0/4"}

// openEgress opens the internet, the tenant's namespace and the tenant's other clusters.
func (b Boundary) openEgress(around Surroundings) outRule {
	internet := &networkingv1.IPBlock{CIDR: "0.0.0.0/0", Except: slices.Clone(privateRanges)}
	for _, address := range around.ManagementAPI {
		if address.Is4() {
			internet.Except = append(internet.Except, only(address))
		}
	}
	clusters := peer{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{LabelTenant: b.Cluster.Namespace}}}
	return outRule{To: []peer{{IPBlock: internet}, podsIn(b.Cluster.Namespace, nil), clusters}}
}

// endpoint returns the addresses by which nodes call their control plane. A load
// balancer outside the management cluster is not seen as the pods behind it.
func (b Boundary) endpoint(around Surroundings) []peer {
	service := around.find(b.Cluster.MachineryNamespace(), b.Cluster.Name)
	if service == nil {
		return nil
	}
	var peers []peer
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if address, err := netip.ParseAddr(ingress.IP); err == nil && !slices.Contains(around.ManagementAPI, address) {
			peers = append(peers, peer{IPBlock: &networkingv1.IPBlock{CIDR: only(address)}})
		}
	}
	return peers
}

// only returns the range that holds one address.
func only(address netip.Addr) string { return netip.PrefixFrom(address, address.BitLen()).String() }

// listedEgress opens what it can: one Service that has gone must not cut off the rest.
func (b Boundary) listedEgress(around Surroundings) (rules []outRule, closed []string) {
	open := func(field string, rule outRule, err error) {
		if err != nil {
			closed = append(closed, fmt.Sprintf("%s stays closed: %v", field, err))
		} else {
			rules = append(rules, rule)
		}
	}
	for _, entry := range b.Network.PlatformEgress {
		rule, err := around.platform(entry)
		open("platformEgress "+entry, rule, err)
	}
	for i, entry := range b.Cluster.Spec.Egress {
		rule, err := around.service(b.Cluster.Namespace, entry.Service, entry.Port)
		open(fmt.Sprintf("spec.egress[%d]", i), rule, err)
	}
	for _, link := range b.links(around) {
		linked, _ := around.link(&link) // The link's own status says what stays closed.
		rules = append(rules, linked...)
	}
	return rules, closed
}

// links returns the cluster's links by name, or none if its profile allows no mesh.
func (b Boundary) links(around Surroundings) []v1alpha1.TenantMeshLink {
	links := slices.SortedFunc(slices.Values(around.Links), func(a, b v1alpha1.TenantMeshLink) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(links, func(link v1alpha1.TenantMeshLink) bool {
		return !b.Network.Mesh || link.Namespace != b.Cluster.Namespace || link.Spec.Cluster != b.Cluster.Name
	})
}

// CheckLink returns a [*Refusal] unless every Service of a link to this cluster is open.
func (b Boundary) CheckLink(link *v1alpha1.TenantMeshLink, around Surroundings) error {
	if !b.Network.Mesh {
		return refuse(ReasonNotAllowed, "cluster %s has the isolationProfile %s, which allows no mesh", b.Cluster.Name, b.Profile)
	}
	if _, closed := around.link(link); len(closed) > 0 {
		return refuse(ReasonNotAllowed, "%s", strings.Join(closed, "; "))
	}
	return nil
}

func (s Surroundings) link(link *v1alpha1.TenantMeshLink) (rules []outRule, closed []string) {
	for i, entry := range link.Spec.Services {
		if rule, err := s.linked(link.Namespace, entry); err != nil {
			closed = append(closed, fmt.Sprintf("spec.services[%d] stays closed: %v", i, err))
		} else {
			rules = append(rules, rule)
		}
	}
	return rules, closed
}

// linked opens a Service that is the tenant's own, or shared.
func (s Surroundings) linked(tenant string, entry v1alpha1.MeshService) (outRule, error) {
	namespace := cmp.Or(entry.Namespace, tenant)
	// One answer for both, so that a link cannot be used to look into other namespaces.
	if found := s.find(namespace, entry.Name); namespace != tenant && (found == nil || found.Labels[v1alpha1.LabelShared] != "true") {
		return outRule{}, fmt.Errorf("the operator has shared no Service %s/%s", namespace, entry.Name)
	}
	return s.service(namespace, entry.Name, entry.Port)
}

func (s Surroundings) find(namespace, name string) *corev1.Service {
	for i := range s.Services {
		if s.Services[i].Namespace == namespace && s.Services[i].Name == name {
			return &s.Services[i]
		}
	}
	return nil
}

// service opens the pods behind a Service, since policies see traffic after it
// has been sent on to them. A Service with no selector could point anywhere, the
// management API included.
func (s Surroundings) service(namespace, name string, number int32) (outRule, error) {
	service := s.find(namespace, name)
	switch {
	case service == nil:
		return outRule{}, fmt.Errorf("there is no Service %s/%s", namespace, name)
	case len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		return outRule{}, fmt.Errorf("the Service %s/%s selects no pods", namespace, name)
	}
	rule := outRule{To: []peer{podsIn(namespace, service.Spec.Selector)}}
	for _, offered := range service.Spec.Ports {
		if offered.Port == number {
			rule.Ports = append(rule.Ports, port{
				Protocol: new(cmp.Or(offered.Protocol, corev1.ProtocolTCP)),
				Port:     new(cmp.Or(offered.TargetPort, intstr.FromInt32(number))),
			})
		}
	}
	if len(rule.Ports) == 0 {
		return outRule{}, fmt.Errorf("the Service %s/%s has no port %d", namespace, name, number)
	}
	return rule, nil
}

// platform reads CIDR, CIDR:PORT or NAMESPACE/SERVICE:PORT.
func (s Surroundings) platform(entry string) (outRule, error) {
	before, after, _ := strings.Cut(entry, "/")
	after, portText, hasPort := strings.Cut(after, ":")
	number, err := strconv.ParseUint(portText, 10, 16)
	if hasPort && (err != nil || number == 0) {
		return outRule{}, fmt.Errorf("%q is not a port", portText)
	}
	if !strings.ContainsAny(before, ".:") {
		return s.service(before, after, int32(number))
	}
	prefix, err := netip.ParsePrefix(before + "/" + after)
	if err != nil {
		return outRule{}, fmt.Errorf("%s/%s is not a range of addresses", before, after)
	}
	block := &networkingv1.IPBlock{CIDR: prefix.Masked().String()}
	for _, address := range s.ManagementAPI {
		if !prefix.Contains(address) {
			continue
		}
		if prefix.IsSingleIP() {
			return outRule{}, fmt.Errorf("%s is the management API", address)
		}
		block.Except = append(block.Except, only(address))
	}
	rule := outRule{To: []peer{{IPBlock: block}}}
	if hasPort {
		rule.Ports = []port{tcp(int32(number))}
	}
	return rule, nil
}
