package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// Refresh returns a snapshot with the same releases, and with the Pipeline, the gates and the windows as
// the API server has had them at some time since the call. It fails if the Bundle had been deleted by then.
func (s *Store) Refresh(ctx context.Context, old *promotion.Snapshot, bundle *v1alpha1.Bundle) (*promotion.Snapshot, error) {
	snapshot := *old
	namespaces := gateNamespaces(old.Name.Namespace, s.PolicyNamespaces)
	gates := make([]*v1alpha1.PolicyGateList, len(namespaces))
	var windows *v1alpha1.ChangeWindowList

	// The server may hold each read for 0.1 s, until its cache is known to be current.
	var reads errgroup.Group
	reads.Go(func() error { return s.confirmBundle(ctx, bundle) })
	reads.Go(func() (err error) {
		snapshot.Pipeline, err = s.livePipeline(ctx, old)
		return err
	})
	reads.Go(func() (err error) {
		windows, err = s.windows.do(ctx, "", s.liveWindows)
		return err
	})
	for i, ns := range namespaces {
		reads.Go(func() (err error) {
			gates[i], err = s.gates.do(ctx, ns, func(ctx context.Context, list *v1alpha1.PolicyGateList) error { return s.liveGates(ctx, ns, list) })
			return err
		})
	}
	err := reads.Wait()
	if err != nil {
		return nil, err
	}

	r := policyReader{from: s.Client, namespace: old.Name.Namespace, policy: promotion.Policy{PolicyNamespaces: s.PolicyNamespaces, Windows: slices.Clone(windows.Items)}}
	for _, list := range gates {
		r.policy.Gates = append(r.policy.Gates, list.Items...)
	}
	snapshot.Policy, err = r.complete(ctx)
	return &snapshot, err
}

func (s *Store) liveGates(ctx context.Context, namespace string, list *v1alpha1.PolicyGateList) error {
	if err := s.Live.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("reading the gates of namespace %s: %w", namespace, err)
	}
	return nil
}

func (s *Store) liveWindows(ctx context.Context, list *v1alpha1.ChangeWindowList) error {
	if err := s.Live.List(ctx, list); err != nil {
		return fmt.Errorf("reading the change windows: %w", err)
	}
	return nil
}

func (s *Store) confirmBundle(ctx context.Context, bundle *v1alpha1.Bundle) error {
	live, err := s.liveMetadata(ctx, "Bundle", client.ObjectKeyFromObject(bundle))
	if err == nil && (live == nil || live.UID != bundle.UID) {
		return apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("bundles").GroupResource(), bundle.Name)
	}
	return err
}

// livePipeline reads a Pipeline's spec and status, which grow with its environments,
// only if the snapshot's is not the present one.
func (s *Store) livePipeline(ctx context.Context, old *promotion.Snapshot) (*v1alpha1.Pipeline, error) {
	live, _ := s.liveMetadata(ctx, "Pipeline", old.Name) // The whole read will say what is wrong.
	if known := old.Pipeline; live != nil && known != nil && live.UID == known.UID && live.Generation == known.Generation &&
		maps.Equal(live.Labels, known.Labels) && maps.Equal(live.Annotations, known.Annotations) {
		return known, nil
	}
	return readPipeline(ctx, s.Live, old.Name)
}

// liveMetadata asks the API server about an object of one of Sluice's kinds, and returns nil if it is gone or going. It lists
// that one name: the server answers that from its cache, just as current, and would decode the whole object for a Get.
func (s *Store) liveMetadata(ctx context.Context, kind string, name types.NamespacedName) (*metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind + "List"}}
	err := s.Live.List(ctx, list, client.InNamespace(name.Namespace), client.MatchingFields{metav1.ObjectNameField: name.Name})
	if err != nil || len(list.Items) == 0 || list.Items[0].DeletionTimestamp != nil {
		return nil, err
	}
	return &list.Items[0], nil
}
