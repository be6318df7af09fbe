package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// provision applies the machinery, and prunes what the plan no longer has.
func (p *pass) provision(ctx context.Context) error {
	status, owner := &p.cluster.Status, tenancy.Owner(p.cluster)
	if err := p.readRunningVersion(ctx); err != nil {
		return provisionFailure(err)
	}
	objects := p.plan.Machinery()
	keep := applier.Inventory(objects)
	status.Inventory = applier.Union(keep, status.Inventory)
	if err := p.Checkpoint(ctx); err != nil {
		return err
	}
	if _, err := p.management.Apply(ctx, owner, objects); err != nil {
		return provisionFailure(err)
	}

	if p.plan.Provisioner == v1alpha1.ProvisionerKamaji {
		settled, err := p.tendNodeGroups(ctx)
		if err != nil {
			return err
		}
		if p.plan.HoldsNodes() {
			return nil
		} else if !settled {
			// Machines that are still to be replaced refer to the earlier templates.
			keep = applier.Union(keep, slices.DeleteFunc(slices.Clone(status.Inventory), func(ref v1alpha1.ObjectReference) bool { return ref.Kind != tenancy.MachineTemplateKind }))
		}
	}
	if _, err := p.management.Prune(ctx, owner, applier.Refs(status.Inventory), applier.Refs(keep)); err != nil {
		return err
	}
	status.Inventory = keep
	return nil
}

func provisionFailure(err error) error {
	if _, unknown := errors.AsType[*kube.UnknownKindError](err); unknown {
		return stall(reasonUnavailable, "the provisioner kamaji needs Cluster API with its Kamaji and KubeVirt providers: %v", err).retried()
	} else if _, invalid := errors.AsType[*kube.InvalidError](err); invalid {
		return stall(tenancy.ReasonInvalidSpec, "%v", err).retried()
	}
	return err
}

// readRunningVersion tells the plan which version Kamaji's control plane has reached.
func (p *pass) readRunningVersion(ctx context.Context) error {
	if p.plan.Provisioner != v1alpha1.ProvisionerKamaji {
		return nil
	}
	query := kube.Query{APIVersion: tenancy.ControlPlaneAPI, Kind: "KamajiControlPlane", Namespace: p.cluster.MachineryNamespace()}
	planes, err := p.management.Observe(ctx, subscriber(p.key), query, p.Wake)
	for _, plane := range planes {
		if plane.GetName() == p.cluster.Name {
			p.plan.Running, _, _ = unstructured.NestedString(plane.Object, "status", "version")
		}
	}
	return err
}

// tendNodeGroups brings each group's size within its bounds, which an autoscaler
// would not do by itself, and reports whether every machine is up to date.
func (p *pass) tendNodeGroups(ctx context.Context) (settled bool, err error) {
	query := kube.Query{APIVersion: tenancy.ClusterAPI, Kind: "MachineDeployment", Namespace: p.cluster.MachineryNamespace()}
	deployments, err := p.management.Observe(ctx, subscriber(p.key), query, p.Wake)
	if err != nil {
		return false, err
	}
	settled = true
	for _, live := range deployments {
		number := func(path ...string) int64 {
			n, _, _ := unstructured.NestedInt64(live.Object, path...)
			return n
		}
		settled = settled && number("status", "observedGeneration") == live.GetGeneration() && number("status", "upToDateReplicas") == number("status", "replicas")
		for name, group := range p.plan.NodeGroups {
			size := number("spec", "replicas")
			if bounded := min(max(size, int64(*group.MinReplicas)), int64(*group.MaxReplicas)); bounded != size && live.GetName() == p.plan.MachineDeploymentName(name) {
				err = errors.Join(err, p.management.Patch(ctx, kube.RefOf(live), fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, bounded)))
			}
		}
	}
	return settled, err
}
