package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// neighbour returns another environment of the Pipeline, to look at in the same pass.
func (e *Environment) neighbour(plan *v1alpha1.Plan) view {
	other := e.services.Environment(e.Pipeline, plan)
	other.pass, other.remotes = e.pass, e.remotes
	return other.sources()
}

// keepApart returns the check that a draft changes no version in some other environments.
func (c *Change) keepApart(others []*v1alpha1.Plan) func(context.Context, *git.Draft) error {
	return func(ctx context.Context, draft *git.Draft) error {
		if len(draft.Changed()) == 0 {
			return nil
		}
		base := draft.Base().Draft()
		for _, plan := range others {
			reached, err := c.neighbour(plan).reachedBy(ctx, base, draft, c.Release)
			if err != nil {
				return err
			} else if reached != "" {
				name := plan.Environment.Name
				return halt.Fail(ReasonEditRefused, fmt.Errorf("the change to %s would also %s, and so skip what %s waits for; give %s a version of its own, or put the two side by side with the same gates and approval",
					proof.List(draft.Changed()), reached, name, name))
			}
		}
		return nil
	}
}

// reachedBy says what a draft with a release does to the environment's versions, or returns "".
func (v view) reachedBy(ctx context.Context, base, draft *git.Draft, release Release) (string, error) {
	images := release.Images
	before, err := v.recall(ctx, base)
	if err != nil {
		return "", err
	}
	untouched, err := before.holdsFor(draft)
	if err != nil {
		return "", err
	}
	// A pin may be in a source that the environment names and does not render.
	if len(release.Charts) > 0 || !untouched && len(before.Pins) > 0 {
		if moved, err := v.pinsMovedBy(ctx, draft, release.Charts); err != nil {
			return "", err
		} else if len(moved) > 0 {
			return fmt.Sprintf("change %s in %s", proof.List(moved), v.env.Name), nil
		}
	}
	if untouched {
		return "", nil
	}
	if before, err = v.read(ctx, base); err != nil {
		return "", err
	}
	after, err := v.read(ctx, draft)
	if err != nil {
		return "", err
	}
	if moved := proof.Moved(before.Uses, after.Uses); len(moved) > 0 {
		return fmt.Sprintf("change %s in %s", proof.List(moved), v.env.Name), nil
	}

	was, now := v.subject(ctx, base, false), v.subject(ctx, draft, false)
	shares := slices.ContainsFunc(draft.Changed(), func(name string) bool { return slices.Contains(before.Files, name) })
	unused := now.Unused(draft, after.Reading, images)
	for _, ref := range images {
		held := now.Held(draft, after.Reading, ref)
		if !slices.Equal(was.Held(base, before.Reading, ref), held) {
			return fmt.Sprintf("change %s in %s", ref.Repository, v.env.Name), nil
		}
		if len(held) == 0 && after.Blind && shares && !slices.Contains(unused, ref) {
			return fmt.Sprintf("reach %s, which reads that, cannot be rendered and sets no version of %s", v.env.Name, ref.Repository), nil
		}
	}
	return "", nil
}

// checkRoute stops a release with an image or a chart that no environment on its route uses.
func (c *Change) checkRoute(ctx context.Context, plans []*v1alpha1.Plan) error {
	route := make([]view, len(plans))
	for i, plan := range plans {
		if route[i] = c.sources(); plan.Environment.Name != c.env.Name {
			route[i] = c.neighbour(plan)
		}
	}
	if err := c.checkChartsOnRoute(ctx, route); err != nil {
		return err
	}
	unused := slices.DeleteFunc(slices.Clone(c.Images), func(ref image.Ref) bool {
		return slices.ContainsFunc(c.effect.Used, func(used image.Ref) bool { return used.Name() == ref.Name() })
	})
	// The edit has used a release's only image, if under a mirror's name.
	if len(route) == 0 || len(c.Images) == 1 && len(c.effect.Used) > 0 {
		return nil
	}
	var inUse []string
	for _, v := range route {
		if len(unused) == 0 {
			return nil
		}
		files := c.filesOf(v)
		r, err := v.read(ctx, files)
		if err != nil {
			return err
		}
		unusedThere := v.subject(ctx, files, false).Unused(files, r.Reading, c.Images)
		unused = slices.DeleteFunc(unused, func(ref image.Ref) bool { return !slices.Contains(unusedThere, ref) })
		inUse = append(inUse, v.usable(r)...)
	}
	if len(unused) == 0 {
		return nil
	}
	slices.Sort(inUse)
	return halt.Fail(ReasonImageNotUsed, fmt.Errorf("no environment on the release's route uses %s; in use are %s", proof.List(unused), proof.List(slices.Compact(inUse))))
}

// filesOf returns the files in which an environment of the route is read. A staged draft
// has only its own environment's folder as it is now.
func (c *Change) filesOf(v view) *git.Draft {
	if v.Environment == c.Environment || c.SharedCommit() == "" {
		return c.draft
	}
	return c.head.Draft()
}
