package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestPodinfoWithKubectlAndTheCLI(t *testing.T) {
	const image = "ghcr.io/stefanprodan/podinfo"
	kubectl, podinfo := locate.Program(t, "kubectl"), locate.Shared(t, "corpus/podinfo")
	cluster := testkit.SharedCluster(t)
	tm := scenario.New(t, cluster, map[string]string{"README.md": ""})
	tm.Repo.CommitDir(t, "Add podinfo", podinfo, ".")
	cluster.StartController(t, t.TempDir())
	// The overlays make their own namespaces.
	run(t, cluster, "", kubectl, "create", "clusterrolebinding", tm.Namespace, "--clusterrole=cluster-admin", "--serviceaccount="+tm.Namespace+":default")

	// promote returns the lines that each new commit changed, oldest first.
	promote := func(pipeline, tag string) (changes []string) {
		base := tm.Repo.Git(t, "rev-parse", gittest.Branch)
		run(t, cluster, "", testkit.Binary(t, "sluice"), "create", "bundle", pipeline, "-n", tm.Namespace, "--image", image+":"+tag, "--wait", "--timeout=3m")
		for line := range strings.Lines(tm.Repo.Git(t, "log", "--reverse", "--format=", "--patch", "--unified=0", base+".."+gittest.Branch) + "\n") {
			if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "--- ") {
				changes = append(changes, line)
			}
		}
		return changes
	}
	want := func(got []string, want string) {
		t.Helper()
		if strings.Join(got, "") != want {
			t.Errorf("the commits changed\n%s\nwant\n%s", strings.Join(got, ""), want)
		}
	}
	pipeline := func(name, environments string) {
		run(t, cluster, scenario.Manifest("Pipeline", name, fmt.Sprintf("{git: {url: %q}, environments: [%s]}", tm.Repo.URL, environments)),
			kubectl, "apply", "-n", tm.Namespace, "-f", "-")
	}

	pipeline("overlays", "{name: dev, path: deploy/overlays/dev, apply: {}}, {name: production, path: deploy/overlays/production, apply: {}}")
	inBoth := func(lines string) string {
		return "+++ b/deploy/overlays/dev/kustomization.yaml\n" + lines + "+++ b/deploy/overlays/production/kustomization.yaml\n" + lines
	}
	want(promote("overlays", "v1"), inBoth("+images:\n+  - name: "+image+"\n+    newTag: v1\n"))
	want(promote("overlays", "1.10"), inBoth("-    newTag: v1\n+    newTag: \"1.10\"\n"))
	if got := run(t, cluster, "", kubectl, "get", "deployment", "backend", "-n", "production", "-o", "jsonpath={..image}"); got != image+":1.10" {
		t.Errorf("production runs %s", got)
	}

	pipeline("chart", "{name: test, path: charts/podinfo, update: {strategy: helm}, apply: {}}")
	want(promote("chart", "1.10"), "+++ b/charts/podinfo/values.yaml\n-  tag: 6.14.1\n+  tag: \"1.10\"\n")
	if got := run(t, cluster, "", kubectl, "get", "deployment", "chart-test-podinfo", "-n", tm.Namespace, "-o", "jsonpath={..image}"); got != image+":1.10" {
		t.Errorf("the chart runs %s", got)
	}
}
