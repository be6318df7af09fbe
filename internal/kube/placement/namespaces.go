package placement

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/kube"
)

// Where the dataplane is managed, a namespace is for the tenant's workloads, for
// one app, or for add-ons, for good. Add-ons have service accounts with rights across
// the cluster and no Pod Security, so a namespace that they shared would be a way out.
const (
	labelUse     = "sluice.dev/use"
	useWorkloads = "workloads"
	useApp       = "app"
	useAddOns    = "add-ons"
)

// AppNamespace names the namespace, and the account, that an app has to itself. It
// does not give the app's name away.
func AppNamespace(owner string) string {
	hash := sha256.Sum256([]byte(owner))
	return fmt.Sprintf("sluice-app-%x", hash[:8])
}

var appNamespace = regexp.MustCompile(`^sluice-app-[0-9a-f]{16}$`)

// ForWorkloads makes a namespace, if need be, in which [Target.Tenant] can work.
func (t *Target) ForWorkloads(ctx context.Context, namespace string) error {
	managed, machinery := t.Cluster.Status.ManagedDataplane, t.Cluster.MachineryNamespace()
	if managed && (strings.HasPrefix(namespace, "kube-") || namespace == machinery || appNamespace.MatchString(namespace)) {
		return t.reserved(namespace, useWorkloads)
	}
	if err := t.claim(ctx, namespace, useWorkloads); err != nil || !managed {
		return err
	}
	return t.bind(ctx, namespace, "admin", machinery, TenantAccount)
}

// ForApp makes an [AppNamespace], if need be, and returns the identity that can work
// there and nowhere else. Its account has the namespace's name, and is beside [TenantAccount].
func (t *Target) ForApp(ctx context.Context, namespace string) (*kube.Cluster, error) {
	machinery := t.Cluster.MachineryNamespace()
	if err := t.claim(ctx, namespace, useApp); err != nil {
		return nil, err
	}
	if err := t.bind(ctx, namespace, "admin", machinery, namespace); err != nil {
		return nil, err
	}
	return t.Admin.AsServiceAccount(machinery, namespace)
}

// ViewerAccount, of kube-system, is the service account as which a tenant reads a
// cluster whose dataplane is managed.
const ViewerAccount = "sluice-viewer"

// Viewable reports whether [ViewerAccount] is to read a namespace whatever is in it.
func Viewable(namespace metav1.Object) bool {
	return namespace.GetLabels()[labelUse] == useWorkloads || namespace.GetName() == metav1.NamespaceDefault
}

// Show gives [ViewerAccount] Kubernetes' role view in a namespace, or takes it away.
func (t *Target) Show(ctx context.Context, namespace string, shown bool) error {
	if shown {
		return t.bind(ctx, namespace, "view", metav1.NamespaceSystem, ViewerAccount)
	}
	return client.IgnoreNotFound(t.Admin.Typed().RbacV1().RoleBindings(namespace).Delete(ctx, ViewerAccount, metav1.DeleteOptions{}))
}

// bind gives an account a ClusterRole in a namespace, by a binding with the account's name.
func (t *Target) bind(ctx context.Context, namespace, role, accountNamespace, account string) error {
	bindings := t.Admin.Typed().RbacV1().RoleBindings(namespace)
	if _, err := bindings.Get(ctx, account, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := bindings.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: account},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: accountNamespace, Name: account}},
	}, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

// ForAddOns makes a namespace, if need be, for the operator's components.
func (t *Target) ForAddOns(ctx context.Context, namespace string) error {
	return t.claim(ctx, namespace, useAddOns)
}

// claim relies on the API server's conflicts, so two claims cannot both succeed.
func (t *Target) claim(ctx context.Context, name, use string) error {
	managed, namespaces := t.Cluster.Status.ManagedDataplane, t.Admin.Typed().CoreV1().Namespaces()
	namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{labelUse: use}}}, metav1.CreateOptions{})
	case err != nil, !managed, namespace.Labels[labelUse] == use:
	case namespace.Labels[labelUse] != "", use != useAddOns && name != metav1.NamespaceDefault:
		return t.reserved(name, use)
	default:
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, labelUse, use)
		_, err = namespaces.Update(ctx, namespace, metav1.UpdateOptions{})
	}
	// The kubeconfig of an adopted cluster may be confined to namespaces that exist.
	if err == nil || !managed && (apierrors.IsForbidden(err) || apierrors.IsAlreadyExists(err)) {
		return nil
	}
	return fmt.Errorf("preparing namespace %s of cluster %s: %w", name, t.Cluster.Name, err)
}

func (t *Target) reserved(namespace, use string) error {
	return unavailable(ReasonReserved, "namespace %s of cluster %s is kept for another use, and cannot hold %s", namespace, t.Cluster.Name, use)
}
