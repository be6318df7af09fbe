package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The limits on a glob. Matching takes time exponential in the number of braces.
const (
	maxGlobLength = 256
	maxGlobBraces = 4
)

// Applies reports whether a gate guards an environment of a Pipeline. The label
// sluice.dev/applies-to adds one name to appliesTo.environments, and a gate
// with neither applies everywhere. So does one that fails [CheckScope], since
// nobody knows what it was meant to guard.
func Applies(g *v1alpha1.PolicyGate, _ *v1alpha1.Pipeline, env *v1alpha1.Environment) bool {
	if CheckScope(g) != nil {
		return true
	}
	scope := scopeOf(g)
	return (len(scope.Environments) == 0 || matchesAny(scope.Environments, env.Name)) &&
		!matchesAny(scope.ExceptEnvironments, env.Name)
}

// CheckScope reports, on one line, what is wrong with where a gate applies.
// [Evaluate] sees only the rule, so the caller must make such a gate block.
func CheckScope(g *v1alpha1.PolicyGate) error {
	if name, ok := g.Labels[v1alpha1.LabelAppliesTo]; ok {
		if err := checkGlob(name); err != nil {
			return fmt.Errorf("label %s: %w", v1alpha1.LabelAppliesTo, err)
		}
	}
	return checkGlobs(g.Spec.AppliesTo)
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

func checkGlobs(scope *v1alpha1.Scope) error {
	if scope == nil {
		return nil
	}
	for _, list := range []struct {
		name  string
		globs []string
	}{
		{"environments", scope.Environments},
		{"exceptEnvironments", scope.ExceptEnvironments},
	} {
		for i, glob := range list.globs {
			if err := checkGlob(glob); err != nil {
				return fmt.Errorf("appliesTo.%s[%d]: %w", list.name, i, err)
			}
		}
	}
	return nil
}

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
