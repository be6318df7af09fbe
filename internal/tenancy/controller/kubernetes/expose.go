package kubernetes

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// expose gives the cluster's Services of type LoadBalancer their addresses, and names to the
// Services that it reaches outside, and a credential to the controller of its volumes. It comes
// before the add-ons, which wait for these. A failure only degrades the cluster.
func (p *pass) expose(ctx context.Context) error {
	if p.plan.Provisioner != v1alpha1.ProvisionerKamaji {
		return nil
	}
	note := func(what string, err error) {
		if err != nil {
			p.failed = true
			p.trouble.Note(tenancy.Faulty, "%s: %v", what, err)
		}
	}
	note("load balancers", p.balance(ctx))
	note("names of linked Services", p.nameServices(ctx))
	note("the credential for volumes", p.admitVolumes(ctx))
	return nil
}

func (p *pass) nameServices(ctx context.Context) error {
	names := p.plan.Names(p.around)
	if len(names) > 0 {
		if err := p.target.ForAddOns(ctx, tenancy.MeshNamespace); err != nil {
			return err
		}
	}
	const ours = tenancy.LabelRole + "=" + tenancy.RoleName
	return p.keepOnly(ctx, p.target.Admin, p.target.Admin, tenancy.RoleName, names,
		kube.Query{APIVersion: "v1", Kind: "Service", Namespace: tenancy.MeshNamespace, LabelSelector: ours},
		kube.Query{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice", Namespace: tenancy.MeshNamespace, LabelSelector: ours})
}

func (p *pass) balance(ctx context.Context) error {
	inside, err := p.services(ctx, p.target.Admin, kube.Query{APIVersion: "v1", Kind: "Service"})
	if err != nil {
		return err
	}
	wanted, unserved := p.plan.Balancers(inside)
	if unserved != "" {
		p.trouble.Note(tenancy.Faulty, "a Service of type LoadBalancer has no address: %s", unserved)
	}
	query := kube.Query{APIVersion: "v1", Kind: "Service", Namespace: p.cluster.MachineryNamespace(), LabelSelector: tenancy.LabelRole + "=" + tenancy.RoleBalancer}
	writer, err := p.Opener.Clusters.AsServiceAccount(query.Namespace, tenancy.BalancerAccount)
	if err != nil {
		return err
	}
	failed := p.keepOnly(ctx, p.management, writer, tenancy.RoleBalancer, wanted, query)
	balancers, err := p.services(ctx, p.management, query)
	if err != nil {
		return err
	}
	addresses := map[string][]corev1.LoadBalancerIngress{}
	for i := range balancers {
		addresses[balancers[i].Name] = tenancy.Addresses(&balancers[i])
	}
	for i := range inside {
		failed = errors.Join(failed, p.address(ctx, &inside[i], addresses[tenancy.BalancerName(&inside[i])]))
	}
	return failed
}

func (p *pass) services(ctx context.Context, in *kube.Cluster, query kube.Query) ([]corev1.Service, error) {
	live, err := in.Observe(ctx, subscriber(p.key), query, p.Wake)
	if err != nil {
		return nil, err
	}
	services := make([]corev1.Service, len(live))
	for i := range live {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live[i].Object, &services[i]); err != nil {
			return nil, err
		}
	}
	return services, nil
}

// keepOnly applies objects one by one, so that one which is refused holds up no other.
// It deletes those that it applied earlier, which the queries must select.
func (p *pass) keepOnly(ctx context.Context, reader, writer *kube.Cluster, role string, objects []*unstructured.Unstructured, queries ...kube.Query) error {
	var earlier []*unstructured.Unstructured
	for _, query := range queries {
		live, err := reader.Observe(ctx, subscriber(p.key), query, p.Wake)
		if err != nil {
			return err
		}
		earlier = append(earlier, live...)
	}
	owner := tenancy.Owner(p.cluster, role)
	_, failed := writer.Prune(ctx, owner, applier.Refs(applier.Inventory(earlier)), applier.Refs(applier.Inventory(objects)))
	for i := range objects {
		_, err := writer.Apply(ctx, owner, objects[i:i+1])
		failed = errors.Join(failed, err)
	}
	return failed
}

// address writes a Service's addresses into its status, or takes back those that Sluice gave.
func (p *pass) address(ctx context.Context, inner *corev1.Service, addresses []corev1.LoadBalancerIngress) error {
	if inner.Spec.Type != corev1.ServiceTypeLoadBalancer {
		addresses = nil
	}
	status, ours := &inner.Status, tenancy.Balanced(inner)
	same := func(x, y corev1.LoadBalancerIngress) bool { return x.IP == y.IP && x.Hostname == y.Hostname }
	switch {
	case !ours && (len(addresses) == 0 || len(status.LoadBalancer.Ingress) > 0):
		return nil
	case len(addresses) == 0:
		meta.RemoveStatusCondition(&status.Conditions, tenancy.ConditionBalanced)
	case slices.EqualFunc(status.LoadBalancer.Ingress, addresses, same):
		return nil
	default:
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: tenancy.ConditionBalanced, Status: metav1.ConditionTrue, Reason: "Assigned", Message: "the address is the management cluster's",
		})
	}
	status.LoadBalancer.Ingress = addresses
	_, err := p.target.Admin.Typed().CoreV1().Services(inner.Namespace).UpdateStatus(ctx, inner, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The watch brings the change that came first.
		return nil
	}
	return err
}
