// Package application serves the kinds that ApplicationDefinitions define, and
// installs their instances where they are placed.
package application

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/kube/placement"
	"github.com/sluice-cd/sluice/internal/tenancy/delivery"
)

// Reconciler looks after definitions and their instances.
type Reconciler struct {
	Store     *control.Client
	Opener    placement.Opener
	Deliverer *delivery.Deliverer
	Clock     clock.WithDelayedExecution
	// Namespace is Sluice's own. It holds the identities and the HelmReleases of
	// apps on the management cluster, where tenants cannot use them.
	Namespace string

	// live is uncached, since the kinds come and go.
	live      client.Client
	cache     cache.Cache
	instances controller.TypedController[instance]

	definitionAlarms  *control.Alarms[reconcile.Request]
	definitionRetries control.Retries[reconcile.Request]
	guardAlarms       *control.Alarms[reconcile.Request]
	alarms            *control.Alarms[instance]
	retries           control.Retries[instance]

	// watched holds the kinds that have a watch, and known each instance that has been reconciled.
	watched, known sync.Map
}

// instance names an app.
type instance struct {
	types.NamespacedName
	kind string
}

// Register adds the controllers to a manager.
func (r *Reconciler) Register(mgr manager.Manager) (err error) {
	r.cache = mgr.GetCache()
	r.definitionAlarms, r.definitionRetries = control.NewAlarms[reconcile.Request](r.Clock), control.NewRetries[reconcile.Request]()
	r.alarms, r.retries = control.NewAlarms[instance](r.Clock), control.NewRetries[instance]()
	r.guardAlarms = control.NewAlarms[reconcile.Request](r.Clock)
	r.live, err = client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	r.instances, err = builder.TypedControllerManagedBy[instance](mgr).
		Named("app").
		Watches(&v1alpha1.ApplicationDefinition{}, r.knownWhere(func(key instance, definition client.Object) bool {
			return key.kind == definition.(*v1alpha1.ApplicationDefinition).Spec.Kind
		})).
		Watches(&v1alpha1.Kubernetes{}, r.knownWhere(func(key instance, cluster client.Object) bool { return key.Namespace == cluster.GetNamespace() })).
		WatchesRawSource(r.alarms).
		Build(reconcile.TypedFunc[instance](r.reconcileInstance))
	err = errors.Join(err, builder.ControllerManagedBy(mgr).
		Named("appguard").
		Watches(&v1alpha1.Kubernetes{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, cluster client.Object) []reconcile.Request {
			return []reconcile.Request{guardKey(cluster.GetNamespace())}
		}), builder.WithPredicates(control.Edited)).
		WatchesRawSource(r.guardAlarms).
		Complete(reconcile.Func(r.guard)))
	return errors.Join(err, builder.ControllerManagedBy(mgr).
		For(&v1alpha1.ApplicationDefinition{}, builder.WithPredicates(control.Edited)).
		WatchesRawSource(r.definitionAlarms).
		// One at a time, so that of two definitions of a kind only one gets it.
		WithOptions(controller.Options{MaxConcurrentReconciles: 1}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), r)))
}

func (r *Reconciler) knownWhere(concerned func(instance, client.Object) bool) handler.TypedEventHandler[client.Object, instance] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []instance {
		var keys []instance
		for key := range r.known.Range {
			if concerned(key.(instance), object) {
				keys = append(keys, key.(instance))
			}
		}
		return keys
	})
}

func metadataOf(kind string) client.Object {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.AppsGroupVersion.String(), Kind: kind}}
}

// watch starts reconciling the instances of a kind.
func (r *Reconciler) watch(ctx context.Context, kind string) error {
	if _, ok := r.watched.Load(kind); ok {
		return nil
	}
	// Made here rather than by the source, which would do so in the background, perhaps after unwatch.
	informer, err := r.cache.GetInformer(ctx, metadataOf(kind), cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	itself := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []instance {
		return []instance{{client.ObjectKeyFromObject(object), kind}}
	})
	edits := &source.TypedInformer[client.Object, instance]{Informer: informer, Handler: itself, Predicates: []predicate.Predicate{control.Edited}}
	if err := r.instances.Watch(edits); err != nil {
		return err
	}
	r.watched.Store(kind, true)
	return nil
}

func (r *Reconciler) unwatch(ctx context.Context, kind string) error {
	if _, ok := r.watched.LoadAndDelete(kind); !ok {
		return nil
	}
	return r.cache.RemoveInformer(ctx, metadataOf(kind))
}
