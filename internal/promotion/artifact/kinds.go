package artifact

import (
	"regexp"

	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// kind is a row of the table of kinds.
type kind struct {
	name      v1alpha1.ArtifactKind
	versioned bool
	slot      func(Artifact) string
	// of and add convert from and to a Bundle's fields.
	of  func(*v1alpha1.BundleSpec) Set
	add func(*v1alpha1.BundleSpec, Artifact)
	// format and parse convert to and from text.
	format func(Artifact) string
	parse  func(string) (Artifact, bool)
}

// imageNames spares parsing a Docker Hub name again for each entry of a Ledger.
var imageNames = lru.New(4096)

func imageSlot(a Artifact) string {
	if known, ok := imageNames.Get(a.Name); ok {
		return known.(string)
	}
	name := ref(a).Name()
	imageNames.Add(a.Name, name)
	return name
}

var kinds = []*kind{
	{
		name: v1alpha1.ArtifactImage, versioned: true,
		slot: imageSlot,
		of: func(spec *v1alpha1.BundleSpec) (set Set) {
			for _, img := range spec.Images {
				set = append(set, FromImage(image.Ref(img)))
			}
			return set
		},
		add:    func(spec *v1alpha1.BundleSpec, a Artifact) { spec.Images = append(spec.Images, v1alpha1.Image(ref(a))) },
		format: func(a Artifact) string { return ref(a).String() },
		parse: func(text string) (Artifact, bool) {
			parsed, err := image.Parse(text)
			return FromImage(parsed), err == nil && parsed.Tag+parsed.Digest != ""
		},
	},
	{
		name: v1alpha1.ArtifactChart, versioned: true,
		// No image's name has a scheme.
		slot: func(a Artifact) string { return chartRef(a).Address() },
		of: func(spec *v1alpha1.BundleSpec) (set Set) {
			for _, c := range spec.Charts {
				set = append(set, FromChart(chart.Ref(c)))
			}
			return set
		},
		add: func(spec *v1alpha1.BundleSpec, a Artifact) {
			spec.Charts = append(spec.Charts, v1alpha1.ChartVersion(chartRef(a)))
		},
		format: func(a Artifact) string { return chartRef(a).String() },
		parse: func(text string) (Artifact, bool) {
			parsed, err := chart.Parse(text)
			return FromChart(parsed), err == nil
		},
	},
	{
		name: v1alpha1.ArtifactConfig,
		// No other commit replaces a config commit.
		slot: func(a Artifact) string { return "config@" + a.Version },
		of: func(spec *v1alpha1.BundleSpec) Set {
			if spec.ConfigRef == nil {
				return nil
			}
			return Set{{Kind: v1alpha1.ArtifactConfig, Name: spec.ConfigRef.GitRepo, Version: spec.ConfigRef.CommitSHA}}
		},
		add: func(spec *v1alpha1.BundleSpec, a Artifact) {
			spec.ConfigRef = &v1alpha1.ConfigRef{GitRepo: a.Name, CommitSHA: a.Version}
		},
		// The URL stays out of commits, since its user name may be a token.
		format: func(a Artifact) string { return a.Version },
		parse: func(text string) (Artifact, bool) {
			return Artifact{Kind: v1alpha1.ArtifactConfig, Version: text}, commitID.MatchString(text)
		},
	},
}

var commitID = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// unknown stands for a kind that a later release of Sluice has written.
var unknown = &kind{
	slot:   func(a Artifact) string { return string(a.Kind) + " " + a.Name },
	add:    func(*v1alpha1.BundleSpec, Artifact) {},
	format: func(a Artifact) string { return a.Name + ":" + a.Version },
	parse:  func(string) (Artifact, bool) { return Artifact{}, false },
}

func kindOf(name v1alpha1.ArtifactKind) *kind {
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	return unknown
}

// FromImage returns an image as an artifact.
func FromImage(r image.Ref) Artifact {
	return Artifact{Kind: v1alpha1.ArtifactImage, Name: r.Repository, Version: r.Tag, Digest: r.Digest}
}

// Images returns the set's images.
func (s Set) Images() (refs []image.Ref) {
	for _, a := range s {
		if a.Kind == v1alpha1.ArtifactImage {
			refs = append(refs, ref(a))
		}
	}
	return refs
}

func ref(a Artifact) image.Ref {
	return image.Ref{Repository: a.Name, Tag: a.Version, Digest: a.Digest}
}

// FromChart returns a chart as an artifact.
func FromChart(r chart.Ref) Artifact {
	return Artifact{Kind: v1alpha1.ArtifactChart, Name: r.Repository, Version: r.Version}
}

// Charts returns the set's charts.
func (s Set) Charts() (refs []chart.Ref) {
	for _, a := range s {
		if a.Kind == v1alpha1.ArtifactChart {
			refs = append(refs, chartRef(a))
		}
	}
	return refs
}

func chartRef(a Artifact) chart.Ref { return chart.Ref{Repository: a.Name, Version: a.Version} }
