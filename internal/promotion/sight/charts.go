package sight

import (
	"context"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

func chartVersions(refs []chart.Ref) (set artifact.Set) {
	for _, ref := range refs {
		set = append(set, artifact.FromChart(ref))
	}
	return set
}

// releasedCharts returns a version of each chart that the Pipeline's Bundles carry. Charts are looked for
// only by name, and an environment's version must be known before a release comes, to compare it with others.
func (k Look) releasedCharts() (set artifact.Set) {
	for _, r := range k.Snapshot.Releases {
		set = set.Fill(chartVersions(r.Artifacts().Charts()))
	}
	return set
}

// inflated returns the versions that the sources give some charts, with the branch layout. A
// rendered branch has a chart's objects and not its pin, and a first release needs something to go back to.
func (k Look) inflated(ctx context.Context, set artifact.Set) (artifact.Set, error) {
	if k.Env.Plan.Layout() != v1alpha1.LayoutBranch || len(set.Charts()) == 0 {
		return nil, nil
	}
	repo, err := k.Env.Repo(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := repo.Head(ctx, k.Env.Plan.Git.Branch, k.MaxAge)
	if err != nil {
		return nil, err
	}
	charts, err := k.Env.SourcedCharts(ctx, sources, set.Charts())
	return chartVersions(charts), err
}
