package pipeline

import (
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
)

// workers is how many Pipelines are worked on at once.
const workers = 32

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms = control.NewAlarms[reconcile.Request](r.Clock)
	cache := mgr.GetCache()
	watches := append(trigger.Policy(cache, r.Store.PolicyNamespaces), trigger.Secrets(cache), trigger.Others(cache, r.Store.PolicyNamespaces))
	// A pass knows what it has written itself, so of its own objects only a removal or an edit matters.
	changed := builder.WithPredicates(notFresh, control.Edited, trigger.NotSwept(cache))
	return trigger.WatchAll(builder.ControllerManagedBy(mgr), watches...).
		Named("pipeline").
		Watches(&v1alpha1.Bundle{}, trigger.Pipeline(), builder.WithPredicates(predicate.Or(control.Edited, predicate.AnnotationChangedPredicate{}, turned))).
		Watches(&v1alpha1.Graph{}, trigger.Pipeline(), changed).
		Watches(&v1alpha1.PolicyGateInstance{}, trigger.Pipeline(), builder.WithPredicates(trigger.Deleted, trigger.NotSwept(cache))).
		Watches(&v1alpha1.PromotionStep{}, trigger.Pipeline(), builder.WithPredicates(notFresh, trigger.NotSwept(cache))).
		Watches(&v1alpha1.Ledger{}, trigger.Pipeline()).
		Watches(&v1alpha1.ScheduleClock{}, trigger.Everything(cache).Handler()).
		WatchesRawSource(r.alarms).
		WithOptions(control.FairByName(workers)).
		Complete(r)
}

// notFresh leaves out the creation of an object that has no status yet.
var notFresh = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool {
	return len(e.Object.(control.Reporter).Common().Conditions) > 0
}}

// turned passes the reports on a Bundle that give the next pass more to do: the one
// that numbers it, and one that ends or revives it.
var turned = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.Bundle), e.ObjectNew.(*v1alpha1.Bundle)
	return before.Status.Sequence != after.Status.Sequence || before.Status.Phase.Finished() != after.Status.Phase.Finished() || after.DeletionTimestamp != nil
}}
