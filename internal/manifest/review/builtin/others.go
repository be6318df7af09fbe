package builtin

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	apiregistrationvalidation "k8s.io/kube-aggregator/pkg/apis/apiregistration/validation"
	discoveryv1 "k8s.io/kubernetes/pkg/apis/discovery/v1"
	discoveryvalidation "k8s.io/kubernetes/pkg/apis/discovery/validation"
	"k8s.io/kubernetes/pkg/apis/networking"
	networkingv1 "k8s.io/kubernetes/pkg/apis/networking/v1"
	networkingvalidation "k8s.io/kubernetes/pkg/apis/networking/validation"
	nodev1 "k8s.io/kubernetes/pkg/apis/node/v1"
	nodevalidation "k8s.io/kubernetes/pkg/apis/node/validation"
	"k8s.io/kubernetes/pkg/apis/policy"
	policyv1 "k8s.io/kubernetes/pkg/apis/policy/v1"
	policyvalidation "k8s.io/kubernetes/pkg/apis/policy/validation"
	"k8s.io/kubernetes/pkg/apis/rbac"
	rbacv1 "k8s.io/kubernetes/pkg/apis/rbac/v1"
	rbacvalidation "k8s.io/kubernetes/pkg/apis/rbac/validation"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	schedulingvalidation "k8s.io/kubernetes/pkg/apis/scheduling/validation"
	storagev1 "k8s.io/kubernetes/pkg/apis/storage/v1"
	storagevalidation "k8s.io/kubernetes/pkg/apis/storage/validation"
)

func addOthers(t *table) {
	t.group(runtime.SchemeBuilder{networkingv1.AddToScheme}, networkingv1.SchemeGroupVersion)
	add(t, namespaced, networkingvalidation.ValidateIngressCreate)
	add(t, clusterWide, networkingvalidation.ValidateIngressClass)
	add(t, namespaced, func(o *networking.NetworkPolicy) field.ErrorList {
		return networkingvalidation.ValidateNetworkPolicy(o, networkingvalidation.ValidationOptionsForNetworking(o, nil))
	})

	t.group(runtime.SchemeBuilder{rbacv1.AddToScheme}, rbacv1.SchemeGroupVersion)
	add(t, namespaced, rbacvalidation.ValidateRole)
	add(t, namespaced, rbacvalidation.ValidateRoleBinding)
	add(t, clusterWide, rbacvalidation.ValidateClusterRoleBinding)
	add(t, clusterWide, func(o *rbac.ClusterRole) field.ErrorList {
		return rbacvalidation.ValidateClusterRole(o, rbacvalidation.ClusterRoleValidationOptions{})
	})

	t.group(runtime.SchemeBuilder{policyv1.AddToScheme}, policyv1.SchemeGroupVersion)
	add(t, namespaced, func(o *policy.PodDisruptionBudget) field.ErrorList {
		// A budget's own rules leave out its metadata.
		return append(policyvalidation.ValidatePodDisruptionBudget(o, policyvalidation.PodDisruptionBudgetValidationOptions{}), validateMetadata(o, namespaced)...)
	})

	t.group(runtime.SchemeBuilder{storagev1.AddToScheme}, storagev1.SchemeGroupVersion)
	add(t, clusterWide, storagevalidation.ValidateStorageClass)
	add(t, clusterWide, storagevalidation.ValidateCSIDriver)

	t.group(runtime.SchemeBuilder{discoveryv1.AddToScheme}, discoveryv1.SchemeGroupVersion)
	add(t, namespaced, discoveryvalidation.ValidateEndpointSliceCreate)

	t.group(runtime.SchemeBuilder{schedulingv1.AddToScheme}, schedulingv1.SchemeGroupVersion)
	add(t, clusterWide, schedulingvalidation.ValidatePriorityClass)

	t.group(runtime.SchemeBuilder{nodev1.AddToScheme}, nodev1.SchemeGroupVersion)
	add(t, clusterWide, nodevalidation.ValidateRuntimeClass)

	t.group(runtime.SchemeBuilder{apiregistrationv1.AddToScheme}, apiregistrationv1.SchemeGroupVersion)
	add(t, clusterWide, func(o *apiregistration.APIService) field.ErrorList {
		return apiregistrationvalidation.ValidateAPIService(context.Background(), o)
	})
}
