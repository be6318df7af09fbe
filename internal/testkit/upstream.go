package testkit

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// NewUpstreamCluster starts the kube-apiserver and etcd on PATH, which may be older than the
// embedded ones. It has no controllers, and cannot be stopped and started again.
func NewUpstreamCluster(t testing.TB) *Cluster {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	freePort := func() string {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(err)
		defer func() { must(listener.Close()) }()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		return port
	}
	c, token := newCluster(t.TempDir()), rand.Text()
	write := func(name string, content []byte) string {
		must(os.WriteFile(filepath.Join(c.DataDir, name), content, 0o600))
		return filepath.Join(c.DataDir, name)
	}
	certificate, private, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(err)
	store, port, key := "http://127.0.0.1:"+freePort(), freePort(), write("key", private)

	Start(t, locate.Program(t, "etcd"), "--data-dir", filepath.Join(c.DataDir, "etcd"),
		"--listen-client-urls", store, "--advertise-client-urls", store, "--listen-peer-urls", "http://127.0.0.1:"+freePort())
	c.process = Start(t, locate.Program(t, "kube-apiserver"), "--etcd-servers", store, "--bind-address", "127.0.0.1", "--secure-port", port,
		"--advertise-address", "192.0.2.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.96.0.0/16",
		"--tls-cert-file", write("certificate", certificate), "--tls-private-key-file", key,
		"--authorization-mode", "RBAC", "--token-auth-file", write("tokens", []byte(token+",admin,admin,system:masters\n")),
		"--service-account-issuer", "https://kubernetes.default.svc", "--service-account-key-file", key, "--service-account-signing-key-file", key)

	must(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: "https://127.0.0.1:" + port, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
	}, c.Kubeconfig))
	must(c.connect())
	Eventually(t, func() error { return c.Client.Get(t.Context(), client.ObjectKey{Name: "default"}, &corev1.Namespace{}) })
	return c
}
