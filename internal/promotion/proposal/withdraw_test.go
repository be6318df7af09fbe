package proposal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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
		release := h.Snapshot().Release(bundle)
		if release == nil || release.PullRequest("prod") == nil {
			return fmt.Errorf("%s has not tried to open a pull request", bundle)
		}
		branch = release.PullRequest("prod").Spec.Branch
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
