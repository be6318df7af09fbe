package kubernetes

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// diagnose reads and watches what Kamaji and Cluster API report. It holds nothing
// up: a control plane whose upgrade is refused goes on serving.
func (p *pass) diagnose(ctx context.Context) error {
	if p.plan.Provisioner != v1alpha1.ProvisionerKamaji {
		return nil
	}
	var objects []*unstructured.Unstructured
	for _, query := range []kube.Query{
		{APIVersion: tenancy.ControlPlaneAPI, Kind: "KamajiControlPlane"},
		{APIVersion: tenancy.ClusterAPI, Kind: "Cluster"},
		{APIVersion: tenancy.ClusterAPI, Kind: "MachineDeployment"},
	} {
		query.Namespace = p.cluster.MachineryNamespace()
		live, err := p.management.Observe(ctx, subscriber(p.key), query, p.Wake)
		if err != nil {
			return err
		}
		objects = append(objects, live...)
	}
	p.trouble = tenancy.Diagnose(objects, p.Clock.Now())
	return nil
}

// explain adds the machinery's trouble to the way in which the stages ended.
func (p *pass) explain(err error) error {
	trouble := p.trouble
	end, halted := errors.AsType[*halt](err)
	switch {
	case err == nil && trouble.Severity >= tenancy.Faulty:
		end = wait(tenancy.ReasonDegraded, "%s", trouble.Message)
		end.State = condition.Ready
	case !halted, trouble.Severity == tenancy.Untroubled:
		return err
	case trouble.Severity == tenancy.Refused && end.Reason == reasonProvisioning:
		end.State, end.Reason, end.Message = condition.Stalled, reasonRefused, trouble.Message
	default:
		end.Message += "; " + trouble.Message
	}
	end.retry = end.retry || p.failed
	return end
}
