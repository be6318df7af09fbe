// Package rollback creates a rollback Bundle where a release has failed its health
// check and a policy asks for one, and reports on RollbackPolicies.
//
// A request names a Pipeline, since onHealthFailure needs no RollbackPolicy.
package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
)

// workers is how many Pipelines are worked on at once.
const workers = 32

// Reconciler rolls the environments of each Pipeline back.
type Reconciler struct {
	Store *store.Store
	Clock clock.PassiveClock
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	edited := builder.WithPredicates(control.Edited)
	return builder.ControllerManagedBy(mgr).
		Named("rollback").
		Watches(&v1alpha1.PromotionStep{}, trigger.Pipeline(), builder.WithPredicates(predicate.Not(predicate.NewPredicateFuncs(trigger.JustBegun)), trigger.NotSwept(mgr.GetCache()))).
		Watches(&v1alpha1.RollbackPolicy{}, trigger.Pipeline(), edited).
		Watches(&v1alpha1.Ledger{}, trigger.Pipeline(), builder.WithPredicates(trigger.Found)).
		Watches(&v1alpha1.Pipeline{}, trigger.Pipeline(), edited).
		WithOptions(control.FairByName(workers)).
		Complete(r)
}

// Reconcile starts the rollbacks that one Pipeline is due.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	snapshot, err := r.Store.Load(ctx, request.NamespacedName)
	if err != nil {
		return control.Finish(err)
	}
	var failures []error
	for _, rollback := range snapshot.DueRollbacks() {
		failures = append(failures, r.start(ctx, rollback))
	}
	for i := range snapshot.RollbackPolicies {
		failures = append(failures, r.report(ctx, snapshot, &snapshot.RollbackPolicies[i]))
	}
	return control.Finish(errors.Join(failures...))
}

// start creates the Bundle, and notes that, so that deleting it does not bring it back.
func (r *Reconciler) start(ctx context.Context, rollback promotion.Rollback) error {
	if err := r.Store.Create(ctx, rollback.Bundle); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	failed := rollback.Failed.DeepCopy()
	metav1.SetMetaDataAnnotation(&failed.ObjectMeta, v1alpha1.AnnotationRollback, rollback.Bundle.Name)
	return r.Store.Patch(ctx, failed, client.MergeFrom(rollback.Failed))
}

func (r *Reconciler) report(ctx context.Context, snapshot *promotion.Snapshot, before *v1alpha1.RollbackPolicy) error {
	policy := before.DeepCopy()
	env := policy.Spec.Environment
	for _, release := range slices.Backward(snapshot.Releases) {
		if snapshot.Restores(release) != "" && (env == "" || env == release.Bundle.Spec.Intent.TargetEnvironment) {
			policy.Status.LastRollback = release.Bundle.Name
			break
		}
	}

	outcome := condition.Outcome{State: condition.Ready, Reason: promotion.ReasonValid, Message: "in force"}
	if snapshot.Pipeline == nil {
		outcome = condition.Outcome{State: condition.Stalled, Reason: promotion.ReasonPipelineNotFound, Message: fmt.Sprintf("there is no Pipeline %q", snapshot.Name.Name)}
	} else if env != "" && snapshot.Pipeline.Environment(env) == nil {
		outcome = condition.Outcome{State: condition.Stalled, Reason: promotion.ReasonUnknownEnvironment, Message: fmt.Sprintf("Pipeline %q has no environment %q", snapshot.Name.Name, env)}
	}
	condition.Set(policy, outcome, r.Clock.Now())
	return r.Store.WriteStatus(ctx, before, policy)
}
