package controller_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const argoResources = "resources: [{group: apps, version: v1, kind: Deployment, name: shop-test}]"

func argoAt(commit, sync, health string) string {
	return fmt.Sprintf("sync: {status: %s, revision: '%s'}, health: {status: %s}, reconciledAt: '2026-01-01T10:00:00Z'", sync, commit, health)
}

func argoOperation(commit, phase, finished string) string {
	return fmt.Sprintf("operationState: {phase: %s, message: hook failed, operation: {}, startedAt: '2026-01-01T09:00:00Z', finishedAt: '2026-01-01T%s:00Z', syncResult: {revision: '%s'}}",
		phase, finished, commit)
}

func TestArgoCDTraps(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	app, old := newEngine(tm, "Application", ""), branchHead(tm)
	app.report("%s, %s, %s", argoAt(old, "Synced", "Degraded"), argoOperation(old, "Failed", "09:30"), argoResources)
	tm.Pipeline("environments: [{name: test, health: {type: argocd, argocd: {name: shop, namespace: " + tm.Namespace + "}}}]")
	bundle := tm.Release("2")
	ours := landedAt(tm, bundle, "test")
	tm.AwaitAt(bundle, "test", "RollingOut", "is at "+old[:7], ours[:7])
	testkit.Eventually(t, func() error {
		if app.live().GetAnnotations()["argocd.argoproj.io/refresh"] == "" {
			return errors.New("Argo CD was not asked to look")
		}
		return nil
	})

	synced := argoAt(ours, "Synced", "Healthy")
	for _, c := range []struct{ why, status, reason, phrase string }{
		{"the revision moves before anything is applied", argoAt(ours, "OutOfSync", "Degraded") + ", " + argoResources, "RollingOut", "is OutOfSync"},
		{"a sync is under way", synced + ", " + argoOperation(ours, "Running", "09:30") + ", " + argoResources, "RollingOut", "is syncing"},
		{"health dates from before the sync", synced + ", " + argoOperation(ours, "Succeeded", "10:01") + ", " + argoResources, "RollingOut", "not been assessed"},
		{"an empty Application is Healthy", synced, "RollingOut", "manages no resources"},
		{"the status is stale", synced + ", conditions: [{type: ComparisonError, message: no repo server}], " + argoResources, "HealthUnknown", "no repo server"},
		{"a parameter overrides the image", synced + ", summary: {images: ['" + scenario.Image + ":0.1']}, " + argoResources, "RollingOut", "no pod that runs"},
		{"pods are starting", argoAt(ours, "Synced", "Progressing") + ", " + argoResources, "RollingOut", "is Progressing"},
		{"the commit is another repository's", argoAt(strings.Repeat("a", 40), "Synced", "Healthy") + ", " + argoResources, "RollingOut", "is at aaaaaaa"},
		{"the last operation stays put", synced + ", " + argoOperation(old, "Failed", "09:30") + ", " + argoResources, "Verified", "Synced and Healthy"},
	} {
		t.Log(c.why)
		app.report("%s", c.status)
		tm.AwaitAt(bundle, "test", c.reason, c.phrase)
	}

	bundle = tm.Release("3")
	app.report("%s, %s", argoAt(landedAt(tm, bundle, "test"), "Synced", "Degraded"), argoResources)
	tm.AwaitAt(bundle, "test", "Unhealthy", "is Degraded")

	bundle = tm.Release("4")
	ours = landedAt(tm, bundle, "test")
	app.report("%s, %s, %s", argoAt(ours, "OutOfSync", "Healthy"), argoOperation(ours, "Failed", "09:30"), argoResources)
	tm.AwaitAt(bundle, "test", "Unhealthy", "hook failed")
}

func TestOurCommitIsADescendantThatKeepsTheChange(t *testing.T) {
	files := scenario.Overlays("test")
	tm := newTeam(t, files)
	old := branchHead(tm)
	app := newEngine(tm, "Application", "sources: [{repoURL: 'https://git.example/other.git'}, {repoURL: '"+tm.Repo.URL+"'}]")
	tm.Pipeline("environments: [{name: test, " + app.here("argocd") + "}]")
	bundle := tm.Release("2")
	ours := landedAt(tm, bundle, "test")
	at := func(other, commit string) {
		app.report("sync: {status: Synced, revisions: ['%s', '%s']}, health: {status: Healthy}, %s", other, commit, argoResources)
	}

	at(ours, old)
	tm.AwaitAt(bundle, "test", "RollingOut", "is at "+old[:7])

	overlay := scenario.Overlay("test")
	promoted := tm.Repo.File(t, gittest.Branch, overlay)
	reverted := tm.Repo.Commit(t, "Revert", map[string]string{overlay: files[overlay]})
	at(old, reverted)
	tm.AwaitAt(bundle, "test", "RollingOut", "is at "+reverted[:7])

	edited := "\ufeff# Ours.\r\nnamePrefix: a-\r\n" + strings.ReplaceAll(promoted, "\n", "\r\n")
	at(old, tm.Repo.Commit(t, "Restore it, and more", map[string]string{overlay: edited}))
	tm.Await(bundle, v1alpha1.BundleVerified)

	// A release that needs no commit can be reverted too.
	head := tm.Repo.Commit(t, "Go to 3 by hand", map[string]string{overlay: strings.Replace(promoted, `"2"`, `"3"`, 1)})
	bundle = tm.Release("3")
	if landedAt(tm, bundle, "test") != head {
		t.Fatal("the release made a commit")
	}
	reverted = tm.Repo.Commit(t, "Revert", map[string]string{overlay: promoted})
	at(old, reverted)
	tm.AwaitAt(bundle, "test", "RollingOut", "is at "+reverted[:7])
}

func TestArgoCDChartIsJudgedByItsPods(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	app := newEngine(tm, "Application", "source: {repoURL: 'https://charts.example', chart: shop}")
	run := func(tag string) {
		app.report("%s, summary: {images: ['%s:%s']}, %s", argoAt("1.0.0", "Synced", "Healthy"), scenario.Image, tag, argoResources)
	}
	run("0.1")
	tm.Pipeline("environments: [{name: test, " + app.here("argocd") + "}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "RollingOut", "no pod that runs")
	run("2")
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestGuideExamples(t *testing.T) {
	for guide, c := range map[string]struct{ kind, namespace, status string }{
		"argocd": {"Application", "argocd", argoAt("%s", "Synced", "Healthy") + ", " + argoResources},
		"flux":   {"Kustomization", "flux-system", "lastAppliedRevision: 'main@sha1:%s', conditions: [" + fluxCondition("Ready", "True", "Succeeded", "$GEN") + "]"},
	} {
		t.Run(guide, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("test", "prod"))
			installEngine(t, tm.Cluster, c.kind)
			tm.Cluster.Apply(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+c.namespace+"}")
			tm.Apply("{apiVersion: v1, kind: Secret, metadata: {name: git}, stringData: {token: unused}}")
			local := strings.NewReplacer("https://git.example.com/team-a/deploy.git", tm.Repo.URL, "team-a", tm.Namespace)
			names, _ := filepath.Glob(filepath.Join(locate.Root(t), "examples", guide, "*.yaml"))
			for _, name := range names {
				example, err := os.ReadFile(name)
				if err != nil {
					t.Fatal(err)
				}
				tm.Cluster.Apply(t, local.Replace(string(example)))
			}

			bundle := tm.Release("2")
			for _, env := range []string{"test", "prod"} {
				object := &engine{t, tm.Cluster, c.kind, c.namespace, "shop-" + env}
				object.report(c.status, landedAt(tm, bundle, env))
				tm.AwaitAt(bundle, env, "Verified", c.namespace+"/shop-"+env)
			}
		})
	}
}

func TestHealthInAnotherClusterWhoseCRDComesLate(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	locate.Shared(t, "crds")
	remote := testkit.NewCluster(t, "--control-plane-only")
	kubeconfig, err := os.ReadFile(remote.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	secret := func(key, value string) {
		tm.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: eu}, stringData: {%s: %q}}", key, value))
	}
	startShard(tm)
	app := &engine{t, remote, "Application", "default", "shop"}
	tm.Pipeline("environments: [{name: test, shard: " + tm.Namespace + ", health: {type: argocd, cluster: eu, resource: {name: shop, namespace: default}}}]")
	secret("value", "{apiVersion: v1, kind: Config, users: [{name: me, user: {exec: {command: login}}}]}")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "KubeconfigRefused", `"eu"`, "exec")

	secret("kubeconfig", string(kubeconfig))
	tm.AwaitAt(bundle, "test", "HealthUnknown", "does not serve Application")

	installEngine(t, remote, "Application")
	app.spec("")
	tm.AwaitAt(bundle, "test", "RollingOut", "is at no revision")
	app.report("%s, %s", argoAt(landedAt(tm, bundle, "test"), "Synced", "Healthy"), argoResources)
	tm.Await(bundle, v1alpha1.BundleVerified)

	secret("admin.conf", string(kubeconfig))
	tm.Pipeline("environments: [{name: test, shard: " + tm.Namespace +
		", health: {type: argocd, kubeconfigSecretRef: {name: eu, key: admin.conf}, argocd: {name: shop, namespace: default}}}]")
	tm.AwaitAt(tm.Release("3"), "test", "RollingOut", "does not carry")
}

func TestHealthFieldsMustAgree(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	for health, phrase := range map[string]string{
		"{resource: {kind: HelmRelease}}":              "does not go with health.type",
		"{type: argocd, resource: {kind: Deployment}}": "does not go with health.type",
		"{argocd: {name: shop}}":                       "needs health.type: argocd",
		"{type: argocd, flux: {name: shop}}":           "needs health.type: flux",
		"{cluster: a, kubeconfigSecretRef: {name: b}}": "not both",
	} {
		err := tm.TryApply(tm.Cluster.Client, scenario.Manifest("Pipeline", "shop", "git: {url: "+tm.Repo.URL+"}\nenvironments: [{name: test, health: "+health+"}]"))
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v, want %q", health, err, phrase)
		}
	}
}
