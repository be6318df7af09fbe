package promotion

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The steps that a Pipeline may list. Package step has their table.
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
	StepWaitForApproval = "wait-for-approval"
	StepPushSource      = "git-push-source"
	StepBake            = "bake"
	StepFinalGates      = "post-deploy-gates"
)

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
	add(StepWaitForApproval, env.Approval == v1alpha1.ApprovalManual, find(steps, StepGitPush))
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
	add(string(env.Update.Strategy)+"-set-image", len(bundle.Images)+len(bundle.Charts) > 0)
	add(StepReview, FailsOnReview(env) || ShownFirst(env))
	add(StepGitCommit, true)
	add(StepGitPush, true)
	add(StepOpenPR, byPullRequest)
	add(StepWaitForMerge, byPullRequest)
	add(StepApply, env.Apply != nil)
	add(StepHealthCheck, env.HealthType() != v1alpha1.HealthNone)
	return steps
}

// Strategies returns those by which an environment's steps set images, and at least one.
func Strategies(env *v1alpha1.Environment) (strategies []v1alpha1.UpdateStrategy) {
	for _, step := range env.Steps {
		if strategy, sets := strings.CutSuffix(step.Uses, "-set-image"); sets && step.Webhook == nil {
			strategies = append(strategies, v1alpha1.UpdateStrategy(strategy))
		}
	}
	if len(strategies) == 0 {
		return []v1alpha1.UpdateStrategy{env.Update.Strategy}
	}
	return strategies
}

// SameChange reports whether two plans make the same change in the same way, so
// that a pull request opened by one serves the other.
func SameChange(a, b *v1alpha1.Plan, bundle *v1alpha1.BundleSpec) bool {
	return sameDestination(a, b) && a.Git.Provider == b.Git.Provider && a.Git.APIURL == b.Git.APIURL &&
		equality.Semantic.DeepEqual(a.Environment.Update, b.Environment.Update) &&
		equality.Semantic.DeepEqual(a.Environment.Review, b.Environment.Review) &&
		equality.Semantic.DeepEqual(Steps(a, bundle), Steps(b, bundle))
}

// Proposes reports whether a change to an environment waits on a branch of its own.
func Proposes(env *v1alpha1.Environment) bool {
	return env.Approval.ByPullRequest() || find(env.Steps, StepOpenPR) >= 0
}

// ShownFirst reports whether people can read and approve a change to an environment before it lands.
func ShownFirst(env *v1alpha1.Environment) bool {
	return env.Approval == v1alpha1.ApprovalManual || Proposes(env)
}

// FailsOnReview reports whether a review's findings can stop a promotion.
func FailsOnReview(env *v1alpha1.Environment) bool {
	return env.Review != nil && env.Review.FailOn != "" && env.Review.FailOn != "none"
}

// Validate checks what the Pipeline's schema cannot, and returns its whole route.
func (s *Snapshot) Validate() (*Route, error) {
	if s.known.isOf(s.Pipeline) {
		return s.known.route, s.known.err
	}
	if s.CheckSteps != nil {
		if err := s.CheckSteps(&s.Pipeline.Spec); err != nil {
			return nil, err
		}
	}
	return NewRoute(s.Pipeline.Spec.Environments)
}
