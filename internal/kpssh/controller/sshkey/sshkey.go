// Package sshkey keeps a Secret for as long as a claimed host needs its key. Without
// the key, leave could not run, and the machine would go on running a kubelet.
package sshkey

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/internal/kube/control"
)

// Register adds the controller to a manager whose cache holds one pool's hosts and Secrets.
func Register(m manager.Manager) error {
	keyOf := func(_ context.Context, host client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: host.GetNamespace(), Name: host.(*v1beta1.SSHHost).Spec.SSHKeySecretRef.Name}}}
	}
	return builder.ControllerManagedBy(m).
		Named("sshkey").
		For(control.SecretMetadata()).
		Watches(&v1beta1.SSHHost{}, handler.EnqueueRequestsFromMapFunc(keyOf)).
		Complete(reconciler{m.GetClient()})
}

type reconciler struct{ client.Client }

// Reconcile adds a Secret's finalizer, or removes it.
func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	before := control.SecretMetadata()
	if err := r.Get(ctx, request.NamespacedName, before); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var hosts v1beta1.SSHHostList
	if err := r.List(ctx, &hosts, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	needed := slices.ContainsFunc(hosts.Items, func(host v1beta1.SSHHost) bool {
		return host.Status.ClaimRef != nil && host.Spec.SSHKeySecretRef.Name == request.Name
	})
	secret, change := before.DeepCopy(), controllerutil.RemoveFinalizer
	if needed {
		change = controllerutil.AddFinalizer
	}
	// An object that is being deleted takes no new finalizer.
	if needed && secret.DeletionTimestamp != nil || !change(secret, v1beta1.FinalizerRelease) {
		return reconcile.Result{}, nil
	}
	return control.Finish(client.IgnoreNotFound(r.Patch(ctx, secret, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))))
}
