package store

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/pace"
)

// Store is the controllers' way to promotion's objects.
type Store struct {
	*control.Client
	// PolicyNamespaces hold the organisation's gates.
	PolicyNamespaces []string
	Pace             pace.Pace

	// shelves, writer and unpacked are nil without [Store.Share].
	shelves  *shelves
	writer   *writer
	unpacked *unpacked
	// kept holds a [kept] for each Pipeline's name.
	kept sync.Map

	gates   sharedRead[v1alpha1.PolicyGateList]
	windows sharedRead[v1alpha1.ChangeWindowList]
}

// Load reads a Pipeline and all that belongs to it from the cache. A Pipeline that
// does not exist is no error, since its Bundles may. The snapshot and its own slices
// are the caller's. The releases and the objects are shared, and must not be changed.
func (s *Store) Load(ctx context.Context, pipeline types.NamespacedName) (*promotion.Snapshot, error) {
	snapshot, err := s.Glance(ctx, pipeline)
	if err == nil && snapshot.Pipeline != nil {
		r := policyReader{from: s.Client, namespace: pipeline.Namespace}
		snapshot.Policy, err = r.read(ctx, s.PolicyNamespaces)
	}
	if err != nil || s.shelves == nil {
		return snapshot, err
	}
	return snapshot, s.unpacked.unpack(snapshot)
}

// Glance is a cheaper [Store.Load], with no policy, whose Ledgers may lack all but their last entries.
// It can show that there is nothing to do. Nothing may be written on the strength of it.
func (s *Store) Glance(ctx context.Context, pipeline types.NamespacedName) (*promotion.Snapshot, error) {
	if s.shelves != nil {
		return s.loadShared(ctx, pipeline)
	}
	return loadCopies(ctx, s.Client, pipeline)
}
