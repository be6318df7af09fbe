package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// AppsGroupVersion names the API in which the defined kinds are served.
var AppsGroupVersion = schema.GroupVersion{Group: "apps.sluice.dev", Version: "v1alpha1"}

// LabelRestricted, with the value "true", lets only the privileged tier change
// or delete an app, a cluster or a mesh link.
const LabelRestricted = "sluice.dev/restricted"

// LabelGuarded, with the value "true", is Sluice's mark on a cluster with an app that
// regular users may not delete. They may not delete the cluster either.
const LabelGuarded = "sluice.dev/guarded"

// ApplicationDefinition offers a Helm chart to tenants as a kind in apps.sluice.dev.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=appdef
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ApplicationDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ApplicationDefinitionSpec `json:"spec"`
	// +optional
	Status ApplicationDefinitionStatus `json:"status,omitzero"`
}

// ApplicationDefinitionSpec is a kind, its chart, and who may use it where.
type ApplicationDefinitionSpec struct {
	// Kind is the name of the kind, such as Postgres. It cannot be changed.
	// +kubebuilder:validation:MaxLength=30
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="kind cannot be changed"
	Kind        string `json:"kind"`
	ChartSource `json:",inline"`

	// Schema is the OpenAPI schema of an instance's spec.values. An edit that would
	// drop stored values is refused. Without it any values are accepted.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Schema *runtime.RawExtension `json:"schema,omitempty"`

	// Placement is that of new instances which name none: ManagementPlane, or the name
	// of a Kubernetes in the instance's namespace.
	// +optional
	// +kubebuilder:default=ManagementPlane
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`
	Placement string `json:"placement,omitempty"`

	// RequiredIsolationProfile lets instances run only on clusters with that profile.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	RequiredIsolationProfile string `json:"requiredIsolationProfile,omitempty"`

	// Access says which tier may see and change instances.
	// +optional
	Access Access `json:"access,omitzero"`
}

// Tier is a set of a tenant's people.
// +kubebuilder:validation:Enum=all;privileged
type Tier string

// TierPrivileged is those bound to the ClusterRole sluice-tenant-admin.
const TierPrivileged Tier = "privileged"

// Access is enforced by RBAC.
type Access struct {
	// Visibility is who may read instances: all, the default, or privileged.
	// +optional
	Visibility Tier `json:"visibility,omitempty"`
	// Mutation is who may create, change and delete them, among those who may read them.
	// +optional
	Mutation Tier `json:"mutation,omitempty"`
}

// ApplicationDefinitionStatus says whether the kind is served.
type ApplicationDefinitionStatus struct {
	CommonStatus `json:",inline"`
	// Resource is the name of the kind's CustomResourceDefinition, once it is served.
	// +optional
	Resource string `json:"resource,omitempty"`
}

// ApplicationDefinitionList is a list of ApplicationDefinitions.
// +kubebuilder:object:root=true
type ApplicationDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ApplicationDefinition `json:"items"`
}

// Common returns the status fields that all kinds share.
func (d *ApplicationDefinition) Common() *CommonStatus { return &d.Status.CommonStatus }

// Plural returns the name of the kind's resource.
func (d *ApplicationDefinition) Plural() string {
	name := strings.ToLower(d.Spec.Kind)
	for _, ending := range []string{"s", "x", "z", "ch", "sh"} {
		if strings.HasSuffix(name, ending) {
			return name + "es"
		}
	}
	if stem, ok := strings.CutSuffix(name, "y"); ok && strings.TrimRight(stem, "aeiou") == stem {
		return stem + "ies"
	}
	return name + "s"
}

// AppSpec is the spec of an instance of a defined kind.
type AppSpec struct {
	// Values are the chart's.
	Values *runtime.RawExtension `json:"values,omitempty"`
	// Placement overrides the definition's. An installed app cannot be moved.
	Placement string `json:"placement,omitempty"`
}

// AppStatus is the status of an instance of a defined kind.
type AppStatus struct {
	CommonStatus `json:",inline"`
	// Placement is where Release is installed.
	Placement string `json:"placement,omitempty"`
	// ClusterUID tells that cluster from a later one of the same name.
	ClusterUID types.UID `json:"clusterUID,omitempty"`
	// Namespace is the release's there, if the app has one to itself.
	Namespace string `json:"namespace,omitempty"`
	// Release is the state of the chart.
	Release Installation `json:"release,omitzero"`
}
