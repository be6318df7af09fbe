// Package metriccheck samples MetricChecks.
//
// A check is sampled when it is created or edited, and at its interval while a
// release waits on a gate that reads it. Otherwise it costs no query and no write.
package metriccheck

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/gate"
	"github.com/sluice-cd/sluice/internal/outbound"
	"github.com/sluice-cd/sluice/internal/prometheus"
	"github.com/sluice-cd/sluice/internal/step"
	"github.com/sluice-cd/sluice/internal/store"
	"github.com/sluice-cd/sluice/internal/trigger"
)

// Reconciler writes the status of MetricChecks.
type Reconciler struct {
	Store    *store.Store
	Secrets  *store.Secrets
	Outbound outbound.Policy
	Clock    clock.WithDelayedExecution

	alarms *trigger.Alarms[reconcile.Request]
	// served holds a [demand] for each request. Losing it costs one early sample.
	served sync.Map
}

// demand is what a check's latest sample was taken for.
type demand struct {
	revision [sha256.Size]byte
	waiters  sets.Set[string]
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms = trigger.NewAlarms[reconcile.Request](r.Clock)
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &v1alpha1.PolicyGateInstance{}, fieldMetric, indexMetrics); err != nil {
		return err
	}
	edited := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	usesSecret := func(check *v1alpha1.MetricCheck, secret client.Object) bool {
		return check.Spec.SecretRef != nil && check.Spec.SecretRef.Name == secret.GetName()
	}
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.MetricCheck{}, edited).
		Watches(&v1alpha1.PolicyGateInstance{}, handler.EnqueueRequestsFromMapFunc(readByInstance), edited).
		Watches(&v1alpha1.Bundle{}, readForBundle(mgr.GetCache())).
		Watches(store.SecretMetadata(), trigger.Neighbours(mgr.GetCache(), &v1alpha1.MetricCheckList{}, usesSecret)).
		WatchesRawSource(r.alarms).
		WithOptions(trigger.CallingOut()).
		Complete(r)
}

// Reconcile takes a sample if one is due, and sets an alarm if another will be.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	before := &v1alpha1.MetricCheck{}
	if err := r.Store.Get(ctx, request.NamespacedName, before); err != nil {
		r.alarms.Set(request, time.Time{})
		r.served.Delete(request)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	waiters, err := r.waiters(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	secret, noSecret := r.Secrets.Optional(ctx, before, before.Spec.SecretRef)
	if noSecret != nil && !store.IsSecretNotFound(noSecret) {
		return reconcile.Result{}, noSecret
	}

	check, wanted := before.DeepCopy(), demand{store.Revision(before, secret), waiters}
	if now := r.Clock.Now(); r.due(request, check, wanted, now) {
		check.Status.Value, check.Status.Result, check.Status.LastEvaluatedAt = "", v1alpha1.MetricUnknown, condition.Time(now)
		if noSecret != nil {
			condition.Set(check, condition.Outcome{State: condition.Stalled, Reason: step.ReasonSecretNotFound, Message: "secretRef: " + noSecret.Error()}, now)
		} else {
			condition.Set(check, r.sample(ctx, check, secret), now)
		}
		if err := r.Store.WriteStatus(ctx, before, check); err != nil {
			return trigger.Finish(err)
		}
	}
	r.served.Store(request, wanted)
	var next time.Time
	if len(waiters) > 0 {
		next = nextSample(check)
	}
	r.alarms.Set(request, next)
	return reconcile.Result{}, nil
}

func nextSample(check *v1alpha1.MetricCheck) time.Time {
	return check.Status.LastEvaluatedAt.Add(check.Spec.Period())
}

func (r *Reconciler) due(request reconcile.Request, check *v1alpha1.MetricCheck, wanted demand, now time.Time) bool {
	if check.Status.LastEvaluatedAt == nil || check.Status.ObservedGeneration != check.Generation {
		return true
	}
	known, ok := r.served.Load(request)
	if !ok {
		// The Secret may have been mended while no controller ran.
		return len(wanted.waiters) > 0 || check.Status.Result == v1alpha1.MetricUnknown
	}
	served := known.(demand)
	return served.revision != wanted.revision || !served.waiters.IsSuperset(wanted.waiters) ||
		len(wanted.waiters) > 0 && !now.Before(nextSample(check))
}

// sample sets the check's value and result, if the query gives a number.
func (r *Reconciler) sample(ctx context.Context, check *v1alpha1.MetricCheck, secret map[string][]byte) condition.Outcome {
	value, failure := prometheus.Query(ctx, r.Outbound, check.Spec.PrometheusURL, secret, check.Spec.Query)
	if failure != nil {
		return condition.Outcome{State: condition.Stalled, Reason: failure.Reason, Message: failure.Message}
	}
	threshold, verb := check.Spec.Threshold, "is"
	check.Status.Value, check.Status.Result = format(value), v1alpha1.MetricPass
	if !gate.Satisfies(value, threshold) {
		check.Status.Result, verb = v1alpha1.MetricFail, "is not"
	}
	return condition.Outcome{
		State:   condition.Ready,
		Reason:  string(check.Status.Result),
		Message: fmt.Sprintf("the value %s %s %s", verb, threshold.Operator, format(threshold.Value)),
	}
}

func format(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
