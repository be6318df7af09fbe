// Package enginetest runs Flux, Argo CD, Argo Rollouts, Flagger and Cluster API
// as plain processes beside the shared control plane, and records what they write.
//
// `make engines` builds them, and gives the test binary a network of its own.
// So their ports are fixed, and it does no harm that some listen on every address.
package enginetest

import (
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

// variable names the folder that hack/engines/build.sh has filled.
const variable = "SLUICE_TEST_ENGINES"

// Engine is a set of programs that start on first use, and then serve every test.
type Engine struct {
	name  string
	start func(testing.TB, *testkit.Cluster)

	once    sync.Once
	started bool
}

// Cluster returns the shared cluster, with every engine's CRDs, Sluice's
// controller and the given engines. Outside `make engines` it skips the test.
func Cluster(t testing.TB, engines ...*Engine) *testkit.Cluster {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skip("make engines runs this test")
	}
	cluster := testkit.SharedCluster(t)
	for _, engine := range append([]*Engine{base}, engines...) {
		engine.once.Do(func() {
			engine.start(t, cluster)
			engine.started = true
		})
		if !engine.started {
			t.Fatalf("%s did not start; the first test that needed it says why", engine.name)
		}
	}
	return cluster
}

// StartFlux runs [Flux] beside a cluster of the test's own, until the test ends. It is
// for a test binary that starts no other engine, and needs only Flux to have been built.
func StartFlux(t testing.TB, cluster *testkit.Cluster) {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s does not name the built engines; make sets it", variable)
	}
	wantOnlyLoopback(t)
	applyCRDs(t, cluster, "flux")
	t.Cleanup(func() {
		running.Lock()
		defer running.Unlock()
		for _, process := range running.processes {
			process.Kill()
		}
	})
	Flux.start(t, cluster)
}

// applyCRDs takes a pattern for the names of the modules.
func applyCRDs(t testing.TB, cluster *testkit.Cluster, modules string) {
	t.Helper()
	files, err := filepath.Glob(built(modules, "crds", "*.yaml"))
	must(t, err)
	for _, file := range files {
		crds, err := os.ReadFile(file)
		must(t, err)
		cluster.Apply(t, string(crds))
	}
}

var base = &Engine{name: "Sluice", start: func(t testing.TB, cluster *testkit.Cluster) {
	wantOnlyLoopback(t)
	// Each CRD that comes later holds up Argo CD's view of the cluster.
	applyCRDs(t, cluster, "*")
	applyClusterAPIKinds(t, cluster)
	record(t, cluster)
	program{
		name: "sluice-controller", path: testkit.Binary(t, "sluice-controller"), port: 7000,
		args: []string{"--listen=127.0.0.1:7000", "--allow-local-git", "--allow-loopback", "--poll-interval=2s", "--cache-dir=" + scratch(t, cluster, "git"),
			// A test chooses by a host's name whether Sluice may fetch from it.
			"--allow-remote-sources=localhost"},
	}.run(t, cluster)
}}

func wantOnlyLoopback(t testing.TB) {
	t.Helper()
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the engines would listen on %s; run them with make engines", i.Name)
		}
	}
}

// built returns a path in the folder of the built engines.
func built(elements ...string) string {
	return filepath.Join(append([]string{os.Getenv(variable)}, elements...)...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
