package store

import (
	"context"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// sharedReadTimeout bounds a read that no one caller's context may end.
const sharedReadTimeout = time.Minute

// Refresh returns a snapshot with the same releases, and with the Pipeline, the
// gates and the windows as the API server has had them at some time since the call.
func (s *Store) Refresh(ctx context.Context, old *promotion.Snapshot) (*promotion.Snapshot, error) {
	snapshot := *old
	// The server may hold each read for 0.1 s, until its cache is known to be current.
	var reads errgroup.Group
	reads.Go(func() (err error) {
		snapshot.Pipeline, err = s.livePipeline(ctx, old)
		return err
	})
	reads.Go(func() (err error) {
		snapshot.Policy, err = s.livePolicy(ctx, old.Name.Namespace)
		return err
	})
	return &snapshot, reads.Wait()
}

// livePipeline reads a Pipeline's spec and status, which grow with its environments,
// only if the snapshot's is not the present one.
func (s *Store) livePipeline(ctx context.Context, old *promotion.Snapshot) (*v1alpha1.Pipeline, error) {
	live, err := s.LiveMetadata(ctx, "Pipeline", old.Name)
	if known := old.Pipeline; err == nil && known != nil && live.UID == known.UID && live.Generation == known.Generation &&
		live.DeletionTimestamp == nil && maps.Equal(live.Labels, known.Labels) && maps.Equal(live.Annotations, known.Annotations) {
		return known, nil
	}
	return readPipeline(ctx, s.Live, old.Name)
}

// LiveMetadata asks the API server for the metadata of an object of one of Sluice's kinds. It lists
// that one name: the server answers that from its cache, just as current, and would decode the whole object for a Get.
func (s *Store) LiveMetadata(ctx context.Context, kind string, name types.NamespacedName) (*metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind + "List"}}
	if err := s.Live.List(ctx, list, client.InNamespace(name.Namespace), client.MatchingFields{metav1.ObjectNameField: name.Name}); err != nil {
		return nil, err
	}
	if len(list.Items) == 0 {
		return nil, apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource(kind).GroupResource(), name.Name)
	}
	return &list.Items[0], nil
}

// livePolicy shares one read among the promotions of a batch, which all ask at once.
// A read that began before the call may have missed a gate, so it is followed by another.
func (s *Store) livePolicy(ctx context.Context, namespace string) (promotion.Policy, error) {
	type reading struct {
		policy promotion.Policy
		number int64
	}
	read := func() (any, error) {
		number := s.policyReadings.Add(1)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sharedReadTimeout)
		defer cancel()
		policy, err := policyReader{rules: s.Live, facts: s.Client}.read(ctx, namespace, s.PolicyNamespaces)
		return reading{policy, number}, err
	}
	for earlier := s.policyReadings.Load(); ; {
		select {
		case <-ctx.Done():
			return promotion.Policy{}, ctx.Err()
		case result := <-s.policyReads.DoChan(namespace, read):
			if got := result.Val.(reading); got.number > earlier {
				return got.policy, result.Err
			}
		}
	}
}
