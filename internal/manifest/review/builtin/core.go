package builtin

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/api/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/api/service"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	podsecurity "k8s.io/pod-security-admission/api"
)

func addCore(t *table) {
	t.group(runtime.SchemeBuilder{corev1.AddToScheme}, corev1.SchemeGroupVersion)
	add(t, namespaced, validation.ValidateConfigMap)
	add(t, namespaced, validation.ValidateSecret)
	add(t, namespaced, validation.ValidateServiceAccount)
	add(t, namespaced, validation.ValidateLimitRange)
	add(t, namespaced, validation.ValidateResourceQuota)
	add(t, namespaced, validation.ValidateEndpointsCreate)
	add(t, clusterWide, func(o *core.Namespace) field.ErrorList {
		// Pod Security admission, which is on by default, reads these labels first.
		_, errs := podsecurity.PolicyToEvaluate(o.Labels, podsecurity.Policy{})
		return append(errs, validation.ValidateNamespace(o)...)
	})
	add(t, namespaced, validateService)
	add(t, namespaced, func(o *core.Pod) field.ErrorList {
		pod.DropDisabledPodFields(o, nil)
		pod.DefaultPodLevelResources(o)
		options := pod.GetValidationOptionsFromPodSpecAndMeta(&o.Spec, nil, &o.ObjectMeta, nil)
		options.ResourceIsPod = true
		// Admission names the account, before a projected token asks for one.
		if o.Spec.ServiceAccountName == "" {
			o.Spec.ServiceAccountName, o.Spec.DeprecatedServiceAccount = "default", "default" //nolint:staticcheck // Validation compares the two.
		}
		return validation.ValidatePodCreate(o, options)
	})
	add(t, namespaced, func(o *core.PodTemplate) field.ErrorList {
		return validation.ValidatePodTemplate(o, prepare(&o.Template))
	})
	add(t, namespaced, func(o *core.ReplicationController) field.ErrorList {
		return validation.ValidateReplicationController(o, prepare(o.Spec.Template))
	})
	add(t, namespaced, func(o *core.PersistentVolumeClaim) field.ErrorList {
		persistentvolumeclaim.DropDisabledFields(&o.Spec, nil)
		persistentvolumeclaim.EnforceDataSourceBackwardsCompatibility(&o.Spec, nil)
		persistentvolumeclaim.NormalizeDataSources(&o.Spec)
		return validation.ValidatePersistentVolumeClaim(o, validation.ValidationOptionsForPersistentVolumeClaim(o, nil))
	})
	add(t, clusterWide, func(o *core.PersistentVolume) field.ErrorList {
		return validation.ValidatePersistentVolume(o, validation.ValidationOptionsForPersistentVolume(o, nil))
	})
}

// prepare drops the fields of features that are off, and returns how to validate the rest.
func prepare(template *core.PodTemplateSpec) validation.PodValidationOptions {
	pod.DropDisabledTemplateFields(template, nil)
	return pod.GetValidationOptionsFromPodTemplate(template, nil)
}

// validateService stands in for the allocators, which run first.
func validateService(o *core.Service) field.ErrorList {
	if o.Spec.ClusterIP != "" && len(o.Spec.ClusterIPs) == 0 {
		o.Spec.ClusterIPs = []string{o.Spec.ClusterIP}
	}
	if service.NeedsHealthCheck(o) && o.Spec.HealthCheckNodePort == 0 {
		o.Spec.HealthCheckNodePort = 1
	}
	return validation.ValidateServiceCreate(o)
}
