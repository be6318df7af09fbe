package discover

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
)

// findWriters says where something other than Sluice decides the image's version.
func (a *App) findWriters(c *checkout.Checkout) {
	for _, env := range a.Environments {
		for _, d := range env.deployments {
			check := func(kind, name string, overrides []engine.Override) {
				for _, o := range keep(overrides, func(o engine.Override) bool { return d.yieldsTo(o, a.Image) }) {
					env.lacks("%s %s sets the image itself, over what Sluice writes; remove that version from %s", kind, name, o.From)
				}
			}
			for _, sync := range env.syncs {
				check(sync.Kind, sync.Name, sync.Overrides)
			}
			if d.release != nil {
				check(engine.HelmRelease, d.name, d.release.Overrides)
			}
			for _, pin := range keep(d.pins(a.Image), func(u use) bool { return strings.Contains(u.Tag+u.Digest, "${") }) {
				env.lacks("the version is the variable %s; write a version in its place, or set the variable with update.edits", pin.Tag+pin.Digest)
			}
		}
	}
	if automated := keep(a.Environments, func(e *Environment) bool {
		return slices.ContainsFunc(e.deployments, func(d *deployment) bool { return d.isAutomated(c, a.Image) })
	}); len(automated) > 0 {
		a.note("Flux's image automation also writes the version in %s; remove the $imagepolicy markers", a.where(automated))
	}
}

// yieldsTo reports whether an override replaces the version of an image in a deployment.
func (d *deployment) yieldsTo(o engine.Override, repository string) bool {
	values := o.Values
	if named, _ := regexp.MatchString("^(?:"+o.Target+")$", d.name); o.Patch != nil && (named || o.Target == "") { // A bad pattern matches nothing.
		values = gitops.As[struct{ Values map[string]any }](o.Patch["spec"]).Values
	}
	return slices.ContainsFunc(o.Images, func(name string) bool { return sameImage(image.Split(name).Repository, repository) }) ||
		slices.ContainsFunc(d.pins(repository), func(u use) bool { return sets(engine.Layer{Values: values}, u.at) }) ||
		(d.release == nil || o.Rendered) && slices.ContainsFunc(pinsIn(o.Patch, nil), func(u use) bool { return sameImage(u.Repository, repository) && u.Tag+u.Digest != "" })
}

// isAutomated reports whether the line that gives an image's version has the marker of Flux's image automation.
func (d *deployment) isAutomated(c *checkout.Checkout, repository string) bool {
	var files []string
	switch {
	case d.release != nil:
		files = distinct(d.deciding(repository), func(layer engine.Layer) string { return layer.File })
	case d.overlay != nil:
		files = d.overlay.Reads
	default:
		files = keep(c.Files, func(file string) bool { return gitops.Within(d.dir, file) })
	}
	for _, file := range files {
		data, _ := fs.ReadFile(c.FS, file) // A file that cannot be read has no marker.
		for line := range strings.Lines(string(data)) {
			value, _, marked := strings.Cut(line, `"$imagepolicy"`)
			if marked && slices.ContainsFunc(d.pins(repository), func(u use) bool { return u.Tag != "" && strings.Contains(value, u.Tag) }) {
				return true
			}
		}
	}
	return false
}

// checkIncludes says where a release to one environment would change another that includes
// it. A promotion allows that only between those that have one turn and one approval.
func (a *App) checkIncludes() {
	for _, env := range a.Environments {
		d := env.deployments[0]
		if d.release != nil || d.setsVersion(a.Image) {
			continue
		}
		for _, other := range a.Environments {
			inner := other.deployments[0]
			shielded := slices.ContainsFunc(a.deployments, func(between *deployment) bool {
				return d.includes(between) && between.includes(inner) && between.setsVersion(a.Image)
			})
			if d.includes(inner) && !shielded && (env.turn != other.turn || env.approval() != other.approval()) {
				env.lacks("it includes %s, and would get each release with it; give %s its own entry in images", inner.dir, d.overlay.File)
			}
		}
	}
}
