package control

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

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
func CallingOut() controller.Options { return FairByName(256) }

// Edited passes what people change, an object's spec or labels, and not its status.
var Edited = predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
