package tenancy

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// App is an instance of a defined kind.
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   v1alpha1.AppSpec   `json:"spec"`
	Status v1alpha1.AppStatus `json:"status"`
}

// AppFrom reads an instance.
func AppFrom(instance *unstructured.Unstructured) (*App, error) {
	app := &App{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(instance.Object, app); err != nil {
		return nil, fmt.Errorf("reading %s %s/%s: %w", instance.GetKind(), instance.GetNamespace(), instance.GetName(), err)
	}
	return app, nil
}

// AppList returns an empty list for the instances of a kind.
func AppList(kind string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.AppsGroupVersion.WithKind(kind + "List"))
	return list
}

// Common returns the status fields that all kinds share.
func (a *App) Common() *v1alpha1.CommonStatus { return &a.Status.CommonStatus }

// Owner returns the mark on the app's objects.
func (a *App) Owner() string {
	return a.Kind + "." + v1alpha1.AppsGroupVersion.Group + "/" + a.Namespace + "/" + a.Name
}

// Installed reports whether anything of the app is in a cluster.
func (a *App) Installed() bool { return len(a.Status.Release.Inventory) > 0 }

// Placement returns where the app is to run. One that is installed stays where it is.
func (a *App) Placement(definition *v1alpha1.ApplicationDefinition) string {
	if a.Installed() {
		return a.Status.Placement
	}
	return cmp.Or(a.Spec.Placement, definition.Spec.Placement, v1alpha1.ManagementPlane)
}

// Hidden reports whether regular users may not know of a definition's instances.
func Hidden(definition *v1alpha1.ApplicationDefinition) bool {
	return definition.Spec.Access.Visibility == v1alpha1.TierPrivileged
}

// locked reports whether regular users may not change a definition's instances.
// A write answers with the object, so a hidden kind is locked too.
func locked(definition *v1alpha1.ApplicationDefinition) bool {
	return Hidden(definition) || definition.Spec.Access.Mutation == v1alpha1.TierPrivileged
}

// Protected reports whether only the privileged tier may change or delete the app.
func (a *App) Protected(definition *v1alpha1.ApplicationDefinition) bool {
	return locked(definition) || a.Labels[v1alpha1.LabelRestricted] == "true"
}

// Release returns the app's installation. Its name starts with the kind, so that
// an instance of an open kind cannot take the release of a locked one.
func (a *App) Release(definition *v1alpha1.ApplicationDefinition, route Route) Release {
	return Release{
		Owner: a.Owner(), Name: strings.ToLower(a.Kind) + "-" + a.Name, Namespace: cmp.Or(a.Status.Namespace, a.Namespace),
		ChartSource: definition.Spec.ChartSource, Values: a.Spec.Values, Route: route,
	}
}

// Admits returns a [*Refusal] unless a definition's instances may run on a
// cluster. Nil stands for the management cluster.
func Admits(definition *v1alpha1.ApplicationDefinition, cluster *v1alpha1.Kubernetes) error {
	required := definition.Spec.RequiredIsolationProfile
	switch {
	case required == "":
	case cluster == nil:
		return refuse(ReasonNotAllowed, "%s runs only on a cluster with the isolationProfile %s, not on the ManagementPlane; name one in spec.placement", definition.Spec.Kind, required)
	case cluster.Spec.IsolationProfile != required:
		return refuse(ReasonNotAllowed, "%s runs only on a cluster with the isolationProfile %s, and %s has %s", definition.Spec.Kind, required, cluster.Name, cluster.Spec.IsolationProfile)
	}
	return nil
}
