package promotion

import (
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// artifacts names what a Bundle changes, whatever the versions: the full name
// of each image.
func artifacts(bundle *v1alpha1.Bundle) []string {
	names := make([]string, len(bundle.Spec.Images))
	for i, img := range bundle.Spec.Images {
		names[i] = image.Ref(img).Name()
	}
	return names
}

// carried returns the artifacts that the release writes to an environment.
func (r *Release) carried(env string) []string {
	names := artifacts(r.Bundle)
	if step := r.Steps[env]; step != nil {
		names = without(names, step.Status.Overtaken)
	}
	return names
}

// Images returns the images that the release writes to an environment.
func (r *Release) Images(env string) []image.Ref {
	carried := r.carried(env)
	var refs []image.Ref
	for _, img := range r.Bundle.Spec.Images {
		if ref := image.Ref(img); slices.Contains(carried, ref.Name()) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Overtaken returns the artifacts that the release must leave alone in an
// environment. A newer Bundle has written them here; or it did so upstream,
// where this release's versions were therefore never verified.
func (s *Snapshot) Overtaken(r *Release, env string) []string {
	var taken []string
	for _, newer := range s.newerThan(r) {
		if newer.Steps[env].Written() {
			taken = append(taken, newer.carried(env)...)
		}
	}
	if route, block := s.Route(r); block == nil {
		for _, upstream := range route.Upstream[env] {
			if step := r.Steps[upstream]; step != nil {
				taken = append(taken, step.Status.Overtaken...)
			}
		}
	}
	own := artifacts(r.Bundle)
	return without(own, without(own, taken))
}

// successor returns the newer release that makes r needless in an environment,
// or nil. That is one which covers all of r's artifacts and has entered the
// environment or is among those ready to; or the last of several that have
// written all of them between them.
func (s *Snapshot) successor(r *Release, env string, ready map[*Release]bool) *Release {
	var lastWriter *Release
	for _, newer := range slices.Backward(s.newerThan(r)) {
		step := newer.Steps[env]
		if step.Written() && lastWriter == nil {
			lastWriter = newer
		}
		entered := ready[newer] || step.Written() || step.Phase().Running()
		if entered && len(without(artifacts(r.Bundle), newer.carried(env))) == 0 {
			return newer
		}
	}
	if lastWriter != nil && len(without(artifacts(r.Bundle), s.Overtaken(r, env))) == 0 {
		return lastWriter
	}
	return nil
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
