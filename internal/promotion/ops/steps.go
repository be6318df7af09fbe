package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// Promotion is a PromotionStep: one Bundle's way into one environment.
type Promotion struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Pipeline    string `json:"pipeline"`
	Environment string `json:"environment"`
	Release
	Steps     []Step    `json:"steps"`
	CreatedAt time.Time `json:"createdAt"`
}

// Step is one step of a promotion, such as git-push.
type Step struct {
	Name        string             `json:"name"`
	State       v1alpha1.StepState `json:"state"`
	Message     string             `json:"message,omitempty"`
	Output      string             `json:"output,omitempty"`
	StartedAt   time.Time          `json:"startedAt,omitzero"`
	CompletedAt time.Time          `json:"completedAt,omitzero"`
}

// CurrentStep names the step that is running or has failed, if there is one.
func (p Promotion) CurrentStep() string { return currentStep(p.Steps).Name }

func currentStep(steps []Step) Step {
	for _, step := range steps {
		if step.State == v1alpha1.StateRunning || step.State == v1alpha1.StateFailed {
			return step
		}
	}
	return Step{}
}

// Promotions lists PromotionSteps by Pipeline, Bundle and route. The query's name
// may be a Bundle's.
func (s *Service) Promotions(ctx context.Context, query Query) (access.List[Promotion], error) {
	bundles, scope, err := s.bundles(ctx, query)
	if err != nil {
		return access.List[Promotion]{}, err
	}
	var steps v1alpha1.PromotionStepList
	if err := s.client.List(ctx, &steps, scope...); err != nil {
		return access.List[Promotion]{}, fmt.Errorf("listing PromotionSteps: %w", err)
	}
	var graphs v1alpha1.GraphList
	if err := s.client.List(ctx, &graphs, scope...); err != nil {
		return access.List[Promotion]{}, fmt.Errorf("listing Graphs: %w", err)
	}

	var views []Promotion
	for _, r := range inOrder(promotion.Group(bundles, graphs.Items, steps.Items, nil)) {
		if r.Graph == nil {
			continue
		}
		for _, env := range r.Summary().Environments {
			if step := r.Steps[env.Name]; step != nil {
				views = append(views, Promotion{
					Namespace:   step.Namespace,
					Name:        step.Name,
					Pipeline:    step.Spec.Pipeline,
					Environment: env.Name,
					Release:     releaseOf(r, newProgress(env.Progress)),
					Steps:       stepsOf(step),
					CreatedAt:   step.CreationTimestamp.UTC(),
				})
			}
		}
	}
	return access.ListOf(views), nil
}

func stepsOf(promotionStep *v1alpha1.PromotionStep) []Step {
	steps := []Step{}
	if promotionStep == nil {
		return steps
	}
	for _, step := range promotionStep.Status.Steps {
		steps = append(steps, Step{
			Name:        step.Name,
			State:       step.State,
			Message:     step.Message,
			Output:      step.Output,
			StartedAt:   timeOf(step.StartedAt),
			CompletedAt: timeOf(step.CompletedAt),
		})
	}
	return steps
}
