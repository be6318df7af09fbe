package proposal_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func wantLanded(h *scenario.Hosted, bundle, commit string) {
	h.T.Helper()
	if got := h.Await(bundle, v1alpha1.BundleVerified).Status.Environments[0].Commit; got != commit {
		h.T.Errorf("the commit is %s, want %s", got, commit)
	}
}

// takeByHand commits the release so that its pull request conflicts, and then something else.
func takeByHand(h *scenario.Hosted, branch string) (commit string) {
	file := scenario.Overlay("prod")
	commit = h.Repo.CommitTo(h.T, "by-hand", "Take it by hand", map[string]string{file: strings.TrimSpace(h.Repo.File(h.T, branch, file)) + " # urgent\n"})
	h.Repo.Git(h.T, "update-ref", "refs/heads/"+gittest.Branch, h.Repo.CommitTo(h.T, "by-hand", "Take a note", map[string]string{"note": "later"}))
	return commit
}

func TestAConflictWithTheReleaseItselfLandsWhereItArrived(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	wantLanded(h, bundle, takeByHand(h, h.AwaitPull(bundle, "prod").Head))
}

func TestARebuildThatFindsTheReleaseLandsWhereItArrived(t *testing.T) {
	h := onGitHub(t)
	h.Repo.RequireUpToDate(t)
	bundle, pull := awaitingReview(h)
	arrived := make(chan string, 1)
	h.Forge.BeforeWrite(func() {
		arrived <- takeByHand(h, pull.Head)
		h.Repo.Approve(t, pull.Number, forgetest.Bob)
	})
	wantLanded(h, bundle, <-arrived)
}

func TestAReleaseThatArrivesBeforeItsPullRequestsNumberLandsWhereItArrived(t *testing.T) {
	h := onGitHub(t)
	h.Repo.APIURL += "/mistyped"
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	wantLanded(h, bundle, takeByHand(h, awaitBranch(h, bundle)))
}

func TestTheLedgerEndsInARebaseThatEndsInAnotherFile(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	h.Repo.CommitTo(t, pull.Head, "Take a note", map[string]string{"note": "later"})
	h.Repo.Merge(t, pull.Number, forgetest.Rebase)
	h.Await(bundle, v1alpha1.BundleVerified)
	own := strings.TrimSpace(h.Repo.Git(t, "rev-parse", gittest.Branch+"^"))
	testkit.Eventually(t, func() error {
		if !h.Snapshot().Record("prod").Knows(own) {
			return errors.New("the Ledger lacks the commit")
		}
		return nil
	})
	if entries := h.Snapshot().Record("prod").Entries; entries[len(entries)-1].Name != bundle {
		t.Errorf("the Ledger ends in %s", entries[len(entries)-1].Name)
	}
}
