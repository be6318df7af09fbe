package checks

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func selectorChecks() []Check {
	return []Check{
		{ID: "selector-mismatch", Severity: P1, Run: refused,
			Why: "The API server refuses a workload whose selector does not match its own pod template.",
			Fix: "Give the template every label that the selector asks for."},
		{ID: "selector-overlap", Severity: P2, Run: each(selectorOverlap, "Deployment", "StatefulSet", "DaemonSet"),
			Why: "Workloads with the same selector are mixed up by autoscalers, disruption budgets and kubectl logs.",
			Fix: "Add a label that tells them apart, such as app.kubernetes.io/component."},
		{ID: "service-without-pods", Severity: P1, Run: each(serviceWithoutPods, "Service"),
			Why: "A Service whose selector matches no pod refuses every connection. It is P2 where the input has no pods, or has custom resources whose operator may make them.",
			Fix: "Make the selector match the labels of the pod template."},
		{ID: "service-target-port", Severity: P1, Run: each(serviceTargetPort, "Service"),
			Why: "A named targetPort that no container has gets no endpoints. A number that is not among the declared ports may still work, and is P2.",
			Fix: "Use the name or number of one of the containers' ports."},
		{ID: "pdb-without-pods", Severity: P2, Run: each(withoutPods("selector"), "PodDisruptionBudget"),
			Why: "A PodDisruptionBudget that matches no pod protects nothing.",
			Fix: "Make the selector match the labels of the pod template."},
		{ID: "policy-without-pods", Severity: P2, Run: each(withoutPods("podSelector"), "NetworkPolicy"),
			Why: "A NetworkPolicy that matches no pod neither admits nor refuses anything.",
			Fix: "Make podSelector match the labels of the pod template."},
		{ID: "monitor-without-target", Severity: P2, Run: each(monitorWithoutTarget, "ServiceMonitor.monitoring.coreos.com", "PodMonitor.monitoring.coreos.com"),
			Why: "A ServiceMonitor that matches no Service, or a PodMonitor no pod, collects no metrics, and no alert on them ever fires.",
			Fix: "Make the selector match the Service's own labels, or those of the pod template."},
	}
}

func selectorOverlap(p *Pass, o *world.Object) {
	selector, ok := o.Selector("selector")
	if !ok || selector.Empty() {
		return
	}
	for _, other := range p.Selected(o, selector) {
		if other == o {
			return
		}
		if theirs, ok := other.Selector("selector"); ok && other.Name != o.Name && o.Beside(other) && theirs.String() == selector.String() {
			p.Report(o.Get("spec", "selector"), "%s has the same selector", other)
			return
		}
	}
}

// canJudgePods reports whether the input holds enough for a selector's failure to mean something.
func canJudgePods(p *Pass, o *world.Object) bool {
	return !o.Unit.Partial && o.Namespace != "kube-system" && p.HasPods(o)
}

func serviceWithoutPods(p *Pass, service *world.Object) {
	field := service.Get("spec", "selector")
	if field.Len() == 0 || service.Get("spec", "type").Text() == "ExternalName" || placeholder(field.Equalities().String()) ||
		len(p.Selected(service, field.Equalities())) > 0 || service.Unit.Partial || service.Namespace == "kube-system" || p.Alone() {
		return
	}
	severity := P1
	if p.HasCustom(service) || !p.HasPods(service) {
		severity = P2
	}
	p.reportAs(severity, field, "no pod has the labels %s", field.Equalities())
}

func serviceTargetPort(p *Pass, service *world.Object) {
	selector := service.Get("spec", "selector")
	if selector.Len() == 0 {
		return
	}
	workloads := p.Selected(service, selector.Equalities())
	if len(workloads) == 0 || slices.ContainsFunc(workloads, (*world.Object).Custom) {
		return
	}
	var ports []world.Field
	complete := true
	for _, o := range workloads {
		pod := podOf(o)
		for i, c := range pod.Containers {
			ports = append(ports, c.Get("ports").Items()...)
			complete = complete && (i >= pod.main || c.Get("ports").Len() > 0)
		}
	}
	for _, port := range service.Get("spec", "ports").Items() {
		target := port.Get("targetPort").Or(port.Get("port"))
		_, numeric := target.Int()
		switch {
		case !target.Exists() || placeholder(target.Text()) || hasPort(ports, target):
		case !numeric && port.Get("targetPort").Exists():
			p.Report(target, "%s has no port named %s", workloads[0], target.Text())
		case complete:
			p.reportAs(P2, target, "%s declares no port %s", workloads[0], target.Text())
		}
	}
}

// monitorWithoutTarget looks in every namespace, as a monitor's own is often set when it is applied.
func monitorWithoutTarget(p *Pass, monitor *world.Object) {
	selector, ok := monitor.Selector("selector")
	if !ok || monitor.Unit.Partial || monitor.Get("spec", "namespaceSelector", "matchNames").Has("kube-system") {
		return
	}
	target, candidates := "Service", false
	if monitor.Kind == "PodMonitor" {
		target = "pod"
	}
	objects := p.World.Objects
	if target == "Service" {
		objects = p.World.OfType(target)
	}
	for _, o := range objects {
		set := o.PodLabels()
		if target == "Service" {
			set = o.Get("metadata", "labels")
		}
		if o.Type == target || target == "pod" && set.Exists() {
			if candidates = true; selector.Matches(labels.Set(set.Map())) {
				return
			}
		}
	}
	if candidates {
		p.Report(monitor.Get("spec", "selector"), "no %s matches %s", target, selector)
	}
}

func hasPort(ports []world.Field, wanted world.Field) bool {
	return slices.ContainsFunc(ports, func(port world.Field) bool {
		return name(port) == wanted.Text() || port.Get("containerPort").Text() == wanted.Text()
	})
}

func withoutPods(key string) func(*Pass, *world.Object) {
	return func(p *Pass, o *world.Object) {
		if selector, ok := o.Selector(key); ok && !selector.Empty() && len(p.Selected(o, selector)) == 0 && canJudgePods(p, o) {
			p.Report(o.Get("spec", key), "no pod matches %s", selector)
		}
	}
}
