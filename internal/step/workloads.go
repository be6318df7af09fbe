package step

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// checksRendered reports whether the rendered workloads are the ones to check.
func checksRendered(env *v1alpha1.Environment) bool {
	return env.HealthType() == v1alpha1.HealthResource && env.Health.Resource == nil && len(env.Health.LabelSelector) == 0
}

// checkRendered judges every workload that the landed commit renders.
func (in *inspection) checkRendered(ctx context.Context) (health.Verdict, error) {
	if len(in.Status.Workloads) == 0 {
		objects, err := in.renderLanded(ctx, in.on)
		if err != nil {
			return health.Verdict{}, err
		}
		if in.Status.Workloads, err = workloadsIn(objects, in.release); err != nil {
			return health.Verdict{}, err
		}
	}
	if len(in.Status.Workloads) == 0 {
		return health.Verdict{State: health.Healthy, Message: "the environment has no workload to roll out"}, nil
	}

	var verdicts []health.Verdict
	for _, w := range in.Status.Workloads {
		query := kube.Query{APIVersion: w.APIVersion, Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
		v, err := in.judge(ctx, query, func(live *unstructured.Unstructured) (health.Verdict, error) {
			return in.workload(live, imageRefs(w.Images)), nil
		})
		if err != nil {
			return v, err
		}
		verdicts = append(verdicts, v)
	}
	return health.Combine(verdicts), nil
}

// workloadsIn returns the workloads among rendered objects, each with the
// release's images that it asks for.
func workloadsIn(objects rendering, release []image.Ref) ([]v1alpha1.Workload, error) {
	var workloads []v1alpha1.Workload
	proves := len(release) == 0
	for _, object := range objects {
		if health.IsWorkload(object.GroupVersionKind().GroupKind()) {
			want := among(release, object, image.Ref.SatisfiedBy)
			proves = proves || len(want) > 0
			workloads = append(workloads, v1alpha1.Workload{ObjectReference: v1alpha1.ObjectReference(kube.RefOf(object)), Images: imageStrings(want)})
		}
	}
	if !proves {
		return nil, fail(ReasonImageNotUsed, fmt.Errorf("no rendered workload asks for %s, so none can prove it healthy; set health.resource, or another health.type",
			health.Describe(release)))
	}
	return workloads, nil
}

// checkSelected judges the objects that health.resource or health.labelSelector
// names. Each must run the release's version of every image that it uses, and at
// least one must use one.
func (in *inspection) checkSelected(ctx context.Context) (health.Verdict, error) {
	query := in.target()
	live, err := in.observe(ctx, query)
	if err != nil || len(live) == 0 {
		return absent(query), err
	}
	if _, related := health.Runs(in.release, render.Images(live...)); !related && len(in.release) > 0 {
		return in.workload(live[0], in.release), nil
	}
	var verdicts []health.Verdict
	for _, object := range live {
		verdicts = append(verdicts, in.workload(object, among(in.release, object, sameRepository)))
	}
	return health.Combine(verdicts), nil
}

func (in *inspection) workload(live *unstructured.Unstructured, want []image.Ref) health.Verdict {
	return in.sized(health.Workload(live, want), live, live, want)
}

// sized notes a healthy object's size, and marks the wait for one that has lost
// nothing since as routine.
func (in *inspection) sized(v health.Verdict, live, template *unstructured.Unstructured, want []image.Ref) health.Verdict {
	name := health.Name(live)
	switch proven, known := in.sizes[name]; {
	case v.State == health.Healthy:
		in.sizes[name], _ = health.Size(live)
	case v.State == health.Waiting && known:
		v.Routine = health.Holds(live, template, want, proven)
	}
	return v
}

// wantedOf returns the release's images that an object uses in any version. Of
// one that uses none all are wanted, so that it proves nothing.
func (in *inspection) wantedOf(object *unstructured.Unstructured) []image.Ref {
	if want := among(in.release, object, sameRepository); len(want) > 0 {
		return want
	}
	return in.release
}

func sameRepository(a, b image.Ref) bool { return a.Name() == b.Name() }

// among returns the release's images that match one of the object's.
func among(release []image.Ref, object *unstructured.Unstructured, match func(ours, theirs image.Ref) bool) []image.Ref {
	theirs := render.Images(object)
	return slices.DeleteFunc(slices.Clone(release), func(ours image.Ref) bool {
		return !slices.ContainsFunc(theirs, func(other image.Ref) bool { return match(ours, other) })
	})
}
