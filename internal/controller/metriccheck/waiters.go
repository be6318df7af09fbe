package metriccheck

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/gate"
)

// fieldMetric indexes gate instances by the checks that they read.
const fieldMetric = "metric"

// readByInstance returns the checks that an instance reads. They are in the
// gate's namespace, which need not be the instance's.
func readByInstance(_ context.Context, object client.Object) (checks []reconcile.Request) {
	bound := &object.(*v1alpha1.PolicyGateInstance).Spec.Gate
	for _, name := range gate.Metrics(bound.GateRule) {
		checks = append(checks, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: bound.Namespace, Name: name}})
	}
	return checks
}

func indexMetrics(object client.Object) (keys []string) {
	for _, check := range readByInstance(context.Background(), object) {
		keys = append(keys, check.String())
	}
	return keys
}

// readForBundle asks for the checks that a Bundle's gates read.
func readForBundle(cache client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (checks []reconcile.Request) {
		bundle := object.(*v1alpha1.Bundle)
		var instances v1alpha1.PolicyGateInstanceList
		err := cache.List(ctx, &instances, client.InNamespace(bundle.Namespace),
			client.MatchingFields{v1alpha1.FieldPipeline: bundle.Spec.Pipeline}, client.UnsafeDisableDeepCopy)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Listing PolicyGateInstances")
		}
		for i := range instances.Items {
			if instance := &instances.Items[i]; instance.Spec.BundleUID == bundle.UID {
				checks = append(checks, readByInstance(ctx, instance)...)
			}
		}
		return checks
	})
}

// waiters identifies the gate instances that wait on a check. A post-deploy gate
// is a new waiter at each stage of its promotion, since a sample from before the
// release went live is of no use to it.
func (r *Reconciler) waiters(ctx context.Context, check types.NamespacedName) (sets.Set[string], error) {
	var instances v1alpha1.PolicyGateInstanceList
	if err := r.Store.List(ctx, &instances, client.MatchingFields{fieldMetric: check.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the gates that read MetricCheck %s: %w", check, err)
	}
	waiters := sets.New[string]()
	for i := range instances.Items {
		instance, bundle := &instances.Items[i], &v1alpha1.Bundle{}
		err := r.Store.Get(ctx, client.ObjectKey{Namespace: instance.Namespace, Name: instance.Spec.Bundle}, bundle, client.UnsafeDisableDeepCopy)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		progress := progressAt(bundle, instance.Spec.Environment)
		switch {
		case err != nil || bundle.UID != instance.Spec.BundleUID || bundle.Status.Phase.Finished() || progress.Phase.Finished():
		case instance.Spec.Gate.When == v1alpha1.GatePostDeploy:
			waiters.Insert(fmt.Sprintf("%s %s %s", instance.UID, progress.Phase, progress.Reason))
		default:
			waiters.Insert(string(instance.UID))
		}
	}
	return waiters, nil
}

func progressAt(bundle *v1alpha1.Bundle, env string) v1alpha1.Progress {
	for _, status := range bundle.Status.Environments {
		if status.Name == env {
			return status.Progress
		}
	}
	return v1alpha1.Progress{}
}
