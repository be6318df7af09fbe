package checks

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

var evaluator = sync.OnceValues(func() (policy.Evaluator, error) { return policy.NewEvaluator(evaluatorChecks(), nil) })

// Admit returns why Pod Security admission at a level would refuse an object's pods, or nothing.
func Admit(object *unstructured.Unstructured, level string) string {
	template := object.Object
	if object.GetKind() != "Pod" {
		path := []string{"spec", "template"}
		if object.GetKind() == "CronJob" {
			path = []string{"spec", "jobTemplate", "spec", "template"}
		}
		found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		template, _ = found.(map[string]any)
	}
	if _, has, _ := unstructured.NestedFieldNoCopy(template, "spec", "containers"); !has {
		return ""
	}
	var pod corev1.PodTemplateSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(template, &pod); err != nil {
		return "the pod cannot be decoded: " + err.Error()
	}
	judge, err := evaluator()
	if err != nil {
		return err.Error()
	}
	result := policy.AggregateCheckResults(judge.EvaluatePod(api.LevelVersion{Level: api.Level(level), Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec))
	return result.ForbiddenDetail()
}
