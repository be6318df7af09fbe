package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/store"
)

// maxEventNote is the longest note that the API server accepts in an Event.
const maxEventNote = 1024

// tearDown removes what was placed on the cluster, then its add-ons, then the
// cluster. It needs no preset, and returns nil once the object is let go.
func (p *pass) tearDown(ctx context.Context) error {
	if !store.Held(p.cluster) {
		return nil
	}
	status := &p.cluster.Status
	if status.DeletionDeadline == nil {
		// Counted from here, so that the time in which no controller ran is not lost.
		status.DeletionDeadline = condition.Time(p.Clock.Now().Add(p.DeletionTimeout))
	}
	p.alarms.Set(p.key, time.Time{})
	remaining := status.DeletionDeadline.Sub(p.Clock.Now())

	left, err := p.occupants(ctx)
	if err != nil {
		return err
	}
	if remaining > 0 {
		p.alarms.Set(p.key, status.DeletionDeadline.Time)
		bounded, cancel := context.WithTimeout(ctx, remaining)
		defer cancel()
		if err := p.dismantle(bounded, left); err != nil {
			return wait(reasonDeleting, "%v; the wait ends at %s", err, status.DeletionDeadline.UTC().Format(time.RFC3339)).retried()
		}
	} else if err := p.abandon(ctx, left); err != nil {
		return err
	}
	return p.release(ctx)
}

func (p *pass) dismantle(ctx context.Context, left occupants) error {
	if names := p.describe(left); len(names) > 0 {
		if err := p.evacuate(ctx, left); err != nil {
			return fmt.Errorf("removing %s: %w", strings.Join(names, ", "), err)
		}
	}
	// Cluster API needs the rest of the namespace to take the VMs down in order.
	for _, ref := range p.cluster.Status.Inventory {
		if ref.APIVersion != tenancy.ClusterAPI || ref.Kind != "Cluster" {
			continue
		}
		if _, err := p.management.Prune(ctx, tenancy.Owner(p.cluster), []kube.Ref{kube.Ref(ref)}, nil); err != nil {
			return err
		}
		live, err := p.management.Observe(ctx, subscriber(p.key), kube.Query{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}, p.Wake)
		if _, uninstalled := errors.AsType[*kube.UnknownKindError](err); err != nil && !uninstalled {
			return err
		} else if len(live) > 0 {
			return errors.New("waiting for Cluster API to remove the VMs and the control plane")
		}
	}
	return nil
}

func (p *pass) evacuate(ctx context.Context, left occupants) error {
	if err := p.reconnect(ctx); err != nil {
		return err
	}
	if err := p.prunePromotions(ctx, left); err != nil {
		return err
	}
	if len(left.apps) > 0 {
		return errors.New("the apps are being uninstalled")
	}
	if err := p.removeComponents(ctx, func(*v1alpha1.ComponentStatus) bool { return false }); err != nil || !p.leavesHardening() {
		return err
	}
	p.plan = &tenancy.Plan{}
	return p.harden(ctx)
}

// leavesHardening reports whether Sluice's policy is in a cluster that will outlive this object.
func (p *pass) leavesHardening() bool {
	return p.cluster.Status.Provisioner == v1alpha1.ProvisionerExisting && p.cluster.Status.PodSecurity != ""
}

// reconnect falls back on the stored credential, since a tenant's Secret may be deleted along with the cluster.
func (p *pass) reconnect(ctx context.Context) (err error) {
	if p.cluster.Status.Provisioner != v1alpha1.ProvisionerLocal || p.Local != nil {
		if err := p.connect(ctx); err == nil || p.target != nil {
			return err
		}
	}
	if p.target, err = p.Opener.Open(ctx, p.cluster); err != nil {
		return err
	}
	return p.ping(ctx)
}

// abandon gives up what is left, and says what that is.
func (p *pass) abandon(ctx context.Context, left occupants) error {
	names := p.describe(left)
	for _, app := range left.apps {
		if err := p.Deliverer.Abandon(ctx, app.Owner(), &app.Status.Release); err != nil {
			return err
		}
	}
	for _, c := range p.cluster.Status.Components {
		if err := p.Deliverer.Abandon(ctx, tenancy.ComponentOwner(p.cluster, c.Name), &c.Installation); err != nil {
			return err
		}
	}
	if len(names) > 0 {
		note := "the deadline passed; abandoned in the cluster: " + strings.Join(names, ", ")
		p.Store.Events.Eventf(p.cluster, nil, corev1.EventTypeWarning, reasonAbandoned, "Delete", "%s", condition.Clip(note, maxEventNote))
	}
	return nil
}

// describe names all that is still in the cluster.
func (p *pass) describe(left occupants) []string {
	names := left.names()
	for _, c := range slices.Backward(p.cluster.Status.Components) {
		if len(c.Inventory) > 0 {
			names = append(names, "component "+c.Name)
		}
	}
	if p.leavesHardening() {
		names = append(names, "admission policy "+tenancy.PodSecurityPolicy)
	}
	return names
}

// release deletes what is on the management side, and lets the object go.
func (p *pass) release(ctx context.Context) error {
	if err := errors.Join(p.forget(p.key), p.withhold(ctx), p.takeBack(ctx, p.cluster.ViewerSecret())); err != nil {
		return err
	}
	machinery, err := p.machinery(ctx)
	if machinery != nil && machinery.DeletionTimestamp == nil && p.owns(machinery) {
		err = p.management.Typed().CoreV1().Namespaces().Delete(ctx, machinery.Name, metav1.DeleteOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(store.Hold(ctx, p.Store, p.stored, false))
}
