// Package metriccheck samples MetricChecks.
//
// A check is sampled when it is created or edited, and at its interval while a
// release waits on a gate that reads it. Otherwise it costs no query and no write.
// A query with variables is asked only about the releases that wait.
package metriccheck

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/metrics"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// Reconciler writes the status of MetricChecks.
type Reconciler struct {
	Store    *store.Store
	Secrets  *control.Secrets
	Outbound outbound.Policy
	Clock    clock.WithDelayedExecution

	alarms *control.Alarms[reconcile.Request]
	demand demand
	// sampled holds the [control.Revision] of each request's last look. Losing it costs one early sample.
	sampled sync.Map
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms = control.NewAlarms[reconcile.Request](r.Clock)
	if err := r.registerDemand(mgr); err != nil {
		return err
	}
	edited := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	usesSecret := func(check *v1alpha1.MetricCheck, secret client.Object) bool {
		return check.Spec.SecretRef != nil && check.Spec.SecretRef.Name == secret.GetName()
	}
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.MetricCheck{}, edited).
		Watches(control.SecretMetadata(), control.Neighbours(mgr.GetCache(), &v1alpha1.MetricCheckList{}, usesSecret)).
		WatchesRawSource(r.alarms).
		WithOptions(control.CallingOut()).
		Complete(r)
}

// Reconcile takes a sample if one is due, and sets an alarm if another will be.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	before := &v1alpha1.MetricCheck{}
	if err := r.Store.Get(ctx, request.NamespacedName, before); err != nil {
		r.alarms.Set(request, time.Time{})
		r.sampled.Delete(request)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	secret, noSecret := r.Secrets.Optional(ctx, before, before.Spec.SecretRef)
	if noSecret != nil && !control.IsSecretNotFound(noSecret) {
		return reconcile.Result{}, noSecret
	}

	check, revision := before.DeepCopy(), control.Revision(before, secret)
	now, wanted := r.Clock.Now(), r.demand.of(request.NamespacedName)
	ask := func(ctx context.Context, about v1alpha1.MetricSubject) (v1alpha1.MetricSample, condition.Outcome) {
		sample := v1alpha1.MetricSample{MetricSubject: about, Result: v1alpha1.MetricUnknown, LastEvaluatedAt: *condition.Time(now)}
		var outcome condition.Outcome
		if noSecret != nil {
			outcome = condition.Outcome{State: condition.Stalled, Reason: halt.ReasonSecretNotFound, Message: "secretRef: " + noSecret.Error()}
		} else {
			outcome = r.sample(ctx, &before.Spec, secret, &sample)
		}
		if sample.Result == v1alpha1.MetricUnknown {
			sample.Message = outcome.Message
		}
		return sample, outcome
	}
	take := sampleOnce
	if aboutRelease, _ := gate.CheckQuery(check.Spec.Query); aboutRelease {
		take = sampleReleases
	}
	next := take(ctx, check, wanted, r.outdated(request, check, revision), now, ask)
	if err := r.Store.WriteStatus(ctx, before, check); err != nil {
		return control.Finish(err)
	}
	r.sampled.Store(request, revision)
	r.alarms.Set(request, next)
	return reconcile.Result{}, nil
}

// asker takes one sample, and says how that went. It is safe for concurrent use.
type asker func(context.Context, v1alpha1.MetricSubject) (v1alpha1.MetricSample, condition.Outcome)

// sampleOnce takes a sample of a query with no variables if one is due, and returns when the next is.
func sampleOnce(ctx context.Context, check *v1alpha1.MetricCheck, wanted subjects, outdated bool, now time.Time, ask asker) time.Time {
	var about v1alpha1.MetricSubject
	since, waited := wanted[about]
	if outdated || waited && !now.Before(nextSample(check, gate.LastSample(check, about), since)) {
		sample, outcome := ask(ctx, about)
		status := &check.Status
		status.Value, status.Result, status.LastEvaluatedAt, status.Samples = sample.Value, sample.Result, &sample.LastEvaluatedAt, nil
		condition.Set(check, outcome, now)
	}
	if !waited {
		return time.Time{}
	}
	return nextSample(check, gate.LastSample(check, about), since)
}

// nextSample does not wait for the interval where the last sample is too early to count.
func nextSample(check *v1alpha1.MetricCheck, last *v1alpha1.MetricSample, since time.Time) time.Time {
	if !last.LastEvaluatedAt.Time.Before(since) {
		return last.LastEvaluatedAt.Add(check.Spec.Period())
	}
	return since
}

// outdated reports whether a check has no sample of its present spec and Secret.
func (r *Reconciler) outdated(request reconcile.Request, check *v1alpha1.MetricCheck, revision [sha256.Size]byte) bool {
	if check.Status.LastEvaluatedAt == nil || check.Status.ObservedGeneration != check.Generation {
		return true
	}
	if known, ok := r.sampled.Load(request); ok {
		return known != revision
	}
	// The Secret may have been mended while no controller ran.
	return check.Status.Result == v1alpha1.MetricUnknown
}

// sample sets a sample's value and result, if the query about its subject gives a number.
func (r *Reconciler) sample(ctx context.Context, spec *v1alpha1.MetricCheckSpec, secret map[string][]byte, sample *v1alpha1.MetricSample) condition.Outcome {
	query, err := gate.Query(spec.Query, sample.MetricSubject)
	if err != nil {
		return condition.Outcome{State: condition.Stalled, Reason: metrics.ReasonInvalidQuery, Message: err.Error()}
	}
	value, failure := metrics.Query(ctx, r.Outbound, spec.PrometheusURL, secret, query)
	if failure != nil {
		return condition.Outcome{State: condition.Stalled, Reason: failure.Reason, Message: failure.Message}
	}
	threshold, verb := spec.Threshold, "is"
	sample.Value, sample.Result = format(value), v1alpha1.MetricPass
	if !gate.Satisfies(value, threshold) {
		sample.Result, verb = v1alpha1.MetricFail, "is not"
	}
	return condition.Outcome{
		State:   condition.Ready,
		Reason:  string(sample.Result),
		Message: fmt.Sprintf("the value %s %s %s", verb, threshold.Operator, format(threshold.Value)),
	}
}

func format(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
