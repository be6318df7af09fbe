package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Object names a rendered object. Its namespace may be empty.
type Object struct{ Kind, Namespace, Name string }

// Pin is a place that chooses a chart's version.
type Pin struct {
	// Chart is the chart's name. Repository is its address, or "" where the files do not show that.
	Chart, Repository string
	// Version is as it is written, so it may be a range, a digest or empty.
	Version string
	// AsTag says that the place holds a registry's tag.
	AsTag bool
	// Tag is what stands beside a digest, and says which version that is.
	Tag string

	// Installer is the HelmRelease or the Application that installs the chart, and Holder the
	// object with the version. Both are empty for a pin in File: a Chart.yaml or a kustomization.
	Installer, Holder Object
	File              string
	// Path leads to the version in the holder or the file, and Index tells the pins in a list apart.
	Path  yamldoc.Path
	Index int
	// Overrides are the keys beside the version that would take its place.
	Overrides []string

	// Source is Flux's object that has more to say of the pin, and has not been found.
	Source Object
}

func (p Pin) String() string {
	return fmt.Sprintf("%s@%s in %s", cmp.Or(p.Repository, p.Chart, "a chart"), cmp.Or(p.Version, "*"), p.Place())
}

// Place names the object or the file with the version.
func (p Pin) Place() string { return cmp.Or(p.File, p.Holder.Kind+" "+p.Holder.Name) }

// Of reports whether the pin is for a chart, in any version. Where its address is not known, the name decides.
func (p Pin) Of(ref Ref) bool {
	if p.Repository == "" {
		return p.Chart == ref.Name()
	}
	return Ref{Repository: p.Repository}.Address() == ref.Address()
}

// Has reports whether the pin chooses exactly that version of the chart.
func (p Pin) Has(ref Ref) bool { return p.Of(ref) && p.Version == p.Spell(ref.Version) }

// Spell returns a version as it is written in the pin's place.
func (p Pin) Spell(version string) string {
	if p.AsTag {
		return Tag(version)
	}
	return version
}

// Exact returns the one version that the pin allows, or "".
func (p Pin) Exact() string {
	if version := FromTag(p.Version); IsVersion(version) {
		return version
	}
	return ""
}

// Is reports whether two pins are one place, before and after an edit.
func (p Pin) Is(other Pin) bool {
	return p.Installer == other.Installer && p.File == other.File && p.Index == other.Index
}

// Pins are those of an environment.
type Pins []Pin

// Where returns the pins of which something holds.
func (all Pins) Where(holds func(Pin) bool) Pins {
	return slices.DeleteFunc(slices.Clone(all), func(p Pin) bool { return !holds(p) })
}

// Of returns the pins for a chart.
func (all Pins) Of(ref Ref) Pins { return all.Where(func(p Pin) bool { return p.Of(ref) }) }

// MovedFrom returns the pins that had another version before.
func (all Pins) MovedFrom(before Pins) Pins {
	return all.Where(func(p Pin) bool {
		return slices.ContainsFunc(before, func(was Pin) bool { return was.Is(p) && was.Version != p.Version })
	})
}

// address joins a repository's URL and a chart's name. Flux fills in variables after
// rendering, so an address with one is not known.
func address(url, name string) string {
	if url == "" || strings.Contains(url, "${") {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(url, "/")+"/"+name, "/")
}
