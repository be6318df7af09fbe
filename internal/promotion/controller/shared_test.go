package controller_test

import (
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// baseAt is a base whose Deployment says which edit of it that is.
func baseAt(edit string) map[string]string {
	marked := strings.Replace(scenario.Deployment(scenario.App, scenario.Image+":0.1"), "metadata:\n", "metadata:\n  annotations: {base: "+edit+"}\n", 1)
	return map[string]string{"base/deployment.yaml": marked}
}

// staged is a team on Gitea with the branch layout, where prod waits for approval.
type staged struct {
	*scenario.Hosted
	t *testing.T
}

func newStaged(t *testing.T, environments ...string) staged {
	h := newTeam(t, nil).On(forgetest.Gitea(t), scenario.With(scenario.Overlays("test", "uat", "prod"), baseAt("first")))
	for i := range environments {
		environments[i] += ", layout: branch"
	}
	h.Pipeline(unchecked(environments...))
	return staged{h, t}
}

func (s staged) want(env string, texts ...string) {
	s.t.Helper()
	rendered := s.Repo.File(s.t, "env/"+env, "environments/"+env+"/deployment_shop-"+env+".yaml")
	for _, text := range texts {
		if !strings.Contains(rendered, text+"\n") {
			s.t.Fatalf("%s lacks %q:\n%s", env, text, rendered)
		}
	}
}

func (s staged) approve(bundle string) {
	s.Object("Approval", bundle, s.Decision(bundle, "prod"))
}

func (s staged) ship(bundle string) string {
	s.t.Helper()
	s.approve(bundle)
	s.Await(bundle, v1alpha1.BundleVerified)
	return bundle
}

func (s staged) rollBack(bundle, tag string) {
	s.t.Helper()
	s.ship(s.Release(tag, "provenance: {rollbackOf: "+bundle+"}", "intent: {targetEnvironment: prod}"))
}

func configOf(tm *scenario.Team, commit string, more ...string) string {
	return tm.Bundle(scenario.App, nil, append(more, "type: config", "configRef: {commitSHA: '"+commit+"'}")...)
}

func TestABaseEditReachesProdOnlyThroughTest(t *testing.T) {
	s := newStaged(t, "test", "prod, approval: manual")
	one := s.Release("1")
	s.AwaitAt(one, "prod", "WaitingForApproval")
	own := s.Repo.File(t, gittest.Branch, scenario.Overlay("prod")) + "commonAnnotations: {own: new}\n"
	s.Repo.Commit(t, "Edit the base, and prod", scenario.With(baseAt("second"), map[string]string{scenario.Overlay("prod"): own}))
	s.ship(one)
	s.want("prod", "shop:1", "base: first", "own: new")
	s.WantTag("prod", "1")

	two := s.ship(s.Release("2"))
	s.want("test", "base: second")
	s.want("prod", "shop:2", "base: second")
	s.rollBack(two, "1")
	s.want("prod", "shop:1", "base: first", "own: new")
}

func TestAConfigBundleCarriesABaseEdit(t *testing.T) {
	s := newStaged(t, "test", "prod, approval: manual")
	s.ship(s.Release("1"))
	config := s.ship(configOf(s.Team, s.Repo.Commit(t, "Edit the base", scenario.With(baseAt("second"), map[string]string{"README.md": "x"}))))
	s.want("prod", "shop:1", "base: second")
	if proof := s.Step(config, "prod").Status.Proof; proof == nil || !strings.Contains(proof.Message, "README.md") || strings.Contains(proof.Message, "base/") {
		t.Errorf("of what it left out it says %+v", proof)
	}
	s.rollBack(config, "1")
	s.want("prod", "shop:1", "base: first")
	if !strings.Contains(s.Repo.File(t, gittest.Branch, "base/deployment.yaml"), "second") {
		t.Error("the rollback has changed the shared files")
	}

	unmerged := s.Repo.CommitTo(t, "topic", "Edit the base", baseAt("third"))
	s.AwaitAt(configOf(s.Team, unmerged), "test", "SharedFiles", "base/deployment.yaml", "merge it")
	s.want("test", "base: second")
}

func TestATestedSetBringsTheBaseThatItRanOn(t *testing.T) {
	s := newStaged(t, "test", "prod")
	s.Await(s.Release("1", "intent: {targetEnvironment: test}"), v1alpha1.BundleVerified)
	s.Repo.Commit(t, "Edit the base", baseAt("second"))
	s.Await(s.Release("1", "intent: {startAfter: test}"), v1alpha1.BundleVerified)
	s.want("prod", "shop:1", "base: first")
}

func TestABundleThatSkipsKeepsTheBase(t *testing.T) {
	s := newStaged(t, "test", "uat", "prod")
	s.Await(s.Release("1"), v1alpha1.BundleVerified)
	// Nothing that is broken at the head may stop a hotfix.
	edit := s.Repo.Commit(t, "Edit the base", baseAt("second"))
	s.Repo.Commit(t, "Break the base", map[string]string{"base/kustomization.yaml": "resources: [absent.yaml]\n"})
	s.Await(s.Release("2", "intent: {skipEnvironments: [test, uat]}"), v1alpha1.BundleVerified)
	s.want("prod", "shop:2", "base: first")
	s.WantTag("prod", "2")
	s.AwaitAt(configOf(s.Team, edit, "intent: {skipEnvironments: [test, uat]}"), "prod", "SharedFiles", "base/deployment.yaml", "skips environments")
}

func TestSourcesThatDoNotBuildTogetherStall(t *testing.T) {
	s := newStaged(t, "test", "prod, approval: manual")
	bundle := s.Release("1")
	s.AwaitAt(bundle, "prod", "WaitingForApproval")
	pinned, own := s.Step(bundle, "test").Status.Shared.Commit, s.Repo.File(t, gittest.Branch, scenario.Overlay("prod"))
	head := s.Repo.Commit(t, "Use a new base", map[string]string{
		"extra/kustomization.yaml": "resources: []\n", scenario.Overlay("prod"): strings.Replace(own, "- ../../base\n", "- ../../base\n- ../../extra\n", 1),
	})
	s.approve(bundle)
	s.AwaitAt(bundle, "prod", "SourcesDoNotBuild", convention.Short(pinned), convention.Short(head), "extra")
	if branches := s.Repo.Git(t, "branch", "--list", "env/prod"); branches != "" {
		t.Errorf("it has written %s", branches)
	}
	s.Act(v1alpha1.ActionAbort, bundle, "prod")
	s.ship(s.Release("2"))
}

func TestASharedCommitThatIsGoneStalls(t *testing.T) {
	s := newStaged(t, "test", "prod, approval: manual")
	start := s.Repo.Git(t, "rev-parse", gittest.Branch)
	pinned := s.Repo.Commit(t, "Edit the base", baseAt("second"))
	bundle := s.Release("1")
	s.AwaitAt(bundle, "prod", "WaitingForApproval")
	s.Repo.Git(t, "update-ref", "refs/heads/"+gittest.Branch, start)
	s.approve(bundle)
	s.AwaitAt(bundle, "prod", "SharedCommitGone", convention.Short(pinned), "force-push")
	if branches := s.Repo.Git(t, "branch", "--list", "env/prod"); branches != "" {
		t.Errorf("it has written %s", branches)
	}
}

func TestAnOlderBundleTakesNoBaseEditBack(t *testing.T) {
	const worker = "registry.example/worker"
	files := scenario.With(scenario.Overlays("test"), baseAt("first"))
	files["base/worker.yaml"] = scenario.Deployment("worker", worker+":0.1")
	files["base/kustomization.yaml"] += "- worker.yaml\n"
	files[scenario.Overlay("prod")] = "resources: [../../base]\nnameSuffix: -prod\n"
	s := staged{newTeam(t, nil).On(forgetest.Gitea(t), files), t}
	s.Object("PolicyGate", "late", `{appliesTo: {environments: [prod]}, expression: 'bundle.version != "1"'}`)
	s.Pipeline(unchecked("test, layout: branch", "prod, layout: branch"))
	older := s.Release("1")
	s.AwaitAt(older, "prod", "GateBlocked")
	s.Repo.Commit(t, "Edit the base", baseAt("second"))
	s.Await(s.Bundle(scenario.App, []string{worker + ":2"}), v1alpha1.BundleVerified)
	s.Delete("late", &v1alpha1.PolicyGate{})
	s.Await(older, v1alpha1.BundleVerified)
	s.want("prod", "shop:1", "base: second")
}

func TestADirectoryRefusesAConfigCommitToSharedFiles(t *testing.T) {
	tm := newTeam(t, scenario.With(scenario.Overlays("test", "prod"), map[string]string{"README.md": "old"}))
	tm.Pipeline(unchecked("test", "prod"))
	for _, files := range []map[string]string{
		baseAt("second"),
		scenario.With(baseAt("third"), map[string]string{"environments/test/note": "x"}),
	} {
		bundle := configOf(tm, tm.Repo.Commit(t, "Edit the base", files))
		tm.Await(bundle, v1alpha1.BundleFailed)
		tm.AwaitAt(bundle, "test", "SharedFiles", "base/deployment.yaml", "live in every environment", "layout: branch")
	}
	tm.WantPromotions()

	bundle := configOf(tm, tm.Repo.Commit(t, "Add a note", map[string]string{"environments/test/more": "x", "README.md": "new"}))
	tm.Await(bundle, v1alpha1.BundleVerified)
	if proof := tm.Step(bundle, "prod").Status.Proof; proof == nil || !strings.Contains(proof.Message, "README.md") {
		t.Errorf("of what it left out it says %+v", proof)
	}
	if message := tm.Repo.Git(t, "log", "-1", "--format=%b", gittest.Branch); !strings.Contains(message, "README.md") {
		t.Errorf("its commit says:\n%s", message)
	}
}

func TestAVersionInASharedFileIsNotTakenBack(t *testing.T) {
	const worker = "registry.example/worker"
	files := scenario.With(scenario.Overlays("test"), map[string]string{
		"base/kustomization.yaml": "resources: [deployment.yaml, worker.yaml]\n",
		"base/worker.yaml":        scenario.Deployment("worker", worker+":0.1"),
		"regions/versions.yaml":   "shop: \"0.1\"\n",
		scenario.Overlay("prod"):  "resources: [../../base]\nnameSuffix: -prod\nconfigMapGenerator: [{name: versions, files: [../../regions/versions.yaml]}]\n",
	})
	s := staged{newTeam(t, nil).On(forgetest.Gitea(t), files), t}
	const edit = "{file: regions/versions.yaml, artifact: " + scenario.Image + ", path: .shop}"
	s.Pipeline(unchecked("test, layout: branch", "prod, layout: branch, approval: manual, update: {edits: ["+edit+"]}"))
	first, second := s.Release("1"), s.Bundle(scenario.App, []string{worker + ":2"})
	s.AwaitAt(second, "test", "Unchecked")
	s.ship(first)
	s.ship(second)
	if held := s.Repo.Git(t, "grep", "--no-color", "-h", "shop: ", "env/prod"); !strings.Contains(held, `shop: "1"`) {
		t.Errorf("prod has %s", held)
	}
}
