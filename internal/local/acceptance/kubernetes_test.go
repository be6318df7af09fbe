package acceptance

import (
	"crypto/x509/pkix"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// awaitRefusal waits, because admission learns of new rules through a cache.
func (s space) awaitRefusal(object client.Object, want string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		err := s.Client.Create(s.t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), want) {
			return fmt.Errorf("got %w, want a refusal with %q", err, want)
		}
		return nil
	})
}

func TestTheVersionIsTheOneBuiltIn(t *testing.T) {
	s := newSpace(t)
	version, err := s.clientWith(func(*rest.Config) {}).Discovery().ServerVersion()
	must(t, err)
	modules, err := os.ReadFile(filepath.Join(locate.Root(t), "go.mod"))
	must(t, err)
	if !strings.Contains(string(modules), "k8s.io/kubernetes "+version.GitVersion+"\n") {
		t.Errorf("the server reports %q, which is not the version in go.mod", version.GitVersion)
	}
}

func TestAServiceAccountMayDoOnlyWhatItsRoleAllows(t *testing.T) {
	s := newSpace(t)
	s.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: $NS, name: view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, namespace: $NS, name: default}]
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {namespace: $NS, name: lasting, annotations: {kubernetes.io/service-account.name: default}}`)
	request := &authenticationv1.TokenRequest{}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "default"}}
	must(t, s.Client.SubResource("token").Create(t.Context(), account, request))
	s.get("v1 Secret lasting", "{.data.token}")
	var secret corev1.Secret
	must(t, s.Client.Get(t.Context(), client.ObjectKey{Namespace: s.ns, Name: "lasting"}, &secret))

	for _, token := range []string{request.Status.Token, string(secret.Data["token"])} {
		core := s.clientWith(func(c *rest.Config) { c.BearerToken = token }).CoreV1()
		// The role has its rules by aggregation, and the ConfigMap comes from the CA's publisher.
		testkit.Eventually(t, func() error {
			_, err := core.ConfigMaps(s.ns).Get(t.Context(), "kube-root-ca.crt", metav1.GetOptions{})
			return err
		})
		if _, err := core.Secrets(s.ns).List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("listing Secrets gave %v", err)
		}
	}
}

func TestANodeJoinsWithABootstrapToken(t *testing.T) {
	s := newSpace(t)
	s.apply(`
apiVersion: v1
kind: Secret
type: bootstrap.kubernetes.io/token
metadata: {namespace: kube-system, name: bootstrap-token-abcdef}
stringData: {token-id: abcdef, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true", usage-bootstrap-signing: "true"}`)
	for _, role := range []string{"system:node-bootstrapper", "system:certificates.k8s.io:certificatesigningrequests:nodeclient"} {
		s.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "join:%s"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "%[1]s"}
subjects: [{kind: Group, name: "system:bootstrappers"}]`, role))
	}
	testkit.Eventually(t, func() error {
		info, err := s.clientWith(func(*rest.Config) {}).CoreV1().ConfigMaps("kube-public").Get(t.Context(), "cluster-info", metav1.GetOptions{})
		if err == nil && (!strings.Contains(info.Data["kubeconfig"], s.Config.Host) || info.Data["jws-kubeconfig-abcdef"] == "") {
			return fmt.Errorf("cluster-info lacks the address or the signature: %v", info.Data)
		}
		return err
	})

	cert, key := s.nodeCertificate("abcdef.0123456789abcdef", s.ns)
	nodes := s.clientWith(func(c *rest.Config) { c.CertData, c.KeyData = cert, key }).CoreV1().Nodes()
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}, dryRun)
	must(t, err)
	_, err = nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "another"}}, dryRun)
	if !apierrors.IsForbidden(err) {
		t.Errorf("registering under another name gave %v", err)
	}
}

// nodeCertificate asks for a client certificate as a kubelet does.
func (s space) nodeCertificate(token, node string) (certPEM, keyPEM []byte) {
	t := s.t
	keyPEM, err := keyutil.MakeEllipticPrivateKeyPEM()
	must(t, err)
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	must(t, err)
	request, err := certutil.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil)
	must(t, err)
	requests := s.clientWith(func(c *rest.Config) { c.BearerToken = token }).CertificatesV1().CertificateSigningRequests()
	testkit.Eventually(t, func() error {
		_, err := requests.Create(t.Context(), &certificatesv1.CertificateSigningRequest{
			ObjectMeta: metav1.ObjectMeta{Name: node},
			Spec: certificatesv1.CertificateSigningRequestSpec{
				Request:    request,
				SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
				Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
			},
		}, metav1.CreateOptions{})
		return err
	})
	s.get("certificates.k8s.io/v1 CertificateSigningRequest "+node, "{.status.certificate}")
	signed, err := requests.Get(t.Context(), node, metav1.GetOptions{})
	must(t, err)
	return signed.Status.Certificate, keyPEM
}

func TestAdmissionEnforcesQuotasPoliciesAndPodSecurity(t *testing.T) {
	s := newSpace(t)
	s.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: $NS, name: none}, spec: {hard: {pods: '0'}}}")
	s.awaitRefusal(s.pod("web", "web:1"), "exceeded quota")

	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	s.awaitRefusal(s.pod("web", "web:1"), "violates PodSecurity")

	s.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  validations: [{expression: "object.metadata.name != 'unwelcome'", message: not that name}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny]}`)
	s.awaitRefusal(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "unwelcome"}}, "not that name")
}

func TestGarbageOfANewKindIsCollected(t *testing.T) {
	s := newSpace(t)
	s.apply(`
# An empty document comes first.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.test/v1, kind: Widget, metadata: {namespace: $NS, name: owner}}`)
	s.apply(fmt.Sprintf(`
apiVersion: example.test/v1
kind: Widget
metadata:
  namespace: $NS
  name: owned
  ownerReferences: [{apiVersion: example.test/v1, kind: Widget, name: owner, uid: %q}]`,
		s.get("example.test/v1 Widget owner", "{.metadata.uid}")))
	s.delete("example.test/v1 Widget owner")
	s.awaitGone("example.test/v1 Widget owned")
}

func TestANamespaceIsDeletedWithItsPods(t *testing.T) {
	s := newSpace(t)
	s.create(s.pod("web", "web:1"))
	s.await("v1 Pod web", podReady, "True")
	s.delete("v1 Namespace " + s.ns)
	s.awaitGone("v1 Namespace " + s.ns)
}
