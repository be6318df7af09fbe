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
	// rules reads gates and windows; facts reads what they are matched against.
	rules, facts client.Reader
	// tolerant notes what it is forbidden to read, instead of failing.
	tolerant bool
}

func visiblePolicy(ctx context.Context, reader client.Reader, pipeline *v1alpha1.Pipeline) (promotion.Policy, error) {
	return policyReader{reader, reader, true}.read(ctx, pipeline.Namespace, pipeline.Status.PolicyNamespaces)
}

func (r policyReader) read(ctx context.Context, namespace string, policyNamespaces []string) (promotion.Policy, error) {
	policy := promotion.Policy{PolicyNamespaces: policyNamespaces}
	var failure error
	check := func(what string, err error) {
		if r.tolerant && apierrors.IsForbidden(err) {
			policy.Hidden = append(policy.Hidden, what)
		} else if err != nil && failure == nil {
			failure = fmt.Errorf("reading %s: %w", what, err)
		}
	}

	for _, ns := range slices.Compact(slices.Sorted(slices.Values(append([]string{namespace}, policyNamespaces...)))) {
		var gates v1alpha1.PolicyGateList
		check("the gates of namespace "+ns, r.rules.List(ctx, &gates, client.InNamespace(ns), client.UnsafeDisableDeepCopy))
		policy.Gates = append(policy.Gates, gates.Items...)
		if len(gates.Items) > 0 {
			var metrics v1alpha1.MetricCheckList
			check("the metrics of namespace "+ns, r.facts.List(ctx, &metrics, client.InNamespace(ns), client.UnsafeDisableDeepCopy))
			policy.Metrics = append(policy.Metrics, metrics.Items...)
		}
	}
	slices.SortFunc(policy.Gates, func(a, b v1alpha1.PolicyGate) int { return compareNames(&a, &b) })

	others, err := Others(ctx, r.facts, namespace, policy.Gates)
	check("the Pipelines of namespace "+namespace, err)
	policy.Others = others

	var windows v1alpha1.ChangeWindowList
	check("the change windows", r.rules.List(ctx, &windows, client.UnsafeDisableDeepCopy))
	policy.Windows = windows.Items
	slices.SortFunc(policy.Windows, func(a, b v1alpha1.ChangeWindow) int { return compareNames(&a, &b) })

	if len(policy.Gates)+len(policy.Windows) > 0 {
		var own corev1.Namespace
		check("the labels of namespace "+namespace, r.facts.Get(ctx, client.ObjectKey{Name: namespace}, &own, client.UnsafeDisableDeepCopy))
		policy.NamespaceLabels = own.Labels
	}
	return policy, failure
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
