package step

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
)

// Validate checks all that a Pipeline's schema cannot: its steps, their inputs, and
// its order of environments.
func Validate(spec *v1alpha1.PipelineSpec) error {
	for _, env := range spec.Environments {
		for i, step := range env.Steps {
			if err := CheckInputs(step); err != nil {
				return fmt.Errorf("environment %q: steps[%d]: %w", env.Name, i, err)
			}
		}
	}
	if err := CheckSteps(spec); err != nil {
		return err
	}
	_, err := promotion.NewRoute(spec.Environments)
	return err
}

// CheckInputs reports what is wrong with a step's inputs, as far as that can be
// told without a cluster. A step of an unknown name is [CheckSteps]'s to report.
func CheckInputs(spec v1alpha1.Step) error {
	if !rowOf(spec.Uses).listable() {
		return nil
	}
	return resolve(spec).fault
}

// CheckSteps checks the names and the order of listed steps, update.edits, conventions, and settings that would do nothing.
func CheckSteps(spec *v1alpha1.PipelineSpec) error {
	if err := convention.Check(spec.Conventions); err != nil {
		return err
	}
	for i := range spec.Environments {
		env := &spec.Environments[i]
		if err := cmp.Or(checkFiles(&v1alpha1.Plan{Git: spec.Git, Environment: *env}), checkList(env)); err != nil {
			return fmt.Errorf("environment %q: %w", env.Name, err)
		}
	}
	return nil
}

func checkFiles(plan *v1alpha1.Plan) error {
	if plan.Environment.RenderedPath != "" && plan.Layout() != v1alpha1.LayoutBranch {
		return errors.New("renderedPath needs the branch layout")
	}
	for i, edit := range plan.Environment.Update.Edits {
		if err := setimage.Entry(edit).Check(); err != nil {
			return fmt.Errorf("update.edits[%d]: %w", i, err)
		}
	}
	return nil
}

func checkList(env *v1alpha1.Environment) error {
	steps := env.Steps
	has := func(name string) bool {
		return slices.ContainsFunc(steps, func(s v1alpha1.Step) bool { return s.Webhook == nil && s.Uses == name })
	}
	if env.Bake != nil && (env.HealthType() == v1alpha1.HealthNone || len(steps) > 0 && !has(promotion.StepHealthCheck)) {
		return errors.New("bake needs a health check")
	}
	switch rule := env.Approvals; {
	case env.Approval == v1alpha1.ApprovalManual && promotion.Proposes(env):
		return fmt.Errorf("approval: manual opens no pull request, so steps cannot include %s", promotion.StepOpenPR)
	case rule == nil:
	case !promotion.ShownFirst(env):
		return errors.New("approvals needs approval: manual, pr-review or pr-auto")
	case len(rule.ForgeAccounts) > 0 && (!rule.ExcludeCreator || !promotion.Proposes(env)):
		return errors.New("approvals.forgeAccounts needs excludeCreator and a pull request")
	}
	if len(steps) == 0 {
		return nil
	}
	if err := checkOrder(steps); err != nil {
		return err
	}

	byPullRequest := env.Approval.ByPullRequest()
	for _, need := range []struct {
		step, because string
		needed        bool
	}{
		{promotion.StepGitClone, "a promotion is a commit", true},
		{promotion.StepGitCommit, "a promotion is a commit", true},
		{promotion.StepGitPush, "a promotion is a commit", true},
		{promotion.StepOpenPR, "approval asks for a pull request", byPullRequest},
		{promotion.StepWaitForMerge, "approval asks for a pull request", byPullRequest},
		{promotion.StepReview, "review.failOn is set", promotion.FailsOnReview(env)},
		{promotion.StepApply, "apply is set", env.Apply != nil},
	} {
		if need.needed && !has(need.step) {
			return fmt.Errorf("steps must include %s, since %s", need.step, need.because)
		}
	}
	if has(promotion.StepOpenPR) != has(promotion.StepWaitForMerge) {
		return fmt.Errorf("steps must include both %s and %s, or neither", promotion.StepOpenPR, promotion.StepWaitForMerge)
	}
	if has(promotion.StepHealthCheck) && env.HealthType() == v1alpha1.HealthNone {
		return fmt.Errorf("steps include %s, and health.type is none", promotion.StepHealthCheck)
	}
	return nil
}

func checkOrder(steps []v1alpha1.Step) error {
	var latest row
	seen := map[string]bool{}
	for i, spec := range steps {
		r := rowOf(spec.Uses)
		switch {
		case spec.Webhook != nil && r.listable() && r.stage != anywhere:
			return fmt.Errorf("steps[%d]: %s is a built-in step and takes no webhook", i, spec.Uses)
		case spec.Webhook != nil || r.listable() && r.stage == anywhere:
			continue
		case spec.Uses == promotion.StepCustom:
			return fmt.Errorf("steps[%d]: %s needs a webhook", i, spec.Uses)
		case !r.listable():
			return fmt.Errorf("steps[%d]: %q has no webhook and is not one of %v", i, spec.Uses, listable())
		case seen[r.name]:
			return fmt.Errorf("steps[%d]: %s is listed twice", i, spec.Uses)
		case r.stage < latest.stage:
			return fmt.Errorf("steps[%d]: %s must come before %s", i, spec.Uses, latest.name)
		}
		latest, seen[r.name] = r, true
	}
	return nil
}

func (r row) listable() bool { return r.name != "" && r.stage != unlisted }

func listable() (names []string) {
	for _, r := range table {
		if r.listable() {
			names = append(names, r.name)
		}
	}
	return names
}
