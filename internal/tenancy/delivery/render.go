package delivery

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/charts/jupyter"
	"github.com/sluice-cd/sluice/charts/kpssh"
	"github.com/sluice-cd/sluice/charts/kubevirtcsi"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// render returns a release's objects, each in its namespace.
func (d *Deliverer) render(ctx context.Context, release tenancy.Release, into *kube.Cluster, revision int, lookup render.Lookup) ([]*unstructured.Unstructured, error) {
	chart, err := d.chart(ctx, release)
	if err != nil {
		return nil, err
	}
	var values []byte
	if release.Values != nil {
		values = release.Values.Raw
	}
	how := render.Chart{Release: release.Name, Namespace: release.Namespace, Revision: revision, Lookup: lookup}
	if how.Capabilities, err = into.Capabilities(ctx); err != nil {
		return nil, err
	}
	objects, err := chart.Render(how, values)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if annotations := object.GetAnnotations(); shared(release, kube.RefOf(object)) {
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[kube.PruneAnnotation], annotations[kube.TakeoverAnnotation] = "disabled", "disabled"
			object.SetAnnotations(annotations)
		}
	}
	return objects, into.Place(objects, release.Namespace)
}

func (d *Deliverer) chart(ctx context.Context, release tenancy.Release) (*fetch.Chart, error) {
	switch release.Chart {
	case tenancy.ChartKPSSH:
		return fetch.FromFS(kpssh.Chart)
	case tenancy.ChartJupyter:
		return fetch.FromFS(jupyter.Chart)
	case tenancy.ChartVolumes:
		return fetch.FromFS(kubevirtcsi.Chart)
	}
	source, err := fetch.Parse(release.Chart, release.Version)
	if err != nil {
		return nil, err
	}
	return d.Charts.Chart(ctx, source)
}
