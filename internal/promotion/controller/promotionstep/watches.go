package promotionstep

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
)

const (
	// workers is high because a worker spends its time in a push, and the more
	// promotions wait on one branch, the fewer pushes they need.
	workers = 1024

	// Nothing announces a corrected repository or a granted right, so a stalled
	// promotion looks again at these intervals.
	minRetry = 500 * time.Millisecond
	maxRetry = 20 * time.Second
)

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms = control.NewAlarms[lane](r.Clock)
	r.backoff = workqueue.NewTypedItemExponentialFailureRateLimiter[lane](minRetry, maxRetry)
	log := mgr.GetLogger().WithValues("controller", "promotionstep")

	cache := mgr.GetCache()
	if err := cache.IndexField(context.Background(), &v1alpha1.PromotionStep{}, openIndex, openKey); err != nil {
		return fmt.Errorf("indexing PromotionSteps: %w", err)
	}
	b := builder.TypedControllerManagedBy[lane](mgr)
	for _, watch := range append(trigger.Policy(cache, r.Store.PolicyNamespaces), trigger.Secrets(cache)) {
		lanes := openLanes(cache, watch.Pipelines, anyStep)
		switch watch.Kind.(type) {
		case *v1alpha1.Pipeline, *v1alpha1.PromotionAction, *metav1.PartialObjectMetadata:
			// These may bear on the Ledger of an environment that no release is at.
			lanes = allLanes(watch.Pipelines)
		}
		b = b.Watches(watch.Kind, lanes, builder.WithPredicates(watch.Changes))
	}
	options := control.Fair(workers, func(key lane) string { return key.pipeline.Namespace })
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[lane](minRetry, maxRetry)
	owning, others := trigger.Owning(cache), trigger.Others(cache, r.Store.PolicyNamespaces)
	return b.
		Named("promotionstep").
		Watches(others.Kind, openLanes(cache, others.Pipelines, anyStep), builder.WithPredicates(others.Changes)).
		Watches(&v1alpha1.PromotionStep{}, handler.TypedEnqueueRequestsFromMapFunc(ownLane), builder.WithPredicates(orderChanged, trigger.NotSwept(cache))).
		Watches(&v1alpha1.PromotionStep{}, openLanes(cache, owning, mayYetWrite), builder.WithPredicates(ended)).
		Watches(&v1alpha1.PolicyGateInstance{}, handler.TypedEnqueueRequestsFromMapFunc(ownLane), builder.WithPredicates(trigger.NotSwept(cache))).
		Watches(&v1alpha1.Bundle{}, openLanes(cache, owning, anyStep), builder.WithPredicates(predicate.Or(control.Edited, predicate.AnnotationChangedPredicate{}))).
		Watches(&v1alpha1.Ledger{}, allLanes(owning), builder.WithPredicates(trigger.Deleted)).
		Watches(&v1alpha1.Ledger{}, openLanes(cache, owning, mayYetWrite), builder.WithPredicates(trigger.Found)).
		WatchesRawSource(r.alarms).
		WithOptions(options).
		WithLogConstructor(func(key *lane) logr.Logger {
			if key == nil {
				return log
			}
			return log.WithValues("pipeline", key.pipeline.String(), "environment", key.environment)
		}).
		Complete(r)
}

// orderChanged passes a PromotionStep that arrives, leaves, or gives up its environment
// or its claim to it. The holder's own reports of progress need no further pass.
var orderChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.PromotionStep), e.ObjectNew.(*v1alpha1.PromotionStep)
	return before.Phase() != after.Phase() && !after.Phase().Running() || promotion.StuckUndelivered(after) && !promotion.StuckUndelivered(before)
}}

// ended passes a PromotionStep as it gets its verdict, or goes with none. Other
// environments may be waiting for that.
var ended = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(e event.DeleteEvent) bool { return e.Object.(*v1alpha1.PromotionStep).Phase().Running() },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return orderChanged.Update(e) && e.ObjectNew.(*v1alpha1.PromotionStep).Phase().Finished()
	},
}

func ownLane(_ context.Context, object client.Object) []lane {
	key := lane{pipeline: trigger.PipelineOf(object)}
	switch object := object.(type) {
	case *v1alpha1.PromotionStep:
		key.environment = object.Spec.Environment
	case *v1alpha1.PolicyGateInstance:
		key.environment = object.Spec.Environment
	}
	return []lane{key}
}

func allLanes(pipelines trigger.Selector) handler.TypedEventHandler[client.Object, lane] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []lane {
		var lanes []lane
		for _, pipeline := range pipelines(ctx, object) {
			for _, env := range pipeline.Spec.Environments {
				lanes = append(lanes, lane{client.ObjectKeyFromObject(&pipeline), env.Name})
			}
		}
		return lanes
	})
}

// openIndex has, under their Pipeline's name, the steps that a lane may still act on.
// A failed one may be retried.
const openIndex = "openIn"

func openKey(object client.Object) []string {
	if step := object.(*v1alpha1.PromotionStep); step.Phase() != v1alpha1.StepVerified && step.Phase() != v1alpha1.StepSuperseded {
		return []string{step.Spec.Pipeline}
	}
	return nil
}

func anyStep(*v1alpha1.PromotionStep) bool { return true }

// mayYetWrite leaves out a promotion that has written and awaits its verdict. It hears
// of other environments only through its gates, whose instances wake it.
func mayYetWrite(step *v1alpha1.PromotionStep) bool {
	return !step.Written() || !step.Phase().Running()
}

// openLanes asks for the lanes with an open step that the event concerns. A step that
// the cache does not have yet will wake its lane itself.
func openLanes(cache client.Reader, pipelines trigger.Selector, concerned func(*v1alpha1.PromotionStep) bool) handler.TypedEventHandler[client.Object, lane] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []lane {
		var lanes []lane
		for _, pipeline := range pipelines(ctx, object) {
			var open v1alpha1.PromotionStepList
			err := cache.List(ctx, &open, client.InNamespace(pipeline.Namespace), client.MatchingFields{openIndex: pipeline.Name}, client.UnsafeDisableDeepCopy)
			if err != nil && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Listing open PromotionSteps")
			}
			for i := range open.Items {
				if step := &open.Items[i]; concerned(step) {
					lanes = append(lanes, ownLane(ctx, step)...)
				}
			}
		}
		return lanes
	})
}
