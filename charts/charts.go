// Package charts embeds what Sluice installs into a cluster.
package charts

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed all:sluice
var files embed.FS

// Sluice returns the files of Sluice's Helm chart, with Chart.yaml at the root.
func Sluice() (fs.FS, error) { return fs.Sub(files, "sluice") }

// Base returns what every cluster with Sluice needs, wherever the controller
// runs, in the order in which to apply it: the CRDs, then the admission
// policies and roles.
func Base() ([]*unstructured.Unstructured, error) {
	return load("sluice/crds/*.yaml", "sluice/base/*.yaml")
}

func load(patterns ...string) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for _, pattern := range patterns {
		names, err := fs.Glob(files, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			data, err := files.ReadFile(name)
			if err != nil {
				return nil, err
			}
			objects, err := Decode(data)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			all = append(all, objects...)
		}
	}
	return all, nil
}

// Decode reads the documents of one of Sluice's own manifests.
func Decode(data []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		object := &unstructured.Unstructured{}
		switch err := decoder.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case len(object.Object) > 0:
			objects = append(objects, object)
		}
	}
}
