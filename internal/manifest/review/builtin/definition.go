package builtin

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateDefinition asks the little that a CustomResourceDefinition needs in order to
// name a kind. The server's own rules for it come with its webhook client, gRPC and tracing.
func validateDefinition(o *apiextensionsv1.CustomResourceDefinition) (errs field.ErrorList) {
	spec := field.NewPath("spec")
	need := func(present bool, path *field.Path) {
		if !present {
			errs = append(errs, field.Required(path, ""))
		}
	}
	need(o.Spec.Group != "", spec.Child("group"))
	need(o.Spec.Names.Kind != "", spec.Child("names", "kind"))
	need(o.Spec.Names.Plural != "", spec.Child("names", "plural"))
	if name := o.Spec.Names.Plural + "." + o.Spec.Group; len(errs) == 0 && o.Name != name {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), name, "must be "+name))
	}
	if scopes := []apiextensionsv1.ResourceScope{apiextensionsv1.ClusterScoped, apiextensionsv1.NamespaceScoped}; o.Spec.Scope != scopes[0] && o.Spec.Scope != scopes[1] {
		errs = append(errs, field.NotSupported(spec.Child("scope"), o.Spec.Scope, scopes))
	}
	stored := 0
	for i, version := range o.Spec.Versions {
		need(version.Name != "", spec.Child("versions").Index(i).Child("name"))
		need(version.Schema != nil && version.Schema.OpenAPIV3Schema != nil, spec.Child("versions").Index(i).Child("schema", "openAPIV3Schema"))
		if version.Storage {
			stored++
		}
	}
	if stored != 1 {
		errs = append(errs, field.Invalid(spec.Child("versions"), stored, "exactly one must have storage: true"))
	}
	return errs
}
