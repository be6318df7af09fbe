// Package signatures verifies the images of releases for the gates that ask, and records
// the verdicts in each Bundle's status. Gates read that record, and never a registry.
package signatures

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/remote/registry"
	"github.com/sluice-cd/sluice/internal/remote/signature"
)

// Reconciler looks after the signatures of each Pipeline's Bundles.
type Reconciler struct {
	Store    *store.Store
	Secrets  *control.Secrets
	Outbound outbound.Policy
	Clock    clock.WithDelayedExecution

	alarms   *control.Alarms[reconcile.Request]
	registry *registry.Client
	// looks holds the last [look] for each [question]. Losing one costs another.
	looks *lru.Cache
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms, r.registry, r.looks = control.NewAlarms[reconcile.Request](r.Clock), registry.NewClient(r.Outbound, r.Clock), lru.New(looksKept)
	cache, namespaces := mgr.GetCache(), r.Store.PolicyNamespaces
	governed := trigger.Governed(cache, namespaces)
	keysOf := func(ctx context.Context, secret client.Object) []v1alpha1.Pipeline {
		if !verifies(ctx, cache, secret.GetNamespace(), func(s *v1alpha1.Signer) bool { return s.SecretRef != nil && s.SecretRef.Name == secret.GetName() }) {
			return nil
		}
		return governed(ctx, secret)
	}
	watches := append(trigger.Rules(cache, namespaces), trigger.Secrets(cache),
		trigger.Watch{Kind: control.SecretMetadata(), Changes: predicate.ResourceVersionChangedPredicate{}, Pipelines: keysOf})
	return trigger.WatchAll(builder.ControllerManagedBy(mgr), watches...).
		Named("signatures").
		Watches(&v1alpha1.Graph{}, trigger.Pipeline(), builder.WithPredicates(control.Edited)).
		Watches(&v1alpha1.Bundle{}, trigger.Pipeline(), builder.WithPredicates(phaseChanged)).
		WatchesRawSource(r.alarms).
		WithOptions(control.CallingOut()).
		Complete(r)
}

var phaseChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.(*v1alpha1.Bundle).Status.Phase != e.ObjectNew.(*v1alpha1.Bundle).Status.Phase
}}

// verifies reports whether a namespace has a gate with such a signer, or may have.
func verifies(ctx context.Context, cache client.Reader, namespace string, such func(*v1alpha1.Signer) bool) bool {
	var gates v1alpha1.PolicyGateList
	return cache.List(ctx, &gates, client.InNamespace(namespace), client.UnsafeDisableDeepCopy) != nil ||
		slices.ContainsFunc(gates.Items, func(g v1alpha1.PolicyGate) bool { return g.Spec.Verify != nil && such(g.Spec.Verify) })
}

// Reconcile brings the records of one Pipeline's Bundles up to date, the newest first.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// A Pipeline with no such gate is spared the loading.
	if !slices.ContainsFunc(append([]string{request.Namespace}, r.Store.PolicyNamespaces...), func(namespace string) bool {
		return verifies(ctx, r.Store, namespace, func(*v1alpha1.Signer) bool { return true })
	}) {
		return reconcile.Result{}, nil
	}
	snapshot, err := r.Store.Load(ctx, request.NamespacedName)
	if err != nil || snapshot.Pipeline == nil {
		return control.Finish(err)
	}
	// A look may take minutes, and a finished release may be retried at any time.
	if stale, err := r.withdraw(ctx, snapshot); stale || err != nil {
		return control.FinishAndReturn(err, time.Millisecond)
	}
	var next time.Time
	var failures []error
	for _, release := range slices.Backward(snapshot.Releases) {
		v := &verifier{Reconciler: r, snapshot: snapshot, release: release}
		failures = append(failures, v.run(ctx))
		next = promotion.Earliest(next, v.next)
	}
	r.alarms.Set(request, next)
	return control.Finish(errors.Join(failures...))
}

// withdraw voids the records that were made with other keys than their gates have now, and reports whether there were any.
func (r *Reconciler) withdraw(ctx context.Context, snapshot *promotion.Snapshot) (stale bool, _ error) {
	keys := map[string]string{}
	for i := range snapshot.Gates {
		if g := &snapshot.Gates[i]; g.Spec.Verify != nil {
			secret, err := r.Secrets.Optional(ctx, g, g.Spec.Verify.SecretRef)
			if err != nil && !control.IsSecretNotFound(err) {
				return false, err
			}
			keys[promotion.GateID(g.Namespace, g.Name)] = hash(signature.PublicKeys(secret))
		}
	}
	outdated := func(record v1alpha1.GateSignatures) bool {
		present, known := keys[record.Gate]
		return known && record.Request != "" && record.Keys != present
	}
	for _, release := range slices.Backward(snapshot.Releases) {
		if !slices.ContainsFunc(release.Bundle.Status.Signatures, outdated) {
			continue
		}
		after := release.Bundle.DeepCopy()
		for i, record := range after.Status.Signatures {
			if outdated(record) {
				after.Status.Signatures[i].Request = ""
			}
		}
		if err := r.Store.WriteStatusQuietly(ctx, release.Bundle, after); err != nil {
			return true, err
		}
		stale = true
	}
	return stale, nil
}

// run leaves the records of gates that the release has passed as they are.
func (v *verifier) run(ctx context.Context) error {
	before := v.release.Bundle
	records := slices.Clone(before.Status.Signatures)
	for _, needed := range v.snapshot.Verifications(v.release, v.Clock.Now()) {
		record, err := v.record(ctx, needed)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(records, func(other v1alpha1.GateSignatures) bool { return other.Gate == record.Gate }); i >= 0 {
			records[i] = record
		} else {
			records = append(records, record)
		}
	}
	if equality.Semantic.DeepEqual(records, before.Status.Signatures) {
		return nil
	}
	after := before.DeepCopy()
	after.Status.Signatures = records
	// The gate may be closed even now, and want a later look.
	v.next = promotion.Earliest(v.next, v.Clock.Now().Add(soonest))
	return v.Store.WriteStatusQuietly(ctx, before, after)
}
