package proposal_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func awaitDeleted(h *scenario.Hosted, branch string) {
	h.T.Helper()
	testkit.Eventually(h.T, func() error {
		if h.Repo.Tip(h.T, branch) != "" {
			return fmt.Errorf("%s is still there", branch)
		}
		return nil
	})
}

// wantClosedBySluice does not take a forge's own close of a pull request that has lost
// its branch: Gitea does that from a queue, which a crash may empty.
func wantClosedBySluice(h *scenario.Hosted, number int64, branch string) {
	h.T.Helper()
	awaitDeleted(h, branch)
	open, comments := h.Repo.Pull(h.T, number).Open, h.Repo.Comments(h.T, number)
	if open || !slices.ContainsFunc(comments, func(c string) bool { return strings.HasPrefix(c, "Closed by Sluice") }) {
		h.T.Errorf("the branch has gone, and its pull request (open: %t) has the comments %q", open, comments)
	}
}

// awaitBranch returns once a Bundle has tried to open its pull request.
func awaitBranch(h *scenario.Hosted, bundle string) (branch string) {
	h.T.Helper()
	testkit.Eventually(h.T, func() error {
		step := h.Step(bundle, "prod")
		if step == nil || step.Status.PullRequest == nil || step.Status.PullRequest.Commit == "" {
			return fmt.Errorf("%s has not tried to open a pull request", bundle)
		}
		branch = step.Status.PullRequest.Branch
		return nil
	})
	return branch
}

func TestAPullRequestWhoseNumberNeverCameIsClosed(t *testing.T) {
	onEveryForge(t, func(t *testing.T, h *scenario.Hosted) {
		api := h.Repo.APIURL
		h.Repo.APIURL += "/mistyped"
		h.Pipeline(unchecked(reviewed))
		branch := awaitBranch(h, h.Release("2"))
		// So it is after the forge has opened one, and its answer was lost.
		number := h.Repo.Open(t, branch, "main")
		h.Repo.APIURL = api
		h.Pipeline(unchecked(reviewed))
		wantClosedBySluice(h, number, branch)
	})
}

func TestADeletedBundlesPullRequestIsClosedThoughItsBaseHasTheRelease(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed))
	bundle := h.Release("2")
	pull, file := h.AwaitPull(bundle, "prod"), scenario.Overlay("prod")
	h.Forge.IgnoreWrite()
	h.Repo.Commit(t, "Take it by hand", map[string]string{file: h.Repo.File(t, pull.Head, file)})
	h.Delete(bundle, &v1alpha1.Bundle{})
	wantClosedBySluice(h, pull.Number, pull.Head)
}

func TestABranchGoesWithItsBundleThoughItsPushWasNeverAnswered(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(unchecked(reviewed))
	answer := tm.Server.HoldAnswer(t)
	bundle := tm.Release("2")
	answer.Wait(t)
	tm.Server.Down()
	answer.Release()
	tm.AwaitAt(bundle, "prod", "RemoteUnreachable")
	step := tm.Step(bundle, "prod")
	tm.Delete(bundle, &v1alpha1.Bundle{})
	tm.Server.Up()
	testkit.Eventually(t, func() error {
		if left := tm.Repo.Git(t, "branch", "--list", step.Status.PullRequest.Branch); left != "" {
			return fmt.Errorf("%s is still there", left)
		}
		if err := tm.Get(step.Name, &v1alpha1.PromotionStep{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the PromotionStep is still there: %w", err)
		}
		return nil
	})
}

// loseNumber pauses a release as it is when the forge has opened its pull request, and the answer was lost.
func loseNumber(h *scenario.Hosted) (bundle, branch string, number int64) {
	h.Pipeline(unchecked(reviewed))
	h.Forge.BeforeWrite(func() {
		h.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = true })
		panic(http.ErrAbortHandler)
	})
	bundle = h.Release("2")
	h.AwaitAt(bundle, "prod", "Paused")
	branch = awaitBranch(h, bundle)
	return bundle, branch, h.Repo.Open(h.T, branch, "main")
}

func TestADeletedBundlesPullRequestIsClosedThoughItsNumberWasLost(t *testing.T) {
	h := onGitHub(t)
	bundle, branch, number := loseNumber(h)
	h.Delete(bundle, &v1alpha1.Bundle{})
	wantClosedBySluice(h, number, branch)
}

func TestAPullRequestWhoseNumberWasLostIsClosedWhenItsReleaseLandsByHand(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{"the same": "", "in conflict": " # urgent"} {
		t.Run(name, func(t *testing.T) {
			h, file := onGitHub(t), scenario.Overlay("prod")
			bundle, branch, number := loseNumber(h)
			commit := h.Repo.Commit(t, "Take it by hand", map[string]string{file: strings.TrimSpace(h.Repo.File(t, branch, file)) + more + "\n"})
			// By now anything that polls the branch has seen that.
			time.Sleep(2 * time.Second)
			h.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = false })
			wantLanded(h, bundle, commit)
			wantClosedBySluice(h, number, branch)
		})
	}
}
