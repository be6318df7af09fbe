// Package acceptance_test runs kpssh-controller, with the rights that its chart
// gives it, against the embedded control plane and real SSH servers.
package acceptance_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/api/karpenter/v1beta1/nodeclass"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const (
	namespace     = v1beta1.DefaultNamespace
	leaveDeadline = 6 * time.Second
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "stand-in-kubelet" {
		if err := standInKubelet(); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// TestKpssh has one controller, because NodeClaims are cluster-wide. Karpenter's
// timers are slow, so the scenarios run side by side, with a host class each.
func TestKpssh(t *testing.T) {
	w := newWorld(t)
	t.Run("kill -9 during a join", w.killDuringJoin)
	// They mostly wait, so t.Parallel's limit of one a CPU would only slow them.
	var scenarios, launching sync.WaitGroup
	// The slowest go first: Karpenter plans nothing while others' NodeClaims are launching.
	drifted := make(chan struct{})
	for name, run := range map[string]func(*testing.T, func()){
		"up and down": func(t *testing.T, launched func()) { w.upAndDown(t, launched, drifted) },
		"drift":       func(t *testing.T, launched func()) { defer close(drifted); w.drift(t, launched) },
	} {
		launching.Add(1)
		launched := sync.OnceFunc(launching.Done)
		scenarios.Go(func() {
			defer launched()
			t.Run(name, func(t *testing.T) { run(t, launched) })
		})
	}
	launching.Wait()
	for name, run := range map[string]func(*testing.T){
		"race": w.race, "adopt": w.adopt,
		"failed join": w.failedJoin, "deleted profile": w.deletedProfile, "mended leave": w.mendedLeave,
		"silent host": w.silentHost, "leftover kubelet": w.leftoverKubelet, "deleted host": w.deletedHost, "duplicate host": w.duplicateHost,
		"host key and maintenance": w.hostKeyAndMaintenance, "verified": w.verified,
		"node class": w.nodeClass, "validation": w.validation, "cli": w.cli, "abandoned join": w.abandonedJoin,
	} {
		scenarios.Go(func() { t.Run(name, run) })
	}
	scenarios.Wait()
	t.Run("nothing leaks", w.nothingLeaks)
	t.Run("names", w.names)
	if err := w.controller.Stop(); err != nil {
		t.Errorf("the controller did not stop cleanly: %v", err)
	}
}

// world is a cluster with kpssh.
type world struct {
	*testkit.Cluster
	lifetime   testing.TB
	client     client.Client
	controller *testkit.Process
	// restart kills the controller, if it runs, and starts another.
	restart func()
	metrics string
}

func newWorld(t *testing.T) *world {
	locate.Program(t, "sshd")
	chart, err := exec.Command(locate.Program(t, "helm"), "template", "kpssh", filepath.Join(locate.Root(t), "charts", "kpssh"),
		"--namespace", namespace, "--include-crds", "--set", "replicas=0").Output()
	must(t, err)
	w := &world{lifetime: t, Cluster: testkit.NewCluster(t, "--control-plane-only")}
	w.Apply(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}\n---\n"+string(chart))
	w.Apply(t, `{apiVersion: v1, kind: Service, metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}},
		spec: {clusterIP: 10.96.0.53, ports: [{port: 53, protocol: UDP}]}}`)
	must(t, nodeclass.AddToScheme(scheme.Scheme))
	w.client, err = client.New(w.Config, client.Options{})
	must(t, err)

	kubeconfig, program := w.controllerKubeconfig(t), testkit.Binary(t, "kpssh-controller")
	w.restart = func() {
		if w.controller != nil {
			w.controller.Kill()
		}
		port := freePort(t)
		w.metrics = "http://127.0.0.1:" + port + "/metrics"
		w.controller = testkit.Start(t, program, "--kubeconfig", kubeconfig, "--metrics-port", port, "--health-probe-port=0",
			// Only the first waits for the Lease, which a killed holder keeps for a while.
			"--disable-leader-election="+strconv.FormatBool(w.controller != nil),
			"--probe-interval=10s", "--leave-deadline="+leaveDeadline.String(), "--batch-max-duration=1s", "--batch-idle-duration=200ms")
	}
	w.restart()
	testkit.Eventually(t, func() error {
		if w.controller.Exited() {
			t.Fatal("the controller has ended")
		}
		response, err := http.Get(w.metrics)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	w.Apply(t, `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: elsewhere},
		spec: {template: {spec: {requirements: [], nodeClassRef: {group: cloud.example, kind: CloudNodeClass, name: not-ours}}}}}`)
	return w
}

func (w *world) controllerKubeconfig(t *testing.T) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kpssh-controller"}}
	token := &authenticationv1.TokenRequest{}
	must(t, w.client.SubResource("token").Create(t.Context(), account, token))
	config, err := clientcmd.LoadFromFile(w.Kubeconfig)
	must(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for argument, complaint := range map[string]string{
		"--pool-namespace=Not_One": "not the name of a namespace",
		"--probe-interval=0":       "more than zero",
		"--log-level=loud":         "loud",
		"stray":                    "unexpected argument",
	} {
		out, err := exec.Command(testkit.Binary(t, "kpssh-controller"), "--kubeconfig", filepath.Join(t.TempDir(), "absent"), argument).CombinedOutput()
		wantIn(t, fmt.Sprint(err, string(out)), "exit status 2", complaint)
	}
}
