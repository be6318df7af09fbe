package checks

import (
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func placementChecks() []Check {
	return []Check{
		{ID: "duplicate-object", Severity: P1, Run: duplicates,
			Why: "Of two objects with one name, the one applied last silently wins. Only a chart's objects, or the plain files of one folder, are compared. Two files may be alternatives, and are P2.",
			Fix: "Remove or rename one of them."},
		{ID: "hardcoded-address", Severity: P2, Run: hardcodedAddresses,
			Why: "An IP address ties the manifest to one network, and goes stale unnoticed.",
			Fix: "Use a DNS name, or let Kubernetes pick the address."},
		{ID: "hardcoded-node", Severity: P2, Run: eachPod(hardcodedNode),
			Why: "A pod that is tied to one node cannot run once that node is drained or replaced.",
			Fix: "Select nodes by a label that several of them share."},
		{ID: "bare-pod", Severity: P2, Run: each(barePod, "Pod"),
			Why: "Nothing replaces a lone Pod when it is evicted or its node fails.",
			Fix: "Use a Deployment, a StatefulSet or a Job."},
	}
}

func duplicates(p *Pass) {
	counts := func(o *world.Object) bool {
		return whole(o).Text() != "" && !o.Get("metadata", "annotations", "helm.sh/hook").Exists()
	}
	for _, o := range p.Objects {
		if !counts(o) {
			continue
		}
		namesakes := p.Namesakes(o)
		first := slices.IndexFunc(namesakes, func(other *world.Object) bool {
			return other.Group == o.Group && other.Namespace == o.Namespace && counts(other)
		})
		switch other := namesakes[first]; {
		case other == o:
		case other.File == o.File:
			p.Report(whole(o), "it is also defined on line %d", whole(other).Place().Line)
		case o.Templated:
			p.Report(whole(o), "it is also defined in %s", path.Base(other.File))
		default:
			p.reportAs(P2, whole(o), "it is also defined in %s", path.Base(other.File))
		}
	}
}

// fixedAddress returns the IP address that a value is or points at, unless it means the same everywhere.
func fixedAddress(value string) (netip.Addr, bool) {
	if !strings.ContainsAny(value, "0123456789") || len(value) > 2048 {
		return netip.Addr{}, false
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		value = u.Hostname()
	} else if withPort, err := netip.ParseAddrPort(value); err == nil {
		value = withPort.Addr().String()
	}
	address, err := netip.ParseAddr(value)
	return address, err == nil && address.IsGlobalUnicast()
}

func hardcodedAddresses(p *Pass) {
	eachContainer(func(p *Pass, _ *Pod, c world.Field) {
		for _, variable := range c.Get("env").Items() {
			if address, fixed := fixedAddress(variable.Get("value").Text()); fixed && !strings.Contains(name(variable), "VERSION") {
				p.Report(variable.Get("value"), "%s holds the address %s", name(variable), address)
			}
		}
	})(p)
	for _, service := range p.OfType("Service") {
		for _, key := range []string{"clusterIP", "externalName"} {
			if address, fixed := fixedAddress(service.Get("spec", key).Text()); fixed {
				p.Report(service.Get("spec", key), "%s is the address %s", key, address)
			}
		}
	}
}

func hardcodedNode(p *Pass, pod *Pod) {
	if node := pod.Spec.Get("nodeName").Or(pod.Spec.Get("nodeSelector", "kubernetes.io/hostname")); node.Text() != "" {
		p.Report(node, "the pods can run only on %s", node.Text())
	}
}

func barePod(p *Pass, pod *world.Object) {
	if policy := pod.Get("spec", "restartPolicy").Text(); (policy == "" || policy == "Always") && pod.Get("metadata", "ownerReferences").Len() == 0 {
		p.Report(pod.Get("kind"), "no controller owns the Pod")
	}
}
