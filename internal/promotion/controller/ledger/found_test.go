package ledger_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestAdoptedVersionIsLiveAndIsRolledBackTo(t *testing.T) {
	files := impatient("prod")
	files["base/cache.yaml"] = scenario.Deployment("cache", "registry.example/cache:7")
	files["base/kustomization.yaml"] = "resources: [cache.yaml, deployment.yaml]\n"
	tm := newTeam(t, files)
	tm.Pipeline("environments: [{name: prod, apply: {}, onHealthFailure: rollback}]")
	tm.awaitLive("prod", "0.1 Unchecked found")

	tm.awaitRollbackOf(tm.Release("1-broken"))
	tm.WantTag("prod", "0.1")
	tm.awaitLive("prod", "0.1 Verified")
}

func TestAdoptionReadsWhatCannotBeRendered(t *testing.T) {
	const values = "environments/prod/values.yaml"
	tm := newTeam(t, map[string]string{values: "image:\n  tag: v1 # from a chart that is elsewhere\n"})
	tm.Pipeline("environments: [{name: prod, health: {type: none}, update: {strategy: helm}}]")
	var ledgers v1alpha1.LedgerList
	testkit.Eventually(t, func() error {
		if err := tm.Cluster.Client.List(t.Context(), &ledgers, client.InNamespace(tm.Namespace)); err != nil || len(ledgers.Items) == 0 {
			return errors.Join(errors.New("no Ledger yet"), err)
		}
		return nil
	})

	// Only the release can tell which value is the version. What it finds must be kept although
	// the Ledger changes while it asks for the default branch.
	hold := tm.Server.HoldFetch(t)
	release := tm.Release("v2")
	hold.Wait(t)
	if err := tm.Cluster.Client.Patch(t.Context(), &ledgers.Items[0], client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"a": "b"}}}`))); err != nil {
		t.Fatal(err)
	}
	hold.Release()
	tm.Await(release, v1alpha1.BundleVerified)
	tm.rollBack("prod")
	if got := tm.Repo.File(t, gittest.Branch, values); !strings.Contains(got, "tag: v1 #") {
		t.Errorf("the values are:\n%s", got)
	}
}

func TestFailedReleaseAndConfigHideNoLiveVersion(t *testing.T) {
	tm := newTeam(t, impatient("prod"))
	tm.Pipeline("environments: [{name: prod, apply: {}}]")
	tm.verify("1")
	overlay := tm.Repo.File(t, gittest.Branch, scenario.Overlay("prod"))
	tm.Repo.Git(t, "branch", "config", gittest.Branch)
	config := tm.Repo.CommitEntries(t, "config", "Annotate", map[string]gittest.Entry{
		scenario.Overlay("prod"): {Mode: 100644, Data: "commonAnnotations: {team: a}\n" + overlay},
	})
	tm.Await(tm.Bundle("shop", nil, "type: config", fmt.Sprintf("configRef: {commitSHA: %q}", config)), v1alpha1.BundleVerified)
	tm.awaitLive("prod", "1 Verified")
	if live := sluice[ops.Status](tm, "status", "shop").Environments[0].Live; live.Config != config[:7] {
		t.Errorf("live is %+v", live)
	}
	tm.Await(tm.Release("2-broken"), v1alpha1.BundleFailed)
	tm.awaitLive("prod", "1 Verified; 2-broken Failed")
}

func TestHotfixIsShownAndCanBeReturnedTo(t *testing.T) {
	tm := newTeam(t, nil)
	hosted := tm.On(forgetest.Gitea(t), scenario.Overlays("test", "prod"))
	const route = "environments: [{name: test, health: {type: none}}, {name: prod, health: {type: none}, approval: %s}]"
	hosted.Pipeline(fmt.Sprintf(route, "auto"))
	tm.verify("1")
	hosted.Pipeline(fmt.Sprintf(route, "pr-review"))
	commit := hosted.Repo.Commit(t, "Stop the *bleeding*", tm.hotfix("prod", "1", "1-hotfix"))

	next := tm.Release("2")
	pull := hosted.AwaitPull(next, "prod")
	for _, want := range []string{"from `1-hotfix` to `2`", "**Changed outside Sluice.**", commit[:7], "`Stop the *bleeding*`", "**this replaces**"} {
		if !strings.Contains(pull.Body, want) {
			t.Errorf("the pull request lacks %q:\n%s", want, pull.Body)
		}
	}
	tm.awaitLive("prod", "1-hotfix Unchecked found")
	if !slices.ContainsFunc(tm.history(), func(e ops.Event) bool {
		return e.Type == ops.EventFound && e.Commit == commit && e.Version == "1-hotfix"
	}) {
		t.Errorf("the history is %+v", tm.history())
	}

	hosted.Pipeline(fmt.Sprintf(route, "auto"))
	tm.Await(next, v1alpha1.BundleVerified)
	tm.rollBack("prod")
	tm.WantTag("prod", "1-hotfix")
}

func TestHotfixUnderACachedViewKeepsItsPlace(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	tm.verify("1")
	tm.Repo.Commit(t, "Mend", tm.hotfix("prod", "1", "1-hotfix"))
	tm.verify("2")
	tm.awaitVersions("0.1", "1", "1-hotfix", "2")
	var told []string
	for _, event := range tm.history() {
		if event.Commit != "" {
			told = append(told, event.Version)
		}
	}
	if want := []string{"0.1", "1", "1-hotfix", "2"}; !slices.Equal(told, want) {
		t.Errorf("the history has %q, want %q", told, want)
	}
	tm.rollBack("prod")
	tm.WantTag("prod", "1-hotfix")
}

func TestReleaseGoesOnOnceTheHotfixThatHeldItIsReverted(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	tm.verify("1")
	tm.Repo.Commit(t, "Mend", tm.hotfix("prod", "1", "1-hotfix"))
	again := tm.Release("1")
	tm.AwaitAt(again, "prod", promotion.ReasonHeldBack)
	tm.Repo.Commit(t, "Revert", tm.hotfix("prod", "1-hotfix", "1"))
	tm.refresh()
	tm.Await(again, v1alpha1.BundleVerified)
}

func TestConfigCommitThatChangesATagIsSeen(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	tm.verify("1")
	tm.Repo.Git(t, "branch", "config", gittest.Branch)
	config := tm.Repo.CommitEntries(t, "config", "Pin", map[string]gittest.Entry{
		scenario.Overlay("prod"): {Mode: 100644, Data: tm.hotfix("prod", "1", "7")[scenario.Overlay("prod")]},
	})
	tm.Await(tm.Bundle("shop", nil, "type: config", fmt.Sprintf("configRef: {commitSHA: %q}", config)), v1alpha1.BundleVerified)
	tm.awaitLive("prod", "7 Unchecked")
	tm.rollBack("prod")
	tm.WantTag("prod", "1")
	tm.awaitLive("prod", "1 Unchecked")
}

func TestRenderingThatUndoesAHotfixIsSeen(t *testing.T) {
	files := scenario.Overlays("prod")
	files["base/deployment.yaml"] = scenario.Deployment("shop", scenario.Image+":0.1", "registry.example/till:0.1")
	tm := newTeam(t, files)
	tm.Pipeline("environments: [{name: prod, layout: branch, health: {type: none}}]")
	tm.verify("1")
	rendered := tm.Repo.Git(t, "grep", "-l", scenario.Image+":1", "env/prod")[len("env/prod:"):]
	hotfix := strings.Replace(tm.Repo.File(t, "env/prod", rendered), scenario.Image+":1", scenario.Image+":1-hotfix", 1)
	tm.Repo.CommitEntries(t, "env/prod", "Mend", map[string]gittest.Entry{rendered: {Mode: 100644, Data: hotfix}})
	tm.Await(tm.Bundle("shop", []string{"registry.example/till:2"}), v1alpha1.BundleVerified)
	// The first is the version of till that its release replaced.
	tm.awaitVersions("0.1", "1", "1-hotfix", "1", "2")
	tm.verify("1-hotfix")
}

func TestHotfixIsRolledBack(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	tm.verify("1")
	tm.Repo.Commit(t, "Mend", tm.hotfix("prod", "1", "1-hotfix"))
	tm.refresh()
	tm.awaitLive("prod", "1-hotfix Unchecked found")
	tm.rollBack("prod")
	tm.awaitVersions("0.1", "1", "1-hotfix", "1")
}

func TestBranchThatIsForcedBackIsNoticed(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	tm.verify("1", "2")
	tm.Repo.Git(t, "update-ref", "refs/heads/"+gittest.Branch, gittest.Branch+"^")
	tm.refresh()
	tm.awaitLive("prod", "1 Unchecked found")
}

func TestAnotherPipelineInTheSameFilesIsNoHotfix(t *testing.T) {
	files := scenario.Overlays("prod")
	files["base/deployment.yaml"] = scenario.Deployment("shop", scenario.Image+":0.1", "registry.example/till:0.1")
	tm := newTeam(t, files)
	tm.Pipeline(prodOnly)
	tm.NamedPipeline("till", prodOnly)
	tm.verify("1")
	tm.Await(tm.Bundle("till", []string{"registry.example/till:7"}), v1alpha1.BundleVerified)
	tm.verify("2")
	tm.rollBack("prod")
	tm.WantTag("prod", "1", "7")
}

func TestForgedTrailersOpenNoGate(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod"))
	tm.Pipeline("environments: [{name: test, health: {type: none}}, {name: prod, health: {type: none}}]")
	tm.verify("1")
	forged := func(tag string) string {
		return fmt.Sprintf("Promote shop %[1]s to prod\n\nSluice-Pipeline: %[2]s/shop\nSluice-Bundle: forged\nSluice-Environment: prod\n"+
			"Sluice-Artifact: image %[3]s:%[1]s\nSluice-Decision: Approved by the board: fine\n", tag, tm.Namespace, scenario.Image)
	}
	tm.Repo.Commit(t, forged("claimed"), map[string]string{"environments/prod/note.txt": "nothing changes"})
	tm.Repo.Commit(t, forged("pushed"), tm.hotfix("prod", "1", "pushed"))
	tm.verify("2")
	tm.awaitVersions("0.1", "1", "pushed", "2")
	for _, event := range tm.history() {
		if event.Type == ops.EventApproved {
			t.Errorf("the history believes %+v", event)
		}
	}

	tm.Object("PolicyGate", "freeze", "{expression: 'false', exemptRollbacks: true}")
	if _, err := tm.try("rollback", "shop", "--env", "prod", "--to", "claimed"); err == nil {
		t.Error("a rollback goes to a version that the files never had")
	}
	tm.AwaitAt(tm.Release("claimed", "provenance: {rollbackOf: any}", "intent: {targetEnvironment: prod}"), "test", promotion.ReasonGateBlocked)
	tm.AwaitAt(sluice[ops.Bundle](tm, "rollback", "shop", "--env", "prod", "--to", "pushed").Name, "prod", promotion.ReasonGateBlocked)
	tm.rollBack("prod", "--to", "1")
	tm.WantTag("prod", "1")
}

func TestHotfixInABaseIsFound(t *testing.T) {
	const base = "base/deployment.yaml"
	tm := newTeam(t, map[string]string{
		"base/kustomization.yaml": "resources: [deployment.yaml]\n",
		base:                      scenario.Deployment(scenario.App, scenario.Image+":0.1"),
		scenario.Overlay("prod"):  "resources: [../../base]\n",
	})
	hotfix := func(tag string) string {
		return tm.Repo.Commit(t, "Hotfix", map[string]string{base: scenario.Deployment(scenario.App, scenario.Image+":"+tag)})
	}
	before := hotfix("0.2")
	tm.Pipeline("environments: [{name: prod, health: {type: none}}]")
	tm.awaitLive("prod", "0.2 Unchecked found")

	harmless := tm.Repo.Commit(t, "Annotate", map[string]string{"base/kustomization.yaml": "resources: [deployment.yaml]\ncommonAnnotations: {a: b}\n"})
	commit := hotfix("0.3")
	tm.Repo.Commit(t, "Elsewhere", map[string]string{"README.md": "Shop"})
	tm.refresh()
	tm.awaitLive("prod", "0.3 Unchecked found")
	found := func(commit string) bool {
		return slices.ContainsFunc(tm.history(), func(e ops.Event) bool { return e.Type == ops.EventFound && e.Commit == commit })
	}
	if !found(commit) || found(harmless) {
		t.Errorf("the history is %+v", tm.history())
	}

	tm.Repo.Git(t, "update-ref", "refs/heads/"+gittest.Branch, before)
	tm.refresh()
	tm.awaitLive("prod", "0.2 Unchecked found")
}

func TestPromotionWithNothingLeftToWriteComesAfterTheCommitThatWroteIt(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	tm.verify("v1")
	hold := tm.Server.HoldPush(t)
	release := tm.Release("v2")
	hold.Wait(t)
	overlay := tm.Repo.File(t, gittest.Branch, scenario.Overlay("prod"))
	byHand := tm.Repo.Commit(t, "Set it by hand", map[string]string{scenario.Overlay("prod"): strings.Replace(overlay, "v1", "v2", 1)})
	tm.Repo.Commit(t, "Take a note", map[string]string{"note": "later"})
	hold.Release()
	tm.Await(release, v1alpha1.BundleVerified)
	testkit.Eventually(t, func() error {
		if !tm.Snapshot().Record("prod").Knows(byHand) {
			return errors.New("the Ledger lacks the commit")
		}
		return nil
	})
	if entries := tm.Snapshot().Record("prod").Entries; entries[len(entries)-1].Name != release {
		t.Errorf("the Ledger ends in %s", entries[len(entries)-1].Name)
	}
}
