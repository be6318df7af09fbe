package proposal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// Gitea calls a pull request merged only once the hooks of the push have run.
func TestMergeThatTheForgeHasNotNoticedBeatsSupersession(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked(reviewed + ", supersede: always"))
	first := h.Release("1")
	pull, before := h.AwaitPull(first, "prod"), h.Repo.Tip(t, gittest.Branch)

	forgetest.StallGiteaMerge(t, h.Repo, pull.Number)

	h.AwaitPull(h.Release("2"), "prod")
	landed := h.Repo.Tip(t, gittest.Branch)
	if step := h.Step(first, "prod"); step.Phase() != v1alpha1.StepVerified || step.Status.Commit != landed || landed == before {
		t.Errorf("main is at %s, and the promotion is %s at %q", landed, step.Phase(), step.Status.Commit)
	}
}

// squashByHand commits a branch's overlay to main, as git merge --squash does.
func squashByHand(t *testing.T, repo *gittest.Repo, commit func(testing.TB, string, map[string]string) string, branch string, keepMessage bool) string {
	t.Helper()
	message := "Ship it"
	if keepMessage {
		message = "Squashed commit of the following:\n\n" + repo.Git(t, "log", gittest.Branch+".."+branch)
	}
	return commit(t, message, map[string]string{scenario.Overlay("prod"): repo.File(t, branch, scenario.Overlay("prod"))})
}

func TestSquashByHandOnAForge(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked(reviewed))
	for _, keepMessage := range []bool{true, false} {
		bundle := h.Release(fmt.Sprint("v-", keepMessage))
		pull := h.AwaitPull(bundle, "prod")
		landed := squashByHand(t, h.Repo.Repo, h.Repo.Commit, pull.Head, keepMessage)
		wantLanded(h, bundle, landed)
		if h.Repo.Pull(t, pull.Number).Open || h.Repo.Tip(t, pull.Head) != "" {
			t.Error("the pull request or its branch is still there")
		}
	}
}

func awaitingApproval(tm *scenario.Team, bundle string) string {
	tm.T.Helper()
	tm.AwaitAt(bundle, "prod", "WaitingForApproval")
	return tm.Step(bundle, "prod").Status.PullRequest.Branch
}

func TestSquashByHandWithoutAForge(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(unchecked(reviewed))
	for _, keepMessage := range []bool{true, false} {
		bundle := tm.Release(fmt.Sprint("v-", keepMessage))
		landed := squashByHand(t, tm.Repo, tm.Repo.Commit, awaitingApproval(tm, bundle), keepMessage)
		tm.Repo.Commit(t, "Move on", map[string]string{"note": landed})
		if got := tm.Await(bundle, v1alpha1.BundleVerified).Status.Environments[0].Commit; got != landed {
			t.Errorf("the commit is %s, want %s", got, landed)
		}
	}
	if branches := tm.Repo.Git(t, "branch", "--format=%(refname:short)"); branches != gittest.Branch {
		t.Errorf("the branches are %q", branches)
	}
}

func wantRejectedUnwritten(tm *scenario.Team, bundle string) {
	tm.T.Helper()
	tm.AwaitAt(bundle, "prod", "Rejected", "without the release", scenario.Overlay("prod"))
	if step := tm.Step(bundle, "prod"); step.Written() {
		tm.T.Errorf("the release counts as written, at %s", step.Status.Commit)
	}
	tm.WantTag("last", "0.1")
}

func TestMergeWithTheReleaseEditedOutIsARejection(t *testing.T) {
	h := onGitHub(t)
	h.Pipeline(unchecked(reviewed, "last"))
	edited := func(tag string, edit func(string) string) string {
		bundle := h.Release(tag)
		pull := h.AwaitPull(bundle, "prod")
		h.Repo.CommitTo(t, pull.Head, "Edit", map[string]string{scenario.Overlay("prod"): edit(h.Repo.File(t, pull.Head, scenario.Overlay("prod")))})
		h.Repo.Merge(t, pull.Number, forgetest.Squash)
		return bundle
	}
	wantRejectedUnwritten(h.Team, edited("v2", func(text string) string { return strings.Replace(text, "v2", "v1", 1) }))
	h.Await(edited("v3", func(text string) string {
		return strings.Replace(text, "v3\"", "v3\" # agreed", 1) + "namePrefix: a-\n"
	}), v1alpha1.BundleVerified)
}

func TestMergeByHandWithTheReleaseEditedOutIsARejection(t *testing.T) {
	files := scenario.Overlays("prod", "last")
	tm := newTeam(t, files)
	tm.Pipeline(unchecked(reviewed, "last"))
	bundle := tm.Release("2")
	tip := tm.Repo.CommitEntries(t, awaitingApproval(tm, bundle), "Take it out", map[string]gittest.Entry{scenario.Overlay("prod"): {Mode: 100644, Data: files[scenario.Overlay("prod")]}})
	tm.Repo.Git(t, "update-ref", "refs/heads/"+gittest.Branch, tip)
	wantRejectedUnwritten(tm, bundle)
}

func TestCopiedMessageOnAnotherChangeIsNoMerge(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod", "last"))
	tm.Pipeline(unchecked(reviewed, "last"))
	bundle := tm.Release("v2")
	branch := awaitingApproval(tm, bundle)
	other := strings.Replace(tm.Repo.File(t, branch, scenario.Overlay("prod")), "v2", "v1", 1)
	tm.Repo.Commit(t, tm.Repo.Git(t, "log", "-1", "--format=%B", branch), map[string]string{scenario.Overlay("prod"): other})
	wantRejectedUnwritten(tm, bundle)
}

func TestMergeCountsThoughAHotfixFollowsAtOnce(t *testing.T) {
	for _, how := range []string{"merge", "squash"} {
		t.Run(how, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("prod"))
			tm.Pipeline(unchecked(reviewed))
			bundle := tm.Release("v2")
			branch := awaitingApproval(tm, bundle)
			commit := []string{"-c", "user.name=A", "-c", "user.email=a@example.test", "commit-tree", branch + "^{tree}", "-p", gittest.Branch}
			if how == "merge" {
				commit = append(commit, "-p", branch, "-m", "Merge")
			} else {
				commit = append(commit, "-m", "Squashed commit of the following:\n\n"+tm.Repo.Git(t, "log", gittest.Branch+".."+branch))
			}
			merge := tm.Repo.Git(t, commit...)
			tm.Repo.Git(t, "branch", "merged", merge)
			hotfix := strings.Replace(tm.Repo.File(t, branch, scenario.Overlay("prod")), "v2", "v3", 1)
			tip := tm.Repo.CommitEntries(t, "merged", "Mend", map[string]gittest.Entry{scenario.Overlay("prod"): {Mode: 100644, Data: hotfix}})
			tm.Repo.Git(t, "update-ref", "refs/heads/"+gittest.Branch, tip)
			if got := tm.Await(bundle, v1alpha1.BundleVerified).Status.Environments[0].Commit; got != merge {
				t.Errorf("the commit is %s, want %s", got, merge)
			}
		})
	}
}

// GitLab does not name the commit of an automatic rebase, so Git has to find it.
func TestAnAutomaticRebaseIsFoundThoughAHotfixFollowsAtOnce(t *testing.T) {
	for _, added := range []int{0, 2} {
		t.Run(fmt.Sprint(added, " commits added"), func(t *testing.T) {
			h := newTeam(t, nil).On(forgetest.GitLab(t), scenario.Overlays("prod"))
			h.Pipeline(unchecked(reviewed))
			bundle := h.Release("v2")
			pull := h.AwaitPull(bundle, "prod")
			// Sluice reads nothing from here until after the hotfix.
			h.Forge.ExpireTokens()
			for i := range added {
				h.Repo.CommitTo(t, pull.Head, "Apply a suggestion", map[string]string{fmt.Sprint("suggestion-", i): "a note"})
			}
			h.Repo.Commit(t, "Move the base on", map[string]string{"note": "a note"})
			landed := h.Repo.Merge(t, pull.Number, forgetest.Rebase)
			h.Repo.Commit(t, "Mend", map[string]string{scenario.Overlay("prod"): strings.Replace(h.Repo.File(t, landed, scenario.Overlay("prod")), "v2", "v3", 1)})
			h.Credentials(h.Forge.NewToken())
			if got := h.Await(bundle, v1alpha1.BundleVerified).Status.Environments[0].Commit; got != landed {
				t.Errorf("the commit is %s, want %s", got, landed)
			}
		})
	}
}
