package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// checksRendered reports whether the rendered workloads are the ones to check.
func checksRendered(env *v1alpha1.Environment) bool {
	spec := env.Health
	return spec.Type == v1alpha1.HealthResource && spec.Resource == nil && len(spec.LabelSelector) == 0
}

// checkWorkloads judges the environment's workloads, and watches them from then on.
func (p *pass) checkWorkloads(ctx context.Context) (health.Verdict, error) {
	cluster, err := p.cluster(ctx)
	if err != nil {
		return health.Verdict{}, err
	}
	if checksRendered(p.env) {
		return p.checkRendered(ctx, cluster)
	}
	return p.checkSelected(ctx, cluster)
}

func (p *pass) checkRendered(ctx context.Context, cluster *kube.Cluster) (health.Verdict, error) {
	if len(p.Status.Workloads) == 0 {
		objects, err := p.renderLanded(ctx, cluster)
		if err != nil {
			return health.Verdict{}, err
		}
		if p.Status.Workloads, err = workloadsIn(objects, imageRefs(p.Status.Images)); err != nil {
			return health.Verdict{}, err
		}
	}

	var verdicts []health.Verdict
	for _, w := range p.Status.Workloads {
		query := kube.Query{APIVersion: w.APIVersion, Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
		live, err := cluster.Observe(ctx, p.owner(), query, p.Driver.Wake)
		switch {
		case err != nil:
			return health.Verdict{}, err
		case len(live) == 0:
			verdicts = append(verdicts, absent(query))
		default:
			verdicts = append(verdicts, health.Workload(live[0], imageRefs(w.Images)))
		}
	}
	return health.Combine(verdicts), nil
}

// workloadsIn returns the workloads among rendered objects, each with the
// release's images that it asks for.
func workloadsIn(objects rendering, release []image.Ref) ([]v1alpha1.Workload, error) {
	var workloads []v1alpha1.Workload
	proves := false
	for _, object := range objects {
		if health.IsWorkload(object.GroupVersionKind().GroupKind()) {
			want := among(release, object, image.Ref.SatisfiedBy)
			proves = proves || len(want) > 0
			workloads = append(workloads, v1alpha1.Workload{ObjectReference: v1alpha1.ObjectReference(kube.RefOf(object)), Images: imageStrings(want)})
		}
	}
	if !proves {
		return nil, fail(ReasonImageNotUsed, fmt.Errorf("no rendered workload asks for %s, so none can prove it healthy; set health.resource, or health.type: none",
			strings.Join(imageStrings(release), " or ")))
	}
	return workloads, nil
}

// checkSelected judges the objects that health.resource or health.labelSelector
// names. Each must run the release's version of every image that it uses, and at
// least one must use one.
func (p *pass) checkSelected(ctx context.Context, cluster *kube.Cluster) (health.Verdict, error) {
	target := ptr.Deref(p.env.Health.Resource, v1alpha1.HealthTarget{})
	query := kube.Query{
		APIVersion:    "apps/v1",
		Kind:          cmp.Or(target.Kind, "Deployment"),
		Namespace:     cmp.Or(target.Namespace, p.namespace()),
		LabelSelector: labels.Set(p.env.Health.LabelSelector).String(),
	}
	if query.LabelSelector == "" {
		query.Name = cmp.Or(target.Name, p.Pipeline.Name)
	}
	live, err := cluster.Observe(ctx, p.owner(), query, p.Driver.Wake)
	if err != nil {
		return health.Verdict{}, err
	}
	if len(live) == 0 {
		return absent(query), nil
	}

	release := imageRefs(p.Status.Images)
	var verdicts []health.Verdict
	proves := false
	for _, object := range live {
		want := among(release, object, func(a, b image.Ref) bool { return a.Name() == b.Name() })
		proves = proves || len(want) > 0
		verdicts = append(verdicts, health.Workload(object, want))
	}
	if !proves {
		return health.Workload(live[0], release), nil
	}
	return health.Combine(verdicts), nil
}

// among returns the release's images that match one of the object's.
func among(release []image.Ref, object *unstructured.Unstructured, match func(ours, theirs image.Ref) bool) []image.Ref {
	theirs := render.Images(object)
	return slices.DeleteFunc(slices.Clone(release), func(ours image.Ref) bool {
		return !slices.ContainsFunc(theirs, func(other image.Ref) bool { return match(ours, other) })
	})
}

func absent(q kube.Query) health.Verdict {
	if q.Name == "" {
		return health.Verdict{State: health.Waiting, Message: fmt.Sprintf("no %s in namespace %s has the labels %s", q.Kind, q.Namespace, q.LabelSelector)}
	}
	return health.Verdict{State: health.Waiting, Message: fmt.Sprintf("%s %s/%s does not exist", q.Kind, q.Namespace, q.Name)}
}
