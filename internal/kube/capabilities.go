package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/discovery"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Capabilities returns what a chart may ask of the cluster as it is now.
func (c *Cluster) Capabilities(ctx context.Context) (render.Capabilities, error) {
	version, err := c.Ping(ctx)
	if err != nil {
		return render.Capabilities{}, err
	}
	_, lists, err := c.typed.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	// An extension's server that is down is still installed, and must not hold up every chart.
	down, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return render.Capabilities{}, fmt.Errorf("asking for the cluster's APIs: %w", err)
	}
	var served []string
	for groupVersion := range down {
		served = append(served, groupVersion.String())
	}
	for _, list := range lists {
		served = append(served, list.GroupVersion)
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				served = append(served, list.GroupVersion+"/"+resource.Kind)
			}
		}
	}
	slices.Sort(served)
	return render.Capabilities{KubeVersion: version, APIVersions: slices.Compact(served)}, nil
}
