package proposal_test

import (
	"fmt"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func requireGates(h *scenario.Hosted) {
	h.T.Helper()
	h.Repo.Protect(h.T, gittest.Branch, forgetest.Protection{Checks: []string{"sluice/gates"}})
}

func setFreeze(h *scenario.Hosted, frozen bool) {
	h.T.Helper()
	h.Object("PolicyGate", "freeze", fmt.Sprintf("{expression: '%t', message: frozen, appliesTo: {environments: [prod]}}", !frozen))
}

// openByHand opens a pull request that is not Sluice's.
func openByHand(h *scenario.Hosted, branch string) int64 {
	h.T.Helper()
	h.Repo.CommitTo(h.T, branch, "Add a note", map[string]string{"notes/" + branch: "a note"})
	return h.Repo.Open(h.T, branch, gittest.Branch)
}

func TestAPipelineThatIsRunAgainGetsTheGates(t *testing.T) {
	h := newTeam(t, nil).On(forgetest.GitLab(t), scenario.Overlays("prod"))
	requireGates(h)
	h.Pipeline(unchecked(reviewed))
	pull := h.AwaitPull(h.Release("2"), "prod")
	setFreeze(h, true)
	awaitGates(h, pull.Number, "pending")
	forgetest.RunCI(t, h.Repo, pull.Number)
	awaitGates(h, pull.Number, "pending")
}

func TestRequiredGatesLetOtherPullRequestsPass(t *testing.T) {
	onEveryForge(t, func(t *testing.T, h *scenario.Hosted) {
		requireGates(h)
		h.Pipeline(unchecked(reviewed))
		// A person may well give a branch this name.
		number := openByHand(h, "sluice/set-up")
		awaitGates(h, number, "success")
		h.Repo.Merge(t, number, forgetest.MergeCommit)
	})
}

func TestAGatedCommitIsNeverPassedAsAnothers(t *testing.T) {
	h := onGitHub(t)
	// The branch of another namespace or cluster, which has yet to report on it or even to open its pull request.
	const opened, pushed = "sluice/cart/prod/0123abcd", "sluice/cart/prod/4567abcd-2"
	gated := openByHand(h, opened)
	h.Repo.Git(t, "branch", "copy", h.Repo.CommitTo(t, pushed, "Promote cart", map[string]string{"cart": "2"}))
	copied := h.Repo.Open(t, "copy", gittest.Branch)

	h.Pipeline(unchecked(reviewed))
	own := h.AwaitPull(h.Release("2"), "prod")
	setFreeze(h, true)
	awaitGates(h, own.Number, "pending")
	h.Repo.Git(t, "branch", "twin", own.HeadSHA)
	twin := h.Repo.Open(t, "twin", gittest.Branch)

	// Once the second has passed, a whole round has seen all of those above.
	for _, branch := range []string{"first", "second"} {
		awaitGates(h, openByHand(h, branch), "success")
	}
	for number, want := range map[int64]string{gated: "", copied: "", twin: "pending"} {
		pull := h.Repo.Pull(t, number)
		if got := h.Repo.Statuses(t, pull.HeadSHA)["sluice/gates"].State; got != want {
			t.Errorf("sluice/gates of %s is %q, want %q", pull.Head, got, want)
		}
	}
}

// awaitGroup waits until a pull request is in the queue and its group has passed the gates.
func awaitGroup(h *scenario.Hosted, queue forgetest.Queue, number int64) {
	h.T.Helper()
	testkit.Eventually(h.T, func() error {
		group := queue.Group(number)
		if got := h.Repo.Statuses(h.T, group)["sluice/gates"]; got.State != "success" {
			return fmt.Errorf("sluice/gates of the merge group %q is %+v", group, got)
		}
		return nil
	})
}

func TestMergeQueue(t *testing.T) {
	h := onGitHub(t)
	requireGates(h)
	queue := forgetest.RequireQueue(t, h.Repo)
	h.Pipeline(unchecked("prod, approval: pr-auto"))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	awaitGroup(h, queue, pull.Number)
	h.AwaitAt(bundle, "prod", "Merging", "merge queue")

	// The group behind it holds the release too, and would take it past the gate.
	other := openByHand(h, "other")
	awaitGates(h, other, "success")
	queue.Add(t, other)
	awaitGroup(h, queue, other)
	setFreeze(h, true)
	testkit.Eventually(t, func() error {
		if queue.Group(pull.Number) != "" {
			return fmt.Errorf("pull request %d is still in the queue", pull.Number)
		}
		return nil
	})
	awaitGroup(h, queue, other)
	queue.Advance(t)
	if h.WantTag("prod", "0.1"); !h.Repo.Pull(t, other).Merged {
		t.Fatal("the other pull request was not merged")
	}

	setFreeze(h, false)
	awaitGroup(h, queue, pull.Number)
	h.AwaitAt(bundle, "prod", "Merging", "merge queue")
	queue.Drop(t, pull.Number)
	h.AwaitAt(bundle, "prod", "RemovedFromQueue", pull.URL)
	if got := queue.Joined(pull.Number); got != 2 {
		t.Errorf("it was queued %d times, want once before the freeze and once after", got)
	}

	queue.Add(t, pull.Number)
	awaitGroup(h, queue, pull.Number)
	queue.Advance(t)
	if got := h.Await(bundle, v1alpha1.BundleVerified).Status.Environments[0].Commit; got != h.Repo.Tip(t, gittest.Branch) {
		t.Errorf("the commit on record is %s", got)
	}
}

func TestAMergeThatTheBaseLacksIsNotRecorded(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	forgetest.LoseMerge(t, h.Repo, h.AwaitPull(bundle, "prod").Number)
	h.AwaitAt(bundle, "prod", "Rejected", "branch main does not have the release")
	if commit := h.Step(bundle, "prod").Status.Commit; commit != "" {
		t.Errorf("the release counts as landed, at %s", commit)
	}
}
