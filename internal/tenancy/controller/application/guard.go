package application

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/store"
)

func guardKey(tenant string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: tenant}}
}

func guarded(cluster *v1alpha1.Kubernetes) bool {
	return cluster.Labels[v1alpha1.LabelGuarded] == "true"
}

// guard keeps [v1alpha1.LabelGuarded] on those of a tenant's clusters that have a
// protected app. Such an app is not installed until the label is there.
func (r *Reconciler) guard(ctx context.Context, tenant reconcile.Request) (reconcile.Result, error) {
	var clusters v1alpha1.KubernetesList
	if err := r.Store.List(ctx, &clusters, client.InNamespace(tenant.Name)); err != nil || len(clusters.Items) == 0 {
		return reconcile.Result{}, err
	}
	definitions, err := store.Definitions(ctx, r.Store)
	if err != nil {
		return reconcile.Result{}, err
	}
	apps, err := store.Apps(ctx, r.live, tenant.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		wanted := slices.ContainsFunc(apps, func(app *tenancy.App) bool {
			definition := definitions[app.Kind]
			return definition != nil && app.Protected(definition) && app.Placement(definition) == cluster.Name && tenancy.Admits(definition, cluster) == nil
		})
		if wanted == guarded(cluster) {
			continue
		}
		before := client.MergeFromWithOptions(cluster.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if delete(cluster.Labels, v1alpha1.LabelGuarded); wanted {
			metav1.SetMetaDataLabel(&cluster.ObjectMeta, v1alpha1.LabelGuarded, "true")
		}
		if err := r.live.Patch(ctx, cluster, before); err != nil {
			return control.Finish(err)
		}
	}
	return reconcile.Result{}, nil
}
