// Command opaque takes the bulky parts of what only the controller writes out of the CRDs' schemas. The API
// server would prune, default and validate each of their fields several times for each write, though
// they come from the Go types. Run it in the root of the checkout, after hack/fields has described them.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// whole keeps those CRDs as the Go types give them, so that test/compat can guard their fields.
const whole = "api/schemas"

// parts are paths in each resource's schema. A Ledger has none, since people restore Ledgers from files.
var parts = map[string][]string{
	"graphs":              {"spec.properties.nodes", "status"},
	"policygateinstances": {"spec.properties.gate", "status"},
	"promotionsteps":      {"status"},
}

func main() {
	for resource, paths := range parts {
		name := filepath.Join("charts", "sluice", "crds", "sluice.dev_"+resource+".yaml")
		if err := rewrite(name, paths); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func rewrite(name string, paths []string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	versions, _ := field(crd, "spec")["versions"].([]any)
	for _, version := range versions {
		for _, path := range paths {
			if !blur(field(version, "schema.openAPIV3Schema.properties."+path)) {
				return fmt.Errorf("%s has no fields; make generate writes them first", path)
			}
		}
	}
	served, err := yaml.Marshal(crd)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(whole, filepath.Base(name)), text, 0o644); err != nil {
		return err
	}
	return os.WriteFile(name, append([]byte("---\n"), served...), 0o644)
}

// blur lets an object, or a list's objects, have any fields. It reports whether they had some.
func blur(schema map[string]any) bool {
	if items := field(schema, "items"); items != nil {
		delete(schema, "x-kubernetes-list-type")
		delete(schema, "x-kubernetes-list-map-keys")
		schema = items
	}
	if field(schema, "properties") == nil {
		return false
	}
	for _, key := range []string{"properties", "required", "x-kubernetes-validations"} {
		delete(schema, key)
	}
	schema["x-kubernetes-preserve-unknown-fields"] = true
	schema["description"] = fmt.Sprint(schema["description"], "\nThe kind's page in Sluice's manual lists the fields.")
	return true
}

// field returns the object at a path with dots, or nil.
func field(object any, path string) map[string]any {
	parent, _ := object.(map[string]any)
	value, _, _ := unstructured.NestedFieldNoCopy(parent, strings.Split(path, ".")...)
	child, _ := value.(map[string]any)
	return child
}
