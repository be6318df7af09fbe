package kubernetes

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
)

// Register adds the controllers to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms, r.retries = control.NewAlarms[reconcile.Request](r.Clock), control.NewRetries[reconcile.Request]()
	edited := builder.WithPredicates(control.Edited)
	g := &guard{Reconciler: r, alarms: control.NewAlarms[reconcile.Request](r.Clock)}
	return errors.Join(
		builder.ControllerManagedBy(mgr).
			For(&v1alpha1.Kubernetes{}, edited).
			Watches(&v1alpha1.IsolationProfile{}, r.clustersWhere(always)).
			Watches(&v1alpha1.ComponentProfile{}, r.clustersWhere(always)).
			Watches(&v1alpha1.TenantMeshLink{}, r.clustersWhere(isNeighbour), edited).
			Watches(&corev1.Service{}, r.clustersWhere(r.mayReach)).
			Watches(control.SecretMetadata(), r.clustersWhere(usesSecret)).
			WatchesRawSource(r.alarms).
			Complete(r),
		builder.ControllerManagedBy(mgr).
			Named("isolationprofile").
			Watches(&v1alpha1.IsolationProfile{}, handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
				return []reconcile.Request{{}}
			})).
			WatchesRawSource(g.alarms).
			Complete(g),
	)
}

// concern reports whether a change to an object may matter to a cluster.
type concern func(ctx context.Context, cluster *v1alpha1.Kubernetes, object client.Object) bool

func (r *Reconciler) clustersWhere(concerned concern) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		var clusters v1alpha1.KubernetesList
		if err := r.Store.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Listing tenant clusters")
		}
		var requests []reconcile.Request
		for i := range clusters.Items {
			if cluster := &clusters.Items[i]; concerned(ctx, cluster, object) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cluster)})
			}
		}
		return requests
	})
}

func always(context.Context, *v1alpha1.Kubernetes, client.Object) bool { return true }

func isNeighbour(_ context.Context, cluster *v1alpha1.Kubernetes, object client.Object) bool {
	return cluster.Namespace == object.GetNamespace()
}

func usesSecret(_ context.Context, cluster *v1alpha1.Kubernetes, secret client.Object) bool {
	name, ref := secret.GetName(), cluster.Spec.KubeconfigSecretRef
	if secret.GetNamespace() == cluster.Namespace {
		return name == cluster.AdminSecret() || name == cluster.ViewerSecret() || ref != nil && name == ref.Name
	}
	return (name == v1alpha1.AccessSecret || name == cluster.AdminSecret()) && secret.GetNamespace() == cluster.MachineryNamespace()
}

func (r *Reconciler) mayReach(ctx context.Context, cluster *v1alpha1.Kubernetes, service client.Object) bool {
	if cluster.Status.Provisioner != v1alpha1.ProvisionerKamaji {
		return false
	}
	if namespace := service.GetNamespace(); namespace == cluster.Namespace || namespace == cluster.MachineryNamespace() || service.GetLabels()[v1alpha1.LabelShared] != "" {
		return true
	}
	var profile v1alpha1.IsolationProfile
	if r.Store.Get(ctx, client.ObjectKey{Name: cluster.Spec.IsolationProfile}, &profile, client.UnsafeDisableDeepCopy) != nil {
		return false
	}
	return slices.ContainsFunc(profile.Spec.Network.PlatformEgress, func(entry string) bool {
		return strings.HasPrefix(entry, client.ObjectKeyFromObject(service).String()+":")
	})
}
