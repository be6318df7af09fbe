package controlplane

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
)

// publishClusterInfo lets anyone read the cluster's address and authority in
// kube-public, where a node that holds only a bootstrap token looks for them.
func publishClusterInfo(ctx context.Context, admin *rest.Config) error {
	client, err := kubernetes.NewForConfig(admin)
	if err != nil {
		return err
	}
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"": {Server: admin.Host, CertificateAuthorityData: admin.CAData}},
	})
	if err != nil {
		return err
	}

	const namespace, reader = metav1.NamespacePublic, "cluster-info-reader"
	info := coreapply.ConfigMap(bootstrapapi.ConfigMapClusterInfo, namespace).
		WithData(map[string]string{bootstrapapi.KubeConfigKey: string(kubeconfig)})
	role := rbacapply.Role(reader, namespace).WithRules(rbacapply.PolicyRule().
		WithVerbs("get").WithAPIGroups("").WithResources("configmaps").WithResourceNames(bootstrapapi.ConfigMapClusterInfo))
	binding := rbacapply.RoleBinding(reader, namespace).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(reader)).
		WithSubjects(
			rbacapply.Subject().WithKind(rbacv1.GroupKind).WithName(user.AllUnauthenticated),
			rbacapply.Subject().WithKind(rbacv1.GroupKind).WithName(user.AllAuthenticated),
		)

	owner := metav1.ApplyOptions{FieldManager: "sluice-local", Force: true}
	if _, err := client.CoreV1().ConfigMaps(namespace).Apply(ctx, info, owner); err != nil {
		return err
	}
	if _, err := client.RbacV1().Roles(namespace).Apply(ctx, role, owner); err != nil {
		return err
	}
	_, err = client.RbacV1().RoleBindings(namespace).Apply(ctx, binding, owner)
	return err
}
