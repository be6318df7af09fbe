package verify

import (
	"context"
	"path"
	"slices"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
)

// inflates reports whether one of the release's charts has no object of its own to install it. It
// is then rendered with the rest of the environment, and proved as a change to the configuration is.
func inflates(pins chart.Pins) bool {
	return slices.ContainsFunc(pins, func(pin chart.Pin) bool { return pin.File != "" })
}

// notePins tells the objects which of the charts they install.
func (s *Source) notePins(pins chart.Pins, charts []chart.Ref) {
	s.Pins = pins
	for i := range s.Objects {
		object := &s.Objects[i]
		for _, ref := range charts {
			if slices.ContainsFunc(pins.Of(ref), func(pin chart.Pin) bool {
				return pin.Installer == chart.Object{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
			}) {
				object.Charts = append(object.Charts, ref)
			}
		}
	}
}

// chartsOf returns the release's charts that an engine's object must install: those that Git
// gives it or, where Git does not show the object or the pin, those that it has by name.
func (l *look) chartsOf(n *node) []chart.Ref {
	return slices.DeleteFunc(slices.Clone(l.Release.Charts), func(ref chart.Ref) bool {
		if pins := l.Source.Pins.Of(ref); inflates(pins) || len(pins) > 0 && n.rendered != nil {
			return n.rendered == nil || !slices.Contains(n.rendered.Charts, ref)
		}
		return !health.Installs(n.live, ref)
	})
}

// judgeInstaller judges an engine's object that installs some of the release's charts. A chart
// may change anything in what it installs, and nothing beside that, so only there does every workload count.
func (l *look) judgeInstaller(ctx context.Context, n *node, above health.Stage) []health.Verdict {
	charts := l.chartsOf(n)
	proof, config, installing := l.proof, l.Release.Config, l.installing
	l.proof, l.Release.Config, l.installing = health.Proof{}, true, charts
	verdicts := l.judgeEngine(ctx, n, above)
	proof.Installed(charts, l.proof)
	l.proof, l.Release.Config, l.installing = proof, config, installing
	return verdicts
}

// chartsProved returns the verdict on the charts that need an object to install them.
func (l *look) chartsProved() health.Verdict {
	return l.proof.OfCharts(slices.DeleteFunc(slices.Clone(l.Release.Charts), func(ref chart.Ref) bool { return inflates(l.Source.Pins.Of(ref)) }))
}

// staleChart asks [health.StaleChart] about this release.
func (l *look) staleChart(n *node) string {
	upgraded := !l.Release.Since.IsZero() || health.UpgradedSince(n.live, l.Began)
	dependencies := n.managed.Chart != "" && slices.ContainsFunc(l.Source.Pins, func(pin chart.Pin) bool { return pin.File == path.Join(n.managed.Chart, chart.File) })
	return health.StaleChart(n.live, health.ChartChange{Upgraded: upgraded, Dependencies: dependencies, SourceKind: n.managed.ChartSource.Kind, Installs: l.installing})
}
