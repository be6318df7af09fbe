package promotion

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// Build is an image that a release changes in an environment, with the commits that its two
// versions were built from.
type Build struct {
	Source v1alpha1.Source
	// From is the live version's commit, and To the release's.
	From, To string
	// First is true where the environment has no version of the image.
	First bool
	// Unknown says why there is no From or no To.
	Unknown string
}

// SameCommits reports whether two builds have the same commits between their versions.
func (b Build) SameCommits(other Build) bool {
	return b.Source.URL == other.Source.URL && b.Source.PathGlob == other.Source.PathGlob &&
		b.From == other.From && b.To == other.To && b.First == other.First && b.Unknown == other.Unknown
}

// SourceOf returns where a Pipeline says that an image is built from, or nil.
func SourceOf(pipeline *v1alpha1.Pipeline, repository string) *v1alpha1.Source {
	name := image.Ref{Repository: repository}.Name()
	for i := range pipeline.Spec.Sources {
		if source := &pipeline.Spec.Sources[i]; (image.Ref{Repository: source.Image}).Name() == name {
			return source
		}
	}
	return nil
}

// Builds returns one for each image with a source that a release changes in an environment.
func (s *Snapshot) Builds(r *Release, env string) (builds []Build) {
	if len(s.Pipeline.Spec.Sources) == 0 {
		return nil
	}
	record := s.earlier(r, env)
	for _, coming := range r.Carried(env) {
		source := SourceOf(s.Pipeline, coming.Name)
		if coming.Kind != v1alpha1.ArtifactImage || source == nil {
			continue
		}
		// What failed never went live, and the release's own commit may have been found before it was recorded.
		setter := record.Last(func(e *ledger.Entry) bool {
			own := e.Found && ledger.Artifacts(e).Has(coming, artifact.Identical) && (e.Claims == r.Bundle.Name || r.proposes(env))
			return ledger.Artifacts(e).Has(coming, artifact.SameSlot) && e.Phase != v1alpha1.StepFailed && !own
		})
		if setter == nil {
			builds = append(builds, Build{Source: *source, To: s.commitOf(r, record, coming), First: true})
			continue
		}
		live := ledger.Artifacts(setter).Among(artifact.Set{coming}, artifact.SameSlot)[0]
		if artifact.Identical(live, coming) {
			continue
		}
		build := Build{Source: *source, From: s.builtFrom(record, live), To: s.commitOf(r, record, coming)}
		switch {
		case build.To == "":
			build.Unknown = fmt.Sprintf("no Bundle gives a provenance.commitSHA for %s", artifact.Set{coming})
		case build.From == "" && setter.Found:
			build.Unknown = fmt.Sprintf("the live %s was found in Git, and no Bundle gives its provenance.commitSHA", artifact.Set{live})
		case build.From == "":
			build.Unknown = fmt.Sprintf("the live %s was released with no provenance.commitSHA", artifact.Set{live})
		}
		builds = append(builds, build)
	}
	return builds
}

func (r *Release) proposes(env string) bool {
	step := r.Steps[env]
	return step != nil && step.Status.PullRequest != nil && step.Status.PullRequest.Commit != ""
}

// commitOf returns the commit that one of a release's images was built from, or "". A rollback
// and a tested set are put together from earlier releases, and each of those had its own.
func (s *Snapshot) commitOf(r *Release, record ledger.Record, a artifact.Artifact) string {
	if spec := &r.Bundle.Spec; isBuild(spec) && spec.Provenance.CommitSHA != "" {
		return spec.Provenance.CommitSHA
	}
	return s.builtFrom(record, a)
}

func isBuild(spec *v1alpha1.BundleSpec) bool {
	return spec.Provenance.RollbackOf == "" && spec.Intent.StartAfter == ""
}

// builtFrom returns the commit of the first release that had an image, or "". Later ones may
// only carry it along. Bundles and the Ledgers of all environments are asked alike.
func (s *Snapshot) builtFrom(record ledger.Record, a artifact.Artifact) string {
	type witness struct {
		sequence  int64
		artifacts artifact.Set
		commit    string
	}
	var witnesses []witness
	add := func(entries []ledger.Entry) {
		for i := range entries {
			if e := &entries[i]; !e.Found && e.Restores == "" && e.Provenance.CommitSHA != "" {
				witnesses = append(witnesses, witness{e.Sequence, e.Artifacts, e.Provenance.CommitSHA})
			}
		}
	}
	add(record.Entries)
	for _, l := range s.Ledgers {
		add(l.Record.Entries)
	}
	for _, r := range s.Releases {
		if spec := &r.Bundle.Spec; isBuild(spec) && spec.Provenance.CommitSHA != "" && r.Bundle.Status.Sequence != 0 {
			witnesses = append(witnesses, witness{r.Bundle.Status.Sequence, r.Artifacts(), spec.Provenance.CommitSHA})
		}
	}
	slices.SortStableFunc(witnesses, func(a, b witness) int { return cmp.Compare(a.sequence, b.sequence) })
	for _, match := range []func(a, b artifact.Artifact) bool{artifact.Identical, artifact.Same} {
		if i := slices.IndexFunc(witnesses, func(w witness) bool { return w.artifacts.Has(a, match) }); i >= 0 {
			return witnesses[i].commit
		}
	}
	return ""
}
