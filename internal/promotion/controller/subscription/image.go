package subscription

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

func (r *Reconciler) imageFeed(s *v1alpha1.Subscription) (feed, error) {
	spec := s.Spec.Image
	selection, err := registry.NewSelection(spec)
	meaning := []any{registry.Name(spec.Registry), string(spec.Strategy), spec.TagFilter, spec.Semver}
	for _, other := range spec.With {
		meaning = append(meaning, registry.Name(other))
	}
	return feed{
		noun: "tag", id: hash(meaning...), selection: selection,
		open: func(ctx context.Context, secret map[string][]byte) (registry.Source, error) {
			return r.registry.Open(ctx, s.Namespace, spec.Registry, secret, spec.With...)
		},
		bundle: func(release registry.Release) (v1alpha1.BundleSpec, []any) {
			images := []v1alpha1.Image{{Repository: registry.Name(spec.Registry), Tag: release.Tag, Digest: release.Digest}}
			identity := []any{images[0].Repository, release.Tag, release.Digest, release.Cursor.Moves}
			for i, digest := range release.With {
				images = append(images, v1alpha1.Image{Repository: registry.Name(spec.With[i]), Tag: release.Tag, Digest: digest})
				identity = append(identity, images[i+1].Repository, digest)
			}
			return v1alpha1.BundleSpec{Type: v1alpha1.BundleImage, Images: images}, identity
		},
	}, err
}
