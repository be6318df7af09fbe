package discover

import (
	"path"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
)

// remoteChart returns the chart of which a deployment chooses a version: that of its release or
// its overlay, or the one that a chart with no templates wraps. It is empty if there is none.
func (d *deployment) remoteChart(c *checkout.Checkout) engine.Chart {
	switch {
	case d.release == nil && d.overlay != nil && len(d.overlay.Charts) > 0:
		return engine.Chart{Name: d.overlay.Charts[0].Name, Version: d.overlay.Charts[0].Version}
	case d.release == nil:
		return engine.Chart{}
	case d.release.Chart.Dir == "":
		return d.release.Chart
	}
	for _, document := range c.Documents(path.Join(d.release.Chart.Dir, "Chart.yaml")) {
		wrapped := gitops.As[[]engine.Chart](document.Object["dependencies"])
		if len(wrapped) == 1 && !c.Exists(path.Join(d.release.Chart.Dir, "templates")) {
			return wrapped[0]
		}
	}
	return engine.Chart{}
}

// noteCharts says so where a chart's version, which no release carries, is what tells
// the environments apart, or is all that they pin.
func (a *App) noteCharts(c *checkout.Checkout) {
	names := distinct(a.deployments, func(d *deployment) string { return d.remoteChart(c).Name })
	versions := distinct(a.deployments, func(d *deployment) string { return d.remoteChart(c).Version })
	if len(versions) > 1 || len(versions) == 1 && every(a.deployments, func(d *deployment) bool { return len(d.pins(a.Image)) == 0 }) {
		a.note("chart %s is pinned by version (%s), which will not be promoted: a release changes only the image", Some(names), Some(versions))
	}
}
