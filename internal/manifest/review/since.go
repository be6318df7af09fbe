package review

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// since reviews what a change brings. Where the changed files are known it first tries with only what
// they reach, and takes the rest too if the verdict could depend on it.
func (r *reviewer) since(ctx context.Context, before, after fs.FS, changed []string) (Result, error) {
	r.input.MayLack = true
	if changed == nil {
		result, _, err := r.compare(ctx, before, after, nil)
		return result, err
	}
	if len(changed) == 0 {
		return resultOf(&world.World{}, []Finding{}), nil
	}
	r.input.Change = world.NewChange(before, after, changed)
	r.input.Change.Narrow = true
	result, enough, err := r.compare(ctx, before, after, changed)
	if err == nil && !enough {
		r.input.Change.Narrow = false
		result, _, err = r.compare(ctx, before, after, changed)
	}
	return result, err
}

// compare reports whether what it loaded was enough.
func (r *reviewer) compare(ctx context.Context, before, after fs.FS, changed []string) (result Result, enough bool, _ error) {
	input := r.input
	// A folder that is not worth entering now may have held something then.
	input.Skip = func(name string, folder bool) bool { return !folder && r.input.Skip(name, false) }
	input.Earlier = true
	earlier, err := world.Load(ctx, before, input)
	if err != nil {
		return result, false, fmt.Errorf("the earlier revision: %w", err)
	}
	now, err := world.Load(ctx, after, r.input)
	if err != nil || now.Spills(earlier) {
		return result, false, err
	}
	known, err := r.check(ctx, earlier, nil)
	if err != nil {
		return result, false, fmt.Errorf("the earlier revision: %w", err)
	}
	findings, err := r.check(ctx, now, earlier)
	if err != nil {
		return result, false, err
	}
	result = resultOf(now, Subtract(findings, known, now.Exists))
	result.Diff = func() (Diff, error) { return diffOf(now, earlier) }
	// What a reference failed to find may have been left out, and may be wrong in another way.
	unresolved := slices.ContainsFunc(findings, func(f Finding) bool {
		return slices.Contains(changed, f.File) && slices.Contains([]string{"missing-service", "service-without-pods", "missing-configmap"}, f.Check)
	})
	return result, !now.Narrowed() || !unresolved && !slices.ContainsFunc(result.Findings, restsOnAbsence), nil
}

// restsOnAbsence reports whether another object could answer a finding.
func restsOnAbsence(f Finding) bool {
	return slices.Contains([]string{
		"missing-service", "missing-scale-target", "missing-role", "missing-service-account", "missing-configmap", "missing-secret", "missing-claim",
		"service-without-pods", "pdb-without-pods", "policy-without-pods", "monitor-without-target", "headless-service", "missing-pdb",
		"missing-source", "missing-dependency", "missing-values",
	}, f.Check)
}
