package change

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// reader makes one reading.
type reader struct {
	view
	*reading
	files  recorder
	charts []valued
	// objects are those that no chart has rendered.
	objects Rendering
	// whole is what [Environment.Render] gives, if the reading has needed that.
	whole Rendering
	// searched are the files that were first read for the sake of a release. Most are another
	// environment's, opened in the search for a source.
	searched []string
}

// valued is a release, with the values that its chart sees or, where that cannot be read, is given.
type valued struct {
	fetch.Release
	values map[string]any
}

// renderAll renders the environment, and the charts that its objects install.
func (v view) renderAll(ctx context.Context, files *git.Draft) (r *reader, err error) {
	r = &reader{view: v, reading: &reading{Reading: &proof.Reading{}}, files: record(files)}
	if v.strategy == v1alpha1.UpdateHelm {
		err = r.addValues()
	} else {
		err = r.addFolder()
	}
	// Any part may have taken a read that was cut short for a fault in the files.
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	for _, entry := range v.entries(r.files) {
		r.files.note(entry.File, true)
	}
	r.AddFiles(files, r.files.read())
	r.links = slices.Sorted(maps.Keys(r.files.links))
	r.Pins = append(r.Pins, chart.InFiles(r.files, r.rendered())...)
	if r.files.forgetSearch() {
		r.onlyFor = r.pass
	}
	if r.answers, err = r.files.answers(); err == nil && r.whole != nil {
		v.renderings.keep(r.reading, r.whole)
	}
	return r, err
}

// rendered returns the files that may pin a chart for the environment.
func (r *reader) rendered() []string {
	return slices.DeleteFunc(r.files.read(), func(name string) bool {
		return slices.Contains(r.searched, name) && !slices.ContainsFunc(r.charts, func(c valued) bool { return name == path.Join(c.Chart.Dir, chart.File) })
	})
}

func (r *reader) addFolder() error {
	b, err := r.build(r.strategy, r.files)
	if err == nil {
		return r.addObjects(b.objects)
	}
	r.Blind = true
	if name, err := setimage.Kustomization(r.files, r.env.Dir()); err == nil && r.strategy != v1alpha1.UpdateYAML {
		r.addDocuments(name)
	}
	// What fails to be read here has failed the rendering.
	own, _ := objectsIn(r.files, r.inFolder(r.files.files, r.files.read()))
	r.Pins = PinsIn(own)
	return r.skip(err)
}

// build also notes whether the rendering depends on more than the files.
func (r *reader) build(strategy v1alpha1.UpdateStrategy, files fs.FS) (built, error) {
	b, err := r.view.build(strategy, files)
	if b.sources.Fetched() || strategy == v1alpha1.UpdateHelm && r.env.Apply != nil {
		r.onlyFor = r.pass
	}
	if err == nil && strategy == r.env.Update.Strategy {
		r.whole = b.objects
	}
	return b, err
}

// addValues renders what a values file is for: a chart, an overlay, or the objects in it.
func (r *reader) addValues() (err error) {
	name := valuesFile(r.env)
	held, _ := render.File(r.files, name) // Plain values need not parse as objects.
	if len(held) > 0 {
		err = r.addOverlayOr(held, nil)
	} else if b, cause := r.build(v1alpha1.UpdateHelm, r.files); errors.Is(cause, errNoChart) {
		err = r.addOverlayOr(nil, cause)
	} else {
		err = r.addChart(fetch.Release{Objects: b.objects, Files: b.sources, Chart: r.chartIn(b.dir), Err: cause})
	}
	if r.Blind = len(r.Unrendered) > 0; r.Blind && len(held) == 0 {
		r.addDocuments(name)
	}
	return err
}

// addOverlayOr takes the overlay that reads the values file. Without one it takes the objects in
// that file, and cause says why there are none.
func (r *reader) addOverlayOr(held Rendering, cause error) error {
	objects, err := r.overlayOf(valuesFile(r.env))
	if objects != nil {
		return r.addObjects(objects)
	}
	if cause = cmp.Or(err, cause); cause != nil {
		if err := r.skip(cause); err != nil {
			return err
		}
	}
	return r.addObjects(held)
}

// overlayOf renders the overlay in the environment's folder, if there is one that reads the file.
func (r *reader) overlayOf(name string) (Rendering, error) {
	if _, err := setimage.Kustomization(r.files, r.env.Dir()); err != nil {
		return nil, unreadIn(err)
	}
	own := record(r.files.files)
	b, err := r.build(v1alpha1.UpdateKustomize, own)
	for asked, content := range own.asked {
		r.files.note(asked, content)
	}
	maps.Copy(r.files.links, own.links)
	if resolved, _, _ := render.Resolve(r.files, name); own.asked[resolved] || unreadIn(err) != nil {
		return b.objects, err
	}
	return nil, nil
}

// unreadIn returns an error unless it is about the files.
func unreadIn(err error) error {
	if halt.Has[*git.Error](err) || halt.Is(err) {
		return err
	}
	return nil
}

// addObjects takes a HelmRelease or an Application for what its charts render to, if they all do.
func (r *reader) addObjects(objects Rendering) error {
	ctx, cancel := fetchContext()
	defer cancel()
	r.Pins, r.objects = PinsIn(objects), objects
	known := r.files.read()
	releases, fetched := r.releases(ctx, r.files, objects)
	r.searched = slices.DeleteFunc(r.files.read(), func(name string) bool {
		_, found := slices.BinarySearch(known, name)
		return found
	})
	if fetched {
		r.onlyFor = r.pass
	}
	for _, object := range objects {
		own := slices.DeleteFunc(slices.Clone(releases), func(release fetch.Release) bool { return release.Object != object })
		if len(own) == 0 || slices.ContainsFunc(own, func(release fetch.Release) bool { return release.Err != nil }) {
			r.AddObjects(object)
		}
		for _, release := range own {
			if err := r.addChart(release); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChart lets the values of a chart stand for it if only its templates fail, as for want of a secret.
func (r *reader) addChart(release fetch.Release) error {
	c := valued{release, release.Chart.Values}
	if release.Files != nil {
		release.Chart.SkipSchema = true
		// If this fails, so has the rendering.
		if layers, _ := render.Limited(r.share(), render.HelmOverrides, release.Files, release.Chart); layers != nil {
			r.AddRenames(layers)
			if c.values = layers[0].Values; release.Err != nil {
				r.AddDocument("the chart's values", c.values)
			}
		}
	}
	if r.charts = append(r.charts, c); release.Err != nil {
		return r.skip(release.Err)
	}
	r.AddObjects(release.Objects...)
	return nil
}

// addDocuments lets a file stand for what it would render to. The edit reports one that cannot be read.
func (r *reader) addDocuments(name string) {
	documents, _ := render.Documents(r.files, name)
	for _, document := range documents {
		r.AddDocument(path.Base(name), document)
	}
}

// skip notes why a part is not rendered. It returns the cause if that is Git's or a cluster's.
func (r *reader) skip(cause error) error {
	if git.KindOf(cause) == ReasonSourceUnavailable {
		r.onlyFor = r.pass
		// A login that has expired must not turn proving off. With none, a private source is out of reach.
		lasting := errors.Is(cause, fetch.ErrNotFound) || errors.Is(cause, fetch.ErrDenied) && len(r.Pipeline.Spec.RemoteSources) == 0
		if !lasting {
			r.outage = cause
		}
	} else if err := unreadIn(cause); err != nil {
		return err
	} else if !Unrenderable(cause) {
		r.Broken = append(r.Broken, cause.Error())
	}
	r.Unrendered = append(r.Unrendered, cause.Error())
	return nil
}

// chartsIn returns the values of each chart that the files lead to.
func (v view) chartsIn(ctx context.Context, files *git.Draft) (charts []proof.Chart, _ error) {
	r, err := v.renderAll(ctx, files)
	if err != nil {
		return nil, err
	}
	for _, c := range r.charts {
		known := proof.Chart{Values: c.values}
		if c.Object != nil {
			known.Release = c.Object.GetName()
		}
		if c.Err == nil {
			known.Mentions, _ = render.Limited(v.share(), render.HelmMentions, c.Files, c.Chart) // It has just been rendered.
		}
		charts = append(charts, known)
	}
	return charts, nil
}
