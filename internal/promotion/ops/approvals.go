package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
)

// Approvals is who must approve a release at an environment, and who has.
type Approvals struct {
	Needed int `json:"needed"`
	// By are the people who count.
	By []string `json:"by"`
	// Excluded is the release's creator, if their approval does not count.
	Excluded string `json:"excluded,omitempty"`
}

// namesApprovers reports whether an environment itself says that people must approve, and not only its forge.
func namesApprovers(env *v1alpha1.Environment) bool {
	return env.Approvals != nil || env.Approval == v1alpha1.ApprovalManual
}

// approvals is nil unless people are awaited by a setting of the environment's.
func (t target) approvals() *Approvals {
	env := t.Pipeline.Environment(t.env)
	if env == nil || !namesApprovers(env) || !t.takesApprovals() {
		return nil
	}
	tally := t.Tally(t.release, t.env)
	return &Approvals{Needed: tally.Needed, By: append([]string{}, tally.Counted...), Excluded: tally.Excluded}
}

// takesApprovals reports whether the time for them has not passed.
func (t target) takesApprovals() bool {
	step := t.step()
	return !step.Phase().Finished() && (!step.Written() || t.TakesLateApprovals(t.release, t.env))
}

// Approve lets a change land that waits with approval: manual, or on a branch with no
// forge. On a forge it is a [access.ConflictError] that says which pull request to merge.
func (s *Service) Approve(ctx context.Context, request ActionRequest) (Acted, error) {
	t, by, err := s.aim(ctx, request, approving)
	if err != nil {
		return Acted{}, err
	}
	switch tally := t.Tally(t.release, t.env); {
	case slices.Contains(t.release.Approvers(t.env), by):
		return Acted{}, access.Conflict("you have approved %s for %s already", t, t.env)
	case tally.Incomparable != "":
		return Acted{}, access.Conflict("no approval counts in %s, which excludes the creator: %s", t.env, tally.Incomparable)
	case tally.Excluded == by:
		return Acted{}, access.Conflict("you created %s, and %s asks for the approval of someone else", t, t.env)
	}
	approval := &v1alpha1.Approval{
		ObjectMeta: t.recordMeta(VerbApprove),
		Spec:       v1alpha1.ApprovalSpec{Pipeline: t.Name.Name, Decision: t.decision(by)},
	}
	annotate(approval, promotion.AnnotationReason, request.Reason)
	message := fmt.Sprintf("Approved %s for %s.", t, t.env)
	t.release.Add(approval)
	if tally := t.Tally(t.release, t.env); len(tally.Counted) < tally.Needed {
		message += fmt.Sprintf(" It has %d of the %d approvals that it needs.", len(tally.Counted), tally.Needed)
	}
	acted, err := s.record(ctx, t, VerbApprove, by, approval, message)
	if s.lacks(ctx, err, VerbApprove, "pipelines", t.Name) {
		err = access.Forbidden(`cannot approve: you need the verb "approve" on Pipeline %s in namespace %s; the ClusterRole sluice-approver grants it`, t.Name.Name, t.Name.Namespace)
	}
	return acted, err
}

func (t target) mayApprove() error {
	if err := t.undecided(); err != nil {
		return err
	}
	plan := t.Plan(t.env)
	switch progress, _ := t.progress(); {
	case t.step().Written() && t.takesApprovals():
		return nil
	case t.step().Written() || plan == nil:
		return access.Conflict("%s is written to %s already", t, t.env)
	case progress.PRURL != "":
		return access.Conflict("%s is reviewed on the forge; to approve it, merge %s", t, progress.PRURL)
	case plan.Environment.Approval == v1alpha1.ApprovalManual, progress.Reason == promotion.ReasonWaitingForApproval:
		return nil
	case !promotion.Proposes(&plan.Environment) || plan.Environment.Approval == v1alpha1.ApprovalPRAuto && plan.Environment.Approvals == nil:
		return access.Conflict("%s asks for no approval; see what %s waits for with: sluice explain %s -n %s", t.env, t, t.Name.Name, t.Name.Namespace)
	}
	if provider := forges.ProviderOf(plan.Git); provider != v1alpha1.ProviderGit {
		return access.Conflict("%s is reviewed on %s, and its pull request for %s is not open yet", t, provider, t.env)
	}
	return nil
}
