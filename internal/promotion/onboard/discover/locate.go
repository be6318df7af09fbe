package discover

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
)

const defaultTagPath = ".image.tag"

// readers knows which deployments take values from each file.
type readers struct {
	of  map[string][]*deployment
	app map[*deployment]*App
}

func readersOf(apps []*App) readers {
	r := readers{map[string][]*deployment{}, map[*deployment]*App{}}
	for _, app := range apps {
		for _, d := range keep(app.deployments, func(d *deployment) bool { return d.release != nil }) {
			r.app[d] = app
			for _, layer := range d.release.Layers {
				r.of[layer.File] = append(r.of[layer.File], d)
			}
		}
	}
	return r
}

// others returns the deployments that an edit of a layer would reach, apart from d's
// environment. Applications may share a file where each has its own document in it.
func (r readers) others(d *deployment, layer engine.Layer) []*deployment {
	return keep(r.of[layer.File], func(other *deployment) bool {
		if r.app[other] != r.app[d] {
			return !layer.Inline || other.name == d.name
		}
		return other.label() != d.label()
	})
}

func (r readers) alone(d *deployment, layer engine.Layer) bool { return len(r.others(d, layer)) == 0 }

func sets(layer engine.Layer, at string) bool {
	return slices.ContainsFunc(pinsIn(layer.Values, nil), func(u use) bool { return u.at == at && u.Tag+u.Digest != "" })
}

// deciding returns the layers that can decide an image's version: the last that sets it, and those after.
func (d *deployment) deciding(repository string) []engine.Layer {
	for i, layer := range slices.Backward(d.release.Layers) {
		if slices.ContainsFunc(d.pins(repository), func(u use) bool { return sets(layer, u.at) }) {
			return d.release.Layers[i:]
		}
	}
	return d.release.Layers
}

// layerFor returns the file to write: the first of d's own that can decide the
// version, or else one that decides it only for d's stage.
func (a *App) layerFor(d *deployment, r readers) (engine.Layer, bool) {
	for _, harmless := range []func(*deployment, engine.Layer) bool{
		func(*deployment, engine.Layer) bool { return false },
		func(other *deployment, layer engine.Layer) bool {
			decides := slices.ContainsFunc(other.deciding(a.Image), func(l engine.Layer) bool { return l.File == layer.File })
			return r.app[other] == a && (other.place.Is(d.place) || !decides && gitops.Within(d.dir, layer.File) && d.overlay != nil)
		},
	} {
		layers := keep(d.deciding(a.Image), func(layer engine.Layer) bool {
			return !layer.Generated && every(r.others(d, layer), func(other *deployment) bool { return harmless(other, layer) })
		})
		if len(layers) > 0 {
			// A file for a region or a chart's defaults may be its own only until another environment is added.
			return narrow(layers, d.owns)[0], true
		}
	}
	return engine.Layer{}, false
}

// locate makes an environment of each place that the application's releases are written to.
func (a *App) locate(c *checkout.Checkout, r readers) {
	slices.SortStableFunc(a.deployments, func(x, y *deployment) int {
		return cmp.Or(cmp.Compare(x.place.Stage(), y.place.Stage()), cmp.Compare(x.label(), y.label()))
	})
	for _, d := range a.deployments {
		env := &Environment{deployments: []*deployment{d}}
		env.Path = v1alpha1.RepositoryPath(d.dir)
		if d.release != nil {
			a.locateValues(env, c, r)
		} else {
			a.locateWorkloads(env)
		}
		if remote, ok := errors.AsType[*render.RemoteError](d.err); ok {
			env.lacks("%s is remote; to render it, the controller needs its host in --allow-remote-sources", remote.Source)
		} else if d.err != nil {
			env.lacks("it cannot be rendered: %v", d.err)
		}
		a.add(env)
	}
	a.nameEnvironments()
	a.Pattern = a.pattern()
	a.noteCharts(c)
	a.doubtful = a.doubtful || !a.Writable() && every(a.deployments, func(d *deployment) bool {
		return d.borrowed || d.family().kind == engine.Application && len(d.pins(a.Image)) == 0
	})
}

// add joins an environment to one of its stage that writes the same place.
func (a *App) add(env *Environment) {
	d := env.deployments[0]
	for _, other := range keep(a.Environments, func(other *Environment) bool { return other.target() == env.target() }) {
		if other.deployments[0].place.Is(d.place) {
			other.deployments = append(other.deployments, d)
			return
		}
		for _, e := range keep([]*Environment{env, other}, func(e *Environment) bool { return !e.blocked }) {
			e.blocked = true
			e.lacks("several environments share %s, so a release would reach all at once; give each a folder of its own", e.target())
		}
	}
	a.Environments = append(a.Environments, env)
}

func (a *App) locateWorkloads(env *Environment) {
	d := env.deployments[0]
	if d.overlay == nil {
		env.Update.Strategy = v1alpha1.UpdateYAML
	}
	if d.err == nil && len(d.pins(a.Image)) == 0 {
		env.lacks("nothing in %s uses %s", d.dir, a.Image)
	}
}

func (a *App) locateValues(env *Environment, c *checkout.Checkout, r readers) {
	d := env.deployments[0]
	if d.overlay != nil && slices.ContainsFunc(d.pins(a.Image), func(u use) bool { return d.overlay.Mentions(u.Tag) }) {
		return // The kustomization itself patches the values, and its strategy reaches that.
	}
	layer, found := a.layerFor(d, r)
	if env.blocked = !found; env.blocked {
		layers := d.deciding(a.Image)
		switch set := len(layers) > 0 && slices.ContainsFunc(d.pins(a.Image), func(u use) bool { return sets(layers[0], u.at) }); {
		case set && layers[0].Generated:
			env.lacks("%s sets the version in a template; move it to a values file for each environment, and run this again", layers[0].File)
		case set && layers[0].Inline && layers[0].Overlay == "" && d.family().kind == engine.Application:
			env.lacks("%s sets the version, over any values file, and serves other environments too; move the version to this one's values file, and run this again", layers[0].File)
		default:
			env.lacks("no file gives values to this environment alone; add a patch or a values file, and run this again")
		}
		return
	}
	dir := cmp.Or(layer.Overlay, path.Dir(layer.File))
	helm := &v1alpha1.HelmUpdate{ValuesFile: relative(dir, layer.File)}
	env.Path, env.Update = v1alpha1.RepositoryPath(dir), v1alpha1.Update{Strategy: v1alpha1.UpdateHelm, Helm: helm}
	if d.release.Chart.Dir == "" || layer.Inline || layer.Overlay != "" || !a.useChart(env, c, layer) {
		a.locateTag(env, layer)
	}
}

// useChart has Sluice render a chart of this repository, and reports whether that shows the image.
// Sluice gives a chart one values file, which may not be enough for it.
func (a *App) useChart(env *Environment, c *checkout.Checkout, layer engine.Layer) bool {
	release := env.deployments[0].release
	objects, err := render.Helm(c.FS, render.Chart{Dir: release.Chart.Dir, ValuesFiles: []string{layer.File}, Release: release.Name})
	_, remote := errors.AsType[*render.RemoteError](err)
	if err == nil || remote {
		env.Update.Helm.Chart, env.Update.Helm.ReleaseName = release.Chart.Dir, release.Name
	} else if len(release.Files) == 1 {
		env.lacks("chart %s cannot be rendered: %v", release.Chart.Dir, err)
	}
	return slices.ContainsFunc(render.Images(objects...), func(ref image.Ref) bool { return sameImage(ref.Repository, a.Image) })
}

// locateTag says where in the values the version goes, for a chart that Sluice may not be able to render.
func (a *App) locateTag(env *Environment, layer engine.Layer) {
	d, helm := env.deployments[0], env.Update.Helm
	pins := d.pins(a.Image)
	switch {
	case len(pins) == 0 && a.Image != "" && a.pinned() == 0 && (d.namedAfter(a.Image) || len(d.uses) == 0):
		helm.Images = []v1alpha1.HelmImage{{Repository: a.Image, TagPath: defaultTagPath}}
		a.note("no value pins %s, so %s is a guess; check that the chart reads it", a.Image, defaultTagPath)
	case len(pins) == 0 && a.pinned() > 0:
		// Its siblings show where the chart takes the image.
		pins = keep(a.deployments, func(other *deployment) bool { return other.runs(a.Image) })[0].pins(a.Image)
	case len(pins) == 0 && a.Image != "":
		env.lacks("nothing in %s uses %s", layer.File, a.Image)
	case len(pins) == 0:
		a.note("no value pins an image, so a release would add %s, which the chart may not read; name the image with --image", defaultTagPath)
	}
	if slices.ContainsFunc(pins, func(u use) bool { return u.at == "" }) {
		a.note("the values do not show where the chart takes the version of %s; if a release cannot find it, set update.helm.images", a.Image)
		return
	}
	if len(pins) == 1 && (pins[0].Repository == "" && a.Image == "" || !pins[0].whole && pins[0].Repository != "" && slices.Contains(pinsIn(layer.Values, nil), pins[0])) {
		if pins[0].at != defaultTagPath {
			helm.ImagePathTemplate = pins[0].at
		}
		return
	}
	for _, pin := range pins {
		helm.Images = append(helm.Images, v1alpha1.HelmImage{Repository: cmp.Or(pin.Repository, a.Image), TagPath: pin.at})
	}
}

// relative returns the way from a folder to a file. Both are from the repository's root.
func relative(dir, file string) string {
	var up string
	for !gitops.Within(dir, file) {
		dir, up = path.Dir(dir), up+"../"
	}
	return up + strings.TrimPrefix(file, dir+"/")
}
