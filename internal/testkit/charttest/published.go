package charttest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// Host is a registry or a chart repository that the real helm publishes to.
type Host struct {
	// URL starts the address of each of its charts.
	URL string
	dir string
}

// NewRepository serves a folder that `helm repo index` keeps.
func NewRepository(t testing.TB) *Host {
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return &Host{URL: server.URL, dir: dir}
}

// NewRegistry starts a real registry, which serves plain HTTP to anyone.
func NewRegistry(t testing.TB) *Host {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, address), 0o600))
	must(t, listener.Close())
	testkit.Start(t, locate.Program(t, "docker-registry"), "serve", config)
	testkit.Eventually(t, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return &Host{URL: "oci://" + address + "/charts", dir: dir}
}

// Publish adds a chart with these files, and returns its address.
func (h *Host) Publish(t testing.TB, chart, version string, files map[string]string) string {
	t.Helper()
	archive := filepath.Join(h.dir, chart+"-"+version+".tgz")
	must(t, os.WriteFile(archive, Package(t, chart, version, files), 0o600))
	if strings.HasPrefix(h.URL, "oci://") {
		Helm(t, "push", "--plain-http", archive, h.URL)
	} else {
		Helm(t, "repo", "index", h.dir)
	}
	return h.URL + "/" + chart
}

// Helm runs the real helm with settings of its own, and returns what it printed.
func Helm(t testing.TB, args ...string) string {
	t.Helper()
	command, home := exec.CommandContext(t.Context(), locate.Program(t, "helm"), args...), t.TempDir()
	command.Env = append(command.Environ(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "DOCKER_CONFIG="+home)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("helm %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
