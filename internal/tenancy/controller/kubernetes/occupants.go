package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/store"
)

// occupants are what the tenant has placed on a cluster.
type occupants struct {
	// apps uninstall themselves from a cluster that is being deleted.
	apps []*tenancy.App
	// definitions has those of the apps, by kind.
	definitions map[string]*v1alpha1.ApplicationDefinition
	// promoted is what Pipelines have applied, by its owner's mark.
	promoted map[string][]v1alpha1.ObjectReference
}

func (p *pass) occupants(ctx context.Context) (occupants, error) {
	found := occupants{promoted: map[string][]v1alpha1.ObjectReference{}}
	if p.cluster.Status.Endpoint == "" {
		// The cluster has never answered.
		return found, nil
	}
	apps, err := store.Apps(ctx, p.Store.Live, p.cluster.Namespace)
	if err != nil {
		return found, err
	}
	found.apps = slices.DeleteFunc(apps, func(app *tenancy.App) bool {
		return app.Status.ClusterUID != p.cluster.UID || !app.Installed()
	})
	if found.definitions, err = store.Definitions(ctx, p.Store); err != nil {
		return found, err
	}

	var ledgers v1alpha1.LedgerList
	if err := p.Store.List(ctx, &ledgers, client.InNamespace(p.cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return found, fmt.Errorf("listing Ledgers: %w", err)
	}
	for i := range ledgers.Items {
		spec, applied := &ledgers.Items[i].Spec, &ledgers.Items[i].Record.Applied
		if spec.Destination.Placement != p.cluster.Name || len(applied.Inventory) == 0 || applied.Keep {
			continue
		}
		// Whoever deleted a Pipeline has chosen to leave what it applied.
		err := p.Store.Get(ctx, client.ObjectKey{Namespace: p.cluster.Namespace, Name: spec.Pipeline}, &v1alpha1.Pipeline{})
		if err == nil {
			found.promoted[applied.Owner] = applier.Union(found.promoted[applied.Owner], applied.Inventory)
		} else if client.IgnoreNotFound(err) != nil {
			return found, err
		}
	}
	return found, nil
}

// names is for what regular users read, so hidden apps get one word between them.
func (o occupants) names() []string {
	var names []string
	for _, app := range o.apps {
		if definition := o.definitions[app.Kind]; definition != nil && !tenancy.Hidden(definition) {
			names = append(names, app.Kind+" "+app.Name)
		}
	}
	if len(names) < len(o.apps) {
		names = append(names, "apps")
	}
	for _, owner := range slices.Sorted(maps.Keys(o.promoted)) {
		names = append(names, "environment "+owner)
	}
	return names
}

// prunePromotions acts with the tenant's identity, as the promotions did.
func (p *pass) prunePromotions(ctx context.Context, left occupants) error {
	for _, owner := range slices.Sorted(maps.Keys(left.promoted)) {
		_, err := p.target.Tenant.Prune(ctx, owner, applier.Refs(left.promoted[owner]), nil)
		// An inventory is stored ahead of the apply, so it can name what the tenant was never allowed to make.
		if _, refused := errors.AsType[*kube.ForbiddenError](err); err != nil && (!refused || !p.cluster.Status.ManagedDataplane) {
			return err
		}
	}
	return nil
}
