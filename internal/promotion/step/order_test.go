package step_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/schema"
	"github.com/sluice-cd/sluice/internal/promotion/step"
)

// The order of steps is written twice: in CEL for the API server, and in Go for the controller.
func TestTheSchemaAndTheControllerAgreeOnStepOrder(t *testing.T) {
	kinds, err := schema.Load()
	if err != nil {
		t.Fatal(err)
	}
	names := []string{
		"git-clone", "config-merge", "kustomize-set-image", "helm-set-image", "yaml-set-image", "format", "kustomize-build", "helm-template",
		"review", "git-commit", "git-push", "open-pr", "wait-for-merge", "apply", "health-check", "integration-test",
	}
	accepted := 0
	for i := range names[1:] {
		swapped := slices.Clone(names)
		swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		env := v1alpha1.Environment{Name: "prod"}
		for _, name := range swapped {
			env.Steps = append(env.Steps, v1alpha1.Step{Uses: name})
		}
		pipeline := v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{Git: v1alpha1.Git{URL: "https://git.example/deploy.git"}, Environments: []v1alpha1.Environment{env}}}
		pipeline.APIVersion, pipeline.Kind, pipeline.Name = v1alpha1.GroupVersion.String(), "Pipeline", "shop"
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pipeline)
		if err != nil {
			t.Fatal(err)
		}
		_, faults := kinds[pipeline.TypeMeta].Check(t.Context(), object)
		if err := step.CheckSteps(&pipeline.Spec); (err == nil) != (len(faults) == 0) {
			t.Errorf("%s before %s: the schema says %v, and the controller %v", swapped[i], swapped[i+1], faults, err)
		} else if err == nil {
			accepted++
		}
	}
	// Four pairs of edits, the two renderers, and the Job.
	if accepted != 6 {
		t.Errorf("%d swaps are accepted, want 6", accepted)
	}
}
