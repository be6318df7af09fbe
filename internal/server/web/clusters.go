package web

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	kpsshops "github.com/sluice-cd/sluice/internal/kpssh/ops"
	tenancyops "github.com/sluice-cd/sluice/internal/tenancy/ops"
)

type clustersView struct {
	scope
	Now      time.Time
	Clusters []clusterCard
	// Elsewhere are the apps on the management plane, and those not yet installed.
	Elsewhere []tenancyops.App
	Hosts     []kpsshops.Host
}

type clusterCard struct {
	tenancyops.Cluster
	Apps []tenancyops.App
}

func clustersPage(ctx context.Context, v *visit) (page, error) {
	clusters, scope, err := inScope(ctx, v, v.tenancy.Clusters)
	if err != nil {
		return page{}, err
	}
	view := clustersView{scope: scope, Now: v.now}
	p := page{template: "clusters", Title: "Clusters", Section: "clusters", View: &view}
	if scope.Unchosen {
		return view.around(p), nil
	}
	apps, err := v.tenancy.Apps(ctx, scope.Namespace)
	if err != nil {
		return page{}, err
	}
	// SSH hosts are an option that a cluster may lack, and most tenants may not see.
	hosts, err := v.pool.Hosts(ctx, scope.Namespace)
	if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return page{}, err
	}
	view.Hosts, p.sources = hosts.Items, append(tenancyops.Sources(scope.Namespace, apps.Items), kpsshops.Sources(scope.Namespace)...)
	view.place(clusters.Items, apps.Items)
	view.found(len(clusters.Items) + len(apps.Items) + len(hosts.Items))
	return view.around(p), nil
}

// place puts each app with its cluster, and the clusters that need a person first.
func (view *clustersView) place(clusters []tenancyops.Cluster, apps []tenancyops.App) {
	for _, cluster := range clusters {
		view.Clusters = append(view.Clusters, clusterCard{Cluster: cluster})
	}
	for _, app := range apps {
		i := slices.IndexFunc(clusters, func(c tenancyops.Cluster) bool { return c.Namespace == app.Namespace && c.Name == app.Placement })
		if i < 0 {
			view.Elsewhere = append(view.Elsewhere, app)
		} else {
			view.Clusters[i].Apps = append(view.Clusters[i].Apps, app)
		}
	}
	slices.SortStableFunc(view.Clusters, func(a, b clusterCard) int { return urgency[namedLook(b.State).Tone] - urgency[namedLook(a.State).Tone] })
}
