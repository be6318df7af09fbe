package tenancy_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// end is a pod, or else an address outside the pod network.
type end struct {
	namespace string
	labels    labels.Set
	address   string
	// tenant is set for the namespace of a cluster's machinery.
	tenant string
}

// podAddress stands for that of any pod.
const podAddress = "10.244.3.7"

// network judges traffic as the specification of NetworkPolicy does.
type network struct {
	t        *testing.T
	policies []networkingv1.NetworkPolicy
	// podsHaveAddresses lets a range match pods, which the specification leaves to the CNI.
	podsHaveAddresses bool
}

func (n network) allows(from, to end, port int32) bool {
	return n.passes(from, to, port, networkingv1.PolicyTypeEgress) && n.passes(to, from, port, networkingv1.PolicyTypeIngress)
}

func (n network) passes(subject, other end, port int32, direction networkingv1.PolicyType) bool {
	isolated, allowed := false, false
	for _, policy := range n.policies {
		if subject.namespace != policy.Namespace || !n.selects(&policy.Spec.PodSelector, subject.labels) || !slices.Contains(policy.Spec.PolicyTypes, direction) {
			continue
		}
		isolated = true
		rules := policy.Spec.Egress
		if direction == networkingv1.PolicyTypeIngress {
			rules = nil
			for _, rule := range policy.Spec.Ingress {
				rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: rule.From, Ports: rule.Ports})
			}
		}
		for _, rule := range rules {
			allowed = allowed || anyOrNone(rule.To, func(p networkingv1.NetworkPolicyPeer) bool { return n.is(other, p, policy.Namespace) }) &&
				anyOrNone(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool {
					return *p.Protocol == corev1.ProtocolTCP && (p.Port.IntVal == port || p.EndPort != nil && p.Port.IntVal <= port && port <= *p.EndPort)
				})
		}
	}
	return allowed || !isolated
}

func anyOrNone[T any](list []T, matches func(T) bool) bool {
	return len(list) == 0 || slices.ContainsFunc(list, matches)
}

func (n network) is(e end, peer networkingv1.NetworkPolicyPeer, home string) bool {
	if e.address == "" && peer.IPBlock != nil && n.podsHaveAddresses {
		e.address = podAddress
	}
	switch {
	case e.address != "":
		within := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(e.address)) }
		return peer.IPBlock != nil && within(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, within)
	case peer.IPBlock != nil:
		return false
	case peer.NamespaceSelector == nil:
		return e.namespace == home && n.selects(peer.PodSelector, e.labels)
	}
	return n.selects(peer.NamespaceSelector, labels.Set{corev1.LabelMetadataName: e.namespace, tenancy.LabelTenant: e.tenant}) &&
		(peer.PodSelector == nil || n.selects(peer.PodSelector, e.labels))
}

func (n network) selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	must(n.t, err)
	return parsed.Matches(set)
}

func surroundings(t *testing.T) tenancy.Surroundings {
	t.Helper()
	return tenancy.Surroundings{
		ManagementAPI: []netip.Addr{netip.MustParseAddr("192.0.2.1")},
		Services: parse[[]corev1.Service](t, `
- {metadata: {namespace: team-a, name: postgres}, spec: {selector: {app: postgres}, ports: [{port: 5432, targetPort: 15432}, {port: 9187}]}}
- {metadata: {namespace: team-a, name: queue}, spec: {selector: {app: queue}, ports: [{port: 5672}]}}
- {metadata: {namespace: team-a, name: anywhere}, spec: {ports: [{port: 443}]}}
- {metadata: {namespace: team-b, name: postgres}, spec: {selector: {app: postgres}, ports: [{port: 15432}]}}
- {metadata: {namespace: platform, name: mirror}, spec: {selector: {app: mirror}, ports: [{port: 5000}]}}
- {metadata: {namespace: platform, name: logs, labels: {sluice.dev/shared: "true"}}, spec: {selector: {app: logs}, ports: [{port: 3100}]}}
- {metadata: {namespace: `+cluster(t, "").MachineryNamespace()+`, name: dev}, status: {loadBalancer: {ingress: [{ip: 192.168.7.7}]}}}`),
		Links: parse[[]v1alpha1.TenantMeshLink](t, `
- metadata: {namespace: team-a, name: own}
  spec: {cluster: dev, services: [{name: queue, port: 5672}, {namespace: platform, name: logs, port: 3100}, {namespace: team-b, name: postgres, port: 15432}]}
- metadata: {namespace: team-b, name: foreign}
  spec: {cluster: dev, services: [{name: postgres, port: 15432}]}`),
	}
}

func TestTraffic(t *testing.T) {
	home := cluster(t, "").MachineryNamespace()
	// The pods' labels come from the VM's template, so the rules must select what that says.
	vm, _, err := unstructured.NestedStringMap(find(t, plan(t, "", ""), tenancy.MachineTemplateKind, "dev").Object,
		"spec", "template", "spec", "virtualMachineTemplate", "spec", "template", "metadata", "labels")
	must(t, err)
	app := func(namespace, name string) end { return end{namespace: namespace, labels: labels.Set{"app": name}} }
	var (
		worker        = end{namespace: home, labels: vm}
		plane         = end{namespace: home, labels: labels.Set{"kamaji.clastix.io/name": "dev"}}
		managementAPI = end{address: "192.0.2.1"}
		datastore     = app("kamaji-system", "etcd")
	)
	const all, trusted = "standard cluster-meshed sandbox", "standard cluster-meshed"
	cases := []struct {
		why      string
		from, to end
		port     int32
		allowed  string
	}{
		{"its own API server", worker, plane, 6443, all},
		{"the same by an outside load balancer", worker, end{address: "192.168.7.7"}, 6443, all},
		{"that load balancer's other ports", worker, end{address: "192.168.7.7"}, 22, ""},
		{"a private network", worker, end{address: "172.20.0.4"}, 10250, ""},
		{"a link-local address", worker, end{address: "169.254.7.7"}, 80, ""},
		{"a resolver on the node", worker, end{address: "169.254.20.10"}, 53, "standard"},
		{"the tenant's other cluster", worker, end{namespace: "other", tenant: "team-a", labels: plane.labels}, 6443, "standard"},
		{"another tenant's pod by way of a webhook", plane, app("team-b", "web"), 443, ""},
		{"a webhook on the internet", plane, end{address: "203.0.113.5"}, 443, "standard"},
		{"other nodes", worker, worker, 10250, all},
		{"DNS", worker, end{namespace: "kube-system", labels: labels.Set{"k8s-app": "kube-dns"}}, 53, all},
		{"the control plane's other ports", worker, plane, 10259, ""},
		{"the management API, though inside platformEgress", worker, managementAPI, 443, ""},
		{"the management API by way of a webhook", plane, managementAPI, 443, ""},
		{"a registry by address", worker, end{address: "192.0.2.9"}, 443, all},
		{"that address on another port", worker, end{address: "192.0.2.9"}, 22, "standard"},
		{"a registry by Service", worker, app("platform", "mirror"), 5000, all},
		{"the internet", worker, end{address: "203.0.113.5"}, 443, "standard"},
		{"a listed Service, on its pods' port", worker, app("team-a", "postgres"), 15432, all},
		{"another port of it", worker, app("team-a", "postgres"), 9187, "standard"},
		{"an unlisted pod of the tenant", worker, app("team-a", "web"), 443, "standard"},
		{"another tenant's Service, though two links name it", worker, app("team-b", "postgres"), 15432, ""},
		{"the tenant's Service by a link", worker, app("team-a", "queue"), 5672, trusted},
		{"a shared Service by a link", worker, app("platform", "logs"), 3100, "cluster-meshed"},
		{"another cluster's API server", worker, end{namespace: "other", tenant: "team-b", labels: plane.labels}, 6443, ""},
		{"the datastore from a node", worker, datastore, 2379, ""},
		{"the datastore from the control plane", plane, datastore, 2379, all},
		{"a pod that no rule names", app(home, "stray"), managementAPI, 443, ""},
		{"the autoscaler", end{namespace: home, labels: labels.Set{"sluice.dev/role": "add-on"}}, managementAPI, 443, all},
		{"Sluice to the API server", app("sluice-system", "sluice"), plane, 6443, all},
		{"another cluster's node to a kubelet", end{namespace: "other", labels: vm}, worker, 10250, ""},
		{"the tenant to a node port", app("team-a", "web"), worker, 30080, all},
		{"a client in the profile's ranges to a node port", end{address: "198.51.100.3"}, worker, 30080, all},
		{"any other client", end{address: "203.0.113.5"}, worker, 30080, trusted},
		{"another tenant to a node port", app("team-b", "web"), worker, 30080, trusted},
	}
	for profile := range strings.FieldsSeq(all) {
		p := plan(t, "", "isolationProfile: "+profile+", egress: [{service: postgres, port: 5432}, {service: anywhere, port: 443}]")
		p.Network.PlatformEgress = []string{"192.0.2.0/24:443", "192.0.2.1/32", "platform/mirror:5000"}
		if p.ManagedDataplane {
			p.Network.ClientRanges = []string{"198.51.100.0/24"}
		}
		objects, closed := p.NetworkPolicies(surroundings(t))
		n := network{t: t}
		for _, object := range objects {
			n.policies = append(n.policies, convert[networkingv1.NetworkPolicy](t, object))
		}
		for _, c := range cases {
			for _, n.podsHaveAddresses = range []bool{false, true} {
				if want := strings.Contains(c.allowed, profile); n.allows(c.from, c.to, c.port) != want {
					t.Errorf("%s: %s: allowed should be %v (ranges match pods: %v)", profile, c.why, want, n.podsHaveAddresses)
				}
			}
		}
		if said := strings.Join(closed, "\n"); !strings.Contains(said, "is the management API") || !strings.Contains(said, "anywhere selects no pods") {
			t.Errorf("%s: closed: %q", profile, closed)
		}
	}
}
