package change

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/diff"
)

// pointerKinds have an engine deploy a folder or a chart.
var pointerKinds = []string{"Kustomization.kustomize.toolkit.fluxcd.io", "Application.argoproj.io", "ApplicationSet.argoproj.io"}

func nameOf(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}

// unfollowed names the objects that deploy something which the reading has not rendered.
func (r *reader) unfollowed() (names []string) {
	for _, object := range r.objects {
		rendered := func(c valued) bool { return c.Object != nil && nameOf(c.Object) == nameOf(object) }
		if slices.Contains(pointerKinds, object.GroupVersionKind().GroupKind().String()) && !slices.ContainsFunc(r.charts, rendered) {
			names = append(names, nameOf(object))
		}
	}
	return names
}

// checkFollowed returns an error if a change may reach objects that neither rendering has: it
// changes more than the images of an object that is not followed, or a file that only such a one can read.
func checkFollowed(before, after deployment, changes []diff.Change, dir string, edited []string) error {
	pointers := slices.Concat(before.unfollowed, after.unfollowed)
	if len(pointers) == 0 {
		return nil
	}
	for _, c := range changes {
		if name := nameOf(c.Object()); slices.Contains(pointers, name) && !diff.OnlyImages([]diff.Change{c}) {
			return fmt.Errorf("%s changes, and Sluice does not render what it deploys", name)
		}
	}
	for _, file := range edited {
		if (dir == "." || strings.HasPrefix(file, dir+"/")) && !slices.Contains(before.read, file) && !slices.Contains(after.read, file) {
			return fmt.Errorf("%s changes, which %s may deploy, and Sluice does not render that", file, pointers[0])
		}
	}
	return nil
}
