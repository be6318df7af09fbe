// Package trigger decides when controllers run: it maps watch events to the
// Pipelines that they concern, and keeps exact timers.
package trigger

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/store"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// PipelineOf returns the Pipeline that an object belongs to.
func PipelineOf(object client.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.(store.Member).PipelineName()}
}

// fleeting is how long a promotion may take over its write before anyone is told
// that it has begun. Most are done by then, which spares a status write for each
// object that reports on it.
const fleeting = 3 * time.Second

// Pipeline asks for the Pipeline that an object belongs to, after a delay in
// which further changes are taken along. A controller that only reports uses the
// delay to spare the API server the states that pass in an instant.
func Pipeline(delay time.Duration) handler.Funcs {
	add := func(object client.Object, q queue) {
		wait := delay
		if delay > 0 && JustBegun(object) {
			wait = fleeting
		}
		q.AddAfter(reconcile.Request{NamespacedName: PipelineOf(object)}, wait)
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { add(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { add(e.ObjectNew, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { add(e.Object, q) },
	}
}

// JustBegun reports whether an object is a PromotionStep with no news but that it
// exists or is writing.
func JustBegun(object client.Object) bool {
	step, ok := object.(*v1alpha1.PromotionStep)
	return ok && (condition.Of(step).Reason == "" || condition.Of(step).Reason == promotion.ReasonPromoting)
}

// Finish turns a reconcile's error into its result. Losing a race with another
// writer is part of normal work: it is tried again soon, and not logged.
func Finish(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}

// FinishAndReturn is [Finish] for a reconcile that wants another after the first
// of some waits, where zero is no wait.
func FinishAndReturn(err error, waits ...time.Duration) (reconcile.Result, error) {
	if waits = slices.DeleteFunc(waits, func(wait time.Duration) bool { return wait == 0 }); err != nil || len(waits) == 0 {
		return Finish(err)
	}
	return reconcile.Result{RequeueAfter: slices.Min(waits)}, nil
}

// CallingOut returns the options of a controller that waits on outside systems. It has
// many workers, so that one system that hangs does not hold up the others.
func CallingOut() controller.Options { return controller.Options{MaxConcurrentReconciles: 256} }

// Edited passes what people change, an object's spec or labels, and not its status.
var Edited = predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
