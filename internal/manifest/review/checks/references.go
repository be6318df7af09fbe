package checks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func referenceChecks() []Check {
	return []Check{
		{ID: "missing-service", Severity: P1, Run: missing("Service"),
			Why: "A route to a Service that does not exist answers with errors. It is P2 where the input has no Services, or has custom resources whose operator may make one.",
			Fix: "Correct the name, or add the Service."},
		{ID: "ingress-backend-port", Severity: P1, Run: each(ingressPort, "Ingress"),
			Why: "A route to a port that its Service lacks answers with errors.",
			Fix: "Use the Service's port, not the container's."},
		{ID: "missing-scale-target", Severity: P1, Run: missing("Deployment", "StatefulSet", "ReplicaSet"),
			Why: "An autoscaler whose target does not exist scales nothing. It is P2 where the target may well come from elsewhere.",
			Fix: "Correct the kind and name in scaleTargetRef."},
		{ID: "missing-role", Severity: P2, Run: missing("Role", "ClusterRole"),
			Why: "A binding to a role that does not exist grants nothing now, and whatever gets that name later.",
			Fix: "Correct roleRef, or add the role."},
		{ID: "missing-service-account", Severity: P2, Run: missing("ServiceAccount"),
			Why: "No pod is created while its ServiceAccount is missing, and a binding to one grants nothing.",
			Fix: "Correct the name, or add the ServiceAccount."},
		{ID: "missing-configmap", Severity: P2, Run: missing("ConfigMap"),
			Why: "A pod does not start while a ConfigMap that it needs is missing.",
			Fix: "Add the ConfigMap, or mark the reference optional."},
		{ID: "missing-secret", Severity: P3, Run: missing("Secret"),
			Why: "A pod does not start while a Secret that it needs is missing. Secrets often come from elsewhere, so this is reported only where the input has one whose name is nearly the same.",
			Fix: "Correct the name."},
		{ID: "missing-claim", Severity: P2, Run: missing("PersistentVolumeClaim"),
			Why: "A pod stays pending while its PersistentVolumeClaim is missing.",
			Fix: "Correct claimName, or add the claim."},
		{ID: "missing-key", Severity: P1, Run: eachContainer(missingKey),
			Why: "A container does not start when a ConfigMap lacks the key that a variable reads. It is P2 for a Secret, which may be filled in later.",
			Fix: "Correct the key, or mark the reference optional."},
		{ID: "missing-volume", Severity: P1, Run: refused,
			Why: "The API server refuses a pod that mounts a volume which it does not have.",
			Fix: "Add the volume, or correct the mount's name."},
	}
}

// reference is a field that holds the name of another object.
type reference struct {
	field           world.Field
	kind, namespace string
}

// referencesOf returns the objects that one cannot work without.
func referencesOf(o *world.Object) []reference {
	var found []reference
	add := func(kind, namespace string, field world.Field) {
		if field.Text() != "" && !placeholder(field.Text()) {
			found = append(found, reference{field, kind, namespace})
		}
	}
	switch o.Type {
	case "Ingress":
		for _, backend := range backendsOf(o) {
			if backend.Get("port", "name").Text() != "use-annotation" {
				add("Service", o.Namespace, backend.Get("name"))
			}
		}
	case "HTTPRoute", "GRPCRoute":
		for _, rule := range o.Get("spec", "rules").Items() {
			for _, backend := range rule.Get("backendRefs").Items() {
				add(cmp.Or(backend.Get("kind").Text(), "Service"), cmp.Or(backend.Get("namespace").Text(), o.Namespace), backend.Get("name"))
			}
		}
	case "HorizontalPodAutoscaler":
		add(o.Get("spec", "scaleTargetRef", "kind").Text(), o.Namespace, o.Get("spec", "scaleTargetRef", "name"))
	case "RoleBinding", "ClusterRoleBinding":
		add(o.Get("roleRef", "kind").Text(), o.Namespace, o.Get("roleRef", "name"))
		for _, subject := range o.Get("subjects").Items() {
			if subject.Get("kind").Text() == "ServiceAccount" {
				add("ServiceAccount", cmp.Or(subject.Get("namespace").Text(), o.Namespace), subject.Get("name"))
			}
		}
	}
	if o.Template().Exists() {
		podReferences(podOf(o), func(kind string, source world.Field, key string) {
			if !source.Get("optional").True() {
				add(kind, o.Namespace, source.Get(key))
			}
		})
	}
	return found
}

func podReferences(pod *Pod, add func(kind string, source world.Field, key string)) {
	add("ServiceAccount", pod.Spec, "serviceAccountName")
	for _, volume := range pod.Spec.Get("volumes").Items() {
		add("ConfigMap", volume.Get("configMap"), "name")
		add("Secret", volume.Get("secret"), "secretName")
		add("PersistentVolumeClaim", volume.Get("persistentVolumeClaim"), "claimName")
		for _, source := range volume.Get("projected", "sources").Items() {
			add("ConfigMap", source.Get("configMap"), "name")
			add("Secret", source.Get("secret"), "name")
		}
	}
	for _, c := range pod.Containers {
		for _, source := range c.Get("envFrom").Items() {
			add("ConfigMap", source.Get("configMapRef"), "name")
			add("Secret", source.Get("secretRef"), "name")
		}
		for _, variable := range c.Get("env").Items() {
			if from := variable.Get("valueFrom"); from.Exists() {
				add("ConfigMap", from.Get("configMapKeyRef"), "name")
				add("Secret", from.Get("secretKeyRef"), "name")
			}
		}
	}
}

func backendsOf(ingress *world.Object) []world.Field {
	backends := []world.Field{ingress.Get("spec", "defaultBackend", "service")}
	for _, rule := range ingress.Get("spec", "rules").Items() {
		for _, path := range rule.Get("http", "paths").Items() {
			backends = append(backends, path.Get("backend", "service"))
		}
	}
	return backends
}

// dangling returns the references that nothing in the world answers, each target once an object.
func (p *Pass) dangling() []reference {
	if p.unresolved == nil {
		p.unresolved = []reference{}
		for _, o := range p.Objects {
			seen := map[string]bool{}
			for _, r := range referencesOf(o) {
				if key := r.kind + "/" + r.field.Text(); !seen[key] && !o.Unit.Partial && !r.resolves(p.World) {
					seen[key], p.unresolved = true, append(p.unresolved, r)
				}
			}
		}
	}
	return p.unresolved
}

func (r reference) resolves(w *world.World) bool {
	from, name := r.field.Object, r.field.Text()
	switch {
	case len(w.Named(from, r.kind, r.namespace, name)) > 0:
		return true
	case r.kind == "ServiceAccount":
		return name == "default"
	case r.kind == "ConfigMap":
		return name == "kube-root-ca.crt" || len(w.Named(from, "Bundle", "", name)) > 0
	case r.kind == "Role" || r.kind == "ClusterRole":
		return strings.HasPrefix(name, "system:") || slices.Contains([]string{"cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader"}, name)
	case r.kind == "Secret":
		return len(w.Named(from, "SealedSecret", r.namespace, name))+len(w.Named(from, "ExternalSecret", r.namespace, name)) > 0
	}
	return false
}

// removed reports whether the change took the target away, which the removal plan reports.
func (p *Pass) removed(r reference) bool { return p.Before != nil && r.resolves(p.Before) }

func missing(kinds ...string) func(*Pass) {
	return func(p *Pass) {
		for _, r := range p.dangling() {
			if slices.Contains(kinds, r.kind) && !p.removed(r) {
				reportMissing(p, r)
			}
		}
	}
}

func reportMissing(p *Pass, r reference) {
	from, wanted := r.field.Object, r.field.Text()
	// A binding may well be for an account in a namespace of which the input knows nothing.
	if r.kind == "ServiceAccount" && !from.Template().Exists() && !p.Any(from, "ServiceAccount", func(o *world.Object) bool { return o.Namespace == r.namespace }) {
		return
	}
	known := p.Names(from, r.kind)
	hint, severity := suggestion(wanted, known), p.check.Severity
	switch {
	case p.Alone(), r.kind == "Secret" && hint == "":
		return
	case severity == P1 && hint == "" && (len(known) == 0 || p.HasCustom(from)):
		severity = P2
	}
	p.reportAbout(wanted, severity, r.field, "there is no %s %s%s", r.kind, wanted, hint)
}

func ingressPort(p *Pass, ingress *world.Object) {
	for _, backend := range backendsOf(ingress) {
		services := p.Named(ingress, "Service", ingress.Namespace, name(backend))
		number, named := backend.Get("port", "number"), backend.Get("port", "name")
		port := number.Or(named)
		if port.Exists() && !placeholder(port.Text()) && len(services) > 0 && !slices.ContainsFunc(services, func(s *world.Object) bool {
			ports := s.Get("spec", "ports")
			return ports.Len() == 0 || ports.Find("port", port.Text()).Exists() || ports.Find("name", port.Text()).Exists()
		}) {
			p.Report(port, "Service %s has no port %s", name(backend), port.Text())
		}
	}
}

func missingKey(p *Pass, pod *Pod, c world.Field) {
	for _, variable := range c.Get("env").Items() {
		kind, severity, source := "ConfigMap", P1, variable.Get("valueFrom", "configMapKeyRef")
		if !source.Exists() {
			kind, severity, source = "Secret", P2, variable.Get("valueFrom", "secretKeyRef")
		}
		key := source.Get("key").Text()
		if key == "" || source.Get("optional").True() || pod.Unit.Partial {
			continue
		}
		holders := p.Named(pod.Object, kind, pod.Namespace, name(source))
		if len(holders) > 0 && !slices.ContainsFunc(holders, func(o *world.Object) bool {
			data, text := o.Get("data"), o.Get("stringData")
			return data.Len()+text.Len() == 0 || data.Get(key).Or(text.Get(key)).Or(o.Get("binaryData", key)).Exists()
		}) {
			p.reportAs(severity, source.Get("key"), "%s has no key %s", holders[0], key)
		}
	}
}
