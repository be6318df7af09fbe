package checks

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func accessChecks() []Check {
	return []Check{
		{ID: "rbac-wildcard", Severity: P1, ByValue: true, Run: eachRule(wildcardRule),
			Why: "A wildcard grants verbs and resources that nobody has listed, and those of the future too. All verbs on everything in the cluster is P0; a wildcard that is held to named resources, or to an extension's own API group, is P2.",
			Fix: "List the API groups, resources and verbs that are needed."},
		{ID: "cluster-admin-binding", Severity: P0, Run: eachSubject(clusterAdmin),
			Why: "cluster-admin can do anything, so its holder's credentials are the cluster's. Bound within one namespace, it is P1. The binding that Flux installs for itself is P2.",
			Fix: "Bind a role that has only the rights that are needed."},
		{ID: "rbac-escalation", Severity: P1, ByValue: true, Run: eachRule(escalatingRule),
			Why: "The verbs escalate, bind and impersonate let their holder take rights that it was not given.",
			Fix: "Remove the verb, or hold it to resourceNames."},
		{ID: "rbac-read-secrets", Severity: P2, Run: eachRule(readsSecrets),
			Why: "Whoever can get, list or watch Secrets in every namespace can act as nearly every workload.",
			Fix: "Use a Role in the namespaces concerned, or resourceNames."},
		{ID: "rbac-exec", Severity: P2, Run: eachRule(execRule),
			Why: "pods/exec, pods/attach and nodes/proxy run commands in other people's containers.",
			Fix: "Keep these rights for people who debug, in a role of their own."},
		{ID: "public-binding", Severity: P0, ByValue: true, Run: eachSubject(publicSubject),
			Why: "system:anonymous and system:unauthenticated mean anyone who can reach the API server. Every signed-in user, or every service account, is P2.",
			Fix: "Bind the role to the users, groups or service accounts that need it."},
		{ID: "default-account-binding", Severity: P2, Run: eachSubject(defaultSubject),
			Why: "Every pod that names no service account runs as default, and gains whatever it is granted.",
			Fix: "Give the workload a ServiceAccount of its own, and bind that."},
		{ID: "default-account-token", Severity: P3, Run: eachPod(defaultToken),
			Why: "A pod without its own service account still gets an API token, which it shares with its neighbours.",
			Fix: "Set automountServiceAccountToken to false, or name a ServiceAccount."},
		{ID: "long-lived-token", Severity: P2, Run: each(longLivedToken, "Secret"),
			Why: "A service account token in a Secret never expires.",
			Fix: "Use a projected token, or kubectl create token."},
	}
}

func eachRule(run func(*Pass, world.Field)) func(*Pass) {
	return each(func(p *Pass, role *world.Object) {
		for _, rule := range role.Get("rules").Items() {
			run(p, rule)
		}
	}, "Role", "ClusterRole")
}

func eachSubject(run func(*Pass, world.Field)) func(*Pass) {
	return each(func(p *Pass, binding *world.Object) {
		for _, subject := range binding.Get("subjects").Items() {
			run(p, subject)
		}
	}, "RoleBinding", "ClusterRoleBinding")
}

func wildcardRule(p *Pass, rule world.Field) {
	groups, resources, verbs := rule.Get("apiGroups"), rule.Get("resources"), rule.Get("verbs")
	broad := groups.Has("*", "", "apps", "batch", "rbac.authorization.k8s.io", "admissionregistration.k8s.io")
	switch {
	case groups.Has("*") && resources.Has("*") && verbs.Has("*") && rule.Object.Kind == "ClusterRole":
		p.reportAs(P0, verbs, "a rule grants every verb on every resource, as cluster-admin does")
	case resources.Has("*") && broad:
		p.Report(resources, "a rule grants %s on every resource of %s", listed(verbs), listed(groups))
	case resources.Has("*"):
		p.reportAs(P2, resources, "a rule covers every resource of %s", listed(groups))
	case verbs.Has("*") && resources.Has("secrets", "pods", "roles", "clusterroles", "rolebindings", "clusterrolebindings", "serviceaccounts") && rule.Get("resourceNames").Len() == 0:
		p.Report(verbs, "a rule grants every verb on %s", listed(resources))
	case verbs.Has("*"):
		p.reportAs(P2, verbs, "a rule grants every verb on %s", listed(resources.Or(rule.Get("nonResourceURLs"))))
	case groups.Has("*"):
		p.reportAs(P2, groups, "a rule covers %s in every API group", listed(resources))
	}
}

func escalatingRule(p *Pass, rule world.Field) {
	for _, verb := range rule.Get("verbs").Items() {
		if slices.Contains([]string{"escalate", "bind", "impersonate"}, verb.Text()) && rule.Get("resourceNames").Len() == 0 {
			p.Report(verb, "a rule grants %s on any of %s", verb.Text(), listed(rule.Get("resources")))
		}
	}
}

func readsSecrets(p *Pass, rule world.Field) {
	if rule.Object.Kind == "ClusterRole" && rule.Get("apiGroups").Has("") && rule.Get("resources").Has("secrets") &&
		rule.Get("verbs").Has("get", "list", "watch") && rule.Get("resourceNames").Len() == 0 {
		p.Report(rule.Get("resources"), "a rule can read every Secret")
	}
}

func execRule(p *Pass, rule world.Field) {
	for _, resource := range rule.Get("resources").Items() {
		if slices.Contains([]string{"pods/exec", "pods/attach", "nodes/proxy"}, resource.Text()) && rule.Get("verbs").Has("create", "get") {
			p.Report(resource, "a rule grants %s", resource.Text())
		}
	}
}

func clusterAdmin(p *Pass, subject world.Field) {
	binding := subject.Object
	if role := binding.Get("roleRef"); name(role) == "cluster-admin" && role.Get("kind").Text() != "Role" {
		severity := P0
		if binding.Kind == "RoleBinding" {
			severity = P1
		}
		if isFlux(subject) {
			severity = P2
		}
		p.reportAbout(subject.Get("kind").Text()+" "+name(subject), severity, role.Get("name"), "%s %s is made cluster-admin", subject.Get("kind").Text(), name(subject))
	}
}

// isFlux recognises the grant that flux bootstrap writes, without which Flux applies nothing.
func isFlux(subject world.Field) bool {
	return strings.HasPrefix(subject.Object.Name, "cluster-reconciler") && subject.Get("kind").Text() == "ServiceAccount" &&
		(name(subject) == "kustomize-controller" || name(subject) == "helm-controller")
}

func publicSubject(p *Pass, subject world.Field) {
	role := name(subject.Object.Get("roleRef"))
	if slices.Contains([]string{"system:public-info-viewer", "system:discovery", "system:basic-user", "system:service-account-issuer-discovery"}, role) {
		return
	}
	switch name(subject) {
	case "system:anonymous", "system:unauthenticated":
		p.Report(subject.Get("name"), "%s is granted to anyone, without signing in", role)
	case "system:authenticated", "system:serviceaccounts":
		p.reportAs(P2, subject.Get("name"), "%s is granted to all of %s", role, name(subject))
	}
}

func defaultSubject(p *Pass, subject world.Field) {
	if subject.Get("kind").Text() == "ServiceAccount" && name(subject) == "default" {
		p.Report(subject.Get("name"), "%s is granted to the default service account", name(subject.Object.Get("roleRef")))
	}
}

func (pod *Pod) account() world.Field {
	return pod.Spec.Get("serviceAccount").Or(pod.Spec.Get("serviceAccountName"))
}

func defaultToken(p *Pass, pod *Pod) {
	if account := pod.account().Text(); account != "" && account != "default" || pod.Custom() || pod.Spec.Get("automountServiceAccountToken").False() {
		return
	}
	for _, account := range p.Named(pod.Object, "ServiceAccount", pod.Namespace, "default") {
		if account.Get("automountServiceAccountToken").False() {
			return
		}
	}
	p.Report(pod.Spec.Get("automountServiceAccountToken"), "the pods get the default service account's token")
}

func longLivedToken(p *Pass, secret *world.Object) {
	if secret.Get("type").Text() == "kubernetes.io/service-account-token" {
		p.Report(secret.Get("type"), "the token never expires")
	}
}
