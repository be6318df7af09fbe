package tenancy

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// DefinitionOwner returns the mark on what is made for a definition.
func DefinitionOwner(definition *v1alpha1.ApplicationDefinition) string {
	return "ApplicationDefinition/" + definition.Name
}

// ResourceName returns the name of the CustomResourceDefinition of a definition's kind.
func ResourceName(definition *v1alpha1.ApplicationDefinition) string {
	return definition.Plural() + "." + v1alpha1.AppsGroupVersion.Group
}

// Resource returns the CustomResourceDefinition of a definition's kind. While the
// definition is being deleted it admits no new instance. Its error is a [*Refusal].
func Resource(definition *v1alpha1.ApplicationDefinition) (*unstructured.Unstructured, error) {
	values := fields{}
	if raw := definition.Spec.Schema; raw != nil {
		if err := json.Unmarshal(raw.Raw, &values); err != nil {
			return nil, refuse(ReasonInvalidSpec, "spec.schema: %v", err)
		}
	}
	if values["type"] == nil {
		values["type"] = "object"
	}
	if values["type"] != "object" {
		return nil, refuse(ReasonInvalidSpec, "spec.schema: the values of a chart have the type object, not %v", values["type"])
	}
	structural(values)

	kind := definition.Spec.Kind
	ready := `.status.conditions[?(@.type=="Ready")]`
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", ResourceName(definition), fields{"spec": fields{
		"group": v1alpha1.AppsGroupVersion.Group,
		"scope": "Namespaced",
		"names": fields{"kind": kind, "plural": definition.Plural(), "singular": strings.ToLower(kind), "categories": []string{"sluice-apps"}},
		"versions": []fields{{
			"name": v1alpha1.AppsGroupVersion.Version, "served": true, "storage": true,
			"subresources": fields{"status": fields{}},
			"schema":       fields{"openAPIV3Schema": instanceSchema(definition, values)},
			"additionalPrinterColumns": []fields{
				{"name": "Placement", "type": "string", "jsonPath": ".status.placement"},
				{"name": "Ready", "type": "string", "jsonPath": ready + ".status"},
				{"name": "Status", "type": "string", "jsonPath": ready + ".message"},
				{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
			},
		}},
	}}), nil
}

func instanceSchema(definition *v1alpha1.ApplicationDefinition, values fields) fields {
	spec := fields{"type": "object", "properties": fields{
		"values": values,
		"placement": fields{
			"type": "string", "maxLength": 63, "pattern": `^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`,
			"description": "ManagementPlane, or the name of a Kubernetes in this namespace. The default is the definition's. An installed app cannot be moved.",
		},
	}}
	root := fields{"type": "object", "properties": fields{
		"metadata": fields{"type": "object", "properties": fields{"name": fields{
			"type": "string", "maxLength": maxReleaseName - len(definition.Spec.Kind+"-"), "pattern": `^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`,
		}}},
		"spec": spec,
		// It names what the rule on moving reads.
		"status": fields{"type": "object", preserveUnknown: true, "properties": fields{
			"placement": fields{"type": "string", "maxLength": 63},
			"release": fields{"type": "object", preserveUnknown: true, "properties": fields{
				"inventory": fields{"type": "array", "items": fields{"type": "object", preserveUnknown: true}},
			}},
		}},
	}}
	// Leaving out the values altogether must get round neither the schema's demands nor its defaults.
	if required, _ := values["required"].([]any); len(required) > 0 {
		root["required"], spec["required"] = []string{"spec"}, []string{"values"}
	} else if spec["default"] = (fields{}); values["default"] == nil {
		values["default"] = fields{}
	}
	rules := []fields{{
		"rule": "!oldSelf.?status.?release.?inventory.hasValue() || " +
			"self.?spec.?placement.orValue('') in ['', oldSelf.?spec.?placement.orValue(''), oldSelf.?status.?placement.orValue('')]",
		"fieldPath": ".spec.placement", "message": CannotMove,
	}}
	if definition.DeletionTimestamp != nil {
		rules = append(rules, fields{"rule": "oldSelf.hasValue()", "optionalOldSelf": true, "message": "the ApplicationDefinition of this kind is being deleted"})
	}
	root["x-kubernetes-validations"] = rules
	return root
}

// CannotMove explains why an installed app keeps its placement.
const CannotMove = "an installed app cannot move, since its data would not; create another app there, and delete this one when you no longer need it"

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// structural rewrites what a chart's values.schema.json often says into what
// means the same to the API server.
func structural(schema fields) {
	for _, annotation := range []string{"$schema", "$id", "$comment", "examples"} {
		delete(schema, annotation)
	}
	properties, _ := schema["properties"].(fields)
	open, isBool := schema["additionalProperties"].(bool)
	if isBool {
		delete(schema, "additionalProperties")
	}
	if open || !isBool && schema["type"] == "object" && properties == nil && schema["additionalProperties"] == nil {
		schema[preserveUnknown] = true
	}
	nested := []any{schema["items"], schema["additionalProperties"]}
	for _, property := range properties {
		nested = append(nested, property)
	}
	for _, part := range nested {
		if part, ok := part.(fields); ok {
			structural(part)
		}
	}
}

// Roles returns the ClusterRoles by which the two tiers get their rights on a definition's kind.
func Roles(definition *v1alpha1.ApplicationDefinition) []*unstructured.Unstructured {
	role := func(suffix string, verbs []string, labels fields) *unstructured.Unstructured {
		return object(rbacGroup+"/v1", "ClusterRole", "", "sluice-app:"+definition.Plural()+":"+suffix, fields{
			"metadata": fields{"labels": labels},
			"rules":    []fields{{"apiGroups": []string{v1alpha1.AppsGroupVersion.Group}, "resources": []string{definition.Plural()}, "verbs": verbs}},
		})
	}
	// Kubernetes' own roles count as regular users.
	audience := func(privileged bool, builtin string) fields {
		if privileged {
			return fields{"sluice.dev/aggregate-to-tenant-admin": "true"}
		}
		return fields{"sluice.dev/aggregate-to-tenant-user": "true", rbacGroup + "/aggregate-to-" + builtin: "true"}
	}
	return []*unstructured.Unstructured{
		role("view", []string{"get", "list", "watch"}, audience(Hidden(definition), "view")),
		role("edit", []string{"create", "update", "patch", "delete", "deletecollection"}, audience(locked(definition), "edit")),
	}
}
