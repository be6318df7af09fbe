package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// setCharts gives a draft those of the release's charts that the environment pins.
func (s *setter) setCharts(ctx context.Context, draft *git.Draft) (Effect, error) {
	if len(s.Charts) == 0 {
		return Effect{}, nil
	}
	result, err := proof.SetCharts(s.pinning(ctx, draft, s.Rollback), s.Charts)
	if err != nil {
		return Effect{}, fileError(err)
	}
	for _, ref := range result.Used {
		if err := s.checkPublished(draft, ref); err != nil {
			return Effect{}, err
		}
	}
	return Effect{Charts: result.Used, Unproved: result.Unproved, Notes: result.Notes}, writeFiles(draft, result.Files)
}

// checkPublished fails for a version that the chart's host says it lacks. A host that may
// not be asked, or does not answer, is the rendering's to report.
func (s *setter) checkPublished(files fs.FS, ref chart.Ref) error {
	ctx, cancel := fetchContext()
	defer cancel()
	if _, err := s.workspace(files).AddChart(ctx, ref.String()); errors.Is(err, fetch.ErrNotFound) {
		return halt.Fail(ReasonChartNotFound, fmt.Errorf("%s does not exist: %w", ref, cmp.Or(errors.Unwrap(err), err)))
	}
	return nil
}

// notPinned is the failure of a release of which the environment has nothing.
func (s *setter) notPinned(ctx context.Context, draft *git.Draft) error {
	r, pins, err := s.readPins(ctx, draft)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s does not pin %s; %s", s.Path(), proof.List(addresses(s.Charts)), describePins(pins))
	if r.Blind {
		message += " (it was not rendered: " + proof.List(r.Unrendered) + ")"
	}
	return halt.Fail(ReasonChartNotPinned, errors.New(message+"; for a version that is written elsewhere, name the place in update.edits"))
}

// checkChartsOnRoute stops a release with a chart that no environment on its route pins.
func (c *Change) checkChartsOnRoute(ctx context.Context, route []view) error {
	unpinned := slices.DeleteFunc(slices.Clone(c.Charts), func(ref chart.Ref) bool { return slices.Contains(c.effect.Charts, ref) })
	var all chart.Pins
	for _, v := range route {
		if len(unpinned) == 0 {
			break
		}
		_, pins, err := v.readPins(ctx, c.filesOf(v))
		if err != nil {
			return err
		}
		subject := v.subject(ctx, c.filesOf(v), false)
		unpinned, all = slices.DeleteFunc(unpinned, func(ref chart.Ref) bool { return subject.Sets(pins, ref) }), append(all, pins...)
	}
	if len(unpinned) == 0 || len(route) == 0 {
		return nil
	}
	return halt.Fail(ReasonChartNotPinned, fmt.Errorf("no environment on the release's route pins %s; %s", proof.List(addresses(unpinned)), describePins(all)))
}

func addresses(charts []chart.Ref) (texts []string) {
	for _, ref := range charts {
		texts = append(texts, ref.Repository)
	}
	return texts
}

func describePins(pins chart.Pins) string {
	var names []string
	for _, pin := range pins {
		if name := cmp.Or(pin.Repository, pin.Chart); name != "" {
			names = append(names, name)
		} else if pin.Source.Name != "" {
			names = append(names, "the chart of "+pin.Place()+", which was not found in the repository")
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return "no chart is pinned"
	}
	return "pinned are " + proof.List(slices.Compact(names))
}
