package render

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Images returns the images of the containers and init containers of every Pod
// and pod template, in custom resources too, sorted and without repeats.
func Images(objects ...*unstructured.Unstructured) []image.Ref {
	found := map[image.Ref]bool{}
	for _, object := range objects {
		collectImages(object.Object["spec"], found)
		collectImages(object.Object["template"], found)
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b image.Ref) int {
		return strings.Compare(a.String(), b.String())
	})
}

func collectImages(value any, found map[image.Ref]bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			collectImages(item, found)
		}
	case map[string]any:
		for key, child := range value {
			containers, isList := child.([]any)
			if !isList || key != "containers" && key != "initContainers" {
				collectImages(child, found)
				continue
			}
			for _, container := range containers {
				fields, _ := container.(map[string]any)
				if name, _ := fields["image"].(string); name != "" {
					found[image.Split(name)] = true
				}
			}
		}
	}
}
