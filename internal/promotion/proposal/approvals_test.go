package proposal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func userName(tm *scenario.Team, account string) string {
	return "system:serviceaccount:" + tm.Namespace + ":" + account
}

func approveAs(tm *scenario.Team, account, bundle, env string) {
	tm.T.Helper()
	tm.Grant(account, "sluice-approver")
	approval := &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, GenerateName: account}}
	approval.Spec.Decision = v1alpha1.Decision{Bundle: bundle, BundleUID: tm.Snapshot().Release(bundle).Bundle.UID, Environment: env, CreatedBy: userName(tm, account)}
	testkit.Eventually(tm.T, func() error { return tm.As(account).Create(tm.T.Context(), approval) })
}

func releaseAs(tm *scenario.Team, account, tag string) string {
	tm.T.Helper()
	tm.Grant(account, "sluice-editor")
	bundle := &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, GenerateName: account, Annotations: map[string]string{v1alpha1.AnnotationCreatedBy: userName(tm, account)}},
		Spec:       v1alpha1.BundleSpec{Pipeline: scenario.App, Images: []v1alpha1.Image{{Repository: scenario.Image, Tag: tag}}},
	}
	testkit.Eventually(tm.T, func() error { return tm.As(account).Create(tm.T.Context(), bundle) })
	return bundle.Name
}

func TestManualApprovalPushesWithNoBranch(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked("prod, approval: manual, approvals: {count: 2, excludeCreator: true}"))
	unsigned := h.Release("1")
	h.AwaitAt(unsigned, "prod", "CreatorUnknown", "does not say who created it")

	bundle := releaseAs(h.Team, "dana", "2")
	h.Await(unsigned, v1alpha1.BundleSuperseded)
	h.AwaitAt(bundle, "prod", "WaitingForApproval", "2 approvals (none so far)", "other than "+userName(h.Team, "dana"))
	if diff := h.Step(bundle, "prod").Status.Diff; !strings.Contains(diff, scenario.Image+":2") {
		t.Errorf("the diff that is there to read is %q", diff)
	}
	approveAs(h.Team, "dana", bundle, "prod")
	approveAs(h.Team, "erik", bundle, "prod")
	h.AwaitAt(bundle, "prod", "WaitingForApproval", "("+userName(h.Team, "erik")+" so far)")
	h.WantTag("prod", "0.1")

	h.Repo.Commit(t, "Move the base on", map[string]string{"note": "x"})
	approveAs(h.Team, "fay", bundle, "prod")
	h.Await(bundle, v1alpha1.BundleVerified)
	h.WantPromotions("2 to prod")
	if branches := h.Repo.Git(t, "for-each-ref", "--format=%(refname)"); strings.TrimSpace(branches) != "refs/heads/main" || len(h.Repo.Pulls(t)) > 0 {
		t.Errorf("it has left a branch or a pull request: %s", branches)
	}
}

func TestManualApprovalWaitsOutAPauseAndTimesOut(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(unchecked("prod, approval: manual"))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "prod", "WaitingForApproval", "sluice approve shop --env prod")
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = true })
	approveAs(tm, "erik", bundle, "prod")
	tm.AwaitAt(bundle, "prod", "Paused")
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Environments[0].WaitForMergeTimeout = "1s" })
	tm.AwaitAt(bundle, "prod", "Rejected", "within 1s")
	tm.WantPromotions()
}

func TestAGateOnItsOwnReviewsHoldsOnlyTheMerge(t *testing.T) {
	h := onGitea(t)
	h.Object("PolicyGate", "two-reviews", `{appliesTo: {environments: [prod]}, expression: 'bundle.pr["prod"].approvalCount >= 2'}`)
	h.Pipeline(unchecked("prod, approval: pr-auto"))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	h.AwaitAt(bundle, "prod", "WaitingForApproval", "gate two-reviews is closed", pull.URL)
	awaitGates(h, pull.Number, "pending")

	h.Repo.Approve(t, pull.Number, forgetest.Stranger)
	h.Repo.Approve(t, pull.Number, forgetest.Bob)
	testkit.Eventually(t, func() error {
		if got := h.Snapshot().Release(bundle).PullRequest("prod").Status; got.ApprovalCount != 1 || !slices.Equal(got.Uncounted, []string{forgetest.Stranger}) {
			return fmt.Errorf("the PRStatus says %+v", got)
		}
		return nil
	})
	h.WantTag("prod", "0.1")
	h.Repo.Approve(t, pull.Number, forgetest.Carol)
	h.Await(bundle, v1alpha1.BundleVerified)
	h.WantTag("prod", "2")
}

func TestReviewersAreComparedWithTheCreatorOnlyByAccount(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked("prod, approval: pr-auto, approvals: {excludeCreator: true}"))
	bundle := releaseAs(h.Team, "dana", "2")
	pull := h.AwaitPull(bundle, "prod")
	h.Repo.Approve(t, pull.Number, forgetest.Bob)
	h.AwaitAt(bundle, "prod", "CreatorUnknown", userName(h.Team, "dana"), "forgeAccounts")
	awaitGates(h, pull.Number, "failure")

	h.Edit(func(spec *v1alpha1.PipelineSpec) {
		spec.Environments[0].Approvals.ForgeAccounts = map[string]string{userName(h.Team, "dana"): "Bob"}
	})
	h.AwaitAt(bundle, "prod", "WaitingForApproval", "other than Bob")
	h.WantTag("prod", "0.1")
	h.Repo.Approve(t, pull.Number, forgetest.Carol)
	h.Await(bundle, v1alpha1.BundleVerified)
}

func TestAMergeWithTooFewApprovalsGoesNoFurther(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked(reviewed+", approvals: {count: 2}", "last"))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	// A review and an Approval may be one person's, so they are not added up.
	h.Repo.Approve(t, pull.Number, forgetest.Bob)
	approveAs(h.Team, "erik", bundle, "prod")
	h.AwaitAt(bundle, "prod", "WaitingForApproval", "(bob so far)")
	awaitGates(h, pull.Number, "pending")

	h.Repo.Merge(t, pull.Number, forgetest.Squash)
	h.AwaitAt(bundle, "prod", "GateBypassed", "past its approvals", "sluice approve")
	h.Act(v1alpha1.ActionAbort, bundle, "prod")
	h.AwaitAt(bundle, "prod", "Aborted")
	h.Act(v1alpha1.ActionRetry, bundle, "prod")
	h.AwaitAt(bundle, "prod", "GateBypassed", "past its approvals")
	bundle = h.Release("2")
	h.AwaitAt(bundle, "prod", "GateBypassed", "past its approvals", "none so far")
	h.WantTag("last", "0.1")
	approveAs(h.Team, "erik", bundle, "prod")
	approveAs(h.Team, "fay", bundle, "prod")
	h.Await(bundle, v1alpha1.BundleVerified)
	h.WantTag("last", "2")
}

func TestApprovalsMakeUpForAMergePastAGateOnReviews(t *testing.T) {
	h := onGitea(t)
	h.Object("PolicyGate", "reviewed", `{appliesTo: {environments: [prod]}, expression: 'bundle.pr["prod"].isApproved'}`)
	h.Pipeline(unchecked(reviewed, "last"))
	bundle := h.Release("2")
	h.Repo.Merge(t, h.AwaitPull(bundle, "prod").Number, forgetest.Squash)
	h.AwaitAt(bundle, "prod", "GateBypassed", "reviewed")
	if snapshot := h.Snapshot(); !snapshot.TakesLateApprovals(snapshot.Release(bundle), "prod") {
		t.Error("sluice approve would be refused")
	}
	approveAs(h.Team, "erik", bundle, "prod")
	h.Await(bundle, v1alpha1.BundleVerified)
}

func TestARequestForChangesHoldsEnoughApprovals(t *testing.T) {
	h := onGitea(t)
	h.Pipeline(unchecked("prod, approval: pr-auto, approvals: {count: 1}"))
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")
	h.Repo.Review(t, pull.Number, forgetest.Carol, forgetest.RequestChanges)
	h.Repo.Approve(t, pull.Number, forgetest.Bob)
	h.AwaitAt(bundle, "prod", "WaitingForApproval", "a request for changes")
	h.Repo.Approve(t, pull.Number, forgetest.Carol)
	h.Await(bundle, v1alpha1.BundleVerified)
}
