package enginetest

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

	"k8s.io/client-go/discovery"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const argoCDSettings = `apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
  labels: {app.kubernetes.io/part-of: argocd}
---
apiVersion: v1
kind: Secret
metadata:
  name: argocd-secret
  namespace: argocd
  labels: {app.kubernetes.io/part-of: argocd}
stringData: {server.secretkey: %q}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

// ArgoCD is the repo server, the commit server, and the controllers of Applications
// and ApplicationSets, in the namespace argocd. It polls Git every 30 seconds.
var ArgoCD = &Engine{name: "Argo CD", start: func(t testing.TB, cluster *testkit.Cluster) {
	// The repo server runs these.
	locate.Program(t, "helm")
	locate.Program(t, "kustomize")
	cluster.Apply(t, fmt.Sprintf(argoCDSettings, rand.Text()))
	// The API server makes this on first request, which can take longer than Argo CD waits.
	server, err := discovery.NewDiscoveryClientForConfig(cluster.Config)
	must(t, err)
	testkit.Eventually(t, func() error {
		_, err := server.OpenAPISchema()
		return err
	})
	program{
		name: "redis", path: locate.Program(t, "redis-server"), port: 7200,
		args: []string{"--bind", "127.0.0.1", "--port", "7200", "--save", "", "--dir", scratch(t, cluster, "redis")},
	}.run(t, cluster)

	run := func(name string, port int, args ...string) {
		dir := scratch(t, cluster, name)
		program{name: name, path: built("argocd", "bin", "argocd"), namespace: "argocd", port: port, args: append(args, "--logformat=text"), env: []string{
			"ARGOCD_BINARY_NAME=" + name,
			"ARGOCD_FAKE_IN_CLUSTER=true",
			"ARGOCD_GIT_REQUEST_TIMEOUT=2m",
			"ARGOCD_GPG_ENABLED=false",
			"ARGOCD_RECONCILIATION_TIMEOUT=30s",
			"ARGOCD_RECONCILIATION_JITTER=0s",
			"ARGOCD_TLS_DATA_PATH=" + dir,
			"ARGOCD_SSH_DATA_PATH=" + dir,
			"ARGOCD_GNUPGHOME=" + dir,
			"ARGOCD_PLUGINSOCKFILEPATH=" + dir,
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "ask"),
			"REDIS_SERVER=127.0.0.1:7200",
		}}.run(t, cluster)
	}
	run("argocd-repo-server", 7201, "--address=127.0.0.1", "--port=7201", "--metrics-address=127.0.0.1", "--metrics-port=7202", "--disable-tls")
	run("argocd-commit-server", 7203, "--address=127.0.0.1", "--port=7203", "--metrics-address=127.0.0.1", "--metrics-port=7204")
	run("argocd-application-controller", 7205, "--metrics-port=7205",
		"--repo-server=127.0.0.1:7201", "--repo-server-plaintext", "--commit-server=127.0.0.1:7203", "--hydrator-enabled")
	run("argocd-applicationset-controller", 7206, "--probe-addr=127.0.0.1:7206", "--metrics-addr=0", "--webhook-addr=127.0.0.1:7207",
		"--argocd-repo-server=127.0.0.1:7201", "--repo-server-plaintext")
}}
