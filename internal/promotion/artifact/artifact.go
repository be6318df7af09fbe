// Package artifact says what a release carries, and when two versions are the same.
package artifact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Artifact is one version of one thing that a release carries.
type Artifact = v1alpha1.Artifact

// Slot names what a newer version of the artifact replaces, however that is spelt.
func Slot(a Artifact) string { return kindOf(a.Kind).slot(a) }

// Same reports whether two references may well mean one artifact. Digests decide where
// both have one, so shop:1.2 and shop:1.2@sha256:… are the same.
func Same(a, b Artifact) bool {
	if a.Digest != "" && b.Digest != "" {
		return a.Digest == b.Digest && Slot(a) == Slot(b)
	}
	return a.Version == b.Version && Slot(a) == Slot(b)
}

// Identical reports whether what is known of one reference holds of the other. [Same]
// is not enough for that, since anyone can put a digest behind a trusted tag.
func Identical(a, b Artifact) bool {
	return a.Version == b.Version && a.Digest == b.Digest && Slot(a) == Slot(b) && (a.Name == b.Name || Versioned(a))
}

// Versioned reports whether the artifact is a state, which its next version replaces.
// Any other is a change, which stays until it is taken out.
func Versioned(a Artifact) bool { return kindOf(a.Kind).versioned }

// Short returns the version as people know it.
func Short(a Artifact) string { return Set{a}.Spec().Version() }

// Format returns an artifact on one line, which [Parse] reads.
func Format(a Artifact) string { return string(a.Kind) + " " + kindOf(a.Kind).format(a) }

// Parse reads what [Format] wrote. It is false for anything that a Bundle could not carry.
func Parse(text string) (Artifact, bool) {
	name, reference, _ := strings.Cut(text, " ")
	return kindOf(v1alpha1.ArtifactKind(name)).parse(reference)
}

// Set is the artifacts of a release, in its order. Its methods return new sets.
type Set []Artifact

// Of returns the artifacts of a Bundle.
func Of(spec *v1alpha1.BundleSpec) (set Set) {
	for _, k := range kinds {
		set = append(set, k.of(spec)...)
	}
	return set
}

// Spec returns a Bundle's spec that has only the artifacts and their type.
func (s Set) Spec() *v1alpha1.BundleSpec {
	spec := &v1alpha1.BundleSpec{}
	for _, a := range s {
		kindOf(a.Kind).add(spec, a)
	}
	spec.Type = TypeOf(spec)
	return spec
}

// TypeOf returns the type of Bundle that fits a spec's artifacts.
func TypeOf(spec *v1alpha1.BundleSpec) v1alpha1.BundleType {
	switch images, charts, config := len(spec.Images) > 0, len(spec.Charts) > 0, spec.ConfigRef != nil; {
	case !charts && !config:
		return v1alpha1.BundleImage
	case !images && !config:
		return v1alpha1.BundleChart
	case !images && !charts:
		return v1alpha1.BundleConfig
	default:
		return v1alpha1.BundleMixed
	}
}

// Where returns the artifacts of which something holds.
func (s Set) Where(holds func(Artifact) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(a Artifact) bool { return !holds(a) })
}

// Without returns the artifacts that match none of the others.
func (s Set) Without(others Set, match func(a, b Artifact) bool) Set {
	return s.Where(func(a Artifact) bool { return !others.Has(a, match) })
}

// Among returns the artifacts that match one of the others.
func (s Set) Among(others Set, match func(a, b Artifact) bool) Set {
	return s.Where(func(a Artifact) bool { return others.Has(a, match) })
}

// Has reports whether the set has a match for the artifact.
func (s Set) Has(a Artifact, match func(a, b Artifact) bool) bool {
	return slices.ContainsFunc(s, func(b Artifact) bool { return match(a, b) })
}

// Covers reports whether the set has a match for each of the others.
func (s Set) Covers(others Set, match func(a, b Artifact) bool) bool {
	return !slices.ContainsFunc(others, func(a Artifact) bool { return !s.Has(a, match) })
}

// Equal reports whether two sets are the [Same] release.
func (s Set) Equal(other Set) bool { return len(s) == len(other) && s.Covers(other, Same) }

// Fill adds, for each slot that the set lacks, the first of the others.
func (s Set) Fill(others Set) Set {
	s = slices.Clip(s)
	for _, a := range others {
		if !s.Has(a, SameSlot) {
			s = append(s, a)
		}
	}
	return s
}

// Slots returns the slot of each artifact.
func (s Set) Slots() (slots []string) {
	for _, a := range s {
		slots = append(slots, Slot(a))
	}
	return slots
}

// String lists the artifacts for people.
func (s Set) String() string {
	texts := make([]string, len(s))
	for i, a := range s {
		texts[i] = kindOf(a.Kind).format(a)
	}
	return cmp.Or(strings.Join(texts, ", "), "nothing")
}

// SameSlot reports whether one artifact would replace the other.
func SameSlot(a, b Artifact) bool { return Slot(a) == Slot(b) }
