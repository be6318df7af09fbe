package sight

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// versions returns the references that could be released. A placeholder, or an image with
// no version, is nothing to go back to.
func versions(refs []image.Ref) (set artifact.Set) {
	for _, ref := range refs {
		if a, ok := artifact.Parse(artifact.Format(artifact.FromImage(ref))); ok && !set.Has(a, artifact.Identical) {
			set = append(set, a)
		}
	}
	return set
}

// claimed returns the images that a commit claims, if its files have them all. That spares a rendering.
func claimed(ctx context.Context, env *change.Environment, view *git.View, claim *ledger.Claim) artifact.Set {
	if claim == nil {
		return nil
	}
	images := claim.Artifacts.Where(artifact.Versioned)
	if pinned := versions(env.Pinned(ctx, view, images.Images())); len(images) > 0 && pinned.Covers(images, artifact.Identical) {
		return pinned
	}
	return nil
}

// heldIn returns the images that a commit gives the environment, and the known charts. A known image is also looked
// for where a release would set it, unless its containers leave no doubt: a mirror hides its
// name, not everything can be rendered, and the Pipeline may choose among its uses.
func heldIn(ctx context.Context, env *change.Environment, view *git.View, known artifact.Set) (artifact.Set, error) {
	containers, err := env.Containers(ctx, view)
	if err != nil {
		return nil, err
	}
	rendered := versions(containers)
	if len(known) > 0 {
		hidden, err := replacedIn(ctx, env, view, known.Where(func(a artifact.Artifact) bool {
			return artifact.Versioned(a) && len(rendered.Among(artifact.Set{a}, artifact.SameSlot)) != 1
		}))
		return slices.Concat(hidden, rendered.Without(hidden, artifact.SameSlot)), err
	}

	// The first image names the version. It is most likely called like the Pipeline, or
	// else set in the environment's own files.
	first := rendered.Where(func(a artifact.Artifact) bool { return strings.Contains(path.Base(a.Name), env.Pipeline.Name) })
	if len(first) == 0 { // Finding those may take further renderings.
		own := versions(env.Pinned(ctx, view, artifact.Set{}.Fill(rendered).Images()))
		first = first.Fill(rendered.Among(own, artifact.Same))
	}
	return slices.Concat(first, rendered.Without(first, artifact.Identical)), nil
}

// replacedIn returns the versions that a release of some artifacts would replace in a commit.
func replacedIn(ctx context.Context, env *change.Environment, view *git.View, set artifact.Set) (artifact.Set, error) {
	images, err := env.Held(ctx, view, set.Images())
	if err != nil {
		return nil, err
	}
	charts, err := env.HeldCharts(ctx, view, set.Charts())
	return append(versions(images), chartVersions(charts)...), err
}

// Uses returns the images that a release could set in the environment, whose Ledger has just been compared.
func (k Look) Uses(ctx context.Context, compared *v1alpha1.Ledger) (*v1alpha1.Uses, error) {
	repo, err := k.Env.Repo(ctx)
	if err != nil {
		return nil, err
	}
	branch := k.Env.Plan.Git.Branch
	if seen := compared.Record.Seen; seen != nil && k.Env.Branch() == "" {
		branch = seen.Branch
	}
	head, err := repo.Head(ctx, branch, k.MaxAge)
	if err != nil {
		return nil, err
	}
	return k.Env.Uses(ctx, head, k.MaxAge == 0)
}
