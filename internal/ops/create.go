package ops

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// BundleRequest asks for a release.
type BundleRequest struct {
	Namespace string
	// Name is made from the Pipeline and the version if it is empty.
	Name   string
	Labels map[string]string
	Spec   v1alpha1.BundleSpec
}

// ParseImages reads image references for a Bundle. Each needs a tag or a digest.
func ParseImages(references []string) ([]v1alpha1.Image, error) {
	var images []v1alpha1.Image
	seen := map[string]string{}
	for _, reference := range references {
		ref, err := image.Parse(reference)
		if err != nil {
			return nil, invalid("%v", err)
		}
		if ref.Tag == "" && ref.Digest == "" {
			return nil, invalid("image %q needs a tag or a digest, as in %s:1.2.3", reference, reference)
		}
		if earlier, twice := seen[ref.Name()]; twice {
			return nil, invalid("images %q and %q are of one repository; a Bundle has one version of each", earlier, reference)
		}
		seen[ref.Name()] = reference
		images = append(images, v1alpha1.Image(ref))
	}
	return images, nil
}

// CreateBundle starts a release through a Pipeline that exists. The Bundle is
// deleted along with the Pipeline. A name that is taken is an error, so that
// nobody takes an earlier release's verdict for their own.
func (s *Service) CreateBundle(ctx context.Context, request BundleRequest) (Bundle, error) {
	pipeline, err := s.pipeline(ctx, types.NamespacedName{Namespace: request.Namespace, Name: request.Spec.Pipeline})
	if err != nil {
		return Bundle{}, err
	}
	if err := checkEnvironment(pipeline, request.Spec.Intent.TargetEnvironment); err != nil {
		return Bundle{}, err
	}
	labels := map[string]string{v1alpha1.LabelPipeline: pipeline.Name}
	maps.Copy(labels, request.Labels)
	if labels[v1alpha1.LabelPipeline] != pipeline.Name {
		return Bundle{}, invalid("the label %s is Sluice's, and always names the Pipeline", v1alpha1.LabelPipeline)
	}

	bundle := &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       request.Namespace,
			Name:            request.Name,
			Labels:          labels,
			OwnerReferences: []metav1.OwnerReference{promotion.OwnedBy(pipeline, "Pipeline")},
		},
		Spec: request.Spec,
	}
	if bundle.Name == "" {
		bundle.GenerateName = namePrefix(&request.Spec)
	}
	if err := s.client.Create(ctx, bundle); apierrors.IsAlreadyExists(err) {
		return Bundle{}, fmt.Errorf("%w; a Bundle cannot be changed, so choose another name or none", err)
	} else if err != nil {
		return Bundle{}, fmt.Errorf("creating the Bundle: %w", err)
	}
	return newBundle(bundle), nil
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// namePrefix is cut to length by the API server, which adds a random ending.
func namePrefix(spec *v1alpha1.BundleSpec) string {
	return spec.Pipeline + notInNames.ReplaceAllString("-"+strings.ToLower(spec.Version())+"-", "-")
}
