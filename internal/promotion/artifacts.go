package promotion

import (
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// artifacts names what a Bundle changes, whatever the versions: the full name of
// each image. A config commit is a change and not a state, so no other commit
// covers it, and it is named in full.
func artifacts(bundle *v1alpha1.Bundle) []string {
	var names []string
	for _, img := range bundle.Spec.Images {
		names = append(names, image.Ref(img).Name())
	}
	if ref := bundle.Spec.ConfigRef; ref != nil {
		names = append(names, "config@"+ref.CommitSHA)
	}
	return names
}

// TypeOf returns the type of Bundle that fits a spec's artifacts.
func TypeOf(spec *v1alpha1.BundleSpec) v1alpha1.BundleType {
	switch {
	case spec.ConfigRef == nil:
		return v1alpha1.BundleImage
	case len(spec.Images) == 0:
		return v1alpha1.BundleConfig
	default:
		return v1alpha1.BundleMixed
	}
}

// versions names a Bundle's artifacts with their versions.
func versions(spec *v1alpha1.BundleSpec) []string {
	var names []string
	for _, img := range spec.Images {
		names = append(names, image.Ref{Repository: image.Ref(img).Name(), Tag: img.Tag, Digest: img.Digest}.String())
	}
	if ref := spec.ConfigRef; ref != nil {
		names = append(names, ref.GitRepo+"@"+ref.CommitSHA)
	}
	slices.Sort(names)
	return names
}

func sameVersions(a, b *Release) bool {
	return slices.Equal(versions(&a.Bundle.Spec), versions(&b.Bundle.Spec))
}

// carried returns the artifacts that the release writes to an environment.
func (r *Release) carried(env string) []string {
	names := artifacts(r.Bundle)
	if step := r.Steps[env]; step != nil {
		names = without(names, step.Status.Overtaken)
	}
	return names
}

// covers reports whether r would overwrite every artifact that another release has
// written to an environment.
func (s *Snapshot) covers(r, written *Release, env string) bool {
	return len(without(written.carried(env), without(artifacts(r.Bundle), s.Overtaken(r, env)))) == 0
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
	for _, newer := range s.rivals(r, env) {
		if newer.wrote(env) {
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

// rivals returns the releases that count as newer than r in an environment,
// oldest first. A rollback goes back from what is live: it leaves a fix that is on
// its way alone, and gives way once that is written.
func (s *Snapshot) rivals(r *Release, env string) []*Release {
	if s.Restores(r) == "" {
		return slices.DeleteFunc(slices.Clone(s.newerThan(r)), func(newer *Release) bool { return s.Restores(newer) != "" })
	}
	var rivals []*Release
	for _, older := range s.Releases[:max(0, slices.Index(s.Releases, r))] {
		if older.wrote(env) && s.outdates(older, r, env) {
			rivals = append(rivals, older)
		}
	}
	return append(rivals, s.newerThan(r)...)
}

// outdates reports whether a release that has written to an environment came after
// the state that a rollback undoes. The undone release itself does, if it has been
// tried again since and verified.
func (s *Snapshot) outdates(r, rollback *Release, env string) bool {
	step, bad := r.Steps[env], s.Release(rollback.Bundle.Spec.Provenance.RollbackOf)
	begunSince := rollback.Bundle.CreationTimestamp.Before(step.Status.StartedAt)
	if r == bad {
		return begunSince && step.Phase() == v1alpha1.StepVerified
	}
	return begunSince || bad != nil && bad.wrote(env) && step.Status.Turn > bad.Steps[env].Status.Turn
}

// wrote reports whether any attempt of the release has a commit in an environment.
func (r *Release) wrote(env string) bool {
	step := r.Steps[env]
	return step.Written() || step != nil && step.Status.EarlierCommit != ""
}

// successor returns the newer release that makes r needless in an environment,
// or nil. That is one which covers all of r's artifacts and has entered the
// environment or is among those ready to; or the last of several that have
// written all of them between them.
func (s *Snapshot) successor(r *Release, env string, ready map[*Release]bool) *Release {
	var lastWriter *Release
	protected := s.protected(r, env)
	for _, newer := range slices.Backward(s.rivals(r, env)) {
		if newer.wrote(env) && lastWriter == nil {
			lastWriter = newer
		}
		entered := newer.wrote(env) || !protected && (ready[newer] || newer.Steps[env].Phase().Running())
		if entered && len(without(artifacts(r.Bundle), newer.carried(env))) == 0 {
			return newer
		}
	}
	if lastWriter != nil && len(without(artifacts(r.Bundle), s.Overtaken(r, env))) == 0 {
		return lastWriter
	}
	return nil
}

// Replaced returns the newer release that has written all of r's artifacts to an
// environment, or is about to, or nil. Where there is one, r cannot be retried.
func (s *Snapshot) Replaced(r *Release, env string) *Release { return s.successor(r, env, nil) }

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

// Config returns the config commit that the release writes to an environment, or nil.
func (r *Release) Config(env string) *v1alpha1.ConfigRef {
	if ref := r.Bundle.Spec.ConfigRef; ref != nil && slices.Contains(r.carried(env), "config@"+ref.CommitSHA) {
		return ref
	}
	return nil
}
