package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// chartTeam is on Gitea. Its test has the chart in helmCharts, and its prod as a dependency. Sluice applies both.
type chartTeam struct {
	*scenario.Hosted
	t *testing.T
}

func newChartTeam(t *testing.T, cluster *testkit.Cluster, host *charttest.Host, layout v1alpha1.Layout, prod string) chartTeam {
	t.Parallel()
	tm := chartTeam{scenario.New(t, cluster, nil).On(forgetest.Gitea(t), map[string]string{
		scenario.Overlay("test"):        fmt.Sprintf("helmCharts:\n- {name: shop, releaseName: shop-test, repo: %q, version: 1.0.0}\n", host.URL),
		"environments/prod/Chart.yaml":  fmt.Sprintf("apiVersion: v2\nname: app\nversion: 0.1.0\ndependencies:\n- {name: shop, repository: %q, version: 1.0.0}\n", host.URL),
		"environments/prod/values.yaml": "shop: {}\n",
	}), t}
	if layout == v1alpha1.LayoutBranch {
		// It has the chart's objects, and no pin.
		tm.Repo.CommitEntries(t, "env/prod", "Render prod", map[string]gittest.Entry{
			"environments/prod/deployment_shop-prod.yaml": {Mode: 100644, Data: scenario.Deployment("shop-prod", scenario.Image+":v1.0.0")},
		})
	}
	tm.Grant("default", "cluster-admin")
	tm.Team.Pipeline(fmt.Sprintf("git: {url: $URL, provider: gitea, apiURL: %q, secretRef: {name: git}, layout: %s}\n", tm.Repo.APIURL, layout) +
		"environments: [{name: test, apply: {}}, {name: prod, apply: {}, update: {strategy: helm}, " + prod + "}]")
	return tm
}

// sluice runs the CLI, whose output must hold the words.
func (tm chartTeam) sluice(command string, words ...string) {
	tm.t.Helper()
	output := run(tm.t, tm.Cluster, "", testkit.Binary(tm.t, "sluice"), append(strings.Fields(command), "-n", tm.Namespace)...)
	wantWords(tm.t, output, words...)
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

func (tm chartTeam) wantRunning(env, tag string) {
	tm.t.Helper()
	var d appsv1.Deployment
	if err := tm.Get("shop-"+env, &d); err != nil {
		tm.t.Fatal(err)
	}
	if got := d.Spec.Template.Spec.Containers[0].Image; got != scenario.Image+":"+tag || d.Status.UpdatedReplicas != 1 {
		tm.t.Fatalf("%s runs %s in %d pods, want %s", env, got, d.Status.UpdatedReplicas, tag)
	}
}

// awaitFound has Git read again, and waits until an environment's Ledger has a version.
func (tm chartTeam) awaitFound(env, version string) {
	tm.t.Helper()
	refresh := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "now"}}}`, v1alpha1.AnnotationRefresh)
	if err := tm.Cluster.Client.Patch(tm.t.Context(), tm.Snapshot().Pipeline, client.RawPatch(types.MergePatchType, refresh)); err != nil {
		tm.t.Fatal(err)
	}
	testkit.Eventually(tm.t, func() error {
		if state := tm.Snapshot().Record(env).State().String(); !strings.Contains(state, version) {
			return fmt.Errorf("the Ledger of %s has %s", env, state)
		}
		return nil
	})
}

func TestChartReleases(t *testing.T) {
	cluster := testkit.SharedCluster(t)
	cluster.StartController(t, t.TempDir(), "--allow-remote-sources=127.0.0.1", "--poll-interval=1s").AwaitReady(t)
	host := charttest.NewRegistry(t)
	chart := host.URL + "/shop"
	// As in most charts, each version brings its own image.
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0-rc.1"} {
		host.Publish(t, "shop", version, map[string]string{
			"templates/a.yaml": scenario.Deployment(`"{{ .Release.Name }}"`, `"{{ .Values.image.repository }}:{{ .Values.image.tag }}"`),
			"values.yaml":      "image: {repository: " + scenario.Image + ", tag: v" + version + "}\n",
		})
	}
	create := "create bundle shop --chart " + chart

	t.Run("through a gate and a pull request", func(t *testing.T) {
		tm := newChartTeam(t, cluster, host, v1alpha1.LayoutDirectory, "approval: pr-review")
		tm.Object("PolicyGate", "final", `{expression: 'bundle.charts.all(c, !c.version.contains("-"))', appliesTo: {environments: [prod]}}`)
		tm.sluice(create+"@1.1.0 --dry-run --allow-remote-sources 127.0.0.1", "version: 1.1.0}", "image: "+scenario.Image+":v1.1.0")
		tm.sluice("policy simulate shop --chart "+chart+"@1.1.0", "1.1.0")
		tm.WantPromotions()

		tm.sluice(create + "@1.2.0-rc.1 --name candidate")
		tm.AwaitAt("candidate", "prod", promotion.ReasonGateBlocked)
		tm.sluice("explain shop --env prod", "1.2.0-rc.1", "final")
		tm.awaitFound("prod", chart+"@1.0.0")
		tm.sluice("diff shop --env test --env prod", chart+"  1.2.0-rc.1   1.0.0")

		tm.sluice(create + "@1.1.0 --name final")
		pull := tm.AwaitPull("final", "prod")
		wantWords(t, pull.Body, chart+"@1.1.0")
		tm.Repo.Merge(t, pull.Number, forgetest.MergeCommit)
		tm.Await("final", v1alpha1.BundleVerified)
		tm.Await("candidate", v1alpha1.BundleSuperseded)
		tm.wantRunning("prod", "v1.1.0")
		tm.sluice("diff candidate final", chart, "1.2.0-rc.1", "1.1.0")
	})

	for _, layout := range []v1alpha1.Layout{v1alpha1.LayoutDirectory, v1alpha1.LayoutBranch} {
		t.Run("a first release is rolled back and held, with the layout "+string(layout), func(t *testing.T) {
			tm := newChartTeam(t, cluster, host, layout, "approval: auto")
			before := tm.Repo.Tip(t, gittest.Branch)
			tm.sluice(create + "@1.1.0 --wait --timeout 2m")
			tm.wantRunning("prod", "v1.1.0")
			tm.sluice("rollback shop --env prod --wait --timeout 2m")
			tm.wantRunning("prod", "v1.0.0")
			// To pin the old image would keep it through the chart's later versions.
			if diff := tm.Repo.Git(t, "diff", before, gittest.Branch, "--", "environments/prod"); diff != "" {
				t.Errorf("prod is not as it was:\n%s", diff)
			}
			tm.sluice("history shop", "1.1.0", "1.0.0")
			tm.sluice(create + "@1.1.0 --name again")
			tm.AwaitAt("again", "prod", promotion.ReasonHeldBack)
		})
	}

	t.Run("with an image, and a commit from outside", func(t *testing.T) {
		tm := newChartTeam(t, cluster, host, v1alpha1.LayoutDirectory, "approval: auto")
		tm.sluice(create + "@1.1.0 --image " + scenario.Image + ":7 --wait --timeout 2m")
		tm.wantRunning("prod", "7")
		const file = "environments/prod/Chart.yaml"
		wantWords(t, tm.Repo.File(t, gittest.Branch, file), "version: 1.1.0}")

		tm.Repo.Commit(t, "Try the candidate", map[string]string{file: strings.Replace(tm.Repo.File(t, gittest.Branch, file), "1.1.0", "1.2.0-rc.1", 1)})
		tm.awaitFound("prod", chart+"@1.2.0-rc.1")
	})

	t.Run("what cannot be released writes nothing", func(t *testing.T) {
		tm := newChartTeam(t, cluster, host, v1alpha1.LayoutDirectory, "approval: auto")
		before := tm.Repo.Tip(t, gittest.Branch)
		tm.sluice(create + "@9.0.0 --name missing")
		tm.AwaitAt("missing", "test", change.ReasonChartNotFound, chart+"@9.0.0 does not exist")
		tm.sluice(create + "ping@1.1.0 --name misspelt")
		tm.AwaitAt("misspelt", "test", change.ReasonChartNotPinned, chart+"ping", "pinned are "+chart)
		tm.sluice("explain shop --env test", "does not pin")
		if tm.Repo.Tip(t, gittest.Branch) != before {
			t.Error("the branch has moved")
		}
	})
}
