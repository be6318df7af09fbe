package e2e_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestDemoRunsTwice(t *testing.T) {
	cluster := testkit.NewCluster(t, "--demo")
	played := func() {
		t.Helper()
		testkit.Eventually(t, func() error {
			if !strings.Contains(cluster.Output(), "Try next") {
				return errors.New("the demo has not finished:\n" + cluster.Output())
			}
			return nil
		})
	}
	commits := func() string {
		return run(t, cluster, "", "git", "-C", filepath.Join(cluster.DataDir, "demo.git"), "log", "--reverse", "--format=%s", "--grep=^Sluice-Bundle:", "main")
	}

	played()
	first := commits()
	if !strings.HasPrefix(first, "Promote demo 1.1.0 to test\nPromote demo 1.1.0 to uat\nPromote demo 1.1.0 to prod\n") {
		t.Errorf("the demo committed:\n%s", first)
	}
	url, err := os.ReadFile(filepath.Join(cluster.DataDir, "url"))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.Get(strings.TrimSpace(string(url)) + "/readyz")
	if err != nil {
		t.Fatal(err)
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("/readyz answers %s", response.Status)
	}

	cluster.Stop(t)
	cluster.Start(t)
	played()
	if second := commits(); second != first {
		t.Errorf("the second run changed the commits to:\n%s", second)
	}
	output := run(t, cluster, "", testkit.Binary(t, "sluice"), "create", "bundle", "demo", "-n", "demo", "--image", "registry.example/shop:1.3.0", "--target", "uat", "--wait")
	if !strings.Contains(output, "demo-uat/shop has 2 of 2") {
		t.Errorf("a release of one's own printed:\n%s", output)
	}
}
