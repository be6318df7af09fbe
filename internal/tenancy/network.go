package tenancy

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// LabelRole says what a pod or a Service of a cluster's machinery is for.
	LabelRole  = "sluice.dev/role"
	roleWorker = "worker"
	roleAddOn  = "add-on"

	labelControlPlane = "kamaji.clastix.io/name"
	// kamajiNamespace holds the control planes' datastore.
	kamajiNamespace = "kamaji-system"

	apiServerPort, konnectivityPort, dnsPort = 6443, 8132, 53
	firstNodePort, lastNodePort              = 30000, 32767
)

type (
	peer    = networkingv1.NetworkPolicyPeer
	port    = networkingv1.NetworkPolicyPort
	inRule  = networkingv1.NetworkPolicyIngressRule
	outRule = networkingv1.NetworkPolicyEgressRule
)

// NetworkPolicies returns the rules of the machinery's namespace, and what is
// listed but stays closed. Policies add up, so the first denies everything.
func (b Boundary) NetworkPolicies(around Surroundings) (policies []*unstructured.Unstructured, closed []string) {
	workers := pods(LabelRole, roleWorker)
	plane := pods(labelControlPlane, b.Cluster.Name)
	apiPorts := []port{tcp(apiServerPort), tcp(konnectivityPort)}

	dns := outRule{To: []peer{podsIn(metav1.NamespaceSystem, map[string]string{"k8s-app": "kube-dns"})}, Ports: []port{tcp(dnsPort), udp(dnsPort)}}
	outside, closed := b.listedEgress(around)
	// An API server calls any URL that a webhook names, so it is confined too.
	planeOut := []outRule{dns, {To: []peer{workers, plane, podsIn(kamajiNamespace, nil)}}}
	if !b.Scoped() {
		// A resolver may be on the node, or have other labels.
		dns.To = nil
		outside = append(outside, b.openEgress(around))
		planeOut = append(append(planeOut, dns), outside...)
	}
	api := outRule{To: append([]peer{plane}, b.endpoint(around)...), Ports: apiPorts}
	workersOut := append([]outRule{dns, {To: []peer{workers}}, api}, outside...)

	nodePorts := inRule{Ports: []port{tcp(firstNodePort), udp(firstNodePort)}}
	for i := range nodePorts.Ports {
		nodePorts.Ports[i].EndPort = new(int32(lastNodePort))
	}
	if clients, anyone := b.clients(); !anyone {
		nodePorts.From = []peer{podsIn(b.Cluster.Namespace, nil)}
		for _, prefix := range clients {
			nodePorts.From = append(nodePorts.From, peer{IPBlock: &networkingv1.IPBlock{CIDR: prefix.String()}})
		}
	}
	return []*unstructured.Unstructured{
		b.policy("deny-all", podsIn("", nil), nil, nil),
		b.policy("workers", workers, []inRule{{From: []peer{workers, plane}}, nodePorts}, workersOut),
		b.policy("control-plane", plane, []inRule{{Ports: apiPorts}}, planeOut),
		b.policy("add-ons", pods(LabelRole, roleAddOn), nil, []outRule{{}}),
	}, closed
}

func (b Boundary) policy(name string, subject peer, in []inRule, out []outRule) *unstructured.Unstructured {
	return object("networking.k8s.io/v1", "NetworkPolicy", b.Cluster.MachineryNamespace(), name, fields{"spec": networkingv1.NetworkPolicySpec{
		PodSelector: *subject.PodSelector,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress:     in,
		Egress:      out,
	}})
}

func pods(label, value string) peer { return podsIn("", map[string]string{label: value}) }

// podsIn means the policy's own namespace if it is given none.
func podsIn(namespace string, labels map[string]string) peer {
	p := peer{PodSelector: &metav1.LabelSelector{MatchLabels: labels}}
	if namespace != "" {
		p.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
	}
	return p
}

func tcp(number int32) port {
	return port{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(number))}
}

func udp(number int32) port {
	return port{Protocol: new(corev1.ProtocolUDP), Port: new(intstr.FromInt32(number))}
}
