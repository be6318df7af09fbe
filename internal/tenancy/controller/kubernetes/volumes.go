package kubernetes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// The chart in charts/kubevirtcsi has both of these too.
const (
	// volumesAccount names an account inside the cluster, and the machinery's Secret with its token.
	volumesAccount = "sluice-volumes"
	// volumesToken is where the token is mounted. A client reads such a file again, so a renewal needs no restart.
	volumesToken = "/cluster/token"
)

// admitVolumes gives the controller of the cluster's volumes a way in. The account has only the rights that the chart grants.
func (p *pass) admitVolumes(ctx context.Context) error {
	if !slices.ContainsFunc(p.plan.Components, func(c v1alpha1.Component) bool { return c.Chart == tenancy.ChartVolumes && !p.plan.Skips(c) }) {
		return nil
	}
	namespace := p.cluster.MachineryNamespace()
	secrets := p.management.Typed().CoreV1().Secrets(namespace)
	secret, err := secrets.Get(ctx, volumesAccount, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: volumesAccount}}
	} else if err != nil {
		return err
	}
	renewed, err := p.renew(ctx, secret, volumesAccount, func(token string) (map[string][]byte, error) {
		kubeconfig, err := p.kubeconfigWith("volumes", &clientcmdapi.AuthInfo{TokenFile: volumesToken})
		return map[string][]byte{v1alpha1.KubeconfigKey: kubeconfig, corev1.ServiceAccountTokenKey: []byte(token)}, err
	})
	if renewed {
		err = put(ctx, secrets, secret)
	}
	return err
}
