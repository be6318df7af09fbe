package proof

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// fault is a field that an API server would refuse, of those that templates put versions in.
type fault struct {
	// field does not depend on the version, as an object's name or a value may.
	field   string
	message string
}

// digestInPath matches what TAG@DIGEST makes of an address or a file name that has the tag in it.
var digestInPath = regexp.MustCompile(`@sha\d+:[0-9a-f]+(/|\.\w)`)

func nameRule(kind string) func(string) []string {
	limit := func(length int) func(string) []string {
		return func(name string) []string {
			if len(name) > length {
				return []string{validation.MaxLenError(length)}
			}
			return validation.IsDNS1123Subdomain(name)
		}
	}
	switch kind {
	case "Service", "Namespace", "StatefulSet":
		return validation.IsDNS1123Label
	case "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding":
		return nil
	case "Job":
		return limit(63)
	case "CronJob":
		return limit(52)
	}
	return validation.IsDNS1123Subdomain
}

func faultsOf(object *unstructured.Unstructured, in string) (faults []fault) {
	check := func(what string, value any, valid func(string) []string) {
		text, isText := value.(string)
		cause := "is not a string"
		if value == nil || isText && (valid == nil || len(valid(text)) == 0) {
			return
		} else if isText {
			cause = "is not valid"
		}
		faults = append(faults, fault{object.GetKind() + " " + what, fmt.Sprintf("%s would have the %s %.100v, which %s", in, what, value, cause)})
	}
	if object.GetName() != "" || object.GetGenerateName() == "" {
		check("name", object.GetName(), nameRule(object.GetKind()))
	}

	var walk func(value any, parent, key string)
	walk = func(value any, parent, key string) {
		if text, _ := value.(string); strings.Contains(text, "@sha") && digestInPath.MatchString(text) {
			faults = append(faults, fault{object.GetKind() + " " + key, fmt.Sprintf("%s would have a digest in the middle of %s", in, key)})
		}
		items, _ := value.([]any)
		for _, item := range items {
			walk(item, parent, key)
		}
		fields, _ := value.(map[string]any)
		for name, child := range fields {
			switch {
			case key == "labels" && parent == "metadata", key == "matchLabels", key == "selector" && object.GetKind() == "Service":
				check("label "+name+":", child, validation.IsValidLabelValue)
			case key == "annotations" && parent == "metadata":
				check("annotation "+name+":", child, nil)
			case parent == "" && (key == "data" && object.GetKind() == "ConfigMap" || key == "stringData"):
				// The value may be a secret.
				if _, isText := child.(string); !isText && child != nil {
					faults = append(faults, fault{object.GetKind() + " " + name, fmt.Sprintf("%s would have a value under %s that is not a string", in, name)})
				}
				walk(child, key, name)
			case key == "env" && name == "value":
				check(fmt.Sprint("variable ", fields["name"], ":"), child, nil)
			case (key == "containers" || key == "initContainers") && name == "name":
				check("container name", child, validation.IsDNS1123Label)
			default:
				walk(child, key, name)
			}
		}
	}
	if object.GetKind() != "CustomResourceDefinition" {
		walk(object.Object, "", "")
	}
	return faults
}

// newFault returns what is wrong after an edit and was not before it, or "".
func newFault(before, after *Reading) string {
	counts := map[string]int{}
	for _, f := range before.faults {
		counts[f.field]++
	}
	var messages []string
	for _, f := range after.faults {
		if counts[f.field]--; counts[f.field] < 0 {
			messages = append(messages, f.message)
		}
	}
	if len(messages) == 0 {
		return ""
	}
	return slices.Min(messages)
}
