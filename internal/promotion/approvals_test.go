package promotion_test

import (
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestWhoseApprovalsCount(t *testing.T) {
	two, other := v1alpha1.Approvals{Count: 2}, v1alpha1.Approvals{ExcludeCreator: true}
	for why, c := range map[string]struct {
		rule      v1alpha1.Approvals
		creator   string
		approvers []string
		reason    string
		says      string
	}{
		"one is enough by default":         {approvers: []string{"erik"}},
		"one person is not two":            {two, "", []string{"erik", "erik"}, promotion.ReasonWaitingForApproval, "(erik so far)"},
		"no name may be the same person's": {two, "", []string{"erik", ""}, promotion.ReasonWaitingForApproval, "(erik so far)"},
		"two people":                       {rule: two, approvers: []string{"erik", "fay"}},
		"the creator":                      {other, "dana", []string{"dana"}, promotion.ReasonWaitingForApproval, "other than dana"},
		"no name may be the creator's":     {other, "dana", []string{""}, promotion.ReasonWaitingForApproval, "other than dana"},
		"someone else":                     {rule: other, creator: "dana", approvers: []string{"dana", "erik"}},
		"anyone may have created it":       {other, "", []string{"erik"}, promotion.ReasonCreatorUnknown, "does not say who created it"},
	} {
		p := newPast()
		prod := &p.Pipeline.Spec.Environments[1]
		prod.Approval, prod.Approvals = v1alpha1.ApprovalManual, &c.rule
		r := p.release("api:1")
		r.Bundle.Annotations = map[string]string{v1alpha1.AnnotationCreatedBy: c.creator}
		for _, name := range c.approvers {
			r.Approvals = append(r.Approvals, &v1alpha1.Approval{Spec: v1alpha1.ApprovalSpec{Decision: v1alpha1.Decision{Environment: "prod", CreatedBy: name}}})
		}
		if block := p.AwaitApprovals(r, "prod"); (block == nil) != (c.reason == "") || block != nil && (block.Reason != c.reason || !strings.Contains(block.Message, c.says)) {
			t.Errorf("%s: got %+v", why, block)
		}
	}
}

func TestOnlyAFullyApprovedReleaseKeepsItsPlace(t *testing.T) {
	p := newPast()
	prod := &p.Pipeline.Spec.Environments[1]
	prod.Approval, prod.Approvals = v1alpha1.ApprovalManual, &v1alpha1.Approvals{Count: 2}
	older, newer := p.release("api:1"), p.release("api:2")
	older.Bundle.Status.Phase, newer.Bundle.Status.Phase = v1alpha1.BundlePromoting, v1alpha1.BundlePromoting
	for _, step := range []struct {
		approver string
		holder   *promotion.Release
	}{{"erik", newer}, {"fay", older}} {
		older.Approvals = append(older.Approvals, &v1alpha1.Approval{Spec: v1alpha1.ApprovalSpec{Decision: v1alpha1.Decision{Environment: "prod", CreatedBy: step.approver}}})
		if got := p.Lane("prod", p.now).Holder; got != step.holder {
			t.Errorf("after the approval of %s, prod does not go to %s", step.approver, step.holder.Bundle.Name)
		}
	}
}

func TestASetThatIsVerifiedLiftsTheHoldOnItsPart(t *testing.T) {
	p := newPast("api:1", "api:2")
	p.write(p.rollback("back", "prod"), "prod", v1alpha1.StepVerified)
	if len(p.Record("prod").Holds) != 1 {
		t.Fatal("api:2 is not held")
	}
	p.write(p.release("api:2 worker:3"), "prod", v1alpha1.StepVerified)
	if holds := p.Record("prod").Holds; len(holds) > 0 {
		t.Errorf("it is live, and still held: %+v", holds)
	}
}
