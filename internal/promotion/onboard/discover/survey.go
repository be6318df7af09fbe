package discover

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
)

// deployment is what one environment runs of one application: a chart's release,
// or all the workloads of an overlay or a folder.
type deployment struct {
	place stage.Place
	// borrowed marks a place that only the engine's object gives, and not the path.
	borrowed bool
	dir      string
	overlay  *checkout.Overlay
	release  *engine.Release
	// name is that of the HelmRelease or the Application that makes the release.
	name string
	// objects are the workloads, or the HelmRelease.
	objects []*unstructured.Unstructured
	uses    []use
	syncs   []*engine.Sync
	// standsFor are the overlays that are left out in its favour.
	standsFor []string
	// further are the values files that only their names have made a part of its release.
	further []string
	// err says why the overlay cannot be rendered.
	err error
}

// survey lists a repository's deployments.
type survey struct {
	*engine.Reader
	dir    string
	layout stage.Layout
	syncs  []*engine.Sync
	// unplaced are what the engines deploy to no known environment.
	unplaced []*deployment
}

func newSurvey(c *checkout.Checkout, filter Filter) *survey {
	s := &survey{Reader: engine.NewReader(c), dir: filter.Dir}
	s.syncs = keep(s.Syncs(filter.URL), func(sync *engine.Sync) bool { return !s.isFixture(sync.From) })
	s.layout = stage.Learn(slices.Concat(distinct(c.Files, path.Dir), distinct(c.Overlays, func(o *checkout.Overlay) string { return o.Dir })), c.Files)
	return s
}

func (s *survey) deployments() []*deployment {
	all := slices.Concat(withoutRepeats(s.inOverlays()), s.inFiles(), s.inApplications())
	s.unplaced = keep(all, func(d *deployment) bool { return d.place.Evidence == stage.None && len(d.syncs) > 0 })
	return keep(append(all, s.inValuesFiles(all)...), func(d *deployment) bool {
		return d.place.Evidence != stage.None && (len(d.syncs) > 0 || !s.isFixture(d.dir))
	})
}

var fixtures = []string{"tests", "testdata", "e2e", "fixtures", "examples", "example", "samples", "docs", "hack", "vendor", "node_modules"}

// isFixture reports whether a path is in a folder of tests or examples, other than the one being searched.
func (s *survey) isFixture(name string) bool {
	for dir := name; dir != "." && !gitops.Within(dir, s.dir); dir = path.Dir(dir) {
		if base := path.Base(dir); slices.Contains(fixtures, base) || base == "ci" && s.IsChart(path.Dir(dir)) {
			return true
		}
	}
	return false
}

// syncsOf returns the engines' objects that deploy a file: those for its own folder, or else those above it.
func (s *survey) syncsOf(file string) []*engine.Sync {
	return narrow(keep(s.syncs, func(sync *engine.Sync) bool {
		if sync.Release != nil {
			return false
		} else if overlay := s.Overlay(sync.Dir); overlay != nil {
			return slices.Contains(overlay.Reads, file)
		}
		return sync.Dir != "." && gitops.Within(sync.Dir, file)
	}), func(sync *engine.Sync) bool { return sync.Dir == path.Dir(file) })
}

func (s *survey) inOverlays() (all []*deployment) {
	for _, overlay := range s.Overlays {
		d := deployment{place: s.layout.Folder(overlay.Dir), dir: overlay.Dir, overlay: overlay, syncs: s.syncsOf(overlay.File)}
		deployed := slices.ContainsFunc(d.syncs, func(sync *engine.Sync) bool { return sync.Dir == overlay.Dir })
		if overlay.Component || d.place.Evidence == stage.None && !deployed {
			continue
		}
		objects, err := overlay.Build()
		d.err = err
		all = slices.Concat(all, s.helmReleases(d, objects, ""), s.workloads(d, objects))
	}
	return all
}

// inFiles returns the deployments in the files that no overlay reads.
func (s *survey) inFiles() (all []*deployment) {
	folders := map[string][]string{}
	for _, file := range s.Loose() {
		objects, dir := s.Objects(file), path.Dir(file)
		if len(objects) == 0 {
			continue
		}
		d := deployment{place: s.layout.Folder(dir), dir: dir, syncs: s.syncsOf(file)}
		if s.Overlay(dir) != nil {
			continue // The kustomization beside it leaves it out.
		}
		if own := s.layout.File(file); own.Evidence >= stage.Word && d.place.Evidence < stage.Word || own.Evidence == stage.Named && d.place.Evidence < stage.Named {
			d.place = own
			all = slices.Concat(all, s.helmReleases(d, objects, file), s.workloads(d, objects))
			continue
		}
		all = append(all, s.helmReleases(d, objects, file)...)
		if len(workloadsIn(objects)) > 0 {
			folders[dir] = append(folders[dir], file)
		}
	}
	// An edit of plain manifests reaches the folders below.
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		place := s.layout.Folder(dir)
		if parent := path.Dir(dir); len(folders[parent]) > 0 && place.Evidence != stage.None && slices.Equal(s.layout.Folder(parent).Head, place.Head) {
			folders[parent] = append(folders[parent], folders[dir]...)
			continue
		}
		all = append(all, s.workloads(deployment{place: place, dir: dir, syncs: s.syncsOf(folders[dir][0])}, s.Objects(folders[dir]...))...)
	}
	return all
}

func (s *survey) helmReleases(d deployment, objects []*unstructured.Unstructured, file string) (all []*deployment) {
	for _, object := range objects {
		if d.release = s.HelmRelease(object, d.overlay, file); d.release != nil {
			d.name, d.objects, d.uses = object.GetName(), []*unstructured.Unstructured{object}, s.usesOf(d.release)
			all = append(all, s.placed(d)...)
		}
	}
	return all
}

func (s *survey) workloads(d deployment, objects []*unstructured.Unstructured) []*deployment {
	d.objects = workloadsIn(objects)
	for _, object := range d.objects {
		d.uses = append(d.uses, usesIn(object)...)
	}
	if d.overlay != nil {
		d.uses = withEntries(d.uses, d.overlay, d.err == nil)
	}
	// What cannot be rendered may run anything, unless its files show that it is for something else.
	if len(d.uses) == 0 && (d.err == nil || len(objects) > 0 && len(d.overlay.Charts) == 0) {
		return nil
	}
	return s.placed(d)
}

// placed returns a deployment as it is if its path names an environment, and else
// a copy for each engine's object that deploys it.
func (s *survey) placed(d deployment) (all []*deployment) {
	if d.place.Evidence >= stage.Word {
		return []*deployment{&d}
	}
	for _, sync := range d.syncs {
		if copied, place := d, s.placeOf(sync); place.Evidence >= stage.Word {
			copied.place, copied.borrowed, copied.syncs = place, true, []*engine.Sync{sync}
			copied.place.Above, copied.place.Tail = cmp.Or(d.place.Above, path.Dir(d.dir)), stage.Telling(path.Base(d.dir))
			all = append(all, &copied)
		}
	}
	if len(all) == 0 {
		return []*deployment{&d}
	}
	return all
}

// placeOf returns the environment that an engine's object is for.
func (s *survey) placeOf(sync *engine.Sync) stage.Place {
	places := []stage.Place{s.layout.Folder(sync.Dir)}
	if sync.Release != nil {
		for _, file := range slices.Backward(sync.Release.Files) {
			places = append(places, s.layout.File(file))
		}
	}
	places = append(places, s.layout.Folder(sync.Name), s.originOf(sync), s.layout.Folder(sync.Target))
	// Values files are often for a kind of environment, such as non-prod, so the name has a say.
	named := func(p stage.Place) int {
		return len(keep(p.Head, func(word string) bool { return slices.Contains(stage.Words(sync.Name), word) }))
	}
	places = narrow(places, func(p stage.Place) bool { return p.Stage() != stage.Unknown })
	return slices.MinFunc(places, func(a, b stage.Place) int { return cmp.Or(cmp.Compare(b.Evidence, a.Evidence), named(b)-named(a)) })
}

func (s *survey) originOf(sync *engine.Sync) stage.Place {
	if place := s.layout.Folder(path.Dir(sync.From)); place.Evidence >= stage.Listed && s.Overlay(sync.From) == nil {
		return place
	}
	return s.layout.File(sync.From)
}

func (s *survey) inApplications() (all []*deployment) {
	for _, sync := range keep(s.syncs, func(sync *engine.Sync) bool { return sync.Release != nil }) {
		all = append(all, &deployment{
			place: s.placeOf(sync), dir: cmp.Or(sync.Dir, path.Dir(sync.From)), name: sync.Name,
			release: sync.Release, uses: s.usesOf(sync.Release), syncs: []*engine.Sync{sync},
		})
	}
	return all
}
