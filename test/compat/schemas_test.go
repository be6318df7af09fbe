// Package compat_test fails on a change that would break what users have written
// or stored. Its testdata is what has been released: add to it, and change nothing.
package compat_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

var update = flag.Bool("update", false, "keep today's schemas and flags, if they break nothing")

const howToKeep = "keep the addition with: go test ./test/compat -update"

// keptSchemas has a file for each CRD.
const keptSchemas = "testdata/schemas"

func TestSchemasBreakNothing(t *testing.T) {
	current := readCRDs(t, filepath.Join(locate.Root(t), "charts", "*", "crds"))
	// Where the API server takes any fields, the promise is about those that the controller writes.
	maps.Copy(current, readCRDs(t, filepath.Join(locate.Root(t), "api", "schemas")))
	for name, kept := range readCRDs(t, keptSchemas) {
		for _, fault := range crdBreaks(t, kept, current[name]) {
			t.Errorf("%s: %s", name, fault)
		}
	}
	if t.Failed() {
		return
	}
	// What is added has to be kept too, or a later change could take it away unnoticed.
	for name, crd := range current {
		path := filepath.Join(keptSchemas, name+".yaml")
		text, err := yaml.Marshal(schema{"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": schema{"name": name}, "spec": crd.Spec})
		must(t, err)
		if *update {
			must(t, os.WriteFile(path, text, 0o644))
		} else if kept, _ := os.ReadFile(path); !bytes.Equal(kept, text) {
			t.Errorf("%s has changed and breaks nothing; %s", name, howToKeep)
		}
	}
}

func crdBreaks(t *testing.T, old, next *apiextensionsv1.CustomResourceDefinition) (found []string) {
	if next == nil {
		return []string{"the CRD is gone"}
	}
	if old.Spec.Scope != next.Spec.Scope || old.Spec.Names.Kind != next.Spec.Names.Kind {
		found = append(found, "its kind or scope has changed")
	}
	aliases := slices.Concat(next.Spec.Names.ShortNames, next.Spec.Names.Categories)
	for _, alias := range slices.Concat(old.Spec.Names.ShortNames, old.Spec.Names.Categories) {
		if !slices.Contains(aliases, alias) {
			found = append(found, fmt.Sprintf("kubectl no longer finds it as %s", alias))
		}
	}
	for _, version := range old.Spec.Versions {
		var now schema
		for _, candidate := range next.Spec.Versions {
			if candidate.Name == version.Name && candidate.Served {
				now = plain(t, candidate.Schema.OpenAPIV3Schema)
			}
		}
		then := plain(t, version.Schema.OpenAPIV3Schema)
		forgetOwnership(old.Spec.Names.Kind, then, now)
		found = append(found, breaks(version.Name, then, now)...)
	}
	return found
}

// forgetOwnership drops how writers share the parts of a kind that only the controller writes.
func forgetOwnership(kind string, schemas ...schema) {
	parts := []string{"status"}
	if slices.Contains([]string{"Graph", "Ledger", "PolicyGateInstance", "PromotionStep"}, kind) {
		parts = append(parts, "spec", "record")
	}
	for _, s := range schemas {
		fields, _ := s["properties"].(schema)
		for _, name := range parts {
			part, _ := fields[name].(schema)
			delete(part, "x-kubernetes-map-type")
		}
	}
}

// readCRDs returns the CRDs in folders by name, without what is only for people to read.
func readCRDs(t *testing.T, folders string) map[string]*apiextensionsv1.CustomResourceDefinition {
	paths, err := filepath.Glob(filepath.Join(folders, "*.yaml"))
	must(t, err)
	crds := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		crd := &apiextensionsv1.CustomResourceDefinition{}
		must(t, yaml.UnmarshalStrict(text, crd))
		for i, version := range crd.Spec.Versions {
			crd.Spec.Versions[i].AdditionalPrinterColumns = nil
			dropDescriptions(version.Schema.OpenAPIV3Schema)
		}
		crds[crd.Name] = crd
	}
	return crds
}

func dropDescriptions(s *apiextensionsv1.JSONSchemaProps) {
	s.Description = ""
	for name, field := range s.Properties {
		dropDescriptions(&field)
		s.Properties[name] = field
	}
	if s.Items != nil {
		dropDescriptions(s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		dropDescriptions(s.AdditionalProperties.Schema)
	}
}

// plain returns a value as JSON has it.
func plain(t *testing.T, value any) (decoded map[string]any) {
	text, err := yaml.Marshal(value)
	must(t, err)
	must(t, yaml.Unmarshal(text, &decoded))
	return decoded
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
