// Package schema judges Sluice's objects as an API server with its CRDs would
// judge their creation, with no cluster. It runs the API server's own code.
package schema

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/manifest/crd"
)

// Set holds the kinds by apiVersion and name.
type Set map[metav1.TypeMeta]*crd.Kind

// Load reads the CRDs that are built in.
func Load() (Set, error) {
	objects, err := charts.Base()
	if err != nil {
		return nil, err
	}
	set := Set{}
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		var definition apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &definition); err != nil {
			return nil, fmt.Errorf("%s: %w", object.GetName(), err)
		}
		for _, version := range definition.Spec.Versions {
			kind, err := crd.New(version.Schema.OpenAPIV3Schema)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", definition.Name, err)
			}
			kind.Namespaced = definition.Spec.Scope == apiextensionsv1.NamespaceScoped
			set[metav1.TypeMeta{APIVersion: definition.Spec.Group + "/" + version.Name, Kind: definition.Spec.Names.Kind}] = kind
		}
	}
	return set, nil
}
