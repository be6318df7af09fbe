package tenancy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// RoleBalancer is the [LabelRole] of a load balancer: a Service of the machinery's
	// namespace that sends traffic to the node ports of a Service inside the cluster.
	RoleBalancer = "load-balancer"
	// ConditionBalanced marks a Service inside the cluster whose address Sluice has given.
	ConditionBalanced = "sluice.dev/LoadBalancer"
	// MaxBalancers keeps one cluster from using up the management cluster's addresses.
	MaxBalancers = 10
)

// BalancerName returns the name of the load balancer of a Service inside the cluster.
func BalancerName(inner *corev1.Service) string {
	// Errors quote it in the cluster's status, which must not name a hidden app.
	return "lb-" + digest(inner.Namespace+"/"+inner.Name)
}

// Balanced reports whether Sluice has given a Service its address.
func Balanced(inner *corev1.Service) bool {
	return meta.FindStatusCondition(inner.Status.Conditions, ConditionBalanced) != nil
}

// Balancers returns the load balancers for a cluster's Services, and why one gets none, or "".
// That names no Service, since it may be a hidden app's.
func (b Boundary) Balancers(services []corev1.Service) (balancers []*unstructured.Unstructured, unserved string) {
	waiting := func(s corev1.Service) int {
		if Balanced(&s) {
			return 0
		}
		return 1
	}
	// One that has an address keeps it, whatever comes later.
	services = slices.SortedStableFunc(slices.Values(services), func(x, y corev1.Service) int {
		return cmp.Or(waiting(x)-waiting(y), x.CreationTimestamp.Compare(y.CreationTimestamp.Time))
	})
	for i := range services {
		inner := &services[i]
		foreign := inner.Spec.LoadBalancerClass != nil || len(inner.Status.LoadBalancer.Ingress) > 0 && !Balanced(inner)
		switch {
		case inner.Spec.Type != corev1.ServiceTypeLoadBalancer || foreign:
		case inner.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal:
			unserved = "it needs externalTrafficPolicy: Cluster, since traffic arrives at any node"
		case slices.ContainsFunc(inner.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == 0 || p.Protocol == corev1.ProtocolSCTP }):
			unserved = "each of its ports needs a node port, and TCP or UDP"
		case len(balancers) == MaxBalancers:
			unserved = fmt.Sprintf("a cluster may have %d", MaxBalancers)
		default:
			balancers = append(balancers, b.balancer(inner))
		}
	}
	return balancers, unserved
}

// balancer copies no annotation and no address, which would let a tenant steer the management cluster's network.
func (b Boundary) balancer(inner *corev1.Service) *unstructured.Unstructured {
	var ports []fields
	for _, p := range inner.Spec.Ports {
		protocol := cmp.Or(p.Protocol, corev1.ProtocolTCP)
		ports = append(ports, fields{"name": fmt.Sprintf("%s-%d", strings.ToLower(string(protocol)), p.Port), "protocol": protocol, "port": p.Port, "targetPort": p.NodePort})
	}
	spec := fields{"type": corev1.ServiceTypeClusterIP, "selector": fields{LabelRole: roleWorker}, "ports": ports}
	if clients, anyone := b.clientsOf(inner); anyone || len(clients) > 0 {
		// Local keeps the client's address, by which the network rules admit it.
		spec["type"], spec["externalTrafficPolicy"] = corev1.ServiceTypeLoadBalancer, corev1.ServiceExternalTrafficPolicyLocal
		if !anyone {
			spec["loadBalancerSourceRanges"] = clients
		}
	}
	return object("v1", "Service", b.Cluster.MachineryNamespace(), BalancerName(inner), fields{
		"metadata": fields{"labels": fields{LabelRole: RoleBalancer}}, "spec": spec,
	})
}

// clients returns who may reach the nodes from outside the tenant's namespace.
func (b Boundary) clients() (ranges []netip.Prefix, anyone bool) {
	return prefixes(b.Network.ClientRanges), len(b.Network.ClientRanges) == 0 && !b.ManagedDataplane
}

// clientsOf narrows the profile's clients to those that a Service asks for.
func (b Boundary) clientsOf(inner *corev1.Service) (ranges []netip.Prefix, anyone bool) {
	asked := inner.Spec.LoadBalancerSourceRanges
	if text := inner.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]; len(asked) == 0 && text != "" {
		asked = strings.Split(text, ",")
	}
	allowed, anyone := b.clients()
	if len(asked) == 0 {
		return allowed, anyone
	} else if anyone {
		return prefixes(asked), false
	}
	for _, x := range prefixes(asked) {
		for _, y := range allowed {
			switch {
			case !x.Overlaps(y):
			case x.Bits() > y.Bits():
				ranges = append(ranges, x)
			default:
				ranges = append(ranges, y)
			}
		}
	}
	return ranges, false
}

// prefixes leaves out what is not a range, which so opens nothing.
func prefixes(texts []string) []netip.Prefix {
	var ranges []netip.Prefix
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
			ranges = append(ranges, prefix.Masked())
		}
	}
	return ranges
}

// Addresses returns where a load balancer is reached. One that is only for the
// tenant's namespace is reached at its cluster IP.
func Addresses(balancer *corev1.Service) []corev1.LoadBalancerIngress {
	if balancer.Spec.Type == corev1.ServiceTypeClusterIP {
		return []corev1.LoadBalancerIngress{{IP: balancer.Spec.ClusterIP}}
	}
	var addresses []corev1.LoadBalancerIngress
	for _, ingress := range balancer.Status.LoadBalancer.Ingress {
		addresses = append(addresses, corev1.LoadBalancerIngress{IP: ingress.IP, Hostname: ingress.Hostname})
	}
	return addresses
}
