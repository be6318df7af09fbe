package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// furnish brings the components in line with the plan. A new cluster waits for
// them. One that has had them all goes on taking work, and reports their trouble.
func (p *pass) furnish(ctx context.Context) error {
	err := p.installComponents(ctx)
	status := &p.cluster.Status
	end, halted := errors.AsType[*halt](err)
	status.Furnished = status.Furnished || err == nil || halted && end.Reason == tenancy.ReasonDegraded
	if halted && status.Furnished {
		end.State = condition.Ready
	}
	return err
}

// installComponents removes the components that the plan has dropped, and then
// installs each of the others whose dependencies are ready.
func (p *pass) installComponents(ctx context.Context) error {
	if err := p.removeComponents(ctx, p.wants); err != nil {
		return err
	}
	status := &p.cluster.Status
	listed := make([]v1alpha1.ComponentStatus, len(p.plan.Components))
	for i, component := range p.plan.Components {
		listed[i] = v1alpha1.ComponentStatus{Name: component.Name, RunsOn: component.RunsOn}
		if earlier := p.component(component.Name); earlier != nil {
			listed[i].Installation = earlier.Installation
		}
	}
	status.Components = listed

	retry := false
	for i, component := range p.plan.Components {
		// The component's status has the error, and those that do not depend on it go on.
		retry = p.install(ctx, component, &listed[i].Installation) != nil || retry
	}
	var end *halt
	for _, c := range slices.Backward(listed) {
		switch {
		case c.State == v1alpha1.ChartFailed:
			end = stall(tenancy.ReasonComponentFailed, "component %s: %s", c.Name, c.Message)
		case c.State == v1alpha1.ChartInstalling && (end == nil || end.Reason != tenancy.ReasonComponentFailed):
			end = wait(reasonInstalling, "component %s: %s", c.Name, c.Message)
		case c.State == v1alpha1.ChartDegraded && (end == nil || end.Reason == tenancy.ReasonDegraded):
			end = wait(tenancy.ReasonDegraded, "component %s: %s", c.Name, c.Message)
		}
	}
	if end == nil {
		return nil
	}
	end.retry = retry
	return end
}

func (p *pass) component(name string) *v1alpha1.ComponentStatus {
	for i := range p.cluster.Status.Components {
		if c := &p.cluster.Status.Components[i]; c.Name == name {
			return c
		}
	}
	return nil
}

// wants reports whether the plan has an installed component, in the same place.
func (p *pass) wants(installed *v1alpha1.ComponentStatus) bool {
	return slices.ContainsFunc(p.plan.Components, func(c v1alpha1.Component) bool {
		return c.Name == installed.Name && c.RunsOn == installed.RunsOn && !p.plan.Skips(c)
	})
}

func (p *pass) install(ctx context.Context, component v1alpha1.Component, status *v1alpha1.Installation) error {
	if why := p.plan.WhySkipped(component); why != "" {
		status.State, status.Message = v1alpha1.ChartSkipped, why
		return nil
	}
	for _, name := range component.DependsOn {
		if state := p.component(name).State; !serves(state) && state != v1alpha1.ChartSkipped {
			status.State, status.Message = v1alpha1.ChartWaiting, "waiting for "+name
			return nil
		}
	}
	host, err := p.host(component.RunsOn)
	if err != nil {
		status.State, status.Message = v1alpha1.ChartFailed, err.Error()
		return err
	}
	served, digest := serves(status.State), status.Digest
	if err := p.Deliverer.Install(ctx, p.plan.Release(component), host, status, p); err != nil {
		return err
	}
	applied := status.Digest != "" || status.Apply != nil && status.Apply.Objects != ""
	if status.State == v1alpha1.ChartInstalling && status.Delivery == v1alpha1.InstallerSluice && applied && p.nodeless(ctx) {
		status.State, status.Message = v1alpha1.ChartReady, "applied; the cluster has no node to run it"
	}
	if served && status.Digest == digest && status.State != v1alpha1.ChartReady {
		// Nothing has been changed, so no rollout is under way.
		status.State = v1alpha1.ChartDegraded
	}
	return nil
}

func serves(state v1alpha1.InstallState) bool {
	return state == v1alpha1.ChartReady || state == v1alpha1.ChartDegraded
}

// nodeless reports whether the cluster is a local one in which no rollout can ever end.
func (p *pass) nodeless(ctx context.Context) bool {
	if p.plan.Provisioner != v1alpha1.ProvisionerLocal {
		return false
	}
	nodes, err := p.target.Admin.Typed().CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil && len(nodes.Items) == 0
}

// host returns the cluster, and the identity, for the components on one side.
func (p *pass) host(side v1alpha1.RunsOn) (*kube.Cluster, error) {
	if side == v1alpha1.RunsOnManagement {
		return p.Opener.Clusters.AsServiceAccount(p.cluster.MachineryNamespace(), tenancy.AddOnAccount)
	}
	return p.target.Admin, nil
}

// removeComponents uninstalls all but those to keep, one at a time, the last installed first.
func (p *pass) removeComponents(ctx context.Context, keep func(*v1alpha1.ComponentStatus) bool) error {
	for i := range slices.Backward(p.cluster.Status.Components) {
		c := &p.cluster.Status.Components[i]
		if keep(c) || len(c.Inventory) == 0 {
			continue
		}
		host, err := p.host(c.RunsOn)
		if err != nil {
			return err
		}
		if gone, err := p.Deliverer.Remove(ctx, tenancy.ComponentOwner(p.cluster, c.Name), host, &c.Installation, p); err != nil {
			return fmt.Errorf("removing component %s: %w", c.Name, err)
		} else if !gone {
			return wait(reasonInstalling, "removing component %s: %s", c.Name, c.Message)
		}
	}
	return nil
}
