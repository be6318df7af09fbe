package fetch

import (
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
)

// Sources finds Flux's sources among the objects or else, unless files is nil, elsewhere in
// the repository. One that is defined in several ways is not found.
func Sources(objects []*unstructured.Unstructured, files fs.FS) chart.Finder {
	known := &catalog{files: files, objects: objects}
	found := map[chart.Object]*chart.SourceSpec{}
	return func(source chart.Object) (*chart.SourceSpec, error) {
		if spec, asked := found[source]; asked {
			return spec, nil
		}
		spec, err := findSource[chart.SourceSpec](known, reference{Kind: source.Kind, Name: source.Name, Namespace: source.Namespace}, files != nil)
		if found[source] = nil; err == nil {
			found[source] = &spec
		} else if !isLimit(err) && files != nil {
			return nil, err
		}
		return found[source], nil
	}
}
