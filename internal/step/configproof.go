package step

import (
	"context"
	"io/fs"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/git"
	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// objectChange is what a release does to one rendered object.
type objectChange struct {
	kube.Ref
	health.Change
}

// unobserved kinds prove nothing: Sluice reads no Secret for health, and Jobs and
// Pods may be gone once they have run.
var unobserved = []string{"Secret", "Job", "Pod"}

// checkConfig judges whether the cluster has a config release, which the images
// cannot tell. The caveat says what could not be proved.
func (in *inspection) checkConfig(ctx context.Context) (verdict health.Verdict, caveat string, err error) {
	arrived := health.Verdict{State: health.Healthy}
	// After Sluice's own apply, the observed generation is proof. Flagger's
	// primary is not among what was applied.
	applied := in.has(promotion.StepApply) && in.env.Health.Kubeconfig() == nil && in.env.HealthType() != v1alpha1.HealthFlagger
	// A rollback to a release of images may take configuration out.
	configures := in.Bundle.Spec.ConfigRef != nil || len(in.Snapshot.ConfigUndone(in.Release, in.env.Name)) > 0
	if !configures || applied {
		return arrived, "", nil
	}
	after, err := in.renderLanded(ctx, in.on)
	if is[*halt](err) && len(in.release) > 0 {
		return arrived, "only the images are proved, since the configuration cannot be rendered", nil
	} else if err != nil {
		return verdict, "", err
	}
	if in.changes, err = in.releaseChanges(ctx, after); err != nil {
		return verdict, "", err
	}
	if len(in.changes) == 0 {
		caveat = "the pod templates match Git, but the change itself is not proved, since it alters no field that Sluice can read back"
		for _, object := range after {
			if template := health.TemplateOf(object); !template.Empty() && !slices.Contains(unobserved, object.GetKind()) {
				in.changes = append(in.changes, objectChange{in.liveRef(object), template})
			}
		}
	}

	verdicts := []health.Verdict{arrived}
	for _, change := range in.changes {
		v, err := in.judge(ctx, queryFor(change.Ref), func(live *unstructured.Unstructured) (health.Verdict, error) {
			return health.Arrived(live, change.Change), nil
		})
		if err != nil {
			return v, "", err
		}
		verdicts = append(verdicts, v)
	}
	return health.Combine(verdicts), caveat, nil
}

// releaseChanges returns what the release's commit does to the rendered objects,
// and what its configuration does. They differ where the branch had the
// configuration already: from an earlier attempt, another Bundle or a person.
func (in *inspection) releaseChanges(ctx context.Context, after rendering) ([]objectChange, error) {
	landed, err := in.landedView(ctx)
	if err != nil {
		return nil, err
	}
	var changes []objectChange
	if parent, err := in.replaced(landed); err != nil {
		return nil, err
	} else if parent != nil {
		before, err := in.renderEarlier(ctx, parent)
		if err != nil {
			return nil, err
		}
		changes = in.changesBetween(before, after)
	}
	if len(in.configRefs()) == 0 {
		return changes, nil
	}

	var before rendering
	without, err := in.withoutConfig(ctx, landed)
	if err == nil && without != nil {
		before, err = in.renderEarlier(ctx, without)
	}
	switch {
	case len(changes) > 0 && (git.KindOf(err) == git.CommitNotFound || err == nil && before == nil):
		// The config commit may have gone with its branch, and ours is proof enough.
		return changes, nil
	case err != nil:
		return nil, err
	}
	for _, change := range in.changesBetween(before, after) {
		if !slices.ContainsFunc(changes, func(known objectChange) bool { return reflect.DeepEqual(known, change) }) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// renderEarlier renders files that the release replaced. Broken ones give nothing.
func (in *inspection) renderEarlier(ctx context.Context, before fs.FS) (objects rendering, err error) {
	if in.branchLayout() {
		objects, err = render.Plain(before, in.env.Dir())
	} else {
		objects, err = in.render(before)
	}
	if is[*git.Error](err) || ctx.Err() != nil {
		return nil, err
	}
	if err != nil || in.on.Place(objects, in.namespace()) != nil {
		objects = nil
	}
	return objects, nil
}

func (in *inspection) changesBetween(before, after rendering) []objectChange {
	earlier := map[kube.Ref]*unstructured.Unstructured{}
	for _, object := range before {
		earlier[kube.RefOf(object)] = object
	}
	scaled := scaledIn(after)
	var changes []objectChange
	for _, object := range after {
		change := health.ObjectChange(earlier[kube.RefOf(object)], object, in.baking || scaled[object.GetName()])
		if !change.Empty() && !slices.Contains(unobserved, object.GetKind()) {
			changes = append(changes, objectChange{in.liveRef(object), change})
		}
	}
	return changes
}

// scaledIn returns the names of the workloads that an autoscaler, a Canary or a
// Rollout scales.
func scaledIn(objects rendering) map[string]bool {
	scaled := map[string]bool{}
	for _, object := range objects {
		for _, field := range []string{"scaleTargetRef", "targetRef", "workloadRef"} {
			if ref, ok := referenceIn(object, field); ok {
				scaled[ref.Name] = true
			}
		}
	}
	return scaled
}

// liveRef looks for an object that names no namespace beside the one whose health
// counts.
func (in *inspection) liveRef(object *unstructured.Unstructured) kube.Ref {
	ref := kube.RefOf(object)
	if ref.Namespace == in.namespace() {
		ref.Namespace = in.target().Namespace
	}
	return ref
}

func queryFor(ref kube.Ref) kube.Query {
	return kube.Query{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}
