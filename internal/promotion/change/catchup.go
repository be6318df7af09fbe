package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// CatchUp adds the edits of a live release that never reached the source branch, so
// that rendering the draft takes none of them out. It reports whether there were any.
func (c *Change) CatchUp(ctx context.Context, live Release, editors []Editor) (bool, error) {
	if c.replaces(live.Images) {
		live.Images = nil
	}
	live.Charts = slices.DeleteFunc(slices.Clone(live.Charts), func(theirs chart.Ref) bool {
		return slices.ContainsFunc(c.Charts, func(ours chart.Ref) bool { return ours.Address() == theirs.Address() })
	})
	kept := len(live.Config) > 0
	for _, editor := range editors {
		edit, err := editor(ctx, c.Environment, live)
		if err != nil {
			return false, behind(live, err)
		}
		effect, err := edit(ctx, c.draft)
		if err := behind(live, err); err != nil {
			return false, err
		}
		if err == nil {
			c.edits = append(c.edits, func(ctx context.Context, draft *git.Draft) (Effect, error) {
				_, err := edit(ctx, draft)
				return Effect{}, behind(live, err)
			})
		}
		kept = kept || len(effect.Versions()) > 0
	}
	if kept {
		c.caughtUp = append(c.caughtUp, live.Bundle.Name)
	}
	return kept, nil
}

// replaces reports whether the release has a version of each of the images.
func (c *Change) replaces(images []image.Ref) bool {
	return !slices.ContainsFunc(images, func(theirs image.Ref) bool {
		return !slices.ContainsFunc(c.Images, func(ours image.Ref) bool { return ours.Name() == theirs.Name() })
	})
}

// behind classes an error from another release's edit, which is no verdict on this
// one. Images and charts that the sources no longer use leave nothing to keep.
func behind(release Release, err error) error {
	if err == nil || slices.Contains([]string{ReasonImageNotUsed, ReasonChartNotPinned}, halt.Classify(err).Reason) {
		return nil
	}
	named := fmt.Errorf("the source branch lacks the edit of Bundle %s, which is live: %w; make that edit there, or delete the Bundle to give it up", release.Bundle.Name, err)
	if halt.Ends(err) {
		return halt.Stall(ReasonSourceBehind, named)
	}
	if halt.Is(err) {
		return err
	}
	return named
}
