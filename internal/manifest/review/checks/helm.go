package checks

import (
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func helmChecks() []Check {
	return []Check{
		{ID: "chart-render", Severity: P0, Run: troubles(world.RenderFailed),
			Why: "A chart that does not render cannot be installed, and hides whatever else is wrong in it.",
			Fix: "Correct the template or the values; helm template --debug shows the output."},
		{ID: "chart-api-version", Severity: P2, Run: eachChart(chartAPIVersion),
			Why: "apiVersion v1 is the format of Helm 2, which keeps its dependencies outside Chart.yaml.",
			Fix: "Set apiVersion: v2, and move requirements.yaml into Chart.yaml."},
		{ID: "chart-version", Severity: P2, Run: eachChart(chartVersion),
			Why: "Repositories and version ranges need a full semantic version, and YAML reads an unquoted 1.10 as 1.1.",
			Fix: "Write version as MAJOR.MINOR.PATCH, and quote appVersion."},
		{ID: "chart-metadata", Severity: P3, Run: eachChart(chartMetadata),
			Why: "helm search and helm list show a chart by its description and appVersion.",
			Fix: "Add them to Chart.yaml."},
		{ID: "chart-deprecated", Severity: P3, Run: eachChart(chartDeprecated),
			Why: "A deprecated chart gets no more fixes.",
			Fix: "Move to its successor."},
		{ID: "values-schema", Severity: P3, Run: eachChart(valuesSchema),
			Why: "Without a schema, a misspelt value is ignored in silence.",
			Fix: "Add values.schema.json."},
		{ID: "unpinned-dependency", Severity: P2, Run: eachChart(unpinnedDependencies),
			Why: "With a range and no lock file, each build may get another version of the dependency.",
			Fix: "Give an exact version, or commit Chart.lock."},
		{ID: "chart-lock", Severity: P2, Run: eachChart(chartLock),
			Why: "helm dependency build refuses a Chart.lock that disagrees with Chart.yaml. Having none for exact versions is P3.",
			Fix: "Run helm dependency update, and commit Chart.lock."},
		{ID: "insecure-chart-repository", Severity: P1, Run: eachChart(insecureRepository),
			Why: "A chart that is fetched over plain HTTP can be replaced on the way.",
			Fix: "Use https:// or oci://."},
	}
}

func eachChart(run func(*Pass, *world.Chart)) func(*Pass) {
	return func(p *Pass) {
		for _, chart := range p.Charts {
			run(p, chart)
		}
	}
}

func chartAPIVersion(p *Pass, chart *world.Chart) {
	if version := chart.Get("apiVersion"); version.Text() == "v1" || version.Text() == "" {
		p.Report(version, "the chart is in the format of Helm 2")
	}
}

func chartVersion(p *Pass, chart *world.Chart) {
	version, app := chart.Get("version"), chart.Get("appVersion")
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version.Text(), "v")); err != nil && version.Exists() {
		p.Report(version, "%s is not a full semantic version", version.Text())
	}
	if _, isText := app.Value().(string); app.Exists() && !isText {
		p.Report(app, "appVersion is read as a number")
	}
}

func chartMetadata(p *Pass, chart *world.Chart) {
	var absent []string
	for _, key := range []string{"description", "appVersion"} {
		if chart.Get(key).Text() == "" && (key != "appVersion" || chart.Get("type").Text() != "library") {
			absent = append(absent, key)
		}
	}
	if len(absent) > 0 {
		p.Report(chart.Get(), "there is no %s", strings.Join(absent, " or "))
	}
}

func chartDeprecated(p *Pass, chart *world.Chart) {
	if deprecated := chart.Get("deprecated"); deprecated.True() {
		p.Report(deprecated, "the chart is deprecated")
	}
}

func valuesSchema(p *Pass, chart *world.Chart) {
	if p.Exists(path.Join(chart.Dir, "values.yaml")) && !p.Exists(path.Join(chart.Dir, "values.schema.json")) {
		p.Report(chart.Get(), "the values have no schema")
	}
}

// fetched returns the dependencies that come from a repository.
func fetched(chart *world.Chart) []world.Field {
	return slices.DeleteFunc(chart.Get("dependencies").Items(), func(dependency world.Field) bool {
		repository := dependency.Get("repository").Text()
		return repository == "" || strings.HasPrefix(repository, "file://")
	})
}

func isRange(dependency world.Field) bool {
	_, err := semver.StrictNewVersion(strings.TrimLeft(dependency.Get("version").Text(), "=v "))
	return err != nil
}

func unpinnedDependencies(p *Pass, chart *world.Chart) {
	for _, dependency := range fetched(chart) {
		if isRange(dependency) && chart.Lock == nil {
			p.Report(dependency.Get("version"), "the version of %s is not fixed", name(dependency))
		}
	}
}

func chartLock(p *Pass, chart *world.Chart) {
	dependencies := fetched(chart)
	if chart.Lock == nil {
		if len(dependencies) > 0 && !slices.ContainsFunc(dependencies, isRange) {
			p.reportAs(P3, chart.Get("dependencies"), "there is no Chart.lock")
		}
		return
	}
	for _, dependency := range dependencies {
		wanted, err := semver.NewConstraint(dependency.Get("version").Text())
		if err == nil && !slices.ContainsFunc(chart.Lock.Get("dependencies").Items(), func(locked world.Field) bool {
			version, err := semver.NewVersion(locked.Get("version").Text())
			return name(locked) == name(dependency) && err == nil && wanted.Check(version)
		}) {
			p.Report(dependency.Get("version"), "Chart.lock has no %s that matches %s", name(dependency), wanted)
		}
	}
}

func insecureRepository(p *Pass, chart *world.Chart) {
	for _, dependency := range fetched(chart) {
		if repository := dependency.Get("repository"); strings.HasPrefix(repository.Text(), "http://") {
			p.Report(repository, "%s is fetched over plain HTTP", name(dependency))
		}
	}
}
