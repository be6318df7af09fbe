package health

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
)

// Installs reports whether a live HelmRelease or Application installs a chart of that name, in any version.
func Installs(live *unstructured.Unstructured, ref chart.Ref) bool {
	h, _ := decode[helmRelease](live.Object)
	return slices.ContainsFunc(chart.InObject(live), func(pin chart.Pin) bool {
		return path.Base(pin.Chart) == ref.Name() || pin.Chart == "" && h.newest().ChartName == ref.Name()
	})
}

// lacksChart returns the first of the charts that an Application's spec has in no source. The
// name decides, since the engine above it may have put in a mirror's address.
func lacksChart(live *unstructured.Unstructured, charts []chart.Ref) (chart.Ref, bool) {
	pins := chart.InObject(live)
	for _, ref := range charts {
		if !slices.ContainsFunc(pins, func(pin chart.Pin) bool {
			return pin.Chart == ref.Name() && chart.SameVersion(pin.Exact(), ref.Version)
		}) {
			return ref, true
		}
	}
	return chart.Ref{}, false
}

// fluxDigest is what Flux puts after a version's "+", in place of whatever was there, for a chart from an OCIRepository.
var fluxDigest = regexp.MustCompile(`^[0-9a-f]{12}$`)

// isVersion reports whether Flux or a label means a version.
func isVersion(reported, version string) bool {
	base, build, _ := strings.Cut(reported, "+")
	if fluxDigest.MatchString(build) {
		version, _, _ = strings.Cut(version, "+")
	}
	return chart.SameVersion(reported, version) || chart.SameVersion(base, version)
}

// hasVersions reports whether the chart version that a HelmRelease reports is that of the charts, if there are any.
func hasVersions(reported string, charts []chart.Ref) bool {
	return !slices.ContainsFunc(charts, func(ref chart.Ref) bool { return !isVersion(reported, ref.Version) })
}

// FromChart judges whether a workload is of the charts' versions, where it says which
// chart it is from, as most do. An engine may report a sync before the workload is seen to change.
// Where the replaced pins are exact, a third version is that of a dependency with the chart's own name.
func FromChart(live *unstructured.Unstructured, charts []chart.Ref, replaced chart.Pins) Verdict {
	label := live.GetLabels()["helm.sh/chart"]
	for _, ref := range charts {
		// A label of the greatest length may have been cut.
		version, named := strings.CutPrefix(chart.FromTag(label), ref.Name()+"-")
		if was := replaced.Of(ref); len(was) > 0 && !slices.ContainsFunc(was, func(pin chart.Pin) bool { return pin.Exact() == "" || isVersion(version, pin.Exact()) }) {
			continue
		}
		if wanted, _, _ := strings.Cut(ref.Version, "+"); named && len(label) < 62 && chart.IsVersion(version) && !isVersion(version, wanted) {
			return verdict(Waiting, "%s is still from version %s of the chart %s", Name(live), version, ref.Name())
		}
	}
	return Verdict{State: Healthy}
}

// ChartChange is what a release did to a HelmRelease's chart.
type ChartChange struct {
	// Upgraded says that Flux has made a Helm release since.
	Upgraded bool
	// Dependencies says that the release edited those of a chart that is built from Git.
	Dependencies bool
	SourceKind   string
	Installs     []chart.Ref
}

// StaleChart says why a HelmRelease that reports the right version may still have the
// old chart, or returns "".
func StaleChart(live *unstructured.Unstructured, c ChartChange) string {
	// By default Flux builds a chart from Git only when its own version changes, whatever else it upgrades for.
	if strategy, _, _ := unstructured.NestedString(live.Object, "spec", "chart", "spec", "reconcileStrategy"); c.Dependencies && (!c.Upgraded || strategy != "Revision") {
		return "has not been upgraded to its chart's new dependencies, which needs reconcileStrategy: Revision"
	}
	// Flux does not report what follows a "+", and two versions may differ only there.
	if !c.Upgraded && c.SourceKind == "OCIRepository" && slices.ContainsFunc(c.Installs, func(ref chart.Ref) bool { return strings.Contains(ref.Version, "+") }) {
		return "has not been upgraded yet"
	}
	return ""
}
