package kubernetes

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/placement"
)

// publishViewer lets the tenant read its own namespaces of a cluster whose dataplane is managed.
func (p *pass) publishViewer(ctx context.Context) error {
	namespaces, err := p.target.Admin.Observe(ctx, subscriber(p.key), kube.Query{APIVersion: "v1", Kind: "Namespace"}, p.Wake)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if placement.Viewable(namespace) && namespace.GetDeletionTimestamp() == nil {
			if err := p.target.Show(ctx, namespace.GetName(), true); err != nil {
				return fmt.Errorf("letting the tenant read namespace %s: %w", namespace.GetName(), err)
			}
		}
	}

	status, secrets := &p.cluster.Status, p.management.Typed().CoreV1().Secrets(p.cluster.Namespace)
	secret, err := secrets.Get(ctx, p.cluster.ViewerSecret(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		secret = &corev1.Secret{ObjectMeta: p.tenantSecret(p.cluster.ViewerSecret())}
	case err != nil:
		return err
	case !metav1.IsControlledBy(secret, p.cluster):
		status.ViewerSecret = ""
		status.Limitations = append(status.Limitations, "there is no read-only kubeconfig, since the Secret "+secret.Name+" is not this cluster's; delete or rename it")
		return nil
	}
	renewed, err := p.renew(ctx, secret, placement.ViewerAccount, func(token string) (map[string][]byte, error) {
		kubeconfig, err := p.kubeconfigWith("viewer", &clientcmdapi.AuthInfo{Token: token})
		return map[string][]byte{v1alpha1.KubeconfigKey: kubeconfig}, err
	})
	if renewed {
		err = put(ctx, secrets, secret)
	}
	if err != nil {
		return fmt.Errorf("making the read-only kubeconfig: %w", err)
	}
	status.ViewerSecret = secret.Name
	return nil
}
