package controller_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// impatient returns overlays whose rollouts fail after a few seconds.
func impatient(environments ...string) map[string]string {
	files := scenario.Overlays(environments...)
	files["base/deployment.yaml"] = strings.Replace(files["base/deployment.yaml"], "spec:\n", "spec:\n  progressDeadlineSeconds: 8\n", 1)
	return files
}

func rollbackOf(tm *scenario.Team, bad string) (name string) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error {
		for _, r := range tm.Snapshot().Releases {
			if r.Bundle.Spec.Provenance.RollbackOf == bad {
				name = r.Bundle.Name
				return nil
			}
		}
		return fmt.Errorf("%s has no rollback", bad)
	})
	return name
}

// rollBack does what sluice rollback does.
func rollBack(tm *scenario.Team, env string) string {
	tm.T.Helper()
	snapshot := tm.Snapshot()
	record := snapshot.Record(env)
	bundle := snapshot.NewRollback(env, record, record.Target(ledger.ByPerson), ledger.ByPerson)
	bundle.GenerateName = "rollback-"
	if err := tm.Cluster.Client.Create(tm.T.Context(), bundle); err != nil {
		tm.T.Fatal(err)
	}
	return bundle.Name
}

func TestBrokenReleaseIsRolledBack(t *testing.T) {
	tm := newTeam(t, impatient("test", "uat", "prod"))
	var heard sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		heard.Store(strings.Contains(string(body), "Rollback.Started"), string(body))
	}))
	t.Cleanup(receiver.Close)
	tm.Object("NotificationHook", "chat", "{webhook: {url: '"+receiver.URL+"'}, events: [Rollback.Started]}")
	// A rollback inherits the soak of the release that it restores, and meets no exempt gate.
	tm.Object("PolicyGate", "after-test", "{expression: \"upstream['test'].lastPromotedAt <= schedule.now && bundle.upstreamSoakMinutes >= 0\", appliesTo: {environments: [uat]}}")
	tm.Object("PolicyGate", "no-rollbacks", "{expression: \"bundle.provenance.rollbackOf == ''\", exemptRollbacks: true}")
	tm.Grant("default", "edit")
	tm.Pipeline("environments: [{name: test, health: {type: none}}, {name: uat, apply: {}, onHealthFailure: rollback}, {name: prod, apply: {}}]")
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)

	bad := tm.Release("2-broken")
	tm.AwaitAt(bad, "uat", "Unhealthy", "a rollback to 1")
	tm.Await(rollbackOf(tm, bad), v1alpha1.BundleVerified)
	tm.Await(bad, v1alpha1.BundleFailed)
	var deployment appsv1.Deployment
	if err := tm.Get("shop-uat", &deployment); err != nil || deployment.Spec.Template.Spec.Containers[0].Image != scenario.Image+":1" {
		t.Errorf("uat runs %+v: %v", deployment.Spec.Template.Spec.Containers, err)
	}

	tm.AwaitAt(tm.Release("2-broken"), "uat", "HeldBack", "sluice promote")
	tm.WantPromotions("1 to test", "1 to uat", "1 to prod", "2-broken to test", "2-broken to uat", "Roll shop back to 1 in uat")
	testkit.Eventually(t, func() error {
		if _, ok := heard.Load(true); !ok {
			return fmt.Errorf("no notification of the rollback has come")
		}
		if got := tm.Snapshot().Pipeline.Status.Environments[1].Delivery; got == nil || got.Deployments != 2 || got.FailurePercent != 50 || got.TimeToRestore == "" {
			return fmt.Errorf("uat's figures are %+v", got)
		}
		return nil
	})
}

func TestNothingToRollBackToAndNoSecondRollback(t *testing.T) {
	// The repository names no version to adopt.
	tm := newTeam(t, map[string]string{
		scenario.Overlay("prod"):            "resources: [deployment.yaml]\n",
		"environments/prod/deployment.yaml": scenario.Deployment("shop-prod", scenario.Image),
	})
	tm.Grant("default", "view")
	tm.Object("RollbackPolicy", "all", "pipelineName: shop")
	tm.AwaitReason("all", &v1alpha1.RollbackPolicy{}, "PipelineNotFound")
	// Its sidecar keeps every release that is checked from becoming healthy.
	sync := func(tag string) { tm.Apply(scenario.Deployment("shop-prod", scenario.Image+":"+tag, "proxy:1-broken")) }
	sync("1")
	const checked = "environments: [{name: prod, health: {timeout: 1s}}]"
	tm.Pipeline(checked)
	tm.AwaitAt(tm.Release("1"), "prod", "HealthTimeout", "no earlier good release")

	tm.Pipeline(unchecked("prod"))
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	tm.Pipeline(checked)
	sync("3")
	rollback := rollbackOf(tm, tm.Release("3"))
	sync("2")
	tm.AwaitAt(rollback, "prod", "HealthTimeout", "no other is started")
	snapshot := tm.Snapshot()
	if due := snapshot.DueRollbacks(); len(due) > 0 || snapshot.RollbackPolicies[0].Status.LastRollback != rollback {
		t.Errorf("%d more rollbacks are due, and the policy says %+v", len(due), snapshot.RollbackPolicies[0].Status)
	}
}

func TestForgedRollbackIsAnOrdinaryBundle(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod", "sandbox"))
	tm.Pipeline(unchecked("test", "prod, path: environments/sandbox"))
	verified := tm.Await(tm.Release("1"), v1alpha1.BundleVerified).Name
	tm.Pipeline(unchecked("test", "prod"))
	gate := orgGate(tm, "freeze", `expression: "bundle.provenance.rollbackOf != ''", exemptRollbacks: true`, "environments: [prod]")

	// 1 was verified under this environment's name, but not in its files; 2 nowhere.
	for _, tag := range []string{"1", "2"} {
		tm.AwaitAt(tm.Release(tag, "provenance: {rollbackOf: "+verified+"}", "intent: {targetEnvironment: prod}"), "prod", "GateBlocked", gate)
	}
	tm.WantTag("prod", "0.1")
}

func TestRollbackLeavesAWaitingFixAlone(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("uat", "prod"))
	tm.Object("PolicyGate", "not-three", `{expression: "bundle.version != '3'"}`)
	tm.Object("PolicyGate", "not-two", `{expression: "bundle.version != '2'", appliesTo: {environments: [prod]}}`)
	tm.Pipeline(unchecked("uat", "prod"))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	bad := tm.Release("2")
	tm.AwaitAt(bad, "prod", "GateBlocked")
	fix := tm.Release("3")
	tm.AwaitAt(fix, "uat", "GateBlocked")

	tm.Await(rollBack(tm, "uat"), v1alpha1.BundleVerified)
	tm.Delete("not-two", &v1alpha1.PolicyGate{})
	tm.AwaitAt(bad, "prod", "HeldBack")
	tm.Act(v1alpha1.ActionPromote, bad, "prod")
	tm.Await(bad, v1alpha1.BundleVerified)

	tm.Delete("not-three", &v1alpha1.PolicyGate{})
	tm.Await(fix, v1alpha1.BundleVerified)
	tm.WantPromotions("1 to uat", "1 to prod", "2 to uat", "Roll shop back to 1 in uat", "2 to prod", "3 to uat", "3 to prod")
}

func TestRollbackTakesConfigOutByPullRequest(t *testing.T) {
	h := newTeam(t, nil).On(forgetest.GitHub(t), scenario.Overlays("prod"))
	h.Pipeline(unchecked("prod"))
	h.Await(h.Release("1"), v1alpha1.BundleVerified)
	h.Await(releaseConfig(h.Team, h.Server.Repo(t, "config", map[string]string{"README": ""}), map[string]string{"flag": "on"}), v1alpha1.BundleVerified)

	h.Pipeline(unchecked(reviewed))
	rollback := rollBack(h.Team, "prod")
	pull := h.AwaitPull(rollback, "prod")
	if !slices.Equal(pull.Labels, []string{"sluice/rollback"}) {
		t.Errorf("the labels are %q", pull.Labels)
	}
	h.Repo.Merge(t, pull.Number, forgetest.Squash)
	h.Await(rollback, v1alpha1.BundleVerified)
	if files := h.Repo.Git(t, "ls-tree", "-r", "--name-only", gittest.Branch); strings.Contains(files, "flag") {
		t.Errorf("the config is still there:\n%s", files)
	}
}

func TestRollbackThatCannotGoOnTakesNoOtherRoute(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod", "moved"))
	tm.Pipeline(unchecked("test", "prod"))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	tm.Object("PolicyGate", "hold", "{expression: 'false', appliesTo: {environments: [prod]}}")

	aborted := rollBack(tm, "prod")
	tm.AwaitAt(aborted, "prod", "GateBlocked")
	tm.Act(v1alpha1.ActionAbort, aborted, "prod")
	tm.Await(aborted, v1alpha1.BundleFailed)

	stranded := rollBack(tm, "prod")
	tm.AwaitAt(stranded, "prod", "GateBlocked")
	tm.Pipeline(unchecked("test", "prod, path: environments/moved"))
	tm.AwaitReason(stranded, &v1alpha1.Bundle{}, "NotARollback")
	tm.WantTag("test", "2")
}

func TestRollbackUndoesConfigBesideAnUnchangedImage(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	source := tm.Server.Repo(t, "config", map[string]string{"README": ""})
	tm.Pipeline(unchecked("prod"))
	var last string
	for _, value := range []string{"one", "two"} {
		commit := source.Commit(t, "Set the flag", map[string]string{"flag": value})
		last = tm.Await(tm.Release("1", "type: mixed", "configRef: {gitRepo: '"+source.URL+"', commitSHA: '"+commit+"'}"), v1alpha1.BundleVerified).Name
	}
	tm.Await(rollBack(tm, "prod"), v1alpha1.BundleVerified)
	if got := tm.Repo.File(t, gittest.Branch, "environments/prod/flag"); got != "one" {
		t.Errorf("the flag is %q", got)
	}
	if record := tm.Snapshot().Record("prod"); record.Restored(record.Named(last).Artifacts, ledger.Restorable) != nil {
		t.Error("the config that was taken out still counts as something to go back to")
	}
}

func TestLinkGivesARollbackNoExemption(t *testing.T) {
	app := scenario.Deployment(scenario.App, scenario.Image+":0.1")
	tm := newTeam(t, map[string]string{"sandbox/app.yaml": app, "prod/app.yaml": app})
	link := func(to string) {
		tm.Repo.CommitEntries(t, gittest.Branch, "Link", map[string]gittest.Entry{"link": {Mode: 120000, Data: to}})
	}
	link("sandbox")
	gate := orgGate(tm, "prod", "expression: 'false', exemptRollbacks: true", "targets: [{path: prod}]")
	tm.Pipeline(unchecked("mine, path: link, update: {strategy: yaml}"))
	tm.Await(tm.Release("9"), v1alpha1.BundleVerified)
	tm.Await(tm.Release("10"), v1alpha1.BundleVerified)

	// The controller's view of the branch is still the one from before the link moved.
	link("prod")
	tm.AwaitAt(rollBack(tm, "mine"), "mine", "GateBlocked", gate)
	if got := tm.Repo.File(t, gittest.Branch, "prod/app.yaml"); got != app {
		t.Errorf("prod has:\n%s", got)
	}
}

func TestOnHealthFailureAbortStopsSiblings(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("eu", "us"))
	tm.Grant("default", "view")
	tm.Object("PolicyGate", "later", "{expression: 'false', appliesTo: {environments: [us]}}")
	tm.Pipeline("environments: [{name: eu, health: {timeout: 1s}, onHealthFailure: abort}, {name: us, dependsOn: [], health: {type: none}}]")
	tm.Apply(scenario.Deployment("shop-eu", scenario.Image+":2-broken"))
	bundle := tm.Release("2-broken")
	tm.Await(bundle, v1alpha1.BundleFailed)
	tm.AwaitAt(bundle, "us", "UpstreamStopped", "eu")
}

func TestAbortRetryAndPromote(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod"))
	tm.Grant("default", "view")
	tm.Pipeline("environments: [{name: test}, {name: prod, health: {type: none}}]")
	bundle := tm.Release("2", "intent: {targetEnvironment: test}")
	tm.AwaitAt(bundle, "test", "NotDelivered")
	tm.Act(v1alpha1.ActionAbort, bundle, "test")
	tm.Await(bundle, v1alpha1.BundleFailed)

	tm.Apply(scenario.Deployment("shop-test", scenario.Image+":2"))
	tm.Act(v1alpha1.ActionRetry, bundle, "test")
	tm.Await(bundle, v1alpha1.BundleVerified)
	tm.WantPromotions("2 to test")

	tm.Object("PolicyGate", "hold", "expression: 'false'")
	tm.Act(v1alpha1.ActionPromote, bundle, "prod")
	tm.AwaitAt(bundle, "prod", "GateBlocked")
	tm.Act(v1alpha1.ActionAbort, bundle, "prod")
	tm.AwaitAt(bundle, "prod", "Aborted")
	tm.Delete("hold", &v1alpha1.PolicyGate{})
	tm.Act(v1alpha1.ActionRetry, bundle, "prod")
	tm.Await(bundle, v1alpha1.BundleVerified)
	tm.WantPromotions("2 to test", "2 to prod")
}
