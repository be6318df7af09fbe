package delivery

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/charts/kpssh"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/tenant"
)

// render returns a release's objects, each in its namespace.
func (d *Deliverer) render(ctx context.Context, release tenant.Release, into *kube.Cluster) ([]*unstructured.Unstructured, error) {
	chart, err := d.chart(ctx, release)
	if err != nil {
		return nil, err
	}
	var values []byte
	if release.Values != nil {
		values = release.Values.Raw
	}
	kubeVersion, err := into.Ping(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := chart.Render(release.Name, release.Namespace, kubeVersion, values)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if annotations := object.GetAnnotations(); annotations["helm.sh/resource-policy"] == "keep" || shared(release, kube.RefOf(object)) {
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[kube.PruneAnnotation] = "disabled"
			object.SetAnnotations(annotations)
		}
	}
	return objects, into.Place(objects, release.Namespace)
}

func (d *Deliverer) chart(ctx context.Context, release tenant.Release) (*fetch.Chart, error) {
	if release.Chart == tenant.ChartKPSSH {
		return fetch.FromFS(kpssh.Chart)
	}
	source, err := fetch.Parse(release.Chart, release.Version)
	if err != nil {
		return nil, err
	}
	return d.Charts.Chart(ctx, source)
}

// hookJobs returns the Jobs that Helm would make anew on each upgrade. A Job's
// template cannot be changed.
func hookJobs(objects []*unstructured.Unstructured) []kube.Ref {
	var jobs []kube.Ref
	for _, object := range objects {
		if isHookJob(object) {
			jobs = append(jobs, kube.RefOf(object))
		}
	}
	return jobs
}

func isHookJob(object *unstructured.Unstructured) bool {
	return isJob(kube.RefOf(object)) && object.GetAnnotations()["helm.sh/hook"] != ""
}
