package step

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// definition is one kind of step.
type definition struct {
	// run returns what the step did. Its error is read by [classify].
	run func(ctx context.Context, p *pass) (message string, err error)
	// phase is the promotion's while it waits at this step.
	phase v1alpha1.StepPhase
}

var table = map[string]definition{
	"git-clone":           {gitClone, v1alpha1.StepPromoting},
	"kustomize-set-image": {kustomizeSetImage, v1alpha1.StepPromoting},
	"helm-set-image":      {helmSetImage, v1alpha1.StepPromoting},
	"yaml-set-image":      {yamlSetImage, v1alpha1.StepPromoting},
	"git-commit":          {gitCommit, v1alpha1.StepPromoting},
	"git-push":            {gitPush, v1alpha1.StepPromoting},
	"apply":               {apply, v1alpha1.StepPromoting},
	"health-check":        {healthCheck, v1alpha1.StepHealthChecking},
}

// stepsFor returns the names of an environment's steps, in order.
func stepsFor(env *v1alpha1.Environment) []string {
	names := []string{"git-clone", string(env.Update.Strategy) + "-set-image", "git-commit", "git-push"}
	if env.Apply != nil {
		names = append(names, "apply")
	}
	if env.Health.Type != v1alpha1.HealthNone {
		names = append(names, "health-check")
	}
	return names
}
