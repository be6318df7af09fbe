// Package store reads and writes Sluice's own objects in the Kubernetes API.
// Reads work the same through a controller's cache and straight from the server.
package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// Member is an object that belongs to one Pipeline.
type Member interface {
	client.Object
	PipelineName() string
}

// NewScheme returns a scheme with the built-in kinds and Sluice's.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

// Index lets a cache select the objects of one Pipeline, as the server can.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	for _, kind := range []Member{&v1alpha1.Bundle{}, &v1alpha1.Graph{}, &v1alpha1.PromotionStep{}, &v1alpha1.PolicyGateInstance{}} {
		err := indexer.IndexField(ctx, kind, v1alpha1.FieldPipeline, func(object client.Object) []string {
			return []string{object.(Member).PipelineName()}
		})
		if err != nil {
			return fmt.Errorf("indexing %T: %w", kind, err)
		}
	}
	return nil
}

// Load reads a Pipeline and all that belongs to it. A Pipeline that does not
// exist is no error, since its Bundles may.
func Load(ctx context.Context, reader client.Reader, name types.NamespacedName) (*promotion.Snapshot, error) {
	var (
		bundles v1alpha1.BundleList
		graphs  v1alpha1.GraphList
		steps   v1alpha1.PromotionStepList
		gates   v1alpha1.PolicyGateInstanceList
	)
	for _, list := range []client.ObjectList{&bundles, &graphs, &steps, &gates} {
		err := reader.List(ctx, list, client.InNamespace(name.Namespace), client.MatchingFields{v1alpha1.FieldPipeline: name.Name})
		if err != nil {
			return nil, fmt.Errorf("reading the releases of Pipeline %s: %w", name, err)
		}
	}
	snapshot := &promotion.Snapshot{Name: name, Releases: promotion.Group(bundles.Items, graphs.Items, steps.Items, gates.Items)}
	return refresh(ctx, reader, snapshot)
}

// refresh returns a snapshot with the same releases, and with what people edit,
// the Pipeline and the gates, read again.
func refresh(ctx context.Context, reader client.Reader, old *promotion.Snapshot) (*promotion.Snapshot, error) {
	snapshot := *old
	snapshot.Pipeline = &v1alpha1.Pipeline{}
	err := reader.Get(ctx, snapshot.Name, snapshot.Pipeline)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Pipeline %s: %w", snapshot.Name, err)
	}
	if err != nil || snapshot.Pipeline.DeletionTimestamp != nil {
		snapshot.Pipeline = nil
	}

	var gates v1alpha1.PolicyGateList
	if err := reader.List(ctx, &gates, client.InNamespace(snapshot.Name.Namespace)); err != nil {
		return nil, fmt.Errorf("reading the gates of Pipeline %s: %w", snapshot.Name, err)
	}
	snapshot.Gates = gates.Items
	slices.SortFunc(snapshot.Gates, func(a, b v1alpha1.PolicyGate) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return &snapshot, nil
}
