package proposal_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const reviewed = "prod, approval: pr-review"

// onEveryForge runs one story against the real Gitea and every stand-in. It is for what
// differs between forges, and is not in the drivers' contract tests already.
func onEveryForge(t *testing.T, story func(*testing.T, *scenario.Hosted)) {
	t.Parallel()
	for name, forge := range scenario.Forges {
		t.Run(name, func(t *testing.T) { story(t, newTeam(t, nil).On(forge(t), scenario.Overlays("test", "prod", "last"))) })
	}
}

func onGitHub(t *testing.T) *scenario.Hosted {
	return newTeam(t, nil).On(forgetest.GitHub(t), scenario.Overlays("test", "prod", "last"))
}

func onGitea(t *testing.T) *scenario.Hosted {
	return newTeam(t, nil).On(forgetest.Gitea(t), scenario.Overlays("prod", "last"))
}

func awaitGates(h *scenario.Hosted, number int64, state string) {
	h.T.Helper()
	testkit.Eventually(h.T, func() error {
		if got := h.Repo.Statuses(h.T, h.Repo.Pull(h.T, number).HeadSHA)["sluice/gates"]; got.State != state {
			return fmt.Errorf("sluice/gates is %+v, want %s", got, state)
		}
		return nil
	})
}

func TestEveryWayToMerge(t *testing.T) {
	onEveryForge(t, func(t *testing.T, h *scenario.Hosted) {
		h.Pipeline(unchecked(reviewed))
		for _, method := range []forgetest.Method{forgetest.MergeCommit, forgetest.Squash, forgetest.Rebase} {
			bundle := h.Release(string(method))
			pull := h.AwaitPull(bundle, "prod")
			if progress := h.AwaitAt(bundle, "prod", "WaitingForMerge"); progress.PRURL != pull.URL || progress.Phase != v1alpha1.StepWaitingForMerge {
				t.Errorf("while it waits the Bundle says %+v", progress)
			}
			h.Repo.Commit(t, "Move the base on", map[string]string{"note": string(method)})
			landed := h.Repo.Merge(t, pull.Number, method)

			if got := h.Await(bundle, v1alpha1.BundleVerified).Status.Environments[0].Commit; got != landed {
				t.Errorf("after a %s the commit is %s, want %s", method, got, landed)
			}
			h.WantTag("prod", string(method))
			if by := h.Step(bundle, "prod").Status.PullRequest.MergedBy; by != forgetest.Alice || h.Repo.Tip(t, pull.Head) != "" {
				t.Errorf("merged by %q, and the branch is at %q", by, h.Repo.Tip(t, pull.Head))
			}
		}
	})
}

func TestSupersessionAndRejection(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked(reviewed, "last"))
	first := h.Release("1")
	superseded := h.AwaitPull(first, "prod")
	second := h.Release("2")
	approved := h.AwaitPull(second, "prod")
	h.Await(first, v1alpha1.BundleSuperseded)
	if h.Repo.Pull(t, superseded.Number).Open || h.Repo.Tip(t, superseded.Head) != "" {
		t.Error("the superseded pull request or its branch is still there")
	}

	h.Repo.Approve(t, approved.Number, forgetest.Bob)
	testkit.Eventually(t, func() error {
		if pr := h.Snapshot().Release(second).PullRequest("prod"); !pr.Status.Approved || pr.Status.ApprovalCount != 1 {
			return fmt.Errorf("the PRStatus says %+v", pr.Status)
		}
		return nil
	})
	third := h.Release("3")
	h.AwaitAt(third, "prod", "WaitingForTurn", second)

	h.Repo.Close(t, approved.Number)
	h.Await(second, v1alpha1.BundleFailed)
	h.AwaitAt(second, "prod", "Rejected", approved.URL)
	h.AwaitPull(third, "prod")
	h.WantTag("prod", "0.1")
	h.WantTag("last", "0.1")
}

func TestConflictWithTheBaseIsRebuilt(t *testing.T) {
	onEveryForge(t, func(t *testing.T, h *scenario.Hosted) {
		h.Pipeline(unchecked(reviewed))
		bundle := h.Release("2")
		pull := h.AwaitPull(bundle, "prod")
		h.Repo.Commit(t, "Pin by hand", map[string]string{scenario.Overlay("prod"): strings.Replace(scenario.Overlays("prod")[scenario.Overlay("prod")], "0.1", "1.5", 1)})
		testkit.Eventually(t, func() error {
			if h.Repo.Pull(t, pull.Number).HeadSHA == pull.HeadSHA {
				return fmt.Errorf("the branch has not been rebuilt: %+v", h.Step(bundle, "prod").Status.Conditions)
			}
			return nil
		})
		awaitGates(h, pull.Number, "success")
		h.Repo.Merge(t, pull.Number, forgetest.Squash)
		h.Await(bundle, v1alpha1.BundleVerified)
		h.WantTag("prod", "2")
	})
}

func TestForgeFaultsMakeNoSecondPullRequest(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	h.Forge.Fail(http.StatusBadGateway)
	h.Forge.RateLimit(time.Second)
	h.Forge.LoseAnswer()
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	if pulls := h.Repo.Pulls(t); len(pulls) != 1 {
		t.Errorf("there are %d pull requests", len(pulls))
	}

	h.Forge.ExpireTokens()
	h.AwaitAt(bundle, "prod", "AuthenticationFailed")
	h.Repo.Merge(t, pull.Number, forgetest.MergeCommit)
	h.Credentials(h.Forge.NewToken())
	h.Await(bundle, v1alpha1.BundleVerified)
}

func TestPRAutoMergesWhenTheForgeAllows(t *testing.T) {
	h := onGitHub(t)
	h.Repo.Protect(t, gittest.Branch, forgetest.Protection{Approvals: 1, Checks: []string{"sluice/gates"}})
	h.Pipeline(unchecked("prod, approval: pr-auto"))
	bundle := h.Release("2")
	h.AwaitAt(bundle, "prod", "Merging", "until the forge allows")
	h.Repo.Approve(t, h.AwaitPull(bundle, "prod").Number, forgetest.Bob)
	h.Await(bundle, v1alpha1.BundleVerified)
	h.WantTag("prod", "2")
}

func TestEvidenceKeepsTextAsTextAndSecretsHidden(t *testing.T) {
	h := onGitHub(t)
	h.Credentials(h.Forge.App(t, time.Hour))
	h.Object("PolicyGate", "soak", "expression: bundle.upstreamSoakMinutes >= 0 || false")
	h.Pipeline(unchecked("test", reviewed))
	config := h.Repo.Commit(t, "Add a password", map[string]string{
		"environments/test/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n",
		scenario.Overlay("test"):        strings.Replace(scenario.Overlays("test")[scenario.Overlay("test")], "resources:\n", "resources:\n- secret.yaml\n", 1),
	})
	bundle := h.Release("2", "type: mixed", "configRef: {commitSHA: '"+config+"'}",
		"provenance: {author: \"@team `x` | **b**\\n# h\", ciRunURL: 'javascript:alert(1)', commitSHA: abc1234}")

	body := h.AwaitPull(bundle, "prod").Body
	for _, want := range []string{
		"| Author | `` @team `x` \\| **b** # h `` |", "| Build | `javascript:alert(1)` |", "| `test` | Unchecked |",
		"`bundle.upstreamSoakMinutes >= 0 \\|\\| false` | `bundle.upstreamSoakMinutes = ", "+  password: (hidden)",
		"+      - image: " + scenario.Image + ":2", "| P0 |", "environments/prod/secret.yaml:", "sluice rollback shop --env prod",
		"**So far:** **unchecked** in `test`", "**Gates:** 1 of 1 open", "the worst of them P0", "health is **not checked**",
	} {
		if !strings.Contains(body, want) {
			t.Errorf("the body lacks %q", want)
		}
	}
	if strings.Contains(body, "hunter2") || t.Failed() {
		t.Errorf("the body is:\n%s", body)
	}
}

func TestGitHubAppPushesWithNoProviderNamed(t *testing.T) {
	h := onGitHub(t)
	h.Credentials(h.Forge.App(t, time.Hour))
	h.Team.Pipeline("git: {url: $URL, secretRef: {name: git}}\n" + unchecked("prod"))
	h.Await(h.Release("2"), v1alpha1.BundleVerified)
}

func TestMergePastAClosedGateStopsWhatIsDownstream(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed, "last"))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	awaitGates(h, pull.Number, "success")
	h.Object("PolicyGate", "freeze", "{expression: 'false', message: frozen, appliesTo: {environments: [prod]}}")
	awaitGates(h, pull.Number, "pending")
	testkit.Eventually(t, func() error {
		if body := h.Repo.Pull(t, pull.Number).Body; !strings.Contains(body, "**Do not merge yet.** Gate `"+h.Namespace+"/freeze` is closed: `frozen`") {
			return fmt.Errorf("the body does not warn:\n%s", body)
		}
		return nil
	})

	h.Repo.Merge(t, pull.Number, forgetest.MergeCommit)
	h.AwaitAt(bundle, "prod", "GateBypassed", "frozen")
	h.WantTag("last", "0.1")

	h.Object("GateOverride", "once", h.Decision(bundle, "prod")+scenario.Expiring(time.Hour)+"gate: {name: freeze}")
	h.Await(bundle, v1alpha1.BundleVerified)
	if got := h.Step(bundle, "prod").Status.Bypassed; !slices.Equal(got, []string{h.Namespace + "/freeze"}) {
		t.Errorf("the record of bypassed gates is %q", got)
	}
}

func TestPullRequestIsClosedWhenNothingFollowsIt(t *testing.T) {
	h := onGitHub(t)
	closed := func(pull forgetest.Pull) {
		t.Helper()
		testkit.Eventually(t, func() error {
			if h.Repo.Pull(t, pull.Number).Open || h.Repo.Tip(t, pull.Head) != "" {
				return fmt.Errorf("pull request %d or its branch is still there", pull.Number)
			}
			return nil
		})
	}
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	aborted := h.AwaitPull(bundle, "prod")
	h.Act(v1alpha1.ActionAbort, bundle, "prod")
	h.AwaitAt(bundle, "prod", "Aborted")
	closed(aborted)

	h.Act(v1alpha1.ActionRetry, bundle, "prod")
	h.AwaitAt(bundle, "prod", "WaitingForMerge")
	retried := h.AwaitPull(bundle, "prod")
	if retried.Number == aborted.Number || !retried.Open {
		t.Fatalf("the retry has %+v", retried)
	}
	h.Delete(bundle, &v1alpha1.Bundle{})
	closed(retried)

	h.Pipeline(unchecked(reviewed + ", waitForMergeTimeout: 1s"))
	late := h.Release("3")
	h.AwaitAt(late, "prod", "Rejected", "within 1s")
	closed(h.Repo.Pulls(t)[2])
}

func TestBranchGoesWithABundleThatGotNoPullRequest(t *testing.T) {
	h := onGitHub(t)
	h.Repo.APIURL += "/mistyped"
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	h.AwaitAt(bundle, "prod", "NotFound")
	branch := h.Step(bundle, "prod").Status.PullRequest.Branch
	if h.Repo.Tip(t, branch) == "" {
		t.Fatal("no branch was pushed")
	}
	h.Delete(bundle, &v1alpha1.Bundle{})
	awaitDeleted(h, branch)
}

func TestMergeBeatsSupersession(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed + ", supersede: always"))
	first := h.Release("1")
	pull := h.AwaitPull(first, "prod")
	h.Forge.BeforeWrite(func() { h.Repo.Merge(t, pull.Number, forgetest.Squash) })

	h.AwaitPull(h.Release("2"), "prod")
	h.Await(first, v1alpha1.BundleVerified)
}

func TestWithoutAForge(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(unchecked(reviewed + ", supersede: never"))
	waiting := func(bundle string) *v1alpha1.PullRequest {
		t.Helper()
		tm.AwaitAt(bundle, "prod", "WaitingForApproval", "sluice approve shop --env prod")
		return tm.Step(bundle, "prod").Status.PullRequest
	}
	approved := tm.Release("1")
	waiting(approved)
	byHand, dropped := tm.Release("2"), tm.Release("3")
	tm.AwaitAt(dropped, "prod", "WaitingForTurn", approved)
	tm.WantPromotions()

	tm.Object("Approval", "elsewhere", tm.Decision(byHand, "prod")+"pipeline: another")
	tm.Object("Approval", "yes", tm.Decision(approved, "prod"))
	tm.Await(approved, v1alpha1.BundleVerified)

	tm.Repo.Git(t, "update-ref", "refs/heads/main", waiting(byHand).Commit)
	tm.Await(byHand, v1alpha1.BundleVerified)

	tm.Repo.Git(t, "branch", "-D", waiting(dropped).Branch)
	tm.AwaitAt(dropped, "prod", "Rejected")
	tm.WantPromotions("1 to prod", "2 to prod")
	if branches := tm.Repo.Git(t, "branch", "--format=%(refname:short)"); branches != gittest.Branch {
		t.Errorf("the branches are %q", branches)
	}
}

func TestHangingForgeHoldsUpNoOther(t *testing.T) {
	h := newTeam(t, nil).On(forgetest.GitHub(t), scenario.Overlays("prod"))
	stuck := scenario.New(t, h.Cluster, nil).On(forgetest.GitHub(t), scenario.Overlays("prod"))
	hanging := make(chan struct{})
	stuck.Forge.BeforeWrite(func() { close(hanging); <-t.Context().Done() })
	stuck.Pipeline(unchecked(reviewed))
	stuck.Release("2")
	<-hanging

	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	h.Repo.Merge(t, h.AwaitPull(bundle, "prod").Number, forgetest.Squash)
	h.Await(bundle, v1alpha1.BundleVerified)
}
