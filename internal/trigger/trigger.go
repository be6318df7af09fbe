// Package trigger decides when controllers run: it maps watch events to the
// Pipelines that they concern, and keeps exact timers.
package trigger

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/internal/store"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// PipelineOf returns the Pipeline that an object belongs to.
func PipelineOf(object client.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.(store.Member).PipelineName()}
}

// Pipeline asks for the Pipeline that an object belongs to, after a delay in
// which further changes are taken along. A controller that only reports uses the
// delay to spare the API server the states that pass in an instant.
func Pipeline(delay time.Duration) handler.Funcs {
	add := func(object client.Object, q queue) {
		q.AddAfter(reconcile.Request{NamespacedName: PipelineOf(object)}, delay)
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { add(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { add(e.ObjectNew, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { add(e.Object, q) },
	}
}

// Finish turns a reconcile's error into its result. Losing a race with another
// writer is part of normal work: it is tried again soon, and not logged.
func Finish(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}

// Edited passes what people change, an object's spec or labels, and not its status.
var Edited = predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
