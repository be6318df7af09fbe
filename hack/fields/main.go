// Command fields writes the last section of each kind's page in the manual, from
// the kind's CustomResourceDefinition. Run it in the root of the checkout.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const heading = "\n## Fields\n"

// leading are the kinds that others borrow fields from, so those are described there.
var leading = []string{"Pipeline", "Bundle", "PolicyGate", "Kubernetes"}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	crds, err := definitions()
	if err != nil {
		return err
	}
	seen := map[string]place{}
	for _, crd := range crds {
		kind := crd.Spec.Names.Kind
		name := filepath.Join("docs", "kinds", pageOf(kind))
		page, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		prose, _, found := strings.Cut(string(page), heading)
		if !found {
			return fmt.Errorf("%s must end with the heading %q", name, strings.TrimSpace(heading))
		}
		s := section{kind: kind, seen: seen}
		text := prose + heading + "\n<!-- Generated from the types by make generate. Do not edit below this line. -->\n" + s.write(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func pageOf(kind string) string { return strings.ToLower(kind) + ".md" }

func definitions() ([]apiextensionsv1.CustomResourceDefinition, error) {
	files, err := filepath.Glob(filepath.Join("charts", "*", "crds", "*.yaml"))
	if err != nil {
		return nil, err
	}
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(files))
	for i, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(data, &crds[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	rank := func(crd apiextensionsv1.CustomResourceDefinition) int {
		return slices.Index(append(slices.Clip(leading), crd.Spec.Names.Kind), crd.Spec.Names.Kind)
	}
	slices.SortStableFunc(crds, func(a, b apiextensionsv1.CustomResourceDefinition) int { return cmp.Compare(rank(a), rank(b)) })
	return crds, nil
}
