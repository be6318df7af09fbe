package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

const maxTag = 128

// tally counts the tags that are passed over.
type tally map[v1alpha1.PassReason]v1alpha1.PassedOver

// add keeps the tag with the highest numbers as the example, since that is the one that people miss.
func (t tally) add(reason v1alpha1.PassReason, tag string) {
	example, tag := t[reason].Example, condition.Clip(tag, maxTag)
	if cmp.Or(slices.CompareFunc(numbersIn(tag), numbersIn(example), compareNumbers), cmp.Compare(tag, example)) > 0 {
		example = tag
	}
	t[reason] = v1alpha1.PassedOver{Reason: reason, Count: t[reason].Count + 1, Example: example}
}

func numbersIn(tag string) []string {
	return strings.FieldsFunc(tag, func(r rune) bool { return r < '0' || r > '9' })
}

// keep returns the images of which something holds, and counts the others.
func (t tally) keep(images []Image, holds func(Image) bool, otherwise v1alpha1.PassReason) (kept []Image) {
	for _, image := range images {
		if holds(image) {
			kept = append(kept, image)
		} else {
			t.add(otherwise, image.Tag)
		}
	}
	return kept
}

func (t tally) list() []v1alpha1.PassedOver {
	return slices.SortedFunc(maps.Values(t), func(a, b v1alpha1.PassedOver) int { return cmp.Compare(a.Reason, b.Reason) })
}
