package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// BundleRequest asks for a release.
type BundleRequest struct {
	Namespace string
	// Name is made from the Pipeline and the version if it is empty.
	Name   string
	Labels map[string]string
	// Spec's type follows from its artifacts if it is empty.
	Spec v1alpha1.BundleSpec
	// IdempotencyKey makes a repeated request return the Bundle that the first one
	// made, while the Pipeline keeps it. It is optional, and counts within one Pipeline.
	IdempotencyKey string
	// Shown is the [TestedSet.All] that a person has confirmed. It is optional.
	Shown string
}

// ParseImages reads image references for a Bundle. Each needs a tag or a digest.
func ParseImages(references []string) ([]v1alpha1.Image, error) {
	var images []v1alpha1.Image
	seen := map[string]string{}
	for _, reference := range references {
		ref, err := image.Parse(reference)
		if err != nil {
			return nil, access.Invalid("%v", err)
		}
		if ref.Tag == "" && ref.Digest == "" {
			return nil, access.Invalid("image %q needs a tag or a digest, as in %s:1.2.3", reference, reference)
		}
		if earlier, twice := seen[ref.Name()]; twice {
			return nil, access.Invalid("images %q and %q are of one repository; a Bundle has one version of each", earlier, reference)
		}
		seen[ref.Name()] = reference
		images = append(images, v1alpha1.Image(ref))
	}
	return images, nil
}

// ParseCharts reads charts for a Bundle, each as ADDRESS@VERSION.
func ParseCharts(references []string) ([]v1alpha1.ChartVersion, error) {
	var charts []v1alpha1.ChartVersion
	seen := map[string]string{}
	for _, reference := range references {
		ref, err := chart.Parse(reference)
		if err != nil {
			return nil, access.Invalid("%v", err)
		}
		if earlier, twice := seen[ref.Address()]; twice {
			return nil, access.Invalid("charts %q and %q are of one repository; a Bundle has one version of each", earlier, reference)
		}
		seen[ref.Address()] = reference
		charts = append(charts, v1alpha1.ChartVersion(ref))
	}
	return charts, nil
}

// ParseArtifacts reads images and charts from one list, and returns a spec with only those.
func ParseArtifacts(references []string) (spec v1alpha1.BundleSpec, err error) {
	isChart := func(reference string) bool { return strings.Contains(reference, "://") }
	if spec.Images, err = ParseImages(slices.DeleteFunc(slices.Clone(references), isChart)); err == nil {
		spec.Charts, err = ParseCharts(slices.DeleteFunc(slices.Clone(references), func(reference string) bool { return !isChart(reference) }))
	}
	return spec, err
}

// annotationKey holds the hash of the idempotency key that a Bundle was made under.
const annotationKey = "sluice.dev/idempotency-key"

// CreateBundle starts a release through a Pipeline that exists. The Bundle is
// deleted along with the Pipeline. A name that is taken is a [access.ConflictError], so
// that nobody takes an earlier release's verdict for their own; so is another spec
// under an idempotency key that has been used. An image that no environment uses is refused.
func (s *Service) CreateBundle(ctx context.Context, request BundleRequest) (Bundle, error) {
	pipeline, err := s.pipeline(ctx, types.NamespacedName{Namespace: request.Namespace, Name: request.Spec.Pipeline})
	if err != nil {
		return Bundle{}, err
	}
	leftOut, err := s.takeTested(ctx, &request)
	if err != nil {
		return Bundle{}, err
	}
	bundle, err := request.bundle(pipeline)
	if err != nil {
		return Bundle{}, err
	}
	if err := s.checkUsed(ctx, pipeline, &bundle.Spec); err != nil {
		return Bundle{}, err
	}
	by, err := access.UserName(ctx, s.client)
	if err != nil {
		return Bundle{}, err
	}
	annotate(bundle, v1alpha1.AnnotationCreatedBy, by)
	if err := s.client.Create(ctx, bundle); apierrors.IsAlreadyExists(err) {
		return s.repeated(ctx, bundle)
	} else if err != nil {
		return Bundle{}, fmt.Errorf("creating the Bundle: %w", err)
	}
	created := newBundle(bundle)
	created.LeftOut = leftOut
	return created, nil
}

// repeated returns the Bundle that has wanted's name, if the same request made it.
func (s *Service) repeated(ctx context.Context, wanted *v1alpha1.Bundle) (Bundle, error) {
	taken := access.Conflict("Bundle %q already exists; a Bundle cannot be changed, so choose another name or none", wanted.Name)
	key := wanted.Annotations[annotationKey]
	if key == "" {
		return Bundle{}, taken
	}
	var first v1alpha1.Bundle
	switch err := s.client.Get(ctx, client.ObjectKeyFromObject(wanted), &first); {
	case err != nil:
		return Bundle{}, fmt.Errorf("reading Bundle %s: %w", wanted.Name, err)
	case first.Annotations[annotationKey] != key:
		return Bundle{}, taken
	case !equality.Semantic.DeepEqual(first.Spec, wanted.Spec):
		return Bundle{}, access.Conflict("the idempotency key was used for Bundle %s, which has another spec", first.Name)
	}
	return newBundle(&first), nil
}

// bundle checks the request against its Pipeline, and returns the object to create.
func (r BundleRequest) bundle(pipeline *v1alpha1.Pipeline) (*v1alpha1.Bundle, error) {
	if err := checkIntent(pipeline, r.Spec.Intent); err != nil {
		return nil, err
	}
	labels := map[string]string{v1alpha1.LabelPipeline: pipeline.Name}
	maps.Copy(labels, r.Labels)
	if labels[v1alpha1.LabelPipeline] != pipeline.Name {
		return nil, access.Invalid("the label %s is Sluice's, and always names the Pipeline", v1alpha1.LabelPipeline)
	}
	if len(artifact.Of(&r.Spec)) == 0 {
		return nil, access.Invalid("there is nothing to release; name an image, such as registry.example/shop:1.4.0")
	}
	bundle := &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       r.Namespace,
			Name:            r.Name,
			Labels:          labels,
			OwnerReferences: []metav1.OwnerReference{promotion.OwnedBy(pipeline, "Pipeline")},
		},
		Spec: asStored(r.Spec),
	}
	if r.IdempotencyKey != "" {
		key := fmt.Sprintf("%x", sha256.Sum256([]byte(r.IdempotencyKey)))
		annotate(bundle, annotationKey, key)
		bundle.Name = cmp.Or(r.Name, pipeline.Name+"-"+key[:16])
	}
	if bundle.Name == "" {
		bundle.GenerateName = namePrefix(&bundle.Spec)
	}
	return bundle, nil
}

// asStored returns a spec as the API server will give it back.
func asStored(spec v1alpha1.BundleSpec) v1alpha1.BundleSpec {
	spec.Type = cmp.Or(spec.Type, artifact.TypeOf(&spec))
	if built := spec.Provenance.Timestamp; built != nil {
		spec.Provenance.Timestamp = new(built.Rfc3339Copy())
	}
	return spec
}

func checkIntent(pipeline *v1alpha1.Pipeline, intent v1alpha1.Intent) error {
	for _, env := range append([]string{intent.TargetEnvironment, intent.StartAfter}, intent.SkipEnvironments...) {
		if err := checkEnvironment(pipeline, env); err != nil {
			return err
		}
	}
	if target := intent.TargetEnvironment; target != "" && slices.Contains(intent.SkipEnvironments, target) {
		return access.Invalid("%s is both the target and skipped", target)
	}
	// A Pipeline that has no route says so itself, and the Bundle waits for it.
	if route, err := promotion.NewRoute(pipeline.Spec.Environments); err == nil {
		if _, err := route.For(intent); err != nil {
			return access.Invalid("%v", err)
		}
	}
	return nil
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// namePrefix is cut to length by the API server, which adds a random ending.
func namePrefix(spec *v1alpha1.BundleSpec) string {
	return spec.Pipeline + notInNames.ReplaceAllString("-"+strings.ToLower(spec.Version())+"-", "-")
}
