package ops

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
)

// OverviewSources are behind [Service.Overview].
func OverviewSources(namespace string) []access.Source {
	sources := access.Sources(v1alpha1.GroupVersion, namespace, nil, "Pipeline")
	for _, phase := range []v1alpha1.BundlePhase{v1alpha1.BundleAvailable, v1alpha1.BundlePromoting} {
		sources = append(sources, access.Sources(v1alpha1.GroupVersion, namespace, client.MatchingFields{v1alpha1.FieldPhase: string(phase)}, "Bundle")...)
	}
	return sources
}

// EnvironmentSources are behind [Service.Across] and [Service.Changes].
func EnvironmentSources(namespace string) []access.Source {
	return append(OverviewSources(namespace), access.Sources(v1alpha1.GroupVersion, namespace, nil, "Ledger")...)
}

// PipelineSources are behind the views of one Pipeline and its promotions.
func PipelineSources(name types.NamespacedName) []access.Source {
	sources := access.Sources(v1alpha1.GroupVersion, name.Namespace, client.MatchingFields{"metadata.name": name.Name}, "Pipeline")
	sources = append(sources, access.Sources(v1alpha1.GroupVersion, name.Namespace, client.MatchingFields{v1alpha1.FieldPipeline: name.Name},
		"Bundle", "Ledger", "PromotionStep", "PolicyGateInstance", "PRStatus", "PromotionAction")...)
	return append(sources, access.Sources(v1alpha1.GroupVersion, name.Namespace, nil, "PolicyGate", "Approval", "GateOverride", "Subscription")...)
}
