package change

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// PinsIn returns the pins of objects, as far as the objects themselves tell.
func PinsIn(objects Rendering) (pins chart.Pins) {
	for _, object := range objects {
		pins = append(pins, chart.InObject(object)...)
	}
	pins, _ = pins.Resolve(fetch.Sources(objects, nil)) // Only a search can fail.
	return pins
}

// pins returns a reading's pins, with what Flux's sources say of them that the environment does
// not render: those in its folder, or else anywhere. That search is not part of the reading, so
// that only a release of charts pays for it.
func (v view) pins(files fs.FS, r *proof.Reading) (chart.Pins, error) {
	if !slices.ContainsFunc(r.Pins, func(pin chart.Pin) bool { return pin.Source.Name != "" }) {
		return r.Pins, nil
	}
	near, err := objectsIn(files, v.beside(files))
	if err != nil {
		return nil, err
	}
	return r.Pins.Resolve(fetch.Sources(near, files))
}

// objectsIn passes over the files that do not hold objects.
func objectsIn(files fs.FS, names []string) (objects Rendering, _ error) {
	for _, name := range names {
		found, err := render.File(files, name)
		if err := unreadIn(err); err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// beside returns the YAML files that are directly in the environment's folder.
func (v view) beside(files fs.FS) (names []string) {
	dir, _, _ := render.Resolve(files, v.env.Dir())
	entries, _ := fs.ReadDir(files, dir) // The rendering has reported a folder that cannot be read.
	for _, entry := range entries {
		if ext := path.Ext(entry.Name()); entry.Type().IsRegular() && (ext == ".yaml" || ext == ".yml") {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

// inFolder returns those of the files that are in the environment's folder, at any depth.
func (v view) inFolder(files fs.FS, names []string) []string {
	dir, _, _ := render.Resolve(files, v.env.Dir()) // With no folder, no file is in it.
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return dir != "." && !strings.HasPrefix(name, dir+"/") })
}

// readPins returns the pins of some files, and the reading that has them.
func (v view) readPins(ctx context.Context, files *git.Draft) (*reading, chart.Pins, error) {
	r, err := v.recall(ctx, files)
	if err != nil {
		return nil, nil, err
	}
	pins, err := v.pins(files, r.Reading)
	if err != nil {
		return nil, nil, fileError(err)
	}
	return r, pins, nil
}

// pinning returns the environment as a proof of charts sees it.
func (v view) pinning(ctx context.Context, files *git.Draft, rollback bool) proof.Pinning {
	p := proof.Pinning{Subject: v.subject(ctx, files, !rollback), Pins: v.pins, Returning: rollback}
	if v.strategy != v1alpha1.UpdateYAML {
		p.Overlay, _ = setimage.Kustomization(files, v.env.Dir()) // It need not have one.
	}
	p.Own = func(r *proof.Reading) []string {
		return union(union(v.own(files, r), v.inFolder(files, r.Files)), v.beside(files))
	}
	return p
}

// pinsMovedBy names the charts to which a draft with some charts gives another version.
func (v view) pinsMovedBy(ctx context.Context, draft *git.Draft, charts []chart.Ref) (moved []string, _ error) {
	base := draft.Base().Draft()
	_, before, errBefore := v.readPins(ctx, base)
	_, after, errAfter := v.readPins(ctx, draft)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	for _, pin := range after.MovedFrom(before) {
		moved = union(moved, []string{cmp.Or(pin.Repository, pin.Chart)})
	}
	// Only update.edits may know the place.
	subject := v.subject(ctx, draft, false)
	for _, ref := range charts {
		if !slices.Equal(subject.HeldCharts(base, before, ref), subject.HeldCharts(draft, after, ref)) {
			moved = union(moved, []string{ref.Repository})
		}
	}
	return moved, nil
}

// HeldCharts returns the versions that a release of some charts would replace in a commit of [Environment.Branch].
func (e *Environment) HeldCharts(ctx context.Context, commit *git.View, charts []chart.Ref) ([]chart.Ref, error) {
	return e.layout.deployed().heldCharts(ctx, commit, charts)
}

// SourcedCharts is [Environment.HeldCharts] for a commit of the sources.
func (e *Environment) SourcedCharts(ctx context.Context, commit *git.View, charts []chart.Ref) ([]chart.Ref, error) {
	return e.sources().heldCharts(ctx, commit, charts)
}

func (v view) heldCharts(ctx context.Context, commit *git.View, charts []chart.Ref) (held []chart.Ref, _ error) {
	if len(charts) == 0 {
		return nil, nil
	}
	files := commit.Draft()
	r, err := v.recall(ctx, files)
	if err != nil {
		return nil, err
	}
	// A source that does not parse pins nothing, and must not keep the Ledger from its commit.
	pins, err := v.pins(files, r.Reading)
	if err := cmp.Or(unreadIn(err), ctx.Err()); err != nil {
		return nil, err
	}
	subject := v.subject(ctx, files, false)
	for _, ref := range charts {
		held = append(held, subject.HeldCharts(files, pins, ref)...)
	}
	return held, nil
}

// Pins returns the pins that the release has given its charts' versions, in the sources.
func (l *Landed) Pins(ctx context.Context) (chart.Pins, error) {
	charts := chart.Refs(l.UsedCharts)
	if len(charts) == 0 {
		return nil, nil
	}
	sources, err := l.View(ctx)
	if err == nil && l.Plan.Layout() == v1alpha1.LayoutBranch {
		if l.SourceCommit != "" {
			sources, err = l.repo.At(ctx, l.Plan.Git.Branch, l.SourceCommit)
		} else {
			sources, err = l.repo.Head(ctx, l.Plan.Git.Branch, 0)
		}
		if err == nil && l.Shared != nil {
			sources, err = l.stage(ctx, sources, *l.Shared)
		}
	}
	if err != nil {
		return nil, err
	}
	_, pins, err := l.sources().readPins(ctx, sources.Draft())
	return pins.Where(func(pin chart.Pin) bool { return slices.ContainsFunc(charts, pin.Has) }), err
}
