package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// policyReader reads what may stand in front of the Pipelines of one namespace.
type policyReader struct {
	from      client.Reader
	namespace string
	// tolerant notes what it is forbidden to read, instead of failing.
	tolerant bool

	policy  promotion.Policy
	failure error
}

func visiblePolicy(ctx context.Context, reader client.Reader, pipeline *v1alpha1.Pipeline) (promotion.Policy, error) {
	r := policyReader{from: reader, namespace: pipeline.Namespace, tolerant: true}
	return r.read(ctx, pipeline.Status.PolicyNamespaces)
}

// gateNamespaces returns the namespaces whose gates may apply in one.
func gateNamespaces(namespace string, policyNamespaces []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append([]string{namespace}, policyNamespaces...))))
}

func (r *policyReader) read(ctx context.Context, policyNamespaces []string) (promotion.Policy, error) {
	r.policy.PolicyNamespaces = policyNamespaces
	for _, ns := range gateNamespaces(r.namespace, policyNamespaces) {
		var gates v1alpha1.PolicyGateList
		r.check("the gates of namespace "+ns, r.from.List(ctx, &gates, client.InNamespace(ns), client.UnsafeDisableDeepCopy))
		r.policy.Gates = append(r.policy.Gates, gates.Items...)
	}
	var windows v1alpha1.ChangeWindowList
	r.check("the change windows", r.from.List(ctx, &windows, client.UnsafeDisableDeepCopy))
	r.policy.Windows = windows.Items
	return r.complete(ctx)
}

// complete puts the policy's gates and windows in order, and adds what they are matched against.
func (r *policyReader) complete(ctx context.Context) (promotion.Policy, error) {
	policy := &r.policy
	slices.SortFunc(policy.Gates, func(a, b v1alpha1.PolicyGate) int { return compareNames(&a, &b) })
	slices.SortFunc(policy.Windows, func(a, b v1alpha1.ChangeWindow) int { return compareNames(&a, &b) })

	for i := range policy.Gates {
		if ns := policy.Gates[i].Namespace; i == 0 || ns != policy.Gates[i-1].Namespace {
			var metrics v1alpha1.MetricCheckList
			r.check("the metrics of namespace "+ns, r.from.List(ctx, &metrics, client.InNamespace(ns), client.UnsafeDisableDeepCopy))
			policy.Metrics = append(policy.Metrics, metrics.Items...)
		}
	}
	others, err := Others(ctx, r.from, r.namespace, policy.Gates)
	r.check("the Pipelines of namespace "+r.namespace, err)
	policy.Others = others

	if len(policy.Gates)+len(policy.Windows) > 0 {
		var own corev1.Namespace
		r.check("the labels of namespace "+r.namespace, r.from.Get(ctx, client.ObjectKey{Name: r.namespace}, &own, client.UnsafeDisableDeepCopy))
		policy.NamespaceLabels = own.Labels
	}
	return *policy, r.failure
}

func (r *policyReader) check(what string, err error) {
	if r.tolerant && apierrors.IsForbidden(err) {
		r.policy.Hidden = append(r.policy.Hidden, what)
	} else if err != nil && r.failure == nil {
		r.failure = fmt.Errorf("reading %s: %w", what, err)
	}
}

// Others reads the Pipelines of a namespace that gates name. One that does not exist is left out.
func Others(ctx context.Context, reader client.Reader, namespace string, gates []v1alpha1.PolicyGate) (others []v1alpha1.Pipeline, _ error) {
	var names []string
	for i := range gates {
		names = append(names, gate.Pipelines(gates[i].Spec.GateRule)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			continue
		}
		var other v1alpha1.Pipeline
		err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &other, client.UnsafeDisableDeepCopy)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil && other.DeletionTimestamp == nil {
			others = append(others, other)
		}
	}
	return others, nil
}

func compareNames(a, b metav1.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}
