package engines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

var stages = []string{"test", "uat", prod}

// published is a chart whose pods tell its version: each runs an image that is named
// after its Helm release, with the chart's version as its tag. Flux adds a digest after a "+".
var published = map[string]string{"templates/deployment.yaml": strings.Replace(
	withSpec(scenario.Deployment(`"{{ .Release.Name }}"`, `"registry.example/{{ .Release.Name }}:{{ .Chart.Version | splitList "+" | first }}"`), "minReadySeconds: 2"),
	"metadata:\n", "metadata:\n  labels: {helm.sh/chart: \"shop-{{ .Chart.Version | replace `+` `_` }}\"}\n", 1)}

// installer is one way to install a published chart.
type installer struct {
	engine *enginetest.Engine
	host   func(testing.TB) *charttest.Host
	// manifest is an environment's, with $ENV for its name and $HOST for the host's URL without oci://.
	manifest string
	// health has $ENV too.
	health string
}

const (
	releaseOfIndex = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: $ENV}
spec:
  interval: 10m
  releaseName: $ENV
  chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: $ENV}}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: $ENV}
spec: {interval: 24h, url: "$HOST"}
`
	// Here a release changes nothing in the HelmRelease.
	releaseOfArtifact = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: $ENV}
spec:
  interval: 10m
  releaseName: $ENV
  chartRef: {kind: OCIRepository, name: $ENV}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: $ENV}
spec:
  interval: 24h
  url: oci://$HOST/shop
  insecure: true
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
  ref: {tag: 1.0.0}
`
)

func chartApplication(source string) string {
	return application("$NS-$ENV", autoSync, "source: {"+source+", targetRevision: 1.0.0, helm: {releaseName: $ENV}}")
}

// start has the engine install the first version in each environment, and returns the chart's host.
func (in installer) start(t *testing.T, environments ...string) (*team, *charttest.Host) {
	t.Helper()
	tm, host := newTeam(t, in.engine), in.host(t)
	host.Publish(t, scenario.App, first, published)
	files, spec := map[string]string{}, "environments:\n"
	var objects []string
	for _, env := range environments {
		fill := strings.NewReplacer("$ENV", env, "$HOST", strings.TrimPrefix(host.URL, "oci://")).Replace
		files["environments/"+env+"/shop.yaml"] = fill(in.manifest)
		spec += fmt.Sprintf("- {name: %s, update: {strategy: yaml}, health: {%s}, %s}\n", env, fill(in.health), rollsBack)
		if in.engine == enginetest.Flux {
			objects = append(objects, kustomizationManifest(env, "environments/"+env))
		} else {
			objects = append(objects, application("$NS-parent-"+env, autoSync, strings.Replace(prodSource, prod, env, 1)))
		}
	}
	if in.engine == enginetest.Flux {
		tm.useFlux(files, objects...)
		tm.letSluiceAskFlux()
		tm.allow("$NS", "patch", fluxGroups, "helmrepositories")
	} else {
		if strings.HasPrefix(host.URL, "oci://") {
			tm.apply(`apiVersion: v1
kind: Secret
metadata:
  name: $NS-registry
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: repository}
stringData: {type: oci, url: "` + host.URL + `/shop", insecureOCIForceHttp: "true"}`)
		}
		tm.useArgoCD(files, objects...)
	}
	tm.awaitRunning(podsAt(environments, slices.Repeat([]string{first}, len(environments))...)...)
	tm.Pipeline(tm.expand(spec))
	return tm, host
}

// podsAt returns what runs when each environment has its version of the chart.
func podsAt(environments []string, versions ...string) (images []string) {
	for i, env := range environments {
		images = append(images, "registry.example/"+env+":"+versions[i])
	}
	return images
}

func (tm *team) releaseChart(address, version string) string {
	tm.T.Helper()
	return tm.Bundle(scenario.App, nil, fmt.Sprintf("charts: [{repository: %q, version: %s}]", address, version))
}

// wantChartVerified waits for that verdict. By then the environment's ready pods must all be of the version.
func (tm *team) wantChartVerified(bundle, env, version string) {
	tm.T.Helper()
	tm.wantVerdict(bundle, env, v1alpha1.StepVerified, "Verified")
	own := slices.DeleteFunc(tm.running(tm.Namespace), func(image string) bool { return !strings.Contains(image, "/"+env+":") })
	if want := podsAt([]string{env}, version); !slices.Equal(own, want) {
		tm.T.Fatalf("%s is verified while it runs %q, want %q", env, own, want)
	}
}

// Of each engine's two, one has health name the installer, and one what applies that.
var installers = map[string]installer{
	"Flux and a repository":    {enginetest.Flux, charttest.NewRepository, releaseOfIndex, "type: flux, resource: {name: $ENV, namespace: $NS}"},
	"Flux and a registry":      {enginetest.Flux, charttest.NewRegistry, releaseOfArtifact, "type: flux, resource: {kind: HelmRelease, name: $ENV, namespace: $NS}"},
	"Argo CD and a repository": {enginetest.ArgoCD, charttest.NewRepository, chartApplication(`repoURL: "$HOST", chart: shop`), "type: argocd, resource: {name: $NS-$ENV}"},
	"Argo CD and a registry":   {enginetest.ArgoCD, charttest.NewRegistry, chartApplication(`repoURL: "oci://$HOST/shop", path: .`), "type: argocd, resource: {name: $NS-parent-$ENV}"},
}

func TestChartGoesThroughThreeEnvironmentsAndBack(t *testing.T) {
	t.Parallel()
	for name, in := range installers {
		t.Run(name, func(t *testing.T) {
			tm, host := in.start(t, stages...)
			// The engines have read the host by now, and do not know of this version.
			bundle := tm.releaseChart(host.Publish(t, scenario.App, "1.1.0", published), "1.1.0")
			for _, env := range stages {
				tm.wantChartVerified(bundle, env, "1.1.0")
			}
			tm.WantPromotions("1.1.0 to test", "1.1.0 to uat", "1.1.0 to prod")

			tm.run("rollback", scenario.App, "--env", prod)
			tm.wantChartVerified(tm.rollback(), prod, first)
			tm.wantRunning(tm.Namespace, podsAt(stages, "1.1.0", "1.1.0", first)...)
		})
	}
}

// withUnusableCharts has one installer of each engine.
var withUnusableCharts = []string{"Flux and a registry", "Argo CD and a registry"}

func TestBrokenChartRollsBack(t *testing.T) {
	t.Parallel()
	for _, name := range withUnusableCharts {
		t.Run(name, func(t *testing.T) {
			tm, host := installers[name].start(t, prod)
			bundle := tm.releaseChart(host.Publish(t, scenario.App, broken, published), broken)
			tm.giveUp(podsAt([]string{prod}, broken)[0])
			tm.wantFailed(bundle, "Unhealthy")
			tm.wantChartVerified(tm.rollback(), prod, first)
		})
	}
}

// Sluice may not ask the host here, so only the engine finds out. The last version stays healthy all along.
func TestChartThatTheEngineCannotFetchIsNotVerified(t *testing.T) {
	t.Parallel()
	for _, name := range withUnusableCharts {
		t.Run(name, func(t *testing.T) {
			tm, host := installers[name].start(t, prod)
			bundle := tm.releaseChart(host.URL+"/shop", "9.0.0")
			tm.awaitStep(bundle, prod, "it to wait with the engine's error", func(step *v1alpha1.PromotionStep) bool {
				return says(step, "NotDelivered", "OCIRepository", "is not ready", "9.0.0") || says(step, "HealthUnknown", "ComparisonError", "9.0.0")
			})
			tm.wantNoVerdictFor(bundle, 5*time.Second)
			tm.wantRunning(tm.Namespace, podsAt([]string{prod}, first)...)
		})
	}
}

// The environment's folder is a chart, and the released one is its dependency.
func TestDependencyIsUpgradedAndRolledBack(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		tm, host := newTeam(t, w.engine), charttest.NewRepository(t)
		host.URL = strings.Replace(host.URL, "127.0.0.1", "localhost", 1)
		host.Publish(t, scenario.App, first, published)
		files := map[string]string{
			"environments/prod/Chart.yaml":  fmt.Sprintf("apiVersion: v2\nname: app\nversion: 0.1.0\ndependencies: [{name: shop, repository: %q, version: %s}]\n", host.URL, first),
			"environments/prod/values.yaml": "shop: {}\n",
		}
		if w.engine == enginetest.Flux {
			w.check = helmReleaseHealth
			tm.useFlux(files, `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: $NS}
spec:
  interval: 10m
  releaseName: prod
  chart: {spec: {chart: environments/prod, sourceRef: {kind: GitRepository, name: deploy}}}`)
		} else {
			tm.useArgoCD(files, application(app.name, autoSync, "source: {repoURL: $URL, targetRevision: main, path: environments/prod, helm: {releaseName: prod}}"))
		}
		tm.awaitRunning(podsAt([]string{prod}, first)...)
		tm.pipeline("update: {strategy: helm, helm: {releaseName: prod}}", w.health())

		bundle := tm.releaseChart(host.Publish(t, scenario.App, "1.1.0", published), "1.1.0")
		if w.engine == enginetest.Flux {
			tm.wantWaiting(bundle, "NotDelivered", "reconcileStrategy: Revision")
			tm.patch(helmRelease, "spec: {chart: {spec: {reconcileStrategy: Revision}}}")
		}
		tm.wantChartVerified(bundle, prod, "1.1.0")
		tm.run("rollback", scenario.App, "--env", prod)
		tm.wantChartVerified(tm.rollback(), prod, first)
	})
}
