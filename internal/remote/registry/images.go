package registry

import (
	"context"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// parallelRequests is how many manifests one look asks for at once.
const parallelRequests = 4

// Image is a tag and what it points at.
type Image struct {
	Tag string
	// Digest is that of the index, for an image of several platforms.
	Digest string
	// With are the digests that the tag has in the further repositories, each empty if it has none.
	With []string
	// BuiltAt is known for the strategy newest only, to the microsecond.
	BuiltAt time.Time

	// key is the part of the tag that is sorted, and version that part as one, or nil.
	key     string
	version *semver.Version
}

// digests returns what the tag has in each repository, the watched one first.
func (i Image) digests() []string { return append([]string{i.Digest}, i.With...) }

func (i Image) prerelease() bool { return i.version != nil && i.version.Prerelease() != "" }

func (r *Repository) names() []string {
	names := []string{r.address}
	for _, other := range r.with {
		names = append(names, other.address)
	}
	return names
}

func (r *Repository) date(ctx context.Context, images []Image) ([]Image, error) {
	return describeAll(ctx, images, func(ctx context.Context, image Image) (Image, error) { return r.describe(ctx, image, true) })
}

func (r *Repository) resolve(ctx context.Context, images []Image) ([]Image, error) {
	return describeAll(ctx, images, func(ctx context.Context, image Image) (_ Image, err error) {
		if image.Digest == "" {
			if image, err = r.describe(ctx, image, false); err != nil {
				return image, err
			}
		}
		for _, other := range r.with {
			beside, err := other.describe(ctx, Image{Tag: image.Tag}, false)
			if err != nil && explain(err).Reason != outbound.ReasonNotFound {
				return image, about("image.with "+other.address, err)
			}
			image.With = append(image.With, beside.Digest)
		}
		return image, nil
	})
}

// describeAll drops the tags that have gone since they were listed.
func describeAll(ctx context.Context, images []Image, describe func(context.Context, Image) (Image, error)) ([]Image, error) {
	described := make([]Image, len(images))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i := range images {
		group.Go(func() error {
			image, err := describe(ctx, images[i])
			if err == nil {
				described[i] = image
			} else if failure := explain(err); failure.Reason != outbound.ReasonNotFound {
				return failure
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(described, func(image Image) bool { return image.Tag == "" }), nil
}

func (r *Repository) describe(ctx context.Context, image Image, dated bool) (Image, error) {
	digest, err := r.digestOf(ctx, image.Tag)
	if err != nil {
		return image, err
	}
	image.Digest = digest.String()
	if !dated {
		return image, nil
	}
	key := r.tenant + "/" + image.Digest
	if at, ok := r.client.built.Get(key); ok {
		image.BuiltAt = at.(time.Time)
		return image, nil
	}
	build, err := r.build(ctx, r.name.Digest(image.Digest))
	if err == nil {
		image.BuiltAt = build.created.Truncate(time.Microsecond)
		r.client.built.Add(key, image.BuiltAt)
	}
	return image, err
}

// digestOf tries HEAD first, which does not count against the pull limits of public
// registries. Not every registry gives the digest in its answer to that.
func (r *Repository) digestOf(ctx context.Context, tag string) (v1.Hash, error) {
	head, err := r.puller.Head(ctx, r.name.Tag(tag))
	if err == nil {
		return head.Digest, nil
	} else if explain(err).Reason != outbound.ReasonBadAnswer {
		return v1.Hash{}, err
	}
	manifest, err := r.puller.Get(ctx, r.name.Tag(tag))
	if err != nil {
		return v1.Hash{}, err
	}
	return manifest.Digest, nil
}
