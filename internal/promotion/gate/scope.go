package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	fieldpath "k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The limits on a glob. Matching takes time exponential in the number of braces.
const (
	maxGlobLength = 256
	maxGlobBraces = 4
)

// managementPlane is the placement of an environment that names none.
const managementPlane = "ManagementPlane"

// Place is an environment as a scope sees it.
type Place struct {
	Environment string
	// Placement is where it runs. Empty means ManagementPlane.
	Placement string
	// Repo is the git URL as it is written.
	Repo string
	// Branch is empty for a remote's HEAD that is not yet known. Then any branch
	// in a target matches.
	Branch string
	// Paths are the environment's folder and any files that are written.
	Paths []string

	PipelineLabels, NamespaceLabels map[string]string
}

// Applies reports whether a gate guards a place. The label sluice.dev/applies-to
// adds one name to appliesTo.environments, and a gate with neither applies
// everywhere. So does one that fails [CheckScope], since nobody knows what it
// was meant to guard.
func Applies(g *v1alpha1.PolicyGate, at Place) bool {
	return CheckScope(g) != nil || covers(scopeOf(g), at)
}

func covers(scope v1alpha1.Scope, at Place) bool {
	return (len(scope.Environments) == 0 || matchesAny(scope.Environments, at.Environment)) &&
		!matchesAny(scope.ExceptEnvironments, at.Environment) &&
		(len(scope.Placements) == 0 || matchesAny(scope.Placements, orDefault(at.Placement, managementPlane))) &&
		(len(scope.Targets) == 0 || slices.ContainsFunc(scope.Targets, at.writesTo)) &&
		selects(scope.NamespaceSelector, at.NamespaceLabels) &&
		selects(scope.PipelineSelector, at.PipelineLabels)
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

// CheckScope reports, on one line, what is wrong with where a gate applies.
// [Evaluate] sees only the rule, so the caller must make such a gate block.
func CheckScope(g *v1alpha1.PolicyGate) error {
	if name, ok := g.Labels[v1alpha1.LabelAppliesTo]; ok {
		if err := checkGlob(name); err != nil {
			return fmt.Errorf("label %s: %w", v1alpha1.LabelAppliesTo, err)
		}
	}
	return checkScope(g.Spec.AppliesTo)
}

// scopeOf returns a gate's scope with the label folded in.
func scopeOf(g *v1alpha1.PolicyGate) (scope v1alpha1.Scope) {
	if g.Spec.AppliesTo != nil {
		scope = *g.Spec.AppliesTo
	}
	if name, ok := g.Labels[v1alpha1.LabelAppliesTo]; ok {
		scope.Environments = append(slices.Clip(scope.Environments), name)
	}
	return scope
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

func checkScope(scope *v1alpha1.Scope) error {
	if scope == nil {
		return nil
	}
	for _, list := range []struct {
		name  string
		globs []string
	}{
		{"environments", scope.Environments},
		{"exceptEnvironments", scope.ExceptEnvironments},
		{"placements", scope.Placements},
	} {
		for i, glob := range list.globs {
			if err := checkGlob(glob); err != nil {
				return fmt.Errorf("appliesTo.%s[%d]: %w", list.name, i, err)
			}
		}
	}
	for i, target := range scope.Targets {
		if err := checkTarget(target); err != nil {
			return fmt.Errorf("appliesTo.targets[%d].%w", i, err)
		}
	}
	return cmp.Or(checkSelector("namespaceSelector", scope.NamespaceSelector), checkSelector("pipelineSelector", scope.PipelineSelector))
}

// checkSelector gives the same error each time, whatever the order of a map.
func checkSelector(name string, selector *metav1.LabelSelector) error {
	problems := validation.ValidateLabelSelector(selector, validation.LabelSelectorValidationOptions{}, fieldpath.NewPath("appliesTo", name))
	if len(problems) == 0 {
		return nil
	}
	first := slices.MinFunc(problems, func(a, b *fieldpath.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.New(truncate(oneLine(first.Error()), maxError))
}

// CheckPathGlob checks a Subscription's git.pathGlob, which may be left out.
func CheckPathGlob(glob string) error { return CheckGlob("git.pathGlob", glob) }

// CheckGlob checks a field that holds a glob, and may be left out.
func CheckGlob(field, glob string) error {
	if glob == "" {
		return nil
	}
	if err := checkGlob(glob); err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

// checkGlob refuses a malformed glob, and one that could be slow to match.
func checkGlob(glob string) error {
	switch {
	case glob == "":
		return errors.New("is empty")
	case len(glob) > maxGlobLength:
		return fmt.Errorf("is longer than %d bytes", maxGlobLength)
	case strings.Count(glob, "{") > maxGlobBraces:
		return fmt.Errorf("%q has more than %d pairs of braces", glob, maxGlobBraces)
	case !doublestar.ValidatePattern(glob):
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	return nil
}
