package kubernetes

import (
	"context"
	"errors"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const (
	// tokenLifetime is what a token is asked for. It is replaced half way through what it got.
	tokenLifetime = 48 * time.Hour

	annotationRenewAt = "sluice.dev/renew-at"
	// annotationIssuedFor holds the address and the account's UID, with either of which a kubeconfig ends.
	annotationIssuedFor = "sluice.dev/issued-for"
)

// renew fills a Secret from a new token of an account of the cluster's kube-system, unless the one there is still good.
func (p *pass) renew(ctx context.Context, secret *corev1.Secret, name string, fill func(token string) (map[string][]byte, error)) (renewed bool, err error) {
	accounts := p.target.Admin.Typed().CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	account, err := accounts.Get(ctx, name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return false, err
	} else if err != nil {
		if account, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
			return false, err
		}
	}
	now, issuedFor := p.Clock.Now(), p.cluster.Status.Endpoint+" "+string(account.UID)
	due, _ := time.Parse(time.RFC3339, secret.Annotations[annotationRenewAt]) // One that cannot be read is due.
	if now.Before(due) && secret.Annotations[annotationIssuedFor] == issuedFor && len(secret.Data[v1alpha1.KubeconfigKey]) > 0 {
		return false, nil
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	if request, err = accounts.CreateToken(ctx, account.Name, request, metav1.CreateOptions{}); err != nil {
		return false, err
	}
	data, err := fill(request.Status.Token)
	if err != nil {
		return false, err
	}
	due = now.Add(max(request.Status.ExpirationTimestamp.Sub(now)/2, recheck))
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationRenewAt, due.UTC().Format(time.RFC3339))
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationIssuedFor, issuedFor)
	secret.Data = data
	return true, nil
}

// kubeconfigWith takes only the server's address and authority from the administrator's kubeconfig.
func (p *pass) kubeconfigWith(role string, user *clientcmdapi.AuthInfo) ([]byte, error) {
	admin, err := clientcmd.RESTConfigFromKubeConfig(p.kubeconfig)
	if err != nil {
		// The error may quote the credential.
		return nil, errors.New("the administrator's kubeconfig cannot be read")
	}
	name := p.cluster.Name
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: admin.Host, CertificateAuthorityData: admin.CAData, TLSServerName: admin.ServerName}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name + "-" + role: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name + "-" + role, Namespace: p.cluster.Namespace}},
		CurrentContext: name,
	})
}
