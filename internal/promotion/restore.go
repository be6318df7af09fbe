package promotion

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// RollbackTarget returns the last release verified in an environment that
// differs from the one that is live there and was not itself rolled back, or nil.
func (s *Snapshot) RollbackTarget(env string) *Release { return s.targetAmong(s.sound(env), env) }

func (s *Snapshot) targetAmong(sound []*Release, env string) *Release {
	if len(sound) == 0 {
		return nil
	}
	live := s.Written(env)[0]
	if s.Restores(live) == "" {
		return sound[0]
	}
	// A rollback may hold the versions of several releases, and is each of them.
	restored := live.proved(env)
	for _, r := range sound {
		if len(without(r.proved(env), restored)) > 0 {
			return r
		}
	}
	return nil
}

// sound returns the releases verified in an environment, the latest first, without
// those that have the live one's versions or were rolled back since.
func (s *Snapshot) sound(env string) []*Release {
	var sound, bad []*Release
	for i, r := range s.Written(env) {
		if i == 0 {
			bad = append(bad, r)
		}
		if r.Steps[env].Phase() == v1alpha1.StepVerified && !slices.ContainsFunc(bad, func(b *Release) bool { return sameVersions(b, r) }) {
			sound = append(sound, r)
		}
		if undone := s.Undone(r); undone != nil {
			bad = append(bad, undone)
		}
	}
	return sound
}

// NewRollback returns the Bundle, without a name, that takes an environment from
// its live release back to an earlier one. An artifact that only the live release
// has goes back to its last sound version, where there is one.
func (s *Snapshot) NewRollback(env string, to *Release) *v1alpha1.Bundle {
	live := s.Written(env)[0]
	spec := v1alpha1.BundleSpec{
		Pipeline:   s.Name.Name,
		Provenance: *to.Bundle.Spec.Provenance.DeepCopy(),
		Intent:     v1alpha1.Intent{TargetEnvironment: env},
	}
	spec.Provenance.RollbackOf = live.Bundle.Name

	missing := without(artifacts(live.Bundle), artifacts(to.Bundle))
	for i, r := range slices.Concat([]*Release{to}, s.sound(env)) {
		if r.Steps[env].Phase() != v1alpha1.StepVerified {
			continue
		}
		for _, ref := range r.Images(env) {
			if i == 0 || slices.Contains(missing, ref.Name()) {
				spec.Images = append(spec.Images, v1alpha1.Image(ref))
				missing = without(missing, []string{ref.Name()})
			}
		}
		if spec.ConfigRef == nil && (i == 0 || live.Bundle.Spec.ConfigRef != nil) {
			spec.ConfigRef = r.Bundle.Spec.ConfigRef.DeepCopy()
		}
	}
	// The first image gives the rollback its version, so it should be one that changes.
	changes := func(img v1alpha1.Image) bool {
		return slices.ContainsFunc(live.Images(env), func(ref image.Ref) bool {
			return ref.Name() == image.Ref(img).Name() && (ref.Tag != img.Tag || ref.Digest != img.Digest)
		})
	}
	if i := slices.IndexFunc(spec.Images, changes); i > 0 {
		spec.Images = slices.Concat(spec.Images[i:i+1], spec.Images[:i], spec.Images[i+1:])
	}
	spec.Type = TypeOf(&spec)
	return &v1alpha1.Bundle{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace:       s.Name.Namespace,
		Labels:          map[string]string{v1alpha1.LabelPipeline: s.Name.Name},
		OwnerReferences: []metav1.OwnerReference{OwnedBy(s.Pipeline, "Pipeline")},
	}}
}

// ConfigUndone returns the config commits that a rollback takes out of an
// environment, the latest first: those that have come since the release that it restores.
func (s *Snapshot) ConfigUndone(r *Release, env string) []v1alpha1.ConfigRef {
	written := s.Written(env)
	restored := slices.Index(written, s.Release(s.Restores(r)))
	if restored < 0 {
		return nil
	}
	// CI may send the same commit with every release, and only the first merges it.
	seen := map[v1alpha1.ConfigRef]bool{}
	for _, earlier := range standing(written[restored:], env) {
		if ref := earlier.Config(env); ref != nil {
			seen[*ref] = true
		}
	}
	var refs []v1alpha1.ConfigRef
	for _, later := range slices.Backward(written[:restored]) {
		if ref := later.Config(env); ref != nil && !seen[*ref] && s.Restores(later) == "" {
			refs, seen[*ref] = append(refs, *ref), true
		}
	}
	slices.Reverse(refs)
	return refs
}
