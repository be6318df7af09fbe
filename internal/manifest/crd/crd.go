// Package crd judges a custom resource as an API server with its definition would
// judge its creation, with no cluster. It runs the API server's own code.
// A [Kind] is safe for concurrent use.
package crd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Kind is the schema of one kind.
type Kind struct {
	// Namespaced is false for a cluster-scoped kind.
	Namespaced bool

	structure *structural.Structural
	// These are the parts of structure that lead to a default, an embedded object and a list of unique items.
	defaults, embedded, lists *structural.Structural
	patterns                  sync.Map
	values                    func() (validation.SchemaValidator, error)
	rules                     func() *cel.Validator
	// known is the name of a kind of [Known], which has no CEL rules.
	known string
}

// New compiles a schema. Its CEL rules are compiled when an object first gets that far.
func New(source *apiextensionsv1.JSONSchemaProps) (_ *Kind, err error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source, &props, nil); err != nil {
		return nil, err
	}
	k := &Kind{}
	if k.structure, err = structural.NewStructural(&props); err != nil {
		return nil, err
	}
	k.defaults = leadingTo(k.structure, func(s *structural.Structural) bool { return s.Default.Object != nil })
	k.embedded = leadingTo(k.structure, func(s *structural.Structural) bool { return s.XEmbeddedResource })
	k.lists = leadingTo(k.structure, func(s *structural.Structural) bool { return s.XListType != nil && *s.XListType != "atomic" })
	k.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(k.structure, true, celconfig.PerCallLimit) })
	k.values = sync.OnceValues(func() (validation.SchemaValidator, error) {
		values, _, err := validation.NewSchemaValidator(&props)
		return values, err
	})
	return k, nil
}

// leadingTo returns a schema without the properties that have nothing wanted at or below them, or nil
// if that is all of it. The server's passes over an object then stay out of what cannot concern them.
func leadingTo(s *structural.Structural, wanted func(*structural.Structural) bool) *structural.Structural {
	if s == nil || wanted(s) {
		return s
	}
	// Which names are additional depends on all the properties.
	if s.AdditionalProperties != nil && (len(s.Properties) > 0 || leadingTo(s.AdditionalProperties.Structural, wanted) != nil) {
		return s
	}
	items, properties := leadingTo(s.Items, wanted), map[string]structural.Structural{}
	var property structural.Structural
	for name := range s.Properties {
		property = s.Properties[name]
		if part := leadingTo(&property, wanted); part != nil {
			properties[name] = *part
		}
	}
	if items == nil && len(properties) == 0 {
		return nil
	}
	part := *s
	part.Items, part.Properties = items, properties
	return &part
}

// Fault is one reason for which an object would be refused.
type Fault struct {
	// Field has the form spec.environments[0].name. It is empty for the whole object.
	Field string
	// Cause does not repeat the value, which may be a credential.
	Cause string
	Type  field.ErrorType
	// Value is the text that is at fault, where that is one.
	Value string
}

// String returns the field and the cause.
func (f Fault) String() string { return strings.TrimPrefix(f.Field+": "+f.Cause, ": ") }

// Prune removes the status, nulls and unknown fields, and returns the paths of the last.
func (k *Kind) Prune(object map[string]any) []string {
	delete(object, "status")
	unknown := pruning.PruneWithOptions(object, k.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if holdsNull(object) {
		defaulting.PruneNonNullableNullsWithoutDefaults(object, k.structure)
	}
	return unknown
}

func holdsNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if holdsNull(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, holdsNull)
	}
	return value == nil
}

// Fields returns the names that the mapping at a path may hold.
func (k *Kind) Fields(path string) []string {
	at := k.structure
	for step := range strings.SplitSeq(path, ".") {
		if name, _, _ := strings.Cut(step, "["); name != "" {
			at = new(at.Properties[name])
		}
		if at.Items != nil {
			at = at.Items
		}
	}
	return slices.Sorted(maps.Keys(at.Properties))
}

// Check returns a copy of a pruned object with its defaults, and what is wrong with it.
func (k *Kind) Check(ctx context.Context, pruned map[string]any) (map[string]any, []Fault) {
	object := runtime.DeepCopyJSON(pruned)
	return object, k.Complete(ctx, object)
}

// Complete is [Kind.Check] with no copy: it gives the object itself its defaults.
func (k *Kind) Complete(ctx context.Context, object map[string]any) []Fault {
	defaulting.Default(object, k.defaults)
	errs := k.checkMetadata(object)
	errs = append(errs, k.checkValues(object)...)
	errs = append(errs, objectmeta.Validate(ctx, nil, object, k.embedded, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, k.lists, object)...)
	errs = append(errs, fluxNeeds(k.known, object)...)
	// The rules take the types and the required fields for granted.
	if len(errs) == 0 {
		errs, _ = k.rules().Validate(ctx, nil, k.structure, object, nil, celconfig.RuntimeCELCostBudget)
	}
	var faults []Fault
	for _, err := range errs {
		faults = append(faults, FaultOf(err))
	}
	slices.SortFunc(faults, func(a, b Fault) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(faults)
}

func (k *Kind) checkValues(object map[string]any) field.ErrorList {
	if quick := (plain{patterns: &k.patterns}); quick.sure(object, *k.structure) {
		return quick.missing
	}
	values, err := k.values()
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	return validation.ValidateCustomResource(nil, object, values)
}

func (k *Kind) checkMetadata(object map[string]any) (errs field.ErrorList) {
	path := field.NewPath("metadata")
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return field.ErrorList{field.Invalid(path, nil, err.Error())}
	} else if !found {
		return field.ErrorList{field.Required(path, "")}
	}
	for _, name := range unknown {
		errs = append(errs, field.Forbidden(field.NewPath(name), "unknown field"))
	}
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName + "x"
		object["metadata"].(map[string]any)["name"] = meta.Name
	}
	if !k.Namespaced {
		meta.Namespace = ""
	}
	return append(errs, metavalidation.ValidateObjectMeta(meta, meta.Namespace != "", metavalidation.NameIsDNSSubdomain, path)...)
}

// FaultOf words an error of the API server.
func FaultOf(err *field.Error) Fault {
	fault := Fault{Field: strings.TrimPrefix(err.Field, "<nil>"), Cause: strings.TrimPrefix(err.Detail, err.Field+" in body ")}
	fault.Type = err.Type
	fault.Value, _ = err.BadValue.(string)
	if err.Type == field.ErrorTypeTypeInvalid {
		fault.Cause = strings.TrimSuffix(fault.Cause, fmt.Sprintf(": %q", fault.Value))
	}
	if fault.Cause == "" {
		fault.Cause = strings.ToLower(err.Type.String())
	}
	return fault
}
