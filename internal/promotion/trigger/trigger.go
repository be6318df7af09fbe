// Package trigger decides when controllers run: it maps watch events to the
// Pipelines that they concern.
package trigger

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

// PipelineOf returns the Pipeline that an object belongs to.
func PipelineOf(object client.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.(store.Member).PipelineName()}
}

// Pipeline asks for the Pipeline that an object belongs to.
func Pipeline() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: PipelineOf(object)}}
	})
}

// Deleted passes only deletions.
var Deleted = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	UpdateFunc: func(event.UpdateEvent) bool { return false },
}

// NotSwept leaves out a Graph's deletion after its Bundle's, and a step's or an instance's after its
// Graph's, since the first was the news. An unfinished step's still counts: its lane must let go of it.
func NotSwept(cache client.Reader) predicate.Predicate {
	return predicate.Funcs{DeleteFunc: func(e event.DeleteEvent) bool {
		var of v1alpha1.BundleReference
		var first client.Object = &v1alpha1.Graph{}
		switch object := e.Object.(type) {
		case *v1alpha1.Graph:
			of, first = object.Spec.BundleReference, &v1alpha1.Bundle{}
		case *v1alpha1.PolicyGateInstance:
			of = object.Spec.BundleReference
		case *v1alpha1.PromotionStep:
			if of = object.Spec.BundleReference; !object.Phase().Finished() {
				return true
			}
		}
		key := client.ObjectKey{Namespace: e.Object.GetNamespace(), Name: of.Bundle}
		return !apierrors.IsNotFound(cache.Get(context.Background(), key, first, client.UnsafeDisableDeepCopy))
	}}
}

// JustBegun reports whether an object is a PromotionStep with no news but that it
// exists or is writing.
func JustBegun(object client.Object) bool {
	step, ok := object.(*v1alpha1.PromotionStep)
	return ok && (condition.Of(step).Reason == "" || condition.Of(step).Reason == promotion.ReasonPromoting)
}

// Found passes a Ledger that knows what no PromotionStep tells: it is new, has found
// a commit in Git, or has other holds, which also reach the environments after it.
var Found = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := ledger.Record(e.ObjectOld.(*v1alpha1.Ledger).Record), ledger.Record(e.ObjectNew.(*v1alpha1.Ledger).Record)
	found := func(e *ledger.Entry) bool { return e.Found }
	return !equality.Semantic.DeepEqual(before.Holds, after.Holds) || !equality.Semantic.DeepEqual(before.Last(found), after.Last(found))
}}
