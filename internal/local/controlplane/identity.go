package controlplane

import (
	"context"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/bootstrap"
	"k8s.io/kubernetes/pkg/controller/certificates/approver"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/certificates/signer"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	accounts "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/serviceaccount"
)

// signedCertLifetime is the longest life of a certificate asked for through the API.
const signedCertLifetime = 365 * 24 * time.Hour

func (m *manager) addServiceAccounts(ctx context.Context) error {
	core, logger := m.informers.Core().V1(), klog.FromContext(ctx)
	defaults, err := accounts.NewServiceAccountsController(logger, core.ServiceAccounts(), core.Namespaces(),
		m.clientFor("service-account-controller"), accounts.DefaultServiceAccountsControllerOptions())
	if err != nil {
		return err
	}
	key, err := keyutil.PrivateKeyFromFile(m.keys.path(serviceAccountKeyFile))
	if err != nil {
		return err
	}
	generator, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return err
	}
	tokens, err := accounts.NewTokensController(logger, core.ServiceAccounts(), core.Secrets(), m.clientAs(user.KubeControllerManager),
		accounts.TokensControllerOptions{TokenGenerator: generator, RootCA: m.keys.ca.certPEM})
	if err != nil {
		return err
	}
	m.runWorkers(defaults.Run)
	m.runWorkers(tokens.Run)
	m.runWorkers(clusterroleaggregation.NewClusterRoleAggregation(m.informers.Rbac().V1().ClusterRoles(),
		m.clientFor("clusterrole-aggregation-controller").RbacV1()).Run)
	return nil
}

func (m *manager) addCertificates(ctx context.Context) error {
	core, requests := m.informers.Core().V1(), m.informers.Certificates().V1().CertificateSigningRequests()
	publisher, err := rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(),
		m.clientFor("root-ca-cert-publisher"), m.keys.ca.certPEM)
	if err != nil {
		return err
	}
	m.runWorkers(publisher.Run)

	client := m.clientFor("certificate-controller")
	m.runWorkers(approver.NewCSRApprovingController(ctx, client, requests).Run)
	for _, name := range []string{
		certificatesv1.KubeAPIServerClientSignerName,
		certificatesv1.KubeAPIServerClientKubeletSignerName,
		certificatesv1.KubeletServingSignerName,
	} {
		s, err := signer.NewCSRSigningController(ctx, name, name, client, requests,
			m.keys.path(caCertFile), m.keys.path(caKeyFile), signedCertLifetime)
		if err != nil {
			return err
		}
		m.runWorkers(s.Run)
	}
	return nil
}

func (m *manager) addBootstrapTokens(context.Context) error {
	core := m.informers.Core().V1()
	infoSigner, err := bootstrap.NewSigner(m.clientFor("bootstrap-signer"), core.Secrets(), core.ConfigMaps(), bootstrap.DefaultSignerOptions())
	if err != nil {
		return err
	}
	cleaner, err := bootstrap.NewTokenCleaner(m.clientFor("token-cleaner"), core.Secrets(), bootstrap.DefaultTokenCleanerOptions())
	if err != nil {
		return err
	}
	m.run(infoSigner.Run)
	m.run(cleaner.Run)
	return nil
}
