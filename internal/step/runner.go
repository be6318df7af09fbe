// Package step carries out the steps of one promotion, a file a step.
//
// [Runner.Run] makes one pass: it goes on until a step has to wait, and returns.
// All that a later pass needs is in the PromotionStep's status. Until the commit
// has landed nothing else lasts, so each pass starts again from the first step;
// after that it starts from the first that has not succeeded.
package step

import (
	"context"
	"slices"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/git"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/outbound"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/store"
)

const maxStepMessage = 4096

// Runner holds the outside systems that steps use. It is safe for concurrent use.
type Runner struct {
	Git      *git.Engine
	Clusters *kube.Clusters
	Secrets  *store.Secrets
	// Objects reads the management cluster from the cache, with the controller's rights.
	Objects client.Reader
	// Outbound guards calls to the URLs that tenants give.
	Outbound outbound.Policy
	Clock    clock.PassiveClock
}

// Promotion is one Bundle on its way into one environment.
type Promotion struct {
	// Pipeline is as it stands now. Status.Plan is what the promotion follows.
	Pipeline *v1alpha1.Pipeline
	Bundle   *v1alpha1.Bundle
	// Images are those of the Bundle's images that may be written here.
	Images []image.Ref
	// Inventory is what earlier promotions applied here.
	Inventory []v1alpha1.ObjectReference
	// FailureThreshold is how many failed checks in a row end a bake.
	FailureThreshold int32
	// Resumed says that an earlier pass may have pushed without recording it.
	Resumed bool
	// Status is changed in memory; the caller stores it.
	Status *v1alpha1.PromotionStepStatus
	Driver Driver
}

// Driver is what steps need from the controller that runs them.
type Driver interface {
	// Admit returns an error, usually a [promotion.Block], if the write may not
	// be made at this moment.
	Admit(ctx context.Context) error
	// Checkpoint stores Status now, ahead of something that must not be forgotten.
	Checkpoint(ctx context.Context) error
	// Wake asks for another pass.
	Wake()
}

// pass is the state of one call of Run.
type pass struct {
	*Runner
	*Promotion
	env *v1alpha1.Environment
	// record is the running step's entry in Status.
	record *v1alpha1.StepStatus
	// spec is the running step, and index its place in the list.
	spec  v1alpha1.Step
	index int

	repo *git.Repo
	// fresh forbids a cached view of the branch.
	fresh bool
	// draft has the edits so far. They are kept in edits, to be made again on
	// whichever commit the branch's writer builds on.
	draft  *git.Draft
	edits  []edit
	change git.Change
	landed rendering
}

// Run makes one pass over the promotion's steps.
func (r *Runner) Run(ctx context.Context, promo *Promotion) Result {
	p := &pass{Runner: r, Promotion: promo, env: &promo.Status.Plan.Environment}
	err := p.run(ctx)
	if err != nil && p.misledByCache() {
		p = &pass{Runner: r, Promotion: promo, env: p.env, fresh: true}
		err = p.run(ctx)
	}
	if err == nil {
		return p.verified()
	}

	result := classify(err)
	p.record.Message = condition.Clip(result.Message, maxStepMessage)
	switch result.Phase {
	case v1alpha1.StepFailed:
		p.record.State, p.record.CompletedAt = v1alpha1.StateFailed, condition.Time(r.Clock.Now())
	case "":
		result.Phase = table[p.record.Name].phase
	}
	return result
}

func (p *pass) run(ctx context.Context) error {
	names := stepsFor(p.env)
	if !slices.EqualFunc(names, p.Status.Steps, func(name string, s v1alpha1.StepStatus) bool { return name == s.Name }) {
		p.Status.Steps = pending(names)
	}
	written := p.Status.Commit != ""
	for i, name := range names {
		p.record = &p.Status.Steps[i]
		if written && p.record.State == v1alpha1.StateSucceeded {
			continue
		}
		if p.record.StartedAt == nil {
			p.record.StartedAt = condition.Time(p.Clock.Now())
		}
		completedAt := p.record.CompletedAt
		p.record.State, p.record.CompletedAt = v1alpha1.StateRunning, nil

		message, err := table[name].run(ctx, p)
		if err != nil {
			copy(p.Status.Steps[i+1:], pending(names[i+1:]))
			return err
		}
		if completedAt == nil {
			completedAt = condition.Time(p.Clock.Now())
		}
		p.record.State, p.record.CompletedAt = v1alpha1.StateSucceeded, completedAt
		p.record.Message = condition.Clip(message, maxStepMessage)
	}
	return nil
}

// misledByCache reports whether the step that stopped the pass may have done so
// only because the branch has moved since it was last fetched.
func (p *pass) misledByCache() bool {
	return p.draft != nil && p.draft.Base().Cached && p.change.Edit == nil
}

func (p *pass) verified() Result {
	outcome := condition.Outcome{State: condition.Ready, Reason: promotion.ReasonVerified, Message: p.record.Message}
	if p.env.Health.Type == v1alpha1.HealthNone {
		outcome.Reason, outcome.Message = promotion.ReasonUnchecked, "landed as "+short(p.Status.Commit)+"; health is not checked"
	}
	return Result{Phase: v1alpha1.StepVerified, Outcome: outcome}
}

// Pending returns the records with which a promotion into the environment starts.
func Pending(env *v1alpha1.Environment) []v1alpha1.StepStatus {
	return pending(stepsFor(env))
}

func pending(names []string) []v1alpha1.StepStatus {
	records := make([]v1alpha1.StepStatus, len(names))
	for i, name := range names {
		records[i] = v1alpha1.StepStatus{Name: name, State: v1alpha1.StatePending}
	}
	return records
}
