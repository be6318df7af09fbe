package ops

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// PromotionDetail is all that is known of one release in one environment.
type PromotionDetail struct {
	Namespace string `json:"namespace"`
	Pipeline  string `json:"pipeline"`
	// At is the time at which the gates were evaluated.
	At time.Time `json:"at"`
	// Wait is the state, whether or not the release is waiting.
	Wait
	// Source is the Bundle, with its artifacts and provenance.
	Source Bundle `json:"source"`
	// Restores names the Bundle that a rollback brings back.
	Restores string `json:"restores,omitempty"`
	// UndoneBy is the last rollback that was asked for against this release here, however it went.
	UndoneBy *Undoing `json:"undoneBy,omitempty"`
	// Attempt counts how often the promotion has been started again.
	Attempt   int32     `json:"attempt,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Steps     []Step    `json:"steps"`
	// Retired is true where the Bundle is past the Pipeline's detailLimit, and has no steps, gates or diff to show.
	Retired bool `json:"retired,omitempty"`
	// Diff is of the rendered objects. It is there if the promotion had to render.
	Diff     string             `json:"diff,omitempty"`
	Findings []v1alpha1.Finding `json:"findings"`
	// Change has the commits that the release brings, and whatever else gates have read of it.
	Change *v1alpha1.Change `json:"change,omitempty"`
	// Proof says whether a rendering has shown the edit of the images to be right.
	Proof *v1alpha1.EditProof `json:"proof,omitempty"`
	// Hidden names the policy that the caller may not read.
	Hidden []string `json:"hidden,omitempty"`
	// Actions are those that would work now, for someone who has the rights.
	Actions []Verb `json:"actions"`
}

// Undoing is a rollback, and how far it has come.
type Undoing struct {
	Release
	Rollback
}

// PullRequest is a change that waits, or waited, on a branch of its own.
type PullRequest struct {
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// Number and URL are not set where there is no forge.
	Number int64  `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// State is Open, Conflicted, Merged or Closed.
	State     string `json:"state"`
	Approvals int    `json:"approvals"`
	// Approvers are the forge's reviewers, or with no forge those who made an Approval.
	Approvers []string `json:"approvers,omitempty"`
	// Uncounted approve too, and are not known to have write access.
	Uncounted []string `json:"uncounted,omitempty"`
	MergedBy  string   `json:"mergedBy,omitempty"`
}

// Bake is a bake that is under way.
type Bake struct {
	// HealthySince and EndsAt are not set while the release is not healthy.
	HealthySince time.Time `json:"healthySince,omitzero"`
	EndsAt       time.Time `json:"endsAt,omitzero"`
	// Resets is how often an alarm has started the bake again.
	Resets int32 `json:"resets,omitempty"`
}

// Promotion returns one release in one environment. With no Bundle named it is the
// one that runs or waits there, or else the last that came that far.
func (s *Service) Promotion(ctx context.Context, pipeline types.NamespacedName, env, bundle string) (PromotionDetail, error) {
	snapshot, err := s.loadEnvironment(ctx, pipeline, env)
	if err != nil {
		return PromotionDetail{}, err
	}
	t := target{Snapshot: snapshot, env: env, now: s.clock.Now()}
	if bundle != "" {
		t.release, err = namedRelease(snapshot, bundle)
	} else if t.release = cmp.Or(t.atHand(), t.newest(func(t target) bool { return t.step() != nil })); t.release == nil {
		err = access.Conflict("no release has reached %s of Pipeline %s", env, pipeline.Name)
	}
	if err != nil {
		return PromotionDetail{}, err
	}

	detail := PromotionDetail{
		Namespace: pipeline.Namespace, Pipeline: pipeline.Name, At: t.now.UTC().Truncate(time.Second),
		Wait: t.wait(snapshot.Lane(env, t.now)), Source: confirmedBundle(snapshot, t.release, t.now), Restores: snapshot.Restores(t.release),
		Steps: stepsOf(t.step()), Findings: []v1alpha1.Finding{}, Hidden: snapshot.Hidden, Retired: t.release.Retired(),
	}
	detail.Actions, detail.UndoneBy = t.possible(detail.Gates), t.undoneBy()
	if step := t.step(); step != nil {
		detail.Attempt, detail.StartedAt, detail.Change = step.Status.Attempt, timeOf(step.Status.StartedAt), step.Status.Change
		detail.Diff, detail.Proof, detail.Findings = step.Status.Diff, step.Status.Proof, append(detail.Findings, step.Status.Findings...)
	}
	return detail, nil
}

// undoneBy takes the Ledger's word for a rollback that was written.
func (t target) undoneBy() *Undoing {
	record := t.Record(t.env)
	own := record.Of(t.release.Bundle)
	if own == nil {
		return nil
	}
	if e := record.UndoneBy(own); e != nil {
		return &Undoing{*newRelease(promotion.EntryStatus(record, e)), *entryRollback(e)}
	}
	asked := t.newest(func(other target) bool {
		spec := &other.release.Bundle.Spec
		return spec.Provenance.RollbackOf == own.Name && spec.Intent.TargetEnvironment == t.env && t.IsRollback(other.release)
	})
	if shown := t.shown(asked); shown != nil {
		return &Undoing{*shown, *rollbackOf(asked.Bundle, true)}
	}
	return nil
}

func (t target) pullRequest() *PullRequest {
	step := t.step()
	if step == nil || step.Status.PullRequest == nil || step.Status.PullRequest.Commit == "" {
		return nil
	}
	pr := step.Status.PullRequest
	view := &PullRequest{Branch: pr.Branch, Base: pr.Base, Number: pr.Number, URL: pr.URL, State: "Open", MergedBy: pr.MergedBy}
	var state v1alpha1.PRStatusStatus
	if tracked := t.release.PullRequest(t.env); tracked != nil {
		state = tracked.Status
	}
	view.Uncounted = state.Uncounted
	for _, reviewer := range state.Reviewers {
		view.Approvers = append(view.Approvers, reviewer.Name)
	}
	if view.Approvals = int(state.ApprovalCount); pr.Number == 0 {
		view.Approvers = t.release.Approvers(t.env)
		view.Approvals = len(view.Approvers)
	}
	switch {
	case state.Merged || step.Written() && !state.Closed:
		view.State = "Merged"
	case state.Closed || step.Phase().Finished():
		view.State = "Closed"
	case state.Conflicted:
		view.State = "Conflicted"
	}
	return view
}

func (t target) bake() *Bake {
	step := t.step()
	if !t.running() || currentStep(stepsOf(step)).Name != promotion.StepBake || step.Status.Bake == nil {
		return nil
	}
	view := &Bake{HealthySince: timeOf(step.Status.Bake.HealthySince), Resets: step.Status.Bake.Resets}
	if plan := step.Status.Plan; plan != nil && plan.Environment.Bake != nil && !view.HealthySince.IsZero() {
		view.EndsAt = view.HealthySince.Add(plan.Environment.Bake.Length())
	}
	return view
}
