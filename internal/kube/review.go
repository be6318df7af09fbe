package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// authorized runs an action and, if it meets a 403, lets needs ask the API
// server which rights are missing. If none is, the action runs once more, since
// the right may have been granted in between; only a second 403 is admission's.
func (c *Cluster) authorized(action func() error, needs func(*review) error) error {
	for last := false; ; last = true {
		err := action()
		denied, ok := errors.AsType[*denial](err)
		if !ok {
			return err
		}
		r := &review{cluster: c, answers: map[Right]bool{}, missing: map[Right]bool{}}
		if err := needs(r); err != nil {
			return err
		}
		if len(r.missing) > 0 {
			return r.forbidden()
		}
		if last {
			return &denied.InvalidError
		}
	}
}

// review collects the rights that an identity lacks.
type review struct {
	cluster *Cluster
	answers map[Right]bool
	missing map[Right]bool
	// newNamespaces may have to be made before a right can be granted in them. An
	// account without rights cannot see whether they exist.
	newNamespaces []string
}

func (r *review) allowed(ctx context.Context, right Right) (bool, error) {
	if answer, ok := r.answers[right]; ok {
		return answer, nil
	}
	asked := &authorizationv1.ResourceAttributes{Namespace: right.Namespace, Verb: right.Verb, Group: right.Group, Name: right.Name}
	asked.Resource, asked.Subresource, _ = strings.Cut(right.Resource, "/")
	if right.Group == "" && right.Resource == "namespaces" && right.Namespace == "" {
		// A request for a Namespace counts as made inside it.
		asked.Namespace = right.Name
	}
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}}
	answer, err := r.cluster.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking for the rights of %s: %w", r.cluster.account, err)
	}
	r.answers[right] = answer.Status.Allowed
	return answer.Status.Allowed, nil
}

// require notes a right if it is missing.
func (r *review) require(ctx context.Context, right Right) error {
	whole := right
	whole.Name = ""
	if r.missing[whole] {
		return nil
	}
	for _, sufficient := range []Right{whole, right} {
		if ok, err := r.allowed(ctx, sufficient); ok || err != nil {
			return err
		}
	}
	r.missing[right] = true
	return nil
}

// requireOn notes the verbs that are missing for an object. Names change from
// release to release, so within a namespace they are noted for the whole
// resource. Across the cluster that would give away too much.
func (r *review) requireOn(ctx context.Context, where resource, namespace, name string, verbs ...string) error {
	for _, verb := range verbs {
		right := Right{where.scope(namespace), verb, where.Group, where.Resource, name}
		if err := r.require(ctx, right); err != nil {
			return err
		}
		if r.missing[right] && right.Namespace != "" {
			delete(r.missing, right)
			right.Name = ""
			r.missing[right] = true
		}
	}
	return nil
}

func (r *review) applying(ctx context.Context, changes []*change) error {
	for _, ch := range changes {
		verbs := []string{"get", "patch"}
		switch hook := IsHook(ch.desired); {
		case hook && RunsOnce(ch.ref):
			verbs = append(verbs, "create", "delete", "list", "watch")
		case ch.remake, hook && !ch.ref.HoldsOthers():
			verbs = append(verbs, "create", "delete")
		case ch.live == nil:
			verbs = append(verbs, "create")
		}
		if ch.live == nil && ch.kind() == namespaceKind {
			r.newNamespaces = append(r.newNamespaces, ch.ref.Name)
		} else if ch.live == nil && ch.ref.Namespace != r.cluster.account.namespace {
			r.newNamespaces = append(r.newNamespaces, ch.ref.Namespace)
		}
		if err := r.requireOn(ctx, ch.resource, ch.ref.Namespace, ch.ref.Name, verbs...); err != nil {
			return err
		}
		if err := r.delegating(ctx, ch); err != nil {
			return err
		}
	}
	return nil
}

// delegating covers RBAC's rule that nobody hands out rights that they lack.
func (r *review) delegating(ctx context.Context, ch *change) error {
	switch ch.kind() {
	case roleKind, clusterRoleKind:
		if ok, err := r.allowed(ctx, Right{ch.ref.Namespace, "escalate", rbacGroup, ch.resource.Resource, ch.ref.Name}); ok || err != nil {
			return err
		}
		for _, right := range rightsIn(ch) {
			if err := r.require(ctx, right); err != nil {
				return err
			}
		}
	case roleBindingKind, clusterRoleBindingKind:
		// Holding the role's rules would do as well, so only a refusal shows that this is needed.
		if role := ch.boundRole(); ch.denied {
			return r.require(ctx, Right{ch.ref.Namespace, "bind", rbacGroup, strings.ToLower(role.kind.Kind) + "s", role.name})
		}
	}
	return nil
}

// rightsIn returns nothing for a role that is malformed, which the dry run reports.
func rightsIn(ch *change) []Right {
	var role rbacv1.ClusterRole
	if runtime.DefaultUnstructuredConverter.FromUnstructured(ch.desired.Object, &role) != nil {
		return nil
	}
	var rights []Right
	for _, rule := range role.Rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					for _, name := range names {
						rights = append(rights, Right{ch.ref.Namespace, verb, group, resource, name})
					}
				}
			}
		}
	}
	return rights
}

func (r *review) pruning(ctx context.Context, leftovers []*leftover) error {
	for _, l := range leftovers {
		if !l.spared {
			if err := r.requireOn(ctx, l.resource, l.ref.Namespace, l.ref.Name, "get", "delete"); err != nil {
				return err
			}
		}
	}
	return nil
}
