package registry

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// What may be attached to one image. To read only a part could hide an attestation from a gate.
const (
	maxAttachments     = 100
	maxAttachmentBytes = 64 << 20
)

// Attachment is a layer of an artifact that refers to an image, such as a signature.
type Attachment struct {
	MediaType string
	// Annotations are the layer's, over those of its manifest.
	Annotations map[string]string
	Data        []byte
}

// Digest returns what a tag points at, or "" if there is no such tag.
func (r *Repository) Digest(ctx context.Context, tag string) (string, error) {
	digest, err := r.digestOf(ctx, tag)
	if err != nil {
		return "", unlessMissing(err)
	}
	return digest.String(), nil
}

// Attachments returns the layers that wanted accepts, which it is shown without their data. They are those
// of the artifacts that refer to a digest, and of the tags that are made of it and a suffix.
func (r *Repository) Attachments(ctx context.Context, digest string, suffixes []string, wanted func(Attachment) bool) ([]Attachment, error) {
	manifests, err := r.referrers(ctx, digest)
	if err != nil {
		return nil, explain(err)
	}
	for _, suffix := range suffixes {
		manifests = append(manifests, r.name.Tag(strings.Replace(digest, ":", "-", 1)+suffix))
	}
	var all []Attachment
	size := 0
	for _, ref := range manifests {
		layers, err := r.layersOf(ctx, ref)
		if err != nil {
			return nil, err
		}
		for _, layer := range layers {
			a := Attachment{MediaType: string(layer.MediaType), Annotations: layer.Annotations}
			if !wanted(a) {
				continue
			}
			if a.Data, err = r.blob(ctx, layer.Digest); err != nil {
				return nil, explain(err)
			}
			if all, size = append(all, a), size+len(a.Data); len(all) > maxAttachments || size > maxAttachmentBytes {
				return nil, errTooManyAttachments
			}
		}
	}
	return all, nil
}

var errTooManyAttachments = fail(outbound.ReasonBadAnswer, "the image has more than %d signatures and attestations, or %d MiB of them", maxAttachments, maxAttachmentBytes>>20)

// referrers takes no notice of artifactType, which the index of a registry with no referrers API often has wrong.
func (r *Repository) referrers(ctx context.Context, digest string) (refs []name.Reference, _ error) {
	index, err := remote.Referrers(r.name.Digest(digest), remote.WithContext(ctx), remote.Reuse(r.puller))
	if err != nil {
		return nil, err
	}
	listed, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	if len(listed.Manifests) > maxAttachments {
		return nil, errTooManyAttachments
	}
	for _, manifest := range listed.Manifests {
		refs = append(refs, r.name.Digest(manifest.Digest.String()))
	}
	return refs, nil
}

// layersOf returns none for a manifest that does not exist.
func (r *Repository) layersOf(ctx context.Context, ref name.Reference) ([]v1.Descriptor, error) {
	got, err := r.puller.Get(ctx, ref)
	if err != nil {
		return nil, unlessMissing(err)
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(got.Manifest))
	if err != nil {
		return nil, explain(err)
	}
	for i := range manifest.Layers {
		manifest.Layers[i].Annotations = labels.Merge(manifest.Annotations, manifest.Layers[i].Annotations)
	}
	return manifest.Layers, nil
}

func (r *Repository) blob(ctx context.Context, digest v1.Hash) ([]byte, error) {
	layer, err := r.puller.Layer(ctx, r.name.Digest(digest.String()))
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	return io.ReadAll(content)
}

func unlessMissing(err error) error {
	if failure := explain(err); failure.Reason != outbound.ReasonNotFound {
		return failure
	}
	return nil
}
