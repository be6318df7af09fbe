package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// Cluster is a sluice-local process, and an administrator's access to it.
type Cluster struct {
	// Config has no client-side rate limit.
	Config *rest.Config
	// Client is uncached, and knows Kubernetes' kinds, CRDs and Sluice's kinds.
	Client client.WithWatch
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// DataDir is the folder that holds the cluster's state.
	DataDir string
	// Program, if set, is started in the place of this checkout's sluice-local.
	Program string

	args    []string
	process *Process
}

// NewCluster starts a sluice-local for this test alone, with these flags beside
// its data folder, and returns when it is ready. Nothing is applied to it.
func NewCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	return NewClusterOf(t, "", args...)
}

// NewClusterOf is [NewCluster] with a [Cluster.Program].
func NewClusterOf(t testing.TB, program string, args ...string) *Cluster {
	t.Helper()
	locate.Heavy(t, "an API server")
	c := newCluster(t.TempDir(), args...)
	c.Program = program
	t.Cleanup(func() {
		if c.process == nil {
			return
		}
		c.process.Kill()
		if t.Failed() {
			t.Logf("output of sluice-local:\n%s", c.Output())
		}
	})
	c.Start(t)
	return c
}

func newCluster(dir string, args ...string) *Cluster {
	return &Cluster{DataDir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig"), args: args}
}

// Start starts a stopped or killed cluster on the same data, and returns when
// it is ready. Flags, if any are given, replace the earlier ones.
func (c *Cluster) Start(t testing.TB, args ...string) {
	t.Helper()
	if len(args) > 0 {
		c.args = args
	}
	if err := c.start(); err != nil {
		t.Fatal(err)
	}
}

// Stop interrupts the cluster, and fails the test unless it exits cleanly.
func (c *Cluster) Stop(t testing.TB) {
	t.Helper()
	if err := c.process.Stop(); err != nil {
		t.Fatalf("stop sluice-local: %v", err)
	}
}

// Kill ends the cluster as kill -9 does.
func (c *Cluster) Kill(t testing.TB) {
	t.Helper()
	if c.process.Exited() {
		t.Fatalf("sluice-local had ended before it was killed: %v", c.process.Wait())
	}
	c.process.Kill()
}

// PID returns the ID of the running sluice-local.
func (c *Cluster) PID() int { return c.process.PID() }

// Output returns what sluice-local has printed since its last start.
func (c *Cluster) Output() string { return c.process.Output() }

func (c *Cluster) start() error {
	if c.process != nil && !c.process.Exited() {
		return errors.New("sluice-local is running already")
	}
	path, err := binary("sluice-local")
	if err != nil {
		return err
	}
	// A killed process leaves its kubeconfig, which would pass for readiness.
	if err := os.Remove(c.Kubeconfig); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.process, err = start(cmp.Or(c.Program, path), append([]string{"--data-dir", c.DataDir, "--unsafe-no-fsync"}, c.args...)...)
	if err != nil {
		return err
	}
	if err := c.awaitReady(); err != nil {
		return fmt.Errorf("sluice-local did not become ready: %w\n%s\n%s", err, c.Output(), c.logTail())
	}
	return c.connect()
}

func (c *Cluster) awaitReady() error {
	err := poll(func() error {
		if c.process.Exited() {
			return nil
		}
		_, err := os.Stat(c.Kubeconfig)
		return err
	})
	if c.process.Exited() {
		return errors.Join(errors.New("it exited"), c.process.Wait())
	}
	return err
}

func (c *Cluster) logTail() string {
	log, err := os.ReadFile(filepath.Join(c.DataDir, "sluice-local.log"))
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-4096):])
}

var discardLogs = sync.OnceFunc(func() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
})

func (c *Cluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	c.Config = config
	// Without a logger, controller-runtime prints a stack trace.
	discardLogs()
	c.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	return err
}
