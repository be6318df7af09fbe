package kube

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Right is the permission to use a verb on a resource. With no Namespace it
// holds across the cluster, and with no Name for every object.
type Right struct {
	Namespace, Verb, Group, Resource, Name string
}

// ForbiddenError reports every right that a service account lacks for a call.
type ForbiddenError struct {
	// ServiceAccount has the form NAMESPACE/NAME. For a kubeconfig's own user it
	// is empty, and there are no commands.
	ServiceAccount string
	// Missing is sorted.
	Missing []Right
	// Commands grant the missing rights and no others, when an administrator
	// runs them in order in a POSIX shell.
	Commands []string

	summary string
	cluster *Cluster
}

// Error names the service account, the rights and the commands that grant them.
func (e *ForbiddenError) Error() string {
	if e.ServiceAccount == "" {
		return fmt.Sprintf("%s may not %s", account{}, e.summary)
	}
	return fmt.Sprintf("service account %s may not %s. To allow it, run: %s", e.ServiceAccount, e.summary, strings.Join(e.Commands, "; "))
}

// JoinForbidden returns the first of the errors, or nil. If that is a
// [*ForbiddenError], it has the rights of all the others that are.
func JoinForbidden(errs []error) error {
	if len(errs) == 0 {
		return nil
	}
	first, ok := errors.AsType[*ForbiddenError](errs[0])
	if !ok {
		return errs[0]
	}
	all := &review{cluster: first.cluster, missing: map[Right]bool{}}
	for _, err := range errs {
		if forbidden, ok := errors.AsType[*ForbiddenError](err); ok {
			for _, right := range forbidden.Missing {
				all.missing[right] = true
			}
		}
	}
	return all.forbidden()
}

// grant is a role to be made: every one of its verbs on every one of its resources.
type grant struct {
	namespace string
	verbs     []string
	resources []schema.GroupResource
	// name limits the grant to one object.
	name string
}

func (r *review) forbidden() *ForbiddenError {
	who := r.cluster.account
	e := &ForbiddenError{ServiceAccount: who.namespace + "/" + who.name, cluster: r.cluster}
	e.Missing = slices.SortedFunc(maps.Keys(r.missing), func(a, b Right) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Group, b.Group),
			cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Verb, b.Verb))
	})
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(r.newNamespaces))) {
		// A repository chooses the name, which must not pass for an option.
		if len(validation.IsDNS1123Label(namespace)) == 0 && slices.ContainsFunc(e.Missing, func(right Right) bool { return right.Namespace == namespace }) {
			e.Commands = append(e.Commands, kubectl("get", "namespace", namespace)+" || "+kubectl("create", "namespace", namespace))
		}
	}
	var phrases []string
	for _, g := range grantsFor(e.Missing) {
		phrases = append(phrases, g.String())
		e.Commands = append(e.Commands, g.commands(who, r.cluster.discoverable(g))...)
	}
	e.summary = strings.Join(phrases, ", nor ")
	if who == (account{}) {
		e.ServiceAccount, e.Commands = "", nil
	}
	return e
}

// grantsFor covers sorted rights with few grants, and adds nothing to them.
func grantsFor(rights []Right) []grant {
	var grants []grant
	for len(rights) > 0 {
		first := rights[0]
		next := grant{namespace: first.Namespace, name: first.Name}
		for ; len(rights) > 0 && sameTarget(first, rights[0]); rights = rights[1:] {
			next.verbs = append(next.verbs, rights[0].Verb)
		}
		i := slices.IndexFunc(grants, func(g grant) bool {
			return g.namespace == next.namespace && g.name == next.name && slices.Equal(g.verbs, next.verbs)
		})
		if i < 0 {
			i, grants = len(grants), append(grants, next)
		}
		grants[i].resources = append(grants[i].resources, schema.GroupResource{Group: first.Group, Resource: first.Resource})
	}
	return grants
}

func sameTarget(a, b Right) bool {
	a.Verb = b.Verb
	return a == b
}

func (g grant) resourceNames() []string {
	names := make([]string, len(g.resources))
	for i, resource := range g.resources {
		names[i] = resource.String()
	}
	return names
}

func (g grant) String() string {
	phrase := strings.Join(g.verbs, ", ") + " " + strings.Join(g.resourceNames(), ", ")
	if g.name != "" {
		phrase += " named " + g.name
	}
	if g.namespace == "" {
		return phrase + " in the cluster"
	}
	return phrase + " in namespace " + g.namespace
}

// discoverable reports whether `kubectl create role` can express a grant. It
// refuses verbs that it does not know and resources that are not served yet.
func (c *Cluster) discoverable(g grant) bool {
	known := []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "bind"}
	if slices.ContainsFunc(g.verbs, func(verb string) bool { return !slices.Contains(known, verb) }) || strings.Contains(g.name, ",") {
		return false
	}
	return !slices.ContainsFunc(g.resources, func(resource schema.GroupResource) bool {
		found, err := c.mapper.ResourceFor(resource.WithVersion(""))
		return err != nil || found.GroupResource() != resource
	})
}

// commands name the role after its content, so that it never collides with an earlier grant.
func (g grant) commands(who account, discoverable bool) []string {
	sum := sha256.Sum256(fmt.Append(nil, who, g))
	name := fmt.Sprintf("sluice-%.40s-%x", who.name, sum[:4])
	kind, scope := clusterRoleKind.Kind, []string(nil)
	if g.namespace != "" {
		kind, scope = roleKind.Kind, []string{"--namespace=" + g.namespace}
	}
	role := strings.ToLower(kind)
	bind := kubectl(slices.Concat([]string{"create", role + "binding", name}, scope,
		[]string{"--" + role + "=" + name, "--serviceaccount=" + who.namespace + ":" + who.name})...)
	if !discoverable {
		create := kubectl(slices.Concat([]string{"create"}, scope, []string{"-f", "-"})...)
		return []string{"printf %s " + quote(g.manifest(kind, name)) + " | " + create, bind}
	}
	args := slices.Concat([]string{"create", role, name}, scope,
		[]string{"--verb=" + strings.Join(g.verbs, ","), "--resource=" + strings.Join(g.resourceNames(), ",")})
	if g.name != "" {
		args = append(args, "--resource-name="+g.name)
	}
	return []string{kubectl(args...), bind}
}

func (g grant) manifest(kind, name string) string {
	rules := make([]rbacv1.PolicyRule, len(g.resources))
	for i, resource := range g.resources {
		rules[i] = rbacv1.PolicyRule{Verbs: g.verbs, APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}}
		if g.name != "" {
			rules[i].ResourceNames = []string{g.name}
		}
	}
	// Strings, and lists and maps of them, always encode.
	data, _ := json.Marshal(map[string]any{
		"apiVersion": rbacv1.SchemeGroupVersion.String(),
		"kind":       kind,
		"metadata":   map[string]string{"name": name},
		"rules":      rules,
	})
	return string(data)
}

func kubectl(args ...string) string {
	command := "kubectl"
	for _, arg := range args {
		command += " " + quote(arg)
	}
	return command
}

var shellWord = regexp.MustCompile(`^[A-Za-z0-9_=:,./-]+$`)

func quote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
