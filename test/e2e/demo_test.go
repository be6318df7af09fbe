package e2e_test

import (
	"errors"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestDemoRunsTwice(t *testing.T) {
	cluster := testkit.NewCluster(t, "--demo")
	played := func() {
		t.Helper()
		testkit.Eventually(t, func() error {
			if !strings.Contains(cluster.Output(), "Sluice keeps running") {
				return errors.New("the demo has not finished:\n" + cluster.Output())
			}
			return nil
		})
	}
	commits := func() string {
		return run(t, cluster, "", "git", "-C", filepath.Join(cluster.DataDir, "demo.git"), "log", "--reverse", "--format=%s", "--grep=^Sluice-Bundle:", "main")
	}

	played()
	wantNamespaces(t, cluster, "platform-policies")
	first := commits()
	const want = "Promote demo 1.1.0 to test\nPromote demo 1.1.0 to uat\nPromote demo 1.1.0 to prod\nPromote demo 1.2.0 to test\nPromote demo 1.2.0 to uat"
	if strings.TrimSpace(first) != want {
		t.Errorf("the demo committed:\n%s", first)
	}
	if _, tries, _ := strings.Cut(cluster.Output(), "Try next"); !strings.Contains(tries, "sluice approve demo") {
		t.Errorf("the demo suggests:\n%s", tries)
	}
	for _, want := range []string{"prod: WaitingForMerge: waiting for", "The edit is proved", "Round prices to the cent", "+      - image: registry.example/shop:1.2.0"} {
		if !strings.Contains(cluster.Output(), want) {
			t.Errorf("the demo does not show %q:\n%s", want, cluster.Output())
		}
	}
	url, err := os.ReadFile(filepath.Join(cluster.DataDir, "url"))
	if err != nil {
		t.Fatal(err)
	}
	browser := &http.Client{}
	browser.Jar, _ = cookiejar.New(nil)
	visit := func(address string) {
		t.Helper()
		response, err := browser.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s answers %s", address, response.Status)
		}
	}
	visit(strings.TrimSpace(string(url)) + "/readyz")
	visit(regexp.MustCompile(`http://\S+/sign-in\S+`).FindString(cluster.Output()))

	cluster.Stop(t)
	cluster.Start(t)
	played()
	// A bookmark still works, and the browser is still signed in.
	visit(strings.TrimSpace(string(url)) + "/pipelines/demo/demo")
	if second := commits(); second != first {
		t.Errorf("the second run changed the commits to:\n%s", second)
	}

	if output := cluster.Output(); strings.Contains(output, "has approved this first release") || !strings.Contains(output, "yours to approve") {
		t.Errorf("the second run should tell only of the release that waits:\n%s", output)
	}

	sluice := func(want string, args ...string) {
		t.Helper()
		if output := run(t, cluster, "", testkit.Binary(t, "sluice"), append(args, "-n", "demo")...); !strings.Contains(output, want) {
			t.Errorf("sluice %s printed no %q:\n%s", args[0], want, output)
		}
	}
	sluice("demo-prod/shop has 3 of 3", "approve", "demo", "--env", "prod", "--wait")
	sluice("Created Bundle", "create", "bundle", "demo", "--image", "registry.example/shop:1.4.0-broken")
	testkit.Eventually(t, func() error {
		if all := strings.TrimSpace(commits()); !strings.Contains(all, "1.4.0-broken to test\n") || !strings.Contains(all[strings.LastIndex(all, "\n"):], "1.2.0") {
			return errors.New("test has not rolled back:\n" + all)
		}
		return nil
	})
}
