package discover

import (
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
)

// inValuesFiles returns the releases that only a values file's name tells of.
func (s *survey) inValuesFiles(known []*deployment) (all []*deployment) {
	taken := map[string]bool{}
	for _, d := range keep(known, func(d *deployment) bool { return d.release != nil }) {
		for _, layer := range d.release.Layers {
			taken[layer.File] = true
		}
	}
	files := keep(s.Loose(), func(file string) bool {
		return s.Values(file) != nil && (strings.Contains(file, "values") || len(pinsIn(s.Values(file), nil)) > 0)
	})
	for _, file := range files {
		dir, values := path.Dir(file), s.Values(file)
		if taken[file] || slices.ContainsFunc(files, func(sibling string) bool { return s.addsTo(file, sibling) }) {
			continue
		}
		release := &engine.Release{Files: []string{file}}
		if chart := s.chartFor(file); chart != "" {
			release.Chart = engine.Chart{Name: path.Base(chart), Dir: chart}
		}
		if base := path.Join(dir, "values.yaml"); base != file {
			release.Layers = []engine.Layer{{File: base, Values: s.Values(base)}}
			release.Values = s.Values(base)
		}
		release.Layers, release.Values = append(release.Layers, engine.Layer{File: file, Values: values}), gitops.Merge(release.Values, values)
		further := keep(files, func(other string) bool { return !taken[other] && s.addsTo(other, file) })
		for _, other := range further {
			release.Files, release.Layers = append(release.Files, other), append(release.Layers, engine.Layer{File: other, Values: s.Values(other)})
			release.Values = gitops.Merge(release.Values, s.Values(other))
		}
		d := &deployment{place: s.layout.File(file), dir: dir, release: release, uses: s.usesOf(release), further: further}
		// A further file of values, such as one of feature flags, is not the release's.
		if strings.Contains(path.Base(file), "values") || len(d.place.Tail) == 0 || len(pinsIn(values, nil)) > 0 {
			all = append(all, d)
		}
	}
	return all
}

// addsTo reports whether a file has further values for a sibling's environment, as values-prod-secrets.yaml
// has for values-prod.yaml. It sets no version, and its name adds something other than a region or a stage.
func (s *survey) addsTo(file, sibling string) bool {
	if path.Dir(file) != path.Dir(sibling) {
		return false
	}
	words, shorter := stage.Words(path.Base(file)), stage.Words(path.Base(sibling))
	added := keep(words, func(word string) bool { return !slices.Contains(shorter, word) })
	place := s.layout.File(sibling)
	return len(words) == len(shorter)+len(added) && len(stage.Rest(added)) > 0 && place.Evidence >= stage.Word && place.Is(s.layout.File(file)) &&
		every(pinsIn(s.Values(file), nil), func(u use) bool { return u.Tag+u.Digest == "" })
}

// chartFor returns the chart that a values file is most likely for, if any.
func (s *survey) chartFor(file string) string {
	for above := file; above != "."; {
		if above = path.Dir(above); s.IsChart(above) {
			return above
		}
	}
	named := keep(s.Charts, func(chart string) bool {
		return len(s.Charts) == 1 || strings.Contains("-"+strings.Join(stage.Words(file), "-")+"-", "-"+stage.Label(path.Base(chart))+"-")
	})
	if len(named) == 0 {
		return ""
	}
	return slices.MaxFunc(named, func(a, b string) int { return len(path.Base(a)) - len(path.Base(b)) })
}
