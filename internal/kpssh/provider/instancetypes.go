package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/internal/kpssh/pool"
)

// GetInstanceTypes returns every type of a NodePool's class. One with no free
// host is there but unavailable, or Karpenter would take its nodes for drifted.
// Karpenter also asks about other providers' NodePools, which have none.
func (p *Provider) GetInstanceTypes(ctx context.Context, nodePool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	if !nodepool.IsManaged(nodePool, p) {
		return nil, nil
	}
	class, profile, err := p.recipe(ctx, nodePool.Spec.Template.Spec.NodeClassRef.Name)
	if err != nil {
		return nil, err
	}
	hosts, err := p.hosts(ctx, p.client, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	var types []*cloudprovider.InstanceType
	for _, shape := range pool.Shapes(hosts, &class.Spec, profile) {
		types = append(types, instanceType(shape, &class.Spec))
	}
	return types, nil
}

func instanceType(shape pool.Shape, class *v1beta1.SSHNodeClassSpec) *cloudprovider.InstanceType {
	requirements := scheduling.NewLabelRequirements(shape.Labels)
	return &cloudprovider.InstanceType{
		Name:         shape.Name,
		Requirements: requirements,
		Capacity:     shape.Capacity.DeepCopy(),
		Overhead:     &cloudprovider.InstanceTypeOverhead{KubeReserved: pool.Reserved(class), EvictionThreshold: pool.EvictionThreshold(shape.Capacity)},
		Offerings: cloudprovider.Offerings{{
			Requirements: scheduling.NewRequirements(requirements.Get(corev1.LabelTopologyZone), requirements.Get(karpv1.CapacityTypeLabelKey)),
			Price:        shape.Price,
			Available:    len(shape.Free) > 0,
		}},
	}
}
