package render

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"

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

// KustomizeRepositories returns, sorted, the repositories whose version an entry
// of images in dir's kustomization would set. Besides containers, that reaches
// image volumes and the fields that the overlay's configurations name.
func KustomizeRepositories(fsys fs.FS, dir string) ([]string, error) {
	// Kustomize reads an entry's name as a regular expression, so one entry can mark them all.
	const anyRepository, mark = `[^:@]+(:[0-9]+/[^:@]+)?`, "sluice-marks-this-image"
	objects, err := kustomizeObjects(fsys, dir, func(k *types.Kustomization) {
		k.Images = append(k.Images, types.Image{Name: anyRepository, NewTag: mark})
	})
	found := map[string]bool{}
	for _, object := range objects {
		collectMarked(object.Object, ":"+mark, found)
	}
	return slices.Sorted(maps.Keys(found)), err
}

func collectMarked(value any, suffix string, found map[string]bool) {
	switch value := value.(type) {
	case string:
		if repository, marked := strings.CutSuffix(value, suffix); marked {
			found[repository] = true
		}
	case []any:
		for _, item := range value {
			collectMarked(item, suffix, found)
		}
	case map[string]any:
		for _, child := range value {
			collectMarked(child, suffix, found)
		}
	}
}
