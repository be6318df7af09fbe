package store

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// maxEventNote is the longest note that the API server accepts in an Event.
const maxEventNote = 1024

// Reporter is an object with Sluice's conditions.
type Reporter interface {
	client.Object
	condition.Object
}

// Store is the controllers' way to Sluice's objects.
type Store struct {
	// Client reads from a cache that has seen this process's own writes.
	client.Client
	// Live reads from the API server.
	Live   client.Reader
	Events events.EventRecorder
	// PolicyNamespaces hold the organisation's gates.
	PolicyNamespaces []string
	Pace             Pace

	policyReads    singleflight.Group
	policyReadings atomic.Int64
}

// Load reads a Pipeline and all that belongs to it from the cache. A Pipeline that
// does not exist is no error, since its Bundles may.
func (s *Store) Load(ctx context.Context, pipeline types.NamespacedName) (*promotion.Snapshot, error) {
	m, err := readMembers(ctx, s.Client, pipeline)
	if err != nil {
		return nil, err
	}
	snapshot := m.snapshot(pipeline)
	if snapshot.Pipeline, err = readPipeline(ctx, s.Client, pipeline); err != nil || snapshot.Pipeline == nil {
		return snapshot, err
	}
	snapshot.Policy, err = policyReader{rules: s.Client, facts: s.Client}.read(ctx, pipeline.Namespace, s.PolicyNamespaces)
	return snapshot, err
}

// Remove deletes an object, unless it has changed since it was read.
func (s *Store) Remove(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(s.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}))
}

// WriteStatusQuietly stores after's status if it differs from before's. It fails
// with a conflict if the object has changed since it was read.
func (s *Store) WriteStatusQuietly(ctx context.Context, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	if err := s.Status().Update(ctx, after); err != nil {
		return fmt.Errorf("writing the status of %s: %w", after.GetName(), err)
	}
	return nil
}

// WriteStatus is [Store.WriteStatusQuietly] with an Event when the object becomes
// ready, stalls or ends.
func (s *Store) WriteStatus(ctx context.Context, before, after Reporter) error {
	if err := s.WriteStatusQuietly(ctx, before, after); err != nil {
		return err
	}
	was, is := condition.Of(before), condition.Of(after)
	if is.State == condition.Working || is.State == condition.Waiting || is.State == was.State && is.Reason == was.Reason {
		return nil
	}
	severity := corev1.EventTypeNormal
	if is.State == condition.Stalled {
		severity = corev1.EventTypeWarning
	}
	s.Events.Eventf(after, nil, severity, is.Reason, "Reconcile", "%s", condition.Clip(is.Message, maxEventNote))
	return nil
}
