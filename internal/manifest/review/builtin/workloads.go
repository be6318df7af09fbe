package builtin

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsv1 "k8s.io/kubernetes/pkg/apis/apps/v1"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	autoscalingv1 "k8s.io/kubernetes/pkg/apis/autoscaling/v1"
	autoscalingv2 "k8s.io/kubernetes/pkg/apis/autoscaling/v2"
	autoscalingvalidation "k8s.io/kubernetes/pkg/apis/autoscaling/validation"
	"k8s.io/kubernetes/pkg/apis/batch"
	batchv1 "k8s.io/kubernetes/pkg/apis/batch/v1"
	batchvalidation "k8s.io/kubernetes/pkg/apis/batch/validation"
	"k8s.io/kubernetes/pkg/features"
)

func addWorkloads(t *table) {
	t.group(runtime.SchemeBuilder{appsv1.AddToScheme}, appsv1.SchemeGroupVersion)
	add(t, namespaced, func(o *apps.Deployment) field.ErrorList {
		return appsvalidation.ValidateDeployment(o, prepare(&o.Spec.Template))
	})
	add(t, namespaced, func(o *apps.DaemonSet) field.ErrorList {
		return appsvalidation.ValidateDaemonSet(o, prepare(&o.Spec.Template))
	})
	add(t, namespaced, func(o *apps.ReplicaSet) field.ErrorList {
		return appsvalidation.ValidateReplicaSet(o, prepare(&o.Spec.Template))
	})
	add(t, namespaced, func(o *apps.StatefulSet) field.ErrorList {
		options := appsvalidation.StatefulSetValidationOptions{AllowStatefulSetRecreateStrategy: gates()[string(features.StatefulSetRecreateStrategy)]}
		return appsvalidation.ValidateStatefulSet(o, options, prepare(&o.Spec.Template))
	})

	t.group(runtime.SchemeBuilder{batchv1.AddToScheme}, batchv1.SchemeGroupVersion)
	add(t, namespaced, validateJob)
	add(t, namespaced, func(o *batch.CronJob) field.ErrorList {
		return batchvalidation.ValidateCronJobCreate(o, prepare(&o.Spec.JobTemplate.Spec.Template))
	})

	t.group(runtime.SchemeBuilder{autoscalingv1.AddToScheme, autoscalingv2.AddToScheme}, autoscalingv1.SchemeGroupVersion, autoscalingv2.SchemeGroupVersion)
	add(t, namespaced, validateAutoscaler)
}

// validateJob first ties the Job to its pods, as the server does unless the selector is manual.
func validateJob(o *batch.Job) field.ErrorList {
	if !*o.Spec.ManualSelector {
		uid := string(o.UID)
		o.Spec.Template.Labels = labels.Merge(labels.Set{
			batch.JobNameLabel: o.Name, batch.LegacyJobNameLabel: o.Name, batch.ControllerUidLabel: uid, batch.LegacyControllerUidLabel: uid,
		}, o.Spec.Template.Labels)
		if o.Spec.Selector == nil {
			o.Spec.Selector = &metav1.LabelSelector{}
		}
		o.Spec.Selector.MatchLabels = labels.Merge(labels.Set{batch.ControllerUidLabel: uid}, o.Spec.Selector.MatchLabels)
	}
	return batchvalidation.ValidateJobCreate(o, batchvalidation.JobValidationOptions{PodValidationOptions: prepare(&o.Spec.Template), RequirePrefixedLabels: true})
}

func validateAutoscaler(o *autoscaling.HorizontalPodAutoscaler) field.ErrorList {
	var options autoscalingvalidation.HorizontalPodAutoscalerSpecValidationOptions
	if !gates()[string(features.HPAScaleToZero)] {
		options.MinReplicasLowerBound = 1
	}
	options.ScaleTargetRefValidationOptions.AllowEmptyAPIGroup = o.Spec.ScaleTargetRef.Kind == "ReplicationController"
	options.ObjectMetricsValidationOptions.AllowEmptyAPIGroup = true
	return autoscalingvalidation.ValidateHorizontalPodAutoscaler(o, options)
}
