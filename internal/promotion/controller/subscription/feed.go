package subscription

import (
	"context"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

// feed is how one type of Subscription reads a repository of tags or versions.
type feed struct {
	// noun is what people call a tag there.
	noun string
	// id is a hash of the part of the spec that gives a cursor its meaning.
	id        string
	selection *registry.Selection
	open      func(ctx context.Context, secret map[string][]byte) (registry.Source, error)
	// bundle returns a release's artifacts, and what tells it from every other.
	bundle func(registry.Release) (spec v1alpha1.BundleSpec, identity []any)
}

func (r *Reconciler) lookAtRegistry(ctx context.Context, s *v1alpha1.Subscription) (none condition.Outcome, _ error) {
	newFeed := r.imageFeed
	if s.Spec.Chart != nil {
		newFeed = r.chartFeed
	}
	f, err := newFeed(s)
	if err != nil {
		return none, err
	}
	secret, err := r.Repos.Secrets.Optional(ctx, s, s.Spec.SecretRef)
	if err != nil {
		return none, fmt.Errorf("secretRef: %w", err)
	}
	source, err := f.open(ctx, secret)
	if err != nil {
		return none, err
	}
	defer source.Close()

	cursor := ptr.Deref(s.Status.LastSeen, v1alpha1.SubscriptionCursor{})
	first := cursor.Source != f.id
	cursor.Source, cursor.Commit = f.id, ""
	look, err := f.selection.Look(ctx, source, cursor, first)
	if err != nil {
		return none, err
	}
	for _, release := range look.New {
		spec, identity := f.bundle(release)
		if spec.Provenance, err = source.Provenance(ctx, release.Image); err != nil {
			return none, err
		}
		if err := r.release(ctx, s, spec, identity...); err != nil {
			return none, err
		}
		s.Status.LastSeen = &release.Cursor
	}
	s.Status.PassedOver = look.PassedOver
	// A first look that waits for the rest of a release is still to be taken.
	if !first || look.Awaited == nil {
		s.Status.LastSeen = &look.Cursor
	}
	return describe(look, f.noun), nil
}
