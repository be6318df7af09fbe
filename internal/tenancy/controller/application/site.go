package application

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/placement"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// appsBinding names the RoleBinding by which apps are installed on the management cluster.
const appsBinding = "sluice-apps"

// site is a place for an app, with the identity that the tenant's work has there.
type site struct {
	placement string
	// uid is empty for the management cluster.
	uid types.UID
	// namespace is empty unless the app has one to itself.
	namespace string
	cluster   *kube.Cluster
	route     tenancy.Route
	// target is nil for the management cluster.
	target *placement.Target
	// exposed says that a protected app shares a sandbox's namespace with Pipelines.
	exposed bool
}

// destination returns where the app is to run.
func (p *pass) destination(ctx context.Context, definition *v1alpha1.ApplicationDefinition) (*site, error) {
	name := p.app.Placement(definition)
	if name == v1alpha1.ManagementPlane {
		if err := tenancy.Admits(definition, nil); err != nil {
			return nil, err
		}
		return p.managementPlane(ctx)
	}
	cluster, err := p.find(ctx, name)
	if err != nil {
		return nil, err
	} else if cluster == nil {
		return nil, placement.NotFound(types.NamespacedName{Namespace: p.app.Namespace, Name: name})
	}
	if err := tenancy.Admits(definition, cluster); err != nil {
		return nil, err
	}
	if err := placement.Ready(cluster); err != nil {
		return nil, err
	}
	protected, sandbox := p.app.Protected(definition), cluster.Status.ManagedDataplane
	namespace := p.app.Status.Namespace
	if !p.app.Installed() {
		if protected && !guarded(cluster) {
			return nil, &placement.Unavailable{Reason: placement.ReasonNotReady, Message: "placement " + name + ": waiting for the label " + v1alpha1.LabelGuarded}
		}
		if namespace = ""; protected && sandbox {
			namespace = placement.AppNamespace(p.app.Owner())
		}
	}
	next, err := p.enter(ctx, cluster, namespace)
	if err != nil {
		return nil, err
	}
	next.exposed = protected && sandbox && namespace == ""
	if namespace != "" {
		err = next.target.Show(ctx, namespace, !tenancy.Hidden(definition))
	}
	return next, err
}

// String says where the site is.
func (s *site) String() string {
	switch {
	case s.exposed:
		return s.placement + ", where Pipelines can reach it; only an app that is protected from the start gets a namespace to itself"
	case s.namespace != "":
		return s.placement + ", in namespace " + s.namespace
	}
	return s.placement
}

// find looks in the app's own namespace alone. It returns nil if there is no such cluster.
func (p *pass) find(ctx context.Context, name string) (*v1alpha1.Kubernetes, error) {
	cluster := &v1alpha1.Kubernetes{}
	if err := p.Store.Get(ctx, client.ObjectKey{Namespace: p.app.Namespace, Name: name}, cluster); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return cluster, nil
}

// enter opens the app's own namespace, or with none the one that the tenant's work shares.
func (p *pass) enter(ctx context.Context, cluster *v1alpha1.Kubernetes, namespace string) (*site, error) {
	target, err := p.Opener.Open(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if _, err := target.Admin.Ping(ctx); err != nil {
		return nil, err
	}
	s := &site{placement: cluster.Name, uid: cluster.UID, namespace: namespace, target: target, cluster: target.Tenant, route: tenancy.RouteTo(cluster, cluster.Status.Provisioner)}
	if namespace != "" {
		s.route.ServiceAccount = namespace
		s.cluster, err = target.ForApp(ctx, namespace)
		return s, err
	}
	if cluster.Status.ManagedDataplane {
		s.route.ServiceAccount = placement.TenantAccount
	}
	return s, target.ForWorkloads(ctx, p.app.Namespace)
}

// managementPlane gives the tenant's apps an identity that is admin in its namespace, and nothing elsewhere.
func (p *pass) managementPlane(ctx context.Context) (*site, error) {
	route := tenancy.Route{Namespace: p.Namespace, ServiceAccount: appsBinding + "-" + p.app.Namespace}
	binding := tenancy.RoleBinding(p.app.Namespace, appsBinding, "admin", route.Namespace, route.ServiceAccount)
	if _, err := p.Opener.Clusters.AsController().Apply(ctx, appsBinding, []*unstructured.Unstructured{binding}); err != nil {
		return nil, err
	}
	cluster, err := p.Opener.Clusters.AsServiceAccount(route.Namespace, route.ServiceAccount)
	if err != nil {
		return nil, err
	}
	return &site{placement: v1alpha1.ManagementPlane, cluster: cluster, route: route}, nil
}

// home returns the cluster on which the app is installed, or nil for the
// management cluster. Gone says that it no longer exists.
func (p *pass) home(ctx context.Context) (cluster *v1alpha1.Kubernetes, gone bool, err error) {
	status := &p.app.Status
	if status.Placement == v1alpha1.ManagementPlane {
		return nil, false, nil
	}
	cluster, err = p.find(ctx, status.Placement)
	return cluster, err == nil && (cluster == nil || cluster.UID != status.ClusterUID), err
}

func (p *pass) mustLeave(ctx context.Context, definition *v1alpha1.ApplicationDefinition) (bool, error) {
	status := &p.app.Status
	if status.Placement == "" {
		return false, nil
	}
	cluster, gone, err := p.home(ctx)
	return !p.app.Installed() && p.app.Placement(definition) != status.Placement || gone || cluster != nil && cluster.DeletionTimestamp != nil || tenancy.Admits(definition, cluster) != nil, err
}

// leave uninstalls the app from where it is, and returns nil once that is done.
func (p *pass) leave(ctx context.Context) error {
	status := &p.app.Status
	if p.app.Installed() {
		if err := p.uninstall(ctx); err != nil {
			return err
		}
	}
	status.Placement, status.ClusterUID, status.Namespace, status.Release = "", "", "", v1alpha1.Installation{}
	return nil
}

func (p *pass) uninstall(ctx context.Context) error {
	release := &p.app.Status.Release
	from, err := p.current(ctx)
	if err != nil {
		return err
	} else if from == nil {
		return p.Deliverer.Abandon(ctx, p.app.Owner(), release)
	}
	gone, err := p.Deliverer.Remove(ctx, p.app.Owner(), from.cluster, release, p)
	if err == nil && !gone {
		return &placement.Unavailable{Reason: reasonUninstalling, Message: release.Message}
	}
	return err
}

// current returns where the app is, or nil if that place is gone or is taking the app with it.
func (p *pass) current(ctx context.Context) (*site, error) {
	cluster, gone, err := p.home(ctx)
	if err != nil || gone {
		return nil, err
	} else if cluster != nil {
		return p.enter(ctx, cluster, p.app.Status.Namespace)
	}
	namespace, err := p.Opener.Clusters.AsController().Typed().CoreV1().Namespaces().Get(ctx, p.app.Namespace, metav1.GetOptions{})
	if err != nil || namespace.DeletionTimestamp != nil {
		return nil, err
	}
	return p.managementPlane(ctx)
}
