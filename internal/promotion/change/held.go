package change

import (
	"context"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// maxUses keeps a status small.
const maxUses = 100

// Containers returns the images that containers have in a commit of [Environment.Branch].
func (e *Environment) Containers(ctx context.Context, commit *git.View) (images []image.Ref, _ error) {
	r, err := e.layout.deployed().recall(ctx, commit.Draft())
	if err != nil {
		return nil, err
	}
	for _, use := range r.Uses {
		if use.Container {
			images = append(images, use.Ref)
		}
	}
	return images, nil
}

// Inputs returns the files and links that the rendering of such a commit reads. A branch of
// rendered files has none: its objects are all in one folder.
func (e *Environment) Inputs(ctx context.Context, commit *git.View) ([]string, error) {
	if e.Plan.Layout() == v1alpha1.LayoutBranch {
		return nil, nil
	}
	r, err := e.sources().recall(ctx, commit.Draft())
	if err != nil {
		return nil, err
	}
	return slices.Concat(r.Files, r.links), nil
}

// Held returns the versions that a release of some images would replace in such a commit.
func (e *Environment) Held(ctx context.Context, commit *git.View, images []image.Ref) (held []image.Ref, _ error) {
	if len(images) == 0 {
		return nil, nil
	}
	v, files := e.layout.deployed(), commit.Draft()
	r, err := v.recall(ctx, files)
	if err != nil {
		return nil, err
	}
	subject := v.subject(ctx, files, false)
	for _, ref := range images {
		held = append(held, subject.Held(files, r.Reading, ref)...)
	}
	return held, nil
}

// Pinned returns the versions that the environment's own files give some images in such a commit.
func (e *Environment) Pinned(ctx context.Context, commit *git.View, images []image.Ref) []image.Ref {
	files := commit.Draft()
	return e.layout.deployed().subject(ctx, files, false).Pinned(files, images)
}

// Uses returns the images that a release could set in a commit of the sources. With fresh,
// remote sources are looked up again.
func (e *Environment) Uses(ctx context.Context, commit *git.View, fresh bool) (*v1alpha1.Uses, error) {
	v := e.sources()
	read := v.recall
	if fresh {
		read = v.read
	}
	r, err := read(ctx, commit.Draft())
	if err != nil {
		return nil, err
	}
	images := v.usable(r)
	// A path that is given for any image takes any.
	partial := r.Blind || r.outage != nil || v.aimed(image.Ref{}) || len(promotion.Strategies(e.env)) > 1 || len(images) > maxUses
	return &v1alpha1.Uses{Images: images[:min(len(images), maxUses)], Partial: partial}, nil
}

// usable returns, sorted, the repositories that are in a reading or that the Pipeline names.
func (v view) usable(r *reading) []string {
	names := r.Repositories()
	for _, edit := range v.env.Update.Edits {
		if !fetch.IsAddress(edit.Artifact) {
			names = append(names, edit.Artifact)
		}
	}
	for _, listed := range helmOf(v.env).Images {
		names = append(names, listed.Repository)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
