package registry

import (
	"context"
	"maps"
	"strings"
	"time"
	"unicode"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

const (
	labelRevision = "org.opencontainers.image.revision"
	labelAuthors  = "org.opencontainers.image.authors"
	labelCreated  = "org.opencontainers.image.created"
	// These are a Bundle's limits.
	maxRevision, maxAuthor = 128, 256
)

// build is what an artifact says of its making.
type build struct {
	// created is the zero time for an artifact that is no container image.
	created time.Time
	// labels include the annotations, which win: unlike a label, none is inherited from a base image.
	labels map[string]string
}

// Provenance returns what the labels of an image say. A Bundle cannot be changed, so a
// failure that may pass is an error. An artifact that can never be read has no provenance.
func (r *Repository) Provenance(ctx context.Context, image Image) (v1alpha1.Provenance, error) {
	return r.provenance(ctx, image.Tag, r.name.Digest(image.Digest))
}

func (r *Repository) provenance(ctx context.Context, tag string, ref name.Reference) (v1alpha1.Provenance, error) {
	b, err := r.build(ctx, ref)
	if err != nil {
		if failure := about("reading the labels of "+tag, err); failure.Temporary && failure.Reason != outbound.ReasonBadAnswer {
			return v1alpha1.Provenance{}, failure
		}
	}
	return b.provenance(), nil
}

func (b build) provenance() (p v1alpha1.Provenance) {
	line := func(label string) string {
		return strings.Join(strings.FieldsFunc(b.labels[label], func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	}
	p.Author = condition.Clip(line(labelAuthors), maxAuthor)
	if revision := line(labelRevision); len(revision) <= maxRevision {
		p.CommitSHA = revision
	}
	labelled, _ := time.Parse(time.RFC3339, line(labelCreated))
	for _, at := range []time.Time{b.created, labelled} {
		// Reproducible builds give a fixed time in 1970 or 1980, and the API has years of four digits.
		if year := at.UTC().Year(); year > 1980 && year <= 9999 {
			p.Timestamp = &metav1.Time{Time: at}
		}
	}
	return p
}

// build returns what it has read so far with an error.
func (r *Repository) build(ctx context.Context, ref name.Reference) (build, error) {
	var b build
	under := func(labels map[string]string) {
		merged := map[string]string{}
		maps.Copy(merged, labels)
		maps.Copy(merged, b.labels)
		b.labels = merged
	}
	manifest, err := r.puller.Get(ctx, ref)
	if err == nil && manifest.MediaType.IsIndex() {
		manifest, b.labels, err = r.firstPlatform(ctx, manifest)
	}
	if err != nil || !manifest.MediaType.IsImage() {
		return b, err
	}
	image, err := manifest.Image()
	if err != nil {
		return b, err
	}
	parsed, err := image.Manifest()
	if err != nil {
		return b, err
	}
	if under(parsed.Annotations); !parsed.Config.MediaType.IsConfig() {
		return b, nil
	}
	config, err := image.ConfigFile()
	if err != nil {
		return b, err
	}
	under(config.Config.Labels)
	b.created = config.Created.Time
	return b, nil
}

// firstPlatform passes over attestations. An index with nothing else comes back as it is.
// It also returns the index's annotations.
func (r *Repository) firstPlatform(ctx context.Context, index *remote.Descriptor) (*remote.Descriptor, map[string]string, error) {
	children, err := index.ImageIndex()
	if err != nil {
		return nil, nil, err
	}
	list, err := children.IndexManifest()
	if err != nil {
		return nil, nil, err
	}
	for _, child := range list.Manifests {
		if child.MediaType.IsImage() && (child.Platform == nil || child.Platform.OS != "unknown") {
			manifest, err := r.puller.Get(ctx, r.name.Digest(child.Digest.String()))
			return manifest, list.Annotations, err
		}
	}
	return index, list.Annotations, nil
}
