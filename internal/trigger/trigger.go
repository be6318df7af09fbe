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
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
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

// Selector finds the Pipelines that an object concerns.
type Selector func(ctx context.Context, object client.Object) []v1alpha1.Pipeline

// Handler asks for each Pipeline that the selector finds.
func (s Selector) Handler() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		var requests []reconcile.Request
		for _, pipeline := range s(ctx, object) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&pipeline)})
		}
		return requests
	})
}

// Owning finds the Pipeline that an object belongs to.
func Owning(cache client.Reader) Selector {
	return func(ctx context.Context, object client.Object) []v1alpha1.Pipeline {
		var pipeline v1alpha1.Pipeline
		if cache.Get(ctx, PipelineOf(object), &pipeline, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return []v1alpha1.Pipeline{pipeline}
	}
}

// GatedBy finds the Pipelines that a PolicyGate may apply to.
func GatedBy(cache client.Reader) Selector {
	return func(ctx context.Context, gate client.Object) []v1alpha1.Pipeline {
		return pipelines(ctx, cache, client.InNamespace(gate.GetNamespace()))
	}
}

// UsingSecret finds the Pipelines that name a Secret.
func UsingSecret(cache client.Reader) Selector {
	return func(ctx context.Context, secret client.Object) []v1alpha1.Pipeline {
		var users []v1alpha1.Pipeline
		for _, pipeline := range pipelines(ctx, cache, client.InNamespace(secret.GetNamespace())) {
			if ref := pipeline.Spec.Git.SecretRef; ref != nil && ref.Name == secret.GetName() {
				users = append(users, pipeline)
			}
		}
		return users
	}
}

// pipelines lists Pipelines that the caller must not change.
func pipelines(ctx context.Context, cache client.Reader, options ...client.ListOption) []v1alpha1.Pipeline {
	var list v1alpha1.PipelineList
	if err := cache.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Listing Pipelines")
	}
	return list.Items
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
