package proposal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestMergeIntoAnotherBranchIsARejection(t *testing.T) {
	onEveryForge(t, func(t *testing.T, h *scenario.Hosted) {
		h.Repo.CommitTo(t, "elsewhere", "Start another branch", map[string]string{"note": "a note"})
		h.Pipeline(unchecked(reviewed, "last"))
		bundle := h.Release("2")
		pull := h.AwaitPull(bundle, "prod")
		// The merge comes just as Sluice is about to close what has been moved.
		merged := make(chan struct{})
		h.Forge.BeforeWrite(func() { defer close(merged); h.Repo.Merge(t, pull.Number, forgetest.MergeCommit) })
		h.Repo.Retarget(t, pull.Number, "elsewhere")
		h.AwaitAt(bundle, "prod", "Rejected", "moved from branch main to elsewhere")
		<-merged
		if commit := h.Step(bundle, "prod").Status.Commit; commit != "" {
			t.Errorf("the release counts as landed, at %s", commit)
		}
		h.WantTag("last", "0.1")
	})
}

// awaitingReview returns a pr-auto pull request that lacks only an approval.
func awaitingReview(h *scenario.Hosted) (bundle string, pull forgetest.Pull) {
	h.T.Helper()
	h.Repo.Protect(h.T, gittest.Branch, forgetest.Protection{Approvals: 1, Checks: []string{"sluice/gates"}})
	h.Pipeline(unchecked("prod, approval: pr-auto"))
	bundle = h.Release("2")
	h.AwaitAt(bundle, "prod", "Merging", "until the forge allows", "with HTTP 4")
	return bundle, h.AwaitPull(bundle, "prod")
}

func TestPRAutoKeepsUpWithItsBaseWhereTheForgeAsks(t *testing.T) {
	onEveryForge(t, func(t *testing.T, h *scenario.Hosted) {
		h.Repo.RequireUpToDate(t)
		bundle, pull := awaitingReview(h)
		h.Repo.Commit(t, "Move the base on", map[string]string{"note": "a note"})
		h.Repo.Approve(t, pull.Number, forgetest.Bob)
		h.Await(bundle, v1alpha1.BundleVerified)
		h.WantPromotions("2 to prod")
	})
}

func TestPRAutoMergesNothingButItsOwnChange(t *testing.T) {
	h := onGitHub(t)
	bundle, pull := awaitingReview(h)
	extra := h.Repo.CommitTo(t, pull.Head, "Add more", map[string]string{"extra": "not reviewed"})
	h.Repo.Approve(t, pull.Number, forgetest.Bob)
	h.AwaitAt(bundle, "prod", "BranchNotOurs", pull.Head, "by hand")

	// A commit that passes for Sluice's, and is not the one on record, is also what
	// a crash leaves between a rebuild and its status.
	object := strings.Replace(h.Repo.Git(t, "cat-file", "commit", pull.HeadSHA), h.Repo.Git(t, "rev-parse", pull.HeadSHA+"^{tree}"), h.Repo.Git(t, "rev-parse", extra+"^{tree}"), 1)
	file := filepath.Join(t.TempDir(), "commit")
	if err := os.WriteFile(file, []byte(object+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	h.Repo.Git(t, "update-ref", "refs/heads/"+pull.Head, h.Repo.Git(t, "hash-object", "-w", "-t", "commit", file))
	h.Await(bundle, v1alpha1.BundleVerified)
	h.WantTag("prod", "2")
	if got := h.Repo.Git(t, "ls-tree", gittest.Branch, "extra"); got != "" {
		t.Errorf("the base has %s", got)
	}
}

func TestTheBranchGoesWhenADeletedBundlesPullRequestIsMerged(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	pull, merged := h.AwaitPull(bundle, "prod"), make(chan struct{})
	testkit.Eventually(t, func() error {
		if len(h.Repo.Statuses(t, pull.HeadSHA)) == 0 {
			return errors.New("the pull request has no status yet")
		}
		return nil
	})
	// The merge comes just as Sluice is about to close it.
	h.Forge.BeforeWrite(func() { defer close(merged); h.Repo.Merge(t, pull.Number, forgetest.Squash) })
	h.Delete(bundle, &v1alpha1.Bundle{})
	<-merged
	wantNoBranch(t, h, pull.Head)
}

func TestTheBranchGoesWhenABundleIsDeletedBeforeItHearsOfItsPullRequestsEnd(t *testing.T) {
	for reason, end := range map[string]func(h *scenario.Hosted, number int64){
		"Merged": func(h *scenario.Hosted, number int64) { h.Repo.Merge(h.T, number, forgetest.Squash) },
		"Closed": func(h *scenario.Hosted, number int64) { h.Repo.Close(h.T, number) },
	} {
		t.Run(reason, func(t *testing.T) {
			h := onGitHub(t)
			h.Pipeline(unchecked(reviewed))
			bundle := h.Release("2")
			pull := h.AwaitPull(bundle, "prod")
			// No controller serves this shard, so the promotion stands still.
			editStep(h, bundle, func(status *v1alpha1.PromotionStepStatus) { status.Plan.Environment.Shard = "away" })
			end(h, pull.Number)
			h.AwaitReason(h.Snapshot().Release(bundle).PullRequest("prod").Name, &v1alpha1.PRStatus{}, reason)
			h.Delete(bundle, &v1alpha1.Bundle{})
			wantNoBranch(t, h, pull.Head)
		})
	}
}

func TestAMergedBranchGoesOnceTheRemoteLetsIt(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	h.Repo.Git(t, "config", "receive.denyDeletes", "true")
	h.Repo.Merge(t, pull.Number, forgetest.Squash)
	h.Await(bundle, v1alpha1.BundleVerified)
	h.Repo.Git(t, "config", "receive.denyDeletes", "false")
	testkit.Eventually(t, func() error {
		if h.Repo.Git(t, "branch", "--list", pull.Head) != "" {
			return errors.New("the branch is left")
		}
		return nil
	})
}

func TestAReleaseThatGaveWayDoesNotTakeAnUnrecordedMergeForItsOwn(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	merge := func(bundle string) { h.Repo.Merge(t, h.AwaitPull(bundle, "prod").Number, forgetest.Squash) }
	first := h.Release("1")
	merge(first)
	h.Await(first, v1alpha1.BundleVerified)

	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	// This is what a crash leaves just after the pull request is opened. No controller serves the shard.
	editStep(h, bundle, func(status *v1alpha1.PromotionStepStatus) {
		status.Phase, status.Plan.Environment.Shard = v1alpha1.StepPromoting, "away"
		status.PullRequest = &v1alpha1.PullRequest{Branch: status.PullRequest.Branch, Base: status.PullRequest.Base}
	})
	h.Repo.Merge(t, pull.Number, forgetest.Squash)
	rollback := h.Release("0.1", "provenance: {rollbackOf: "+first+"}", "intent: {targetEnvironment: prod}")
	testkit.Eventually(t, func() error {
		if h.Step(rollback, "prod") == nil {
			return errors.New("the rollback has not reached prod")
		}
		return nil
	})
	editStep(h, bundle, func(status *v1alpha1.PromotionStepStatus) { status.Plan.Environment.Shard = "" })
	merge(rollback)
	h.Await(rollback, v1alpha1.BundleVerified)

	var step *v1alpha1.PromotionStep
	testkit.Eventually(t, func() error {
		if step = h.Step(bundle, "prod"); !step.Written() && step.Phase() != v1alpha1.StepWaitingForMerge {
			return fmt.Errorf("the release is %s", step.Phase())
		}
		return nil
	})
	if step.Written() || step.Status.PullRequest.Number == pull.Number {
		t.Fatalf("the release goes on with a merge that the rollback has replaced: %+v", step.Status.PullRequest)
	}
	merge(bundle)
	h.Await(bundle, v1alpha1.BundleVerified)
	h.WantTag("prod", "2")
}

// editStep changes the status of a Bundle's promotion to prod, which the controller may be writing too.
func editStep(h *scenario.Hosted, bundle string, change func(*v1alpha1.PromotionStepStatus)) {
	h.T.Helper()
	testkit.Eventually(h.T, func() error {
		step := h.Step(bundle, "prod")
		change(&step.Status)
		return h.Cluster.Client.Update(h.T.Context(), step)
	})
}

// wantNoBranch looks once the PRStatuses have gone.
func wantNoBranch(t *testing.T, h *scenario.Hosted, branch string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		var pulls v1alpha1.PRStatusList
		if err := h.Cluster.Client.List(t.Context(), &pulls, client.InNamespace(h.Namespace)); err != nil || len(pulls.Items) > 0 {
			return fmt.Errorf("%d PRStatuses are left: %w", len(pulls.Items), err)
		}
		return nil
	})
	if left := h.Repo.Git(t, "branch", "--list", branch); left != "" {
		t.Errorf("the branch %s is left", left)
	}
}
