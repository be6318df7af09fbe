package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/placement"
)

const (
	// viewerLifetime is what a token is asked for. It is replaced half way through what it got.
	viewerLifetime = 48 * time.Hour

	annotationRenewAt = "sluice.dev/renew-at"
	// annotationIssuedFor holds the address and the account's UID, with either of which a kubeconfig ends.
	annotationIssuedFor = "sluice.dev/issued-for"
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
	renewed, err := p.renewViewer(ctx, secret)
	if renewed {
		err = put(ctx, secrets, secret)
	}
	if err != nil {
		return fmt.Errorf("making the read-only kubeconfig: %w", err)
	}
	status.ViewerSecret = secret.Name
	return nil
}

// renewViewer puts a new kubeconfig in the Secret, unless the one there is still good.
func (p *pass) renewViewer(ctx context.Context, secret *corev1.Secret) (renewed bool, err error) {
	accounts := p.target.Admin.Typed().CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	account, err := accounts.Get(ctx, placement.ViewerAccount, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return false, err
	} else if err != nil {
		if account, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: placement.ViewerAccount}}, metav1.CreateOptions{}); err != nil {
			return false, err
		}
	}
	now, issuedFor := p.Clock.Now(), p.cluster.Status.Endpoint+" "+string(account.UID)
	due, _ := time.Parse(time.RFC3339, secret.Annotations[annotationRenewAt]) // One that cannot be read is due.
	if now.Before(due) && secret.Annotations[annotationIssuedFor] == issuedFor && len(secret.Data[v1alpha1.KubeconfigKey]) > 0 {
		return false, nil
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(viewerLifetime.Seconds()))}}
	if request, err = accounts.CreateToken(ctx, account.Name, request, metav1.CreateOptions{}); err != nil {
		return false, err
	}
	kubeconfig, err := p.kubeconfigWith(request.Status.Token)
	if err != nil {
		return false, err
	}
	due = now.Add(max(request.Status.ExpirationTimestamp.Sub(now)/2, recheck))
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationRenewAt, due.UTC().Format(time.RFC3339))
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationIssuedFor, issuedFor)
	secret.Data = map[string][]byte{v1alpha1.KubeconfigKey: kubeconfig}
	return true, nil
}

// kubeconfigWith takes only the server's address and authority from the administrator's kubeconfig.
func (p *pass) kubeconfigWith(token string) ([]byte, error) {
	admin, err := clientcmd.RESTConfigFromKubeConfig(p.kubeconfig)
	if err != nil {
		// The error may quote the credential.
		return nil, errors.New("the administrator's kubeconfig cannot be read")
	}
	name := p.cluster.Name
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: admin.Host, CertificateAuthorityData: admin.CAData, TLSServerName: admin.ServerName}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name + "-viewer": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name + "-viewer", Namespace: p.cluster.Namespace}},
		CurrentContext: name,
	})
}
