package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

const (
	// usesTimeout bounds the wait for the controller to read Git, and usesInterval paces it.
	usesTimeout, usesInterval = 5 * time.Second, 50 * time.Millisecond
	// firstLookWithin is the age up to which a Pipeline's first look at Git is waited for.
	firstLookWithin = 10 * time.Second
)

// checkUsed refuses an image that none of the Pipeline's environments uses. What cannot be
// told from here is left to the release's first stop, which reads Git itself.
func (s *Service) checkUsed(ctx context.Context, pipeline *v1alpha1.Pipeline, spec *v1alpha1.BundleSpec) error {
	// A config commit or a chart's new version may bring the first use.
	if spec.ConfigRef != nil || len(spec.Charts) > 0 {
		return nil
	}
	if pipeline.Status.ObservedGeneration > 0 && s.clock.Since(pipeline.CreationTimestamp.Time) < firstLookWithin {
		pipeline = s.awaitUses(ctx, pipeline, func(*v1alpha1.Uses) bool { return true })
	}
	if unusedIn(pipeline, spec.Images, "") == nil {
		return nil
	}

	// A commit may have brought the image since Git was last read.
	asked, refresh := pipeline.DeepCopy(), s.clock.Now().Format(time.RFC3339Nano)
	metav1.SetMetaDataAnnotation(&asked.ObjectMeta, v1alpha1.AnnotationRefresh, refresh)
	if err := s.client.Patch(ctx, asked, client.MergeFrom(pipeline)); err != nil {
		return unusedIn(pipeline, spec.Images, " (Git is read every three minutes)")
	}
	return unusedIn(s.awaitUses(ctx, asked, func(uses *v1alpha1.Uses) bool { return uses.Refresh == refresh }), spec.Images, "")
}

// awaitUses returns the Pipeline once all its environments' uses are recent, or nil if that takes too long.
func (s *Service) awaitUses(ctx context.Context, pipeline *v1alpha1.Pipeline, recent func(*v1alpha1.Uses) bool) *v1alpha1.Pipeline {
	err := wait.PollUntilContextTimeout(ctx, usesInterval, usesTimeout, true, func(ctx context.Context) (_ bool, err error) {
		if pipeline, err = s.pipeline(ctx, client.ObjectKeyFromObject(pipeline)); err != nil {
			return false, err
		}
		return !slices.ContainsFunc(pipeline.Status.Environments, func(env v1alpha1.PipelineEnvironmentStatus) bool {
			return env.Uses == nil || !recent(env.Uses)
		}), nil
	})
	if err != nil {
		return nil
	}
	return pipeline
}

// unusedIn returns the refusal for images that a Pipeline, which may be nil, is known not to use.
func unusedIn(pipeline *v1alpha1.Pipeline, images []v1alpha1.Image, caveat string) error {
	if pipeline == nil || pipeline.Status.ObservedGeneration != pipeline.Generation || len(pipeline.Status.Environments) == 0 {
		return nil
	}
	var inUse, unused []string
	for _, env := range pipeline.Status.Environments {
		if env.Uses == nil || env.Uses.Partial {
			return nil
		}
		inUse = append(inUse, env.Uses.Images...)
	}
	for _, img := range images {
		if !slices.ContainsFunc(inUse, func(name string) bool { return image.Split(name).Name() == image.Ref(img).Name() }) {
			unused = append(unused, img.Repository)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	slices.Sort(inUse)
	return access.Invalid("no environment of Pipeline %s uses %s%s; in use: %s; for an image under another name, or in a file that is not rendered, see update.edits",
		pipeline.Name, strings.Join(unused, ", "), caveat, cmp.Or(strings.Join(slices.Compact(inUse), ", "), "none"))
}
