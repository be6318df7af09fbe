package subscription

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

func (r *Reconciler) chartFeed(s *v1alpha1.Subscription) (feed, error) {
	spec := s.Spec.Chart
	selection, err := registry.NewChartSelection(spec)
	return feed{
		noun: "version", id: hash(spec.Repository, spec.Semver), selection: selection,
		open: func(ctx context.Context, secret map[string][]byte) (registry.Source, error) {
			return r.registry.OpenChart(ctx, s.Namespace, spec.Repository, secret)
		},
		bundle: func(release registry.Release) (v1alpha1.BundleSpec, []any) {
			charts := []v1alpha1.ChartVersion{{Repository: spec.Repository, Version: release.Tag}}
			return v1alpha1.BundleSpec{Type: v1alpha1.BundleChart, Charts: charts}, []any{spec.Repository, release.Tag}
		},
	}, err
}
