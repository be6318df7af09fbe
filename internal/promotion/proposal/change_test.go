package proposal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func awaitBody(h *scenario.Hosted, number int64, words ...string) {
	h.T.Helper()
	testkit.Eventually(h.T, func() error {
		body := h.Repo.Pull(h.T, number).Body
		if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(body, word) }); i >= 0 {
			return fmt.Errorf("the body lacks %q:\n%s", words[i], body)
		}
		return nil
	})
}

func TestAPullRequestIsAReleaseNote(t *testing.T) {
	h := onGitea(t)
	code := h.Server.Repo(t, "shop", map[string]string{"cart": "1"})
	h.Example("promotion/gates/only-images.yaml")
	h.Pipeline(fmt.Sprintf("sources: [{image: %s, url: %q}]\n%s", scenario.Image, code.URL, unchecked("prod, approval: pr-auto")))
	code.Git(t, "branch", "hotfix", gittest.Branch)
	fix := code.CommitEntries(t, "hotfix", "Fix the total", map[string]gittest.Entry{"fix": {Mode: 100644, Data: "1"}})
	// An image bump merges by itself.
	h.Await(h.Release("1", "provenance: {commitSHA: '"+fix+"'}"), v1alpha1.BundleVerified)

	h.Example("promotion/gates/keep-hotfixes.yaml")
	commit := code.Commit(t, "Closes #1 for @alice, `now` <b>", map[string]string{"cart": "2"})
	pull := h.AwaitPull(h.Release("2", "provenance: {commitSHA: '"+commit+"'}"), "prod")
	awaitBody(h, pull.Number,
		"**This release lacks 1 commit that `prod` has now.**", "only images, in 1 object", "1 new commit in `"+scenario.Image+"`",
		"/shop/commit/"+commit+") `` Closes #1 for @alice, `now` <b> `` by `Someone Else`", "taken out by this:**\n\n- ["+fix[:7],
		"| update | `Deployment shop-prod` | `spec.template.spec.containers[c0].image` |", `change.droppedCommits = ["`+fix[:7]+` Fix the total"]`)
	awaitGates(h, pull.Number, "pending")
}

func TestGatesJudgeWhatAMergeWouldDo(t *testing.T) {
	h := onGitHub(t)
	h.Object("PolicyGate", "one", "expression: change.onlyImages && size(change.objects) == 1")
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	awaitGates(h, pull.Number, "success")

	// The base moves, so that the same edit reaches a second workload.
	second := map[string]string{"base/deployment.yaml": scenario.Deployment("shop", scenario.Image) + "---\n" + scenario.Deployment("worker", scenario.Image)}
	h.Repo.Commit(t, "Add a worker", second)
	awaitGates(h, pull.Number, "pending")
	awaitBody(h, pull.Number, "`Deployment worker-prod`")
	h.Repo.Commit(t, "Take it out", map[string]string{"base/deployment.yaml": scenario.Deployment("shop", scenario.Image)})
	awaitGates(h, pull.Number, "success")

	// Someone adds to the pull request, and merges it past the gate.
	h.Repo.CommitEntries(t, pull.Head, "Rename", map[string]gittest.Entry{"base/deployment.yaml": {Mode: 100644, Data: scenario.Deployment("store", scenario.Image)}})
	awaitBody(h, pull.Number, "**This deletes** `Deployment shop-prod`")
	awaitGates(h, pull.Number, "pending")
	h.Repo.Merge(t, pull.Number, forgetest.Rebase)
	h.AwaitAt(bundle, "prod", "GateBypassed", "gate one")
}
