package ledger

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
)

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) (err error) {
	kind, codecs := v1alpha1.GroupVersion.WithKind("Ledger"), serializer.NewCodecFactory(mgr.GetScheme())
	if r.api, err = apiutil.RESTClientForGVK(kind, true, false, mgr.GetConfig(), codecs, mgr.GetHTTPClient()); err != nil {
		return err
	}
	owning, secrets := trigger.Owning(mgr.GetCache()), trigger.Secrets(mgr.GetCache())
	log := mgr.GetLogger().WithValues("controller", "ledger")
	return builder.TypedControllerManagedBy[task](mgr).
		Named("ledger").
		Watches(&v1alpha1.Pipeline{}, tasksOf(owning), builder.WithPredicates(predicate.Or(control.Edited, predicate.AnnotationChangedPredicate{}))).
		Watches(secrets.Kind, tasksOf(secrets.Pipelines), builder.WithPredicates(secrets.Changes)).
		Watches(&v1alpha1.Ledger{}, tasksOf(owning), builder.WithPredicates(trigger.Deleted)).
		Watches(&v1alpha1.PromotionStep{}, tasksOf(owning), builder.WithPredicates(worthRecording)).
		WithOptions(control.Fair(control.CallingOut().MaxConcurrentReconciles, func(key task) string { return key.pipeline.Namespace })).
		WithLogConstructor(func(key *task) logr.Logger {
			if key == nil {
				return log
			}
			return log.WithValues("pipeline", key.pipeline.String(), "environment", key.environment)
		}).
		Complete(r)
}

// worthRecording passes a promotion as it writes, applies, ends, or goes with no verdict.
var worthRecording = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(e event.DeleteEvent) bool { return e.Object.(*v1alpha1.PromotionStep).Phase().Running() },
	UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := &e.ObjectOld.(*v1alpha1.PromotionStep).Status, &e.ObjectNew.(*v1alpha1.PromotionStep).Status
		return before.Commit != after.Commit || after.Commit != "" && (before.Phase.Finished() != after.Phase.Finished() ||
			before.SourceCommit != after.SourceCommit || !equality.Semantic.DeepEqual(before.Inventory, after.Inventory))
	},
}

// tasksOf asks for all tasks of the Pipelines, but for a promotion only to record its own
// environment. A renamed environment's may be any other's.
func tasksOf(pipelines trigger.Selector) handler.TypedEventHandler[client.Object, task] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (tasks []task) {
		for _, pipeline := range pipelines(ctx, object) {
			name := client.ObjectKeyFromObject(&pipeline)
			if step, ok := object.(*v1alpha1.PromotionStep); ok && pipeline.Environment(step.Spec.Environment) != nil {
				tasks = append(tasks, task{name, step.Spec.Environment, false})
				// The first environment has just read the branch, so the others are compared with it at no cost.
				if environments := pipeline.Spec.Environments; step.Spec.Environment == environments[0].Name && step.Phase().Finished() {
					for i := range environments[1:] {
						tasks = append(tasks, task{name, environments[i+1].Name, true})
					}
				}
				continue
			}
			for i := range pipeline.Spec.Environments {
				env := pipeline.Spec.Environments[i].Name
				tasks = append(tasks, task{name, env, false}, task{name, env, true})
			}
		}
		return tasks
	})
}
