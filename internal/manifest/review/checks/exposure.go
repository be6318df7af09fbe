package checks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func exposureChecks() []Check {
	return []Check{
		{ID: "network-policy-cover", Severity: P2, Run: eachPod(uncovered),
			Why: "A pod that no NetworkPolicy selects takes connections from the whole cluster. It is P3 where the namespace has no policies at all.",
			Fix: "Add a policy that selects the pods, or one that denies by default."},
		{ID: "network-policy-open", Severity: P2, Run: each(openPolicy, "NetworkPolicy"),
			Why: "Policies add up, so an ingress rule with no peers and no ports undoes every other policy for those pods.",
			Fix: "Give the rule a from, or ports."},
		{ID: "ingress-tls", Severity: P2, Run: each(ingressWithoutTLS, "Ingress"),
			Why: "A host that is not under tls is served in plain HTTP, or with the wrong certificate.",
			Fix: "List the host under spec.tls."},
		{ID: "external-ips", Severity: P1, Run: each(externalIPs, "Service"),
			Why: "externalIPs captures the cluster's traffic to any address, with no check that it is yours.",
			Fix: "Use a LoadBalancer Service, an Ingress or a Gateway."},
		{ID: "node-port", Severity: P3, Run: each(nodePort, "Service"),
			Why: "A NodePort is open on every node, outside the ingress and its controls.",
			Fix: "Use a ClusterIP Service behind an Ingress or a Gateway."},
		{ID: "writable-root", Severity: P3, Run: eachContainer(writableRoot),
			Why: "An intruder can replace the programs in a writable root file system.",
			Fix: "Set securityContext.readOnlyRootFilesystem to true, and mount an emptyDir where the program writes."},
	}
}

func anything(*world.Object) bool { return true }

func uncovered(p *Pass, pod *Pod) {
	if !pod.serves() || pod.Unit.Partial || pod.Spec.Get("hostNetwork").True() {
		return
	}
	switch {
	case p.Covered(pod.Object, "NetworkPolicy"), p.Any(pod.Object, "CiliumNetworkPolicy.cilium.io", anything):
	case pod.Namespace != "" && p.Any(pod.Object, "NetworkPolicy", func(o *world.Object) bool { return o.Namespace == pod.Namespace }):
		p.Report(whole(pod.Object), "none of the namespace's NetworkPolicies selects the pods")
	default:
		p.reportAs(P3, whole(pod.Object), "no NetworkPolicy selects the pods")
	}
}

func openPolicy(p *Pass, policy *world.Object) {
	for _, rule := range policy.Get("spec", "ingress").Items() {
		if rule.Get("from").Len() == 0 && rule.Get("ports").Len() == 0 {
			p.Report(rule, "a rule admits everyone, on every port")
		}
	}
}

func ingressWithoutTLS(p *Pass, ingress *world.Object) {
	// Cloud load balancers take their certificates from annotations.
	for key := range ingress.Get("metadata", "annotations").Entries() {
		if strings.Contains(key, "certificate") || strings.HasSuffix(key, "-cert") || strings.HasSuffix(key, ".tls") {
			return
		}
	}
	for _, rule := range ingress.Get("spec", "rules").Items() {
		host := rule.Get("host").Text()
		_, domain, _ := strings.Cut(host, ".")
		if !slices.ContainsFunc(ingress.Get("spec", "tls").Items(), func(tls world.Field) bool {
			return host == "" || tls.Get("hosts").Len() == 0 || tls.Get("hosts").Has(host, "*."+domain)
		}) {
			p.Report(rule.Get("host"), "%s is served without TLS", cmp.Or(host, "every host"))
		}
	}
}

func externalIPs(p *Pass, service *world.Object) {
	if addresses := service.Get("spec", "externalIPs"); addresses.Len() > 0 {
		p.Report(addresses, "the Service claims %s", listed(addresses))
	}
}

func nodePort(p *Pass, service *world.Object) {
	if kind := service.Get("spec", "type"); kind.Text() == "NodePort" {
		p.Report(kind, "the Service opens a port on every node")
	}
}

func writableRoot(p *Pass, pod *Pod, c world.Field) {
	if field := c.Get("securityContext", "readOnlyRootFilesystem"); !field.True() && pod.Spec.Get("os", "name").Text() != "windows" {
		p.Report(field, "container %q can write to its root file system", name(c))
	}
}
