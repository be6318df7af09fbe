package promotion

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The steps that a Pipeline may list.
const (
	StepGitClone          = "git-clone"
	StepConfigMerge       = "config-merge"
	StepKustomizeSetImage = "kustomize-set-image"
	StepHelmSetImage      = "helm-set-image"
	StepYAMLSetImage      = "yaml-set-image"
	StepFormat            = "format"
	StepKustomizeBuild    = "kustomize-build"
	StepHelmTemplate      = "helm-template"
	StepReview            = "review"
	StepGitCommit         = "git-commit"
	StepGitPush           = "git-push"
	StepOpenPR            = "open-pr"
	StepWaitForMerge      = "wait-for-merge"
	StepApply             = "apply"
	StepHealthCheck       = "health-check"
	StepIntegrationTest   = "integration-test"
	StepCustom            = "custom-step"
)

// The steps that Sluice adds to any list, where the environment calls for them.
const (
	StepPushSource = "git-push-source"
	StepBake       = "bake"
	StepFinalGates = "post-deploy-gates"
)

// stages is the order that steps must keep. Those of one stage may come in any
// order, and a Job or a webhook anywhere.
var stages = [][]string{
	{StepGitClone},
	{StepConfigMerge, StepKustomizeSetImage, StepHelmSetImage, StepYAMLSetImage, StepFormat},
	{StepKustomizeBuild, StepHelmTemplate},
	{StepReview},
	{StepGitCommit},
	{StepGitPush},
	{StepOpenPR},
	{StepWaitForMerge},
	{StepApply},
	{StepHealthCheck},
}

func stageOf(step v1alpha1.Step) int {
	if step.Webhook != nil {
		return -1
	}
	return slices.IndexFunc(stages, func(stage []string) bool { return slices.Contains(stage, step.Uses) })
}

func find(steps []v1alpha1.Step, names ...string) int {
	return slices.IndexFunc(steps, func(s v1alpha1.Step) bool { return s.Webhook == nil && slices.Contains(names, s.Uses) })
}

// Steps returns the steps that promote a Bundle by a plan, in order.
func Steps(plan *v1alpha1.Plan, bundle *v1alpha1.BundleSpec) []v1alpha1.Step {
	env := &plan.Environment
	steps := slices.Clone(env.Steps)
	if len(steps) == 0 {
		steps = defaultSteps(env, bundle)
	}
	add := func(name string, wanted bool, at int) {
		if wanted && at >= 0 && find(steps, name) < 0 {
			steps = slices.Insert(steps, at, v1alpha1.Step{Uses: name})
		}
	}
	if plan.Layout() == v1alpha1.LayoutBranch {
		render := StepKustomizeBuild
		if env.Update.Strategy == v1alpha1.UpdateHelm {
			render = StepHelmTemplate
		}
		add(render, find(steps, StepKustomizeBuild, StepHelmTemplate) < 0, find(steps, StepReview, StepGitCommit))
		add(StepPushSource, true, max(find(steps, StepGitPush), find(steps, StepWaitForMerge))+1)
	}
	add(StepBake, env.Bake != nil, find(steps, StepHealthCheck)+1)
	return steps
}

func defaultSteps(env *v1alpha1.Environment, bundle *v1alpha1.BundleSpec) []v1alpha1.Step {
	var steps []v1alpha1.Step
	add := func(name string, wanted bool) {
		if wanted {
			steps = append(steps, v1alpha1.Step{Uses: name})
		}
	}
	byPullRequest := env.Approval.ByPullRequest()
	add(StepGitClone, true)
	// A rollback of images may also have config commits to take out.
	add(StepConfigMerge, bundle.ConfigRef != nil || bundle.Provenance.RollbackOf != "")
	add(string(env.Update.Strategy)+"-set-image", len(bundle.Images) > 0)
	add(StepReview, failsOnReview(env) || byPullRequest)
	add(StepGitCommit, true)
	add(StepGitPush, true)
	add(StepOpenPR, byPullRequest)
	add(StepWaitForMerge, byPullRequest)
	add(StepApply, env.Apply != nil)
	add(StepHealthCheck, env.HealthType() != v1alpha1.HealthNone)
	return steps
}

// SameChange reports whether two plans make the same change in the same way, so
// that a pull request opened by one serves the other.
func SameChange(a, b *v1alpha1.Plan, bundle *v1alpha1.BundleSpec) bool {
	return sameDestination(a, b) && a.Git.Provider == b.Git.Provider && a.Git.APIURL == b.Git.APIURL &&
		equality.Semantic.DeepEqual(a.Environment.Update, b.Environment.Update) &&
		equality.Semantic.DeepEqual(a.Environment.Review, b.Environment.Review) &&
		equality.Semantic.DeepEqual(Steps(a, bundle), Steps(b, bundle))
}

func failsOnReview(env *v1alpha1.Environment) bool {
	return env.Review != nil && env.Review.FailOn != "" && env.Review.FailOn != "none"
}

// Validate checks what a Pipeline's schema cannot: its order of environments and
// of steps, and settings that would do nothing. It returns the whole route.
func Validate(spec *v1alpha1.PipelineSpec) (*Route, error) {
	for i := range spec.Environments {
		if err := checkSteps(&spec.Environments[i]); err != nil {
			return nil, fmt.Errorf("environment %q: %w", spec.Environments[i].Name, err)
		}
	}
	return NewRoute(spec.Environments)
}

func checkSteps(env *v1alpha1.Environment) error {
	steps := env.Steps
	if env.Bake != nil && (env.HealthType() == v1alpha1.HealthNone || len(steps) > 0 && find(steps, StepHealthCheck) < 0) {
		return errors.New("bake needs a health check")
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
		{StepGitClone, "a promotion is a commit", true},
		{StepGitCommit, "a promotion is a commit", true},
		{StepGitPush, "a promotion is a commit", true},
		{StepOpenPR, "approval asks for a pull request", byPullRequest},
		{StepWaitForMerge, "approval asks for a pull request", byPullRequest},
		{StepReview, "review.failOn is set", failsOnReview(env)},
		{StepApply, "apply is set", env.Apply != nil},
	} {
		if need.needed && find(steps, need.step) < 0 {
			return fmt.Errorf("steps must include %s, since %s", need.step, need.because)
		}
	}
	if (find(steps, StepOpenPR) < 0) != (find(steps, StepWaitForMerge) < 0) {
		return fmt.Errorf("steps must include both %s and %s, or neither", StepOpenPR, StepWaitForMerge)
	}
	if find(steps, StepHealthCheck) >= 0 && env.HealthType() == v1alpha1.HealthNone {
		return fmt.Errorf("steps include %s, and health.type is none", StepHealthCheck)
	}
	return nil
}

func checkOrder(steps []v1alpha1.Step) error {
	latest := -1
	for i, step := range steps {
		stage := stageOf(step)
		switch {
		case step.Webhook != nil && stageOf(v1alpha1.Step{Uses: step.Uses}) >= 0:
			return fmt.Errorf("steps[%d]: %s is a built-in step and takes no webhook", i, step.Uses)
		case step.Webhook != nil || step.Uses == StepIntegrationTest:
			continue
		case step.Uses == StepCustom:
			return fmt.Errorf("steps[%d]: %s needs a webhook", i, step.Uses)
		case stage < 0:
			return fmt.Errorf("steps[%d]: %q has no webhook and is not one of %v", i, step.Uses, append(slices.Concat(stages...), StepIntegrationTest))
		case find(steps, step.Uses) != i:
			return fmt.Errorf("steps[%d]: %s is listed twice", i, step.Uses)
		case latest >= 0 && stage < stageOf(steps[latest]):
			return fmt.Errorf("steps[%d]: %s must come before %s", i, step.Uses, steps[latest].Uses)
		}
		latest = i
	}
	return nil
}
