package kubernetes

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/store"
)

// resolve works out the plan and encloses the cluster. Nothing is made for a
// cluster that is refused from the start; one that exists follows its
// IsolationProfile whatever else is wrong with it.
func (p *pass) resolve(ctx context.Context) error {
	presets, err := store.Presets(ctx, p.Store)
	if err != nil {
		return err
	}
	boundary, err := presets.Boundary(p.cluster)
	if err != nil {
		return err
	}
	plan, refused := presets.Plan(p.cluster, p.DefaultProvisioner)
	status := &p.cluster.Status
	if status.Provisioner == "" && refused != nil {
		return refused
	}
	if refused == nil && plan.Provisioner == v1alpha1.ProvisionerLocal && p.Local == nil {
		return stall(reasonUnavailable, "the provisioner local works only in sluice-local")
	}
	if err := store.Hold(ctx, p.Store, p.stored, true); err != nil {
		return err
	}
	if status.Provisioner == "" {
		status.Provisioner, status.Namespace = plan.Provisioner, p.cluster.MachineryNamespace()
		if err := p.Checkpoint(ctx); err != nil {
			return err
		}
	}
	if err := p.enclose(ctx, boundary); err != nil {
		return err
	}
	if refused == nil {
		p.plan, status.Limitations = plan, append(plan.Limitations(), p.closed...)
	}
	return refused
}

// enclose makes the machinery's namespace and its network rules, ahead of any VM.
func (p *pass) enclose(ctx context.Context, boundary tenancy.Boundary) error {
	p.cluster.Status.ManagedDataplane = boundary.ManagedDataplane
	if boundary.ManagedDataplane {
		if err := p.withhold(ctx); err != nil {
			return err
		}
	}
	objects := []*unstructured.Unstructured{boundary.Namespace()}
	switch live, err := p.machinery(ctx); {
	case err != nil:
		return err
	case live == nil:
	case live.DeletionTimestamp != nil:
		return wait(reasonProvisioning, "waiting for namespace %s, of an earlier cluster of this name, to go", live.Name).retried()
	case !p.owns(live):
		return stall(reasonConflict, "namespace %s exists and was not made for this cluster; the operator must delete it", live.Name).retried()
	}
	if p.cluster.Status.Provisioner == v1alpha1.ProvisionerKamaji {
		policies, err := p.networkPolicies(ctx, boundary)
		if err != nil {
			return err
		}
		objects = append(objects, policies...)
	}
	_, err := p.management.Apply(ctx, tenancy.Owner(p.cluster), objects)
	return err
}

// machinery returns nil if the machinery's namespace does not exist.
func (p *pass) machinery(ctx context.Context) (*corev1.Namespace, error) {
	live, err := p.management.Typed().CoreV1().Namespaces().Get(ctx, p.cluster.MachineryNamespace(), metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

func (p *pass) owns(machinery *corev1.Namespace) bool {
	return machinery.Annotations[kube.OwnerAnnotation] == tenancy.Owner(p.cluster) &&
		machinery.Annotations[tenancy.AnnotationIsolation] == p.cluster.Spec.IsolationProfile
}

func (p *pass) networkPolicies(ctx context.Context, boundary tenancy.Boundary) ([]*unstructured.Unstructured, error) {
	query := kube.Query{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Namespace: p.cluster.MachineryNamespace()}
	if _, err := p.management.Observe(ctx, subscriber(p.key), query, p.Wake); err != nil {
		return nil, err
	}
	around, err := store.Surroundings(ctx, p.Store, p.cluster.Namespace)
	if err != nil {
		return nil, err
	}
	if around.ManagementAPI, err = p.managementAPI(ctx); err != nil {
		return nil, fmt.Errorf("finding the addresses of the management API: %w", err)
	}
	p.around = around
	var policies []*unstructured.Unstructured
	policies, p.closed = boundary.NetworkPolicies(around)
	return policies, nil
}

// managementAPI returns the address of the Service default/kubernetes, and those behind it.
func (p *pass) managementAPI(ctx context.Context) ([]netip.Addr, error) {
	const name = "kubernetes"
	var service corev1.Service
	if err := p.Store.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: name}, &service); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	texts := service.Spec.ClusterIPs
	slice, err := p.management.Typed().DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		for _, endpoint := range slice.Endpoints {
			texts = append(texts, endpoint.Addresses...)
		}
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	var addresses []netip.Addr
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses, nil
}
