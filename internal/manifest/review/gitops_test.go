package review_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

const ownURL = "https://git.example/shop/deploy.git"

// flux returns a Kustomization for a path of the repository at hand, with more lines in its spec.
func flux(name, path, more string) string {
	return fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: flux-system}\nspec:\n"+
		"  interval: 10m\n  prune: true\n  sourceRef: {kind: GitRepository, name: flux-system}\n  path: %s\n%s", name, path, indented(more))
}

// helmRelease returns one for the chart shop, with more lines in its spec.
func helmRelease(more string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\nspec:\n  interval: 10m\n" +
		"  chart: {spec: {chart: ./shop, sourceRef: {kind: GitRepository, name: flux-system}}}\n" + indented(more)
}

// application returns one with more lines in its source.
func application(source string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n  project: default\n  destination: {name: in-cluster}\n" +
		"  source:\n    repoURL: " + ownURL + "\n" + indented(indented(source))
}

func applicationSet(generator, source string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: shop}\nspec:\n  generators:\n  - " + generator + "\n  template:\n" +
		"    metadata: {name: 'shop-{{env}}{{path.basename}}'}\n    spec:\n      project: default\n      destination: {name: in-cluster}\n" +
		"      source:\n        repoURL: " + ownURL + "\n" + indented(indented(indented(indented(source))))
}

func indented(text string) (all string) {
	for line := range strings.Lines(text) {
		all += "  " + strings.TrimSuffix(line, "\n") + "\n"
	}
	return all
}

// shop is a chart whose container is privileged if its value root says so.
func shop() files {
	return chart(deployment("", "", "securityContext:\n  privileged: {{ .Values.root }}"))
}

// notable is [brief] for what is urgent, not reviewed, or about an engine.
func notable(findings []review.Finding, repositories ...files) []string {
	return brief(slices.DeleteFunc(slices.Clone(findings), func(f review.Finding) bool {
		return !f.Severity.AtLeast(review.P1) && f.Checklist != "gitops" && f.Check != "not-reviewed" && f.Check != "removed-release"
	}), review.P3, repositories...)
}

func TestEngineCases(t *testing.T) {
	for name, want := range map[string][]string{
		"included-overlay": {"P0 privileged-container prod/debug.yaml:21"},
		"flux-argo-references": {
			"P0 privileged-container charts/web/values-prod.yaml:1", "P0 privileged-container flux.yaml:20", "P1 unknown-field flux.yaml:15", "P2 not-reviewed flux.yaml:27",
			"P1 missing-values argo.yaml:10", "P1 missing-path flux.yaml:7", "P1 missing-dependency flux.yaml:9", "P1 missing-source flux.yaml:27",
		},
		"flux-file-outside-root": nil,
		"helm-generator":         {"P2 not-reviewed kustomization.yaml:1"},
		"remote-base-patch":      {"P1 host-namespace patch.yaml:7", "P0 privileged-container patch.yaml:11", "P2 not-reviewed kustomization.yaml:2", "P1 unknown-field patch.yaml:10"},
		"chart-env-values":       {"P0 privileged-container charts/web/values-prod.yaml:1"},
	} {
		result, err := review.Review(t.Context(), nil, os.DirFS("testdata/cases/"+name), review.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range result.Findings {
			if f.Severity.AtLeast(review.P1) || f.Check == "not-reviewed" || f.Check == "patch-without-target" {
				got = append(got, fmt.Sprintf("%s %s %s:%d", f.Severity, f.Check, f.File, f.Line))
			}
		}
		expect(t, got, want...)
		// Its Kustomization, and the Deployment of each overlay.
		if name == "flux-file-outside-root" && result.Objects != 3 {
			t.Errorf("%s has %d objects", name, result.Objects)
		}
	}
}

func TestFollowingEngines(t *testing.T) {
	web := files{"apps/web.yaml": deployment("", "", "")}
	variable := files{"apps/web.yaml": deployment("", "", "securityContext:\n  privileged: ${ROOT:=false}")}
	overlay := files{"apps/kustomization.yaml": "resources: [web.yaml]", "apps/web.yaml": deployment("", "", "image: registry.example/web")}
	const rootPatch = "patches:\n- target: {kind: Deployment}\n  patch: |\n    - op: add\n      path: /spec/template/spec/hostPID\n      value: true"
	source := func(url, more string) string {
		return object("source.toolkit.fluxcd.io/v1", "GitRepository", "other", "spec: {interval: 1m, url: '"+url+"'"+more+"}\n---")
	}
	fromOther := func(text string) string { return strings.Replace(text, "name: flux-system}", "name: other}", 1) }
	for why, c := range map[string]struct {
		files files
		want  []string
	}{
		"a variable is filled in": {variable.with(files{"flux.yaml": flux("a", "./apps", "postBuild: {substitute: {ROOT: 'true'}}")}),
			[]string{"P0 privileged-container apps/web.yaml: privileged: ${ROOT:=false}"}},
		"or takes its default": {files: variable.with(files{"flux.yaml": flux("a", "./apps", "postBuild: {substitute: {A: b}}")})},
		"variables come from a ConfigMap that a later Kustomization deploys": {
			variable.with(files{"flux.yaml": flux("a", "./apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}\n") + "---\n" + flux("b", "./vars", ""),
				"vars/vars.yaml": object("v1", "ConfigMap", "vars", "data: {ROOT: 'true'}"), "spare/vars.yaml": object("v1", "ConfigMap", "vars", "data: {ROOT: 'false'}")}),
			[]string{"P0 privileged-container apps/web.yaml: privileged: ${ROOT:=false}"}},
		"a Secret may hold any variable": {files: files{"apps/web.yaml": deployment("replicas: ${COUNT}", "", ""),
			"flux.yaml": flux("a", "./apps", "postBuild: {substitute: {A: b}, substituteFrom: [{kind: Secret, name: vars}]}")}},
		"a variable loses its quotes": {files{"apps/web.yaml": deployment("", "", "env:\n- name: PORT\n  value: \"${PORT}\""), "flux.yaml": flux("a", "./apps", "postBuild: {substitute: {PORT: '80'}}")},
			[]string{`P1 wrong-type apps/web.yaml: value: "${PORT}"`}},
		"a dashboard stops the substitution": {files{"apps/a.yaml": object("v1", "ConfigMap", "a", "data:\n  a: ${a.b}"), "flux.yaml": flux("a", "./apps", "postBuild: {substitute: {A: b}}")},
			[]string{"P1 bad-substitution apps/a.yaml: a: ${a.b}"}},
		"a cluster that deploys itself fills in its children's paths": {
			files{"cluster/sync.yaml": flux("flux-system", "./cluster", "postBuild: {substitute: {ENV: prod}}"), "cluster/apps.yaml": flux("a", "./apps/${ENV}", rootPatch),
				"apps/prod/web.yaml": web["apps/web.yaml"]},
			[]string{"P1 host-namespace cluster/apps.yaml: value: true"}},
		"a variable that nothing sets leaves the folder unrendered": {web.with(files{"flux.yaml": flux("a", "./${ENV}", "")}), []string{"P2 not-reviewed flux.yaml: path: ./${ENV}"}},
		"an overlay is judged as Flux finishes it":                  {files: overlay.with(files{"flux.yaml": flux("a", "./apps", "images: [{name: registry.example/web, newTag: 1.0.0}]")})},
		"and Flux is blamed for the tag that it sets": {overlay.with(files{"flux.yaml": flux("a", "./apps", "images:\n- name: registry.example/web\n  newTag: latest")}),
			[]string{"P1 mutable-tag flux.yaml: newTag: latest"}},
		"Flux's components are applied": {web.with(files{"flux.yaml": flux("a", "./apps", "components: [../root]"), "root/kustomization.yaml": "kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\n" + rootPatch}),
			[]string{"P1 host-namespace root/kustomization.yaml: value: true"}},
		"a patch that Flux cannot apply is blamed, and not the overlay": {
			overlay.with(web).with(files{"flux.yaml": flux("a", "./apps", "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: gone}}'}]")}),
			[]string{"P0 kustomize-build flux.yaml: path: ./apps"}},
		"a broken overlay is one finding": {overlay.with(web).with(files{"flux.yaml": flux("a", "./apps", ""), "apps/kustomization.yaml": "resources: [web.yaml, gone.yaml]"}),
			[]string{"P0 missing-file apps/kustomization.yaml: resources: [web.yaml, gone.yaml]"}},
		"what a source ignores is not deployed": {files: web.with(files{"flux.yaml": flux("a", "./apps", "targetNamespace: shop"), "apps/old/web.yaml": web["apps/web.yaml"], ".sourceignore": "old/"})},
		"another repository's path is not missed here": {web.with(files{"flux.yaml": source("https://git.example/other", "") + fromOther(flux("a", "./deploy", ""))}),
			[]string{"P2 not-reviewed flux.yaml: path: ./deploy"}},
		"nor is one at a tag": {web.with(files{"flux.yaml": source(ownURL, ", ref: {tag: stable}") + fromOther(flux("a", "./apps", rootPatch))}), []string{"P2 not-reviewed flux.yaml: path: ./apps"}},
		"dependencies that wait for each other": {web.with(files{"a.yaml": flux("a", "./apps", "dependsOn: [{name: b}]"), "b.yaml": flux("b", "./apps", "dependsOn: [{name: a}]")}),
			[]string{"P1 missing-dependency a.yaml: dependsOn: [{name: b}]", "P1 missing-dependency b.yaml: dependsOn: [{name: a}]"}},
		"a dependency that only another cluster has": {web.with(files{"a/sync.yaml": flux("flux-system", "./a", ""), "a/web.yaml": flux("web", "./apps", "dependsOn: [{name: db}]"),
			"b/sync.yaml": flux("flux-system", "./b", ""), "b/db.yaml": flux("db", "./apps", "")}), []string{"P2 missing-dependency a/web.yaml: dependsOn: [{name: db}]"}},

		"an overlay that no cluster deploys would get the clusters' defaults": {files: files{
			"a/sync.yaml":  flux("flux-system", "./a", "patches: [{target: {kind: HelmRelease}, patch: '- {op: add, path: /spec/interval, value: 1m}'}]"),
			"spare/a.yaml": strings.Replace(helmRelease(""), "  interval: 10m\n", "", 1)}.with(shop())},
		"Flux Operator adds kinds to alert on": {files: files{"a.yaml": object("notification.toolkit.fluxcd.io/v1beta3", "Alert", "a", "spec: {providerRef: {name: a}, eventSources: [{kind: FluxInstance, name: flux}]}")}},

		"a release is blamed for its values":         {shop().with(files{"a.yaml": helmRelease("values:\n  root: true")}), []string{"P0 privileged-container a.yaml: root: true"}},
		"a default that it overrides is not shipped": {files: shop().with(files{"shop/values.yaml": "root: true", "a.yaml": helmRelease("values: {root: false}")})},
		"its values come from a generator's file": {shop().with(files{"prod/a.yaml": helmRelease("valuesFrom: [{kind: ConfigMap, name: shop}]"), "prod/mine.yaml": "root: true",
			"prod/kustomization.yaml": "resources: [a.yaml]\nconfigMapGenerator: [{name: shop, files: [values.yaml=mine.yaml], options: {disableNameSuffixHash: true}}]"}),
			[]string{"P0 privileged-container prod/mine.yaml: root: true"}},
		"or from a ConfigMap's text": {shop().with(files{"a.yaml": helmRelease("valuesFrom: [{kind: ConfigMap, name: shop}]"), "b.yaml": object("v1", "ConfigMap", "shop", "data:\n  values.yaml: |\n    a: b\n    root: true")}),
			[]string{"P0 privileged-container b.yaml: root: true"}},
		"a Secret's values are listed as left out": {shop().with(files{"a.yaml": helmRelease("valuesFrom: [{kind: Secret, name: shop}]\nvalues: {root: true}")}),
			[]string{"P0 privileged-container a.yaml: values: {root: true}", "P2 not-reviewed a.yaml: chart: {spec: {chart: ./shop, sourceRef: {kind: GitRepository, name: flux-system}}}"}},
		"a post-renderer has the last word": {files: shop().with(files{"a.yaml": helmRelease("values: {root: true}\npostRenderers:\n- kustomize:\n    patches:\n" +
			"    - {target: {kind: Deployment}, patch: '- {op: remove, path: /spec/template/spec/containers/0/securityContext}'}")})},
		"a release that lacks a required value fails": {chart(`{{ required "give a host" .Values.host }}`).with(files{"a.yaml": helmRelease("")}),
			[]string{"P2 not-reviewed shop/templates/web.yaml: {{ required \"give a host\" .Values.host }}", "P0 chart-render a.yaml: chart: {spec: {chart: ./shop, sourceRef: {kind: GitRepository, name: flux-system}}}"}},

		"Argo CD's parameters win": {shop().with(files{"a.yaml": application("path: shop\nhelm:\n  valuesObject: {root: false}\n  parameters:\n  - name: root\n    value: 'true'")}),
			[]string{"P0 privileged-container a.yaml: value: 'true'"}},
		"a file in the chart may name the values": {shop().with(files{"a.yaml": application("path: shop"), "shop/.argocd-source.yaml": "helm: {valueFiles: [gone.yaml]}"}),
			[]string{"P1 missing-values a.yaml: path: shop"}},
		"a values file may be optional": {files: shop().with(files{"a.yaml": application("path: shop\nhelm: {valueFiles: [gone.yaml], ignoreMissingValueFiles: true}")})},
		"its images are applied": {overlay.with(files{"a.yaml": application("path: apps\nkustomize:\n  images:\n  - registry.example/web:latest")}),
			[]string{"P1 mutable-tag a.yaml: - registry.example/web:latest"}},
		"a misspelt path": {files{"apps/web/web.yaml": web["apps/web.yaml"], "a.yaml": application("path: apps/wbe")}, []string{"P1 missing-path a.yaml: path: apps/wbe"}},
		"a remote chart's values file is here": {files{"values/prod.yaml": "a: b", "a.yaml": strings.Replace(application(""), "  source:\n    repoURL: "+ownURL,
			"  sources:\n  - {repoURL: '"+ownURL+"', ref: values}\n  - repoURL: https://charts.example\n    chart: shop\n    targetRevision: 1.0.0\n    helm: {valueFiles: [$values/values/prd.yaml]}", 1)},
			[]string{"P2 not-reviewed a.yaml: chart: shop", "P1 missing-values a.yaml: helm: {valueFiles: [$values/values/prd.yaml]}"}},
		"a plugin may make what is missing": {files{"apps/kustomization.yaml": "resources: [made.yaml]", "a.yaml": application("path: apps\nplugin: {name: make}")},
			[]string{"P2 not-reviewed a.yaml: plugin: {name: make}"}},
		"a chart makes Applications": {shop().with(files{"root/Chart.yaml": "{apiVersion: v2, name: root, version: 1.0.0}", "root/templates/a.yaml": application("path: shop\nhelm:\n  valuesObject:\n    root: true")}),
			[]string{"P0 privileged-container root/templates/a.yaml: root: true"}},
		"a list generator": {shop().with(files{"shop/dev.yaml": "root: true", "a.yaml": applicationSet("list: {elements: [{env: dev}, {env: prod}]}", "path: shop\nhelm: {valueFiles: ['{{env}}.yaml']}")}),
			[]string{"P0 privileged-container shop/dev.yaml: root: true", "P1 missing-values a.yaml: helm: {valueFiles: ['{{env}}.yaml']}"}},
		"a generator of folders": {files{"envs/dev/kustomization.yaml": "resources: [../../apps]",
			"a.yaml": applicationSet("git: {repoURL: '"+ownURL+"', revision: HEAD, directories: [{path: 'envs/*'}]}", "path: '{{path}}'\nkustomize: {images: ['registry.example/web:main']}")}.with(overlay),
			[]string{"P1 mutable-tag a.yaml: kustomize: {images: ['registry.example/web:main']}"}},
		"a generator that asks a forge": {files{"a.yaml": applicationSet("pullRequest: {github: {owner: shop, repo: web}}", "path: apps")},
			[]string{"P2 not-reviewed a.yaml: - pullRequest: {github: {owner: shop, repo: web}}"}},

		"an included overlay shows what the other overrides": {overlays().with(files{"prod/kustomization.yaml": "resources: [../base]\nimages:\n- {name: registry.example/web, newTag: latest}",
			"dr/kustomization.yaml": "resources: [../prod]\nimages: [{name: registry.example/web, newTag: 1.0.0}]"}),
			[]string{"P1 mutable-tag prod/kustomization.yaml: - {name: registry.example/web, newTag: latest}"}},
		"an operation on a remote base is judged": {files{"kustomization.yaml": "resources: ['https://git.example/base?ref=v1']\n" + rootPatch},
			[]string{"P1 host-namespace kustomization.yaml: value: true", "P2 not-reviewed kustomization.yaml: resources: ['https://git.example/base?ref=v1']"}},
		"a patch's directives are no fields": {files{"kustomization.yaml": "resources: ['https://git.example/base?ref=v1']\npatches: [{path: a.yaml}]", "a.yaml": patchHead + "        $patch: delete\n"},
			[]string{"P2 not-reviewed kustomization.yaml: resources: ['https://git.example/base?ref=v1']"}},
		"a chart may render only with an environment's values": {files: chart(object("v1", "Namespace", "{{ .Values.a.b }}", "")).with(files{"shop/values-prod.yaml": "a: {b: shop}"})},
		"a chart's test values are no environment's":           {files: shop().with(files{"shop/ci/root-values.yaml": "root: true"})},

		"a submodule that is not checked out": {files{".gitmodules": "[submodule \"v\"]\n\tpath = vendor\n", "kustomization.yaml": "resources: [vendor/base]"},
			[]string{"P2 not-reviewed kustomization.yaml: resources: [vendor/base]"}},
		"a file that a build step makes": {files{".gitignore": "made/\n", "kustomization.yaml": "resources: [made/a.yaml]"}, []string{"P2 not-reviewed kustomization.yaml: resources: [made/a.yaml]"}},
		"a chart for an older cluster": {shop().with(files{"shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\nkubeVersion: <1.30.0"}),
			[]string{"P2 not-reviewed shop/Chart.yaml: apiVersion: v2"}},
		"a schema that waits for values": {shop().with(files{"shop/values.schema.json": `{"required": ["host"]}`}), []string{"P2 not-reviewed shop/Chart.yaml: apiVersion: v2"}},
		"a schema that the defaults break": {shop().with(files{"shop/values.schema.json": `{"properties": {"root": {"type": "string"}}}`}),
			[]string{"P0 chart-render shop/Chart.yaml: apiVersion: v2"}},
		"a template that asks the cluster": {chart(`{{ (lookup "v1" "Secret" "a" "b").data.c }}`), []string{`P2 not-reviewed shop/templates/web.yaml: {{ (lookup "v1" "Secret" "a" "b").data.c }}`}},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			expect(t, notable(run(t, nil, c.files, review.Options{}), c.files), c.want...)
		})
	}
}

// Any field of an engine's object may hold anything, and its file may be saved in any way.
func TestEnginesObjectsMayBeMalformed(t *testing.T) {
	t.Parallel()
	around := shop().with(files{"apps/web.yaml": deployment("replicas: ${A}", "", "")})
	for _, text := range []string{
		flux("a", "./apps", "dependsOn:\n- name: b\npatches:\n- patch: a\n  target:\n    kind: A\nimages:\n- name: a\ncomponents:\n- a\npostBuild:\n  substitute:\n    A: b\n  substituteFrom:\n  - kind: ConfigMap"),
		helmRelease("values:\n  root: true\nvaluesFrom:\n- kind: ConfigMap\n  name: a\npostRenderers:\n- kustomize:\n    images:\n    - name: a"),
		application("path: shop\nhelm:\n  values: a\n  valueFiles:\n  - a\n  parameters:\n  - name: a\nkustomize:\n  images:\n  - a"),
		applicationSet("matrix:\n      generators:\n      - list:\n          elements:\n          - env: a\n      - git:\n          directories:\n          - path: '*'", "path: '{{path}}'"),
	} {
		want := run(t, nil, around.with(files{"a.yaml": text}), review.Options{})
		if got := run(t, nil, around.with(files{"a.yaml": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") + "---\r\n"}), review.Options{}); !slices.Equal(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
		lines := strings.Split(text, "\n")
		for i, line := range lines[2:] {
			key, _, _ := strings.Cut(line, ":")
			end := i + 3
			for depth := len(key) - len(strings.TrimLeft(key, " -")); end < len(lines) && len(lines[end])-len(strings.TrimLeft(lines[end], " -")) > depth; {
				end++
			}
			for _, value := range []string{"null", "7", "[null, 7, []]", "{a: {}}"} {
				changed := strings.Join(slices.Concat(lines[:i+2], []string{key + ": " + value}, lines[end:]), "\n")
				if len(run(t, nil, around.with(files{"a.yaml": changed}), review.Options{})) == 0 {
					t.Errorf("no finding in:\n%s", changed)
				}
			}
		}
	}
}

func TestRemotesSayWhichRepositoryThisIs(t *testing.T) {
	repository := files{"a.yaml": application("path: gone")}
	home := world.Home{Addresses: func() []string { return []string{ownURL} }}
	expect(t, notable(run(t, nil, repository, review.Options{Home: home}), repository), "P1 missing-path a.yaml: path: gone")
	expect(t, notable(run(t, nil, repository, review.Options{}), repository), "P2 not-reviewed a.yaml: path: gone")
}

func TestRemoteCharts(t *testing.T) {
	server := charttest.NewServer(t)
	address := strings.TrimSuffix(server.Publish(t, "shop", "1.0.0", map[string]string{"templates/web.yaml": shop()["shop/templates/web.yaml"], "values.yaml": "root: false"}), "/shop")
	release := func(version string) files {
		return files{"a.yaml": object("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", "spec: {url: '"+address+"'}\n---") +
			object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", "spec:\n  interval: 1m\n  chart:\n    spec:\n      chart: shop\n      version: "+version+
				"\n      sourceRef: {kind: HelmRepository, name: charts}\n  values:\n    root: true")}
	}
	parent := files{"Chart.yaml": "apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: [{name: shop, version: 1.0.0, repository: '" + address + "'}]", "values-prod.yaml": "shop:\n  root: true"}
	pushed := server.Push(t, "shop", "1.0.0", map[string]string{"templates/web.yaml": shop()["shop/templates/web.yaml"], "values.yaml": "root: false"})
	byReference := files{"a.yaml": object("source.toolkit.fluxcd.io/v1", "OCIRepository", "shop", "spec: {interval: 1m, url: '"+pushed+"', ref: {tag: 1.0.0}}\n---") +
		object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", "spec:\n  interval: 1m\n  chartRef: {kind: OCIRepository, name: shop}\n  values:\n    root: true")}
	inRegistry := files{"a.yaml": strings.Replace(release("1.x")["a.yaml"], "url: '"+address, "type: oci, url: '"+strings.TrimSuffix(pushed, "/shop"), 1)}
	for why, c := range map[string]struct {
		files      files
		host, want string
	}{
		"an OCIRepository holds the chart": {byReference, "127.0.0.1", "privileged-container a.yaml:15"},
		"a HelmRepository is a registry":   {inRegistry, "127.0.0.1", "privileged-container a.yaml:19"},
		"a release is rendered":            {release("1.x"), "127.0.0.1", "privileged-container a.yaml:19"},
		"another host is not asked":        {release("1.x"), "charts.example", "not-reviewed a.yaml:15"},
		"a version is not there":           {release("2.0.0"), "127.0.0.1", "missing-path a.yaml:15"},
		"a dependency is fetched":          {parent, "127.0.0.1", "privileged-container Chart.yaml:1"},
	} {
		findings := run(t, nil, c.files, review.Options{Remotes: fetch.NewRemotes(http.DefaultClient, []string{c.host}, true)})
		if !slices.ContainsFunc(findings, func(f review.Finding) bool { return fmt.Sprintf("%s %s:%d", f.Check, f.File, f.Line) == c.want }) {
			t.Errorf("%s: no %s in %v", why, c.want, notable(findings, c.files))
		}
	}
}

func TestRemoteFolders(t *testing.T) {
	url := gittest.NewServer(t).Repo(t, "platform", shop().with(files{
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": deployment("", "hostPID: true", ""), "plain/web.yaml": deployment("", "hostPID: true", ""), "shop/values.yaml": "root: true",
	})).URL
	from := func(path string) files {
		return files{"a.yaml": object("source.toolkit.fluxcd.io/v1", "GitRepository", "other", "spec: {interval: 1m, url: '"+url+"', ref: {branch: main}}\n---") +
			strings.Replace(flux("a", path, ""), "name: flux-system}", "name: other}", 1)}
	}
	entry := "- " + url + "//base?ref=main"
	for why, c := range map[string]struct {
		files files
		want  []string
	}{
		"a base is blamed at its entry, and a patch at its line": {
			files{"kustomization.yaml": "resources:\n" + entry + "\npatches: [{path: a.yaml}]", "a.yaml": patchHead + "        securityContext: {privileged: true}"},
			[]string{"P0 privileged-container a.yaml: securityContext: {privileged: true}", "P1 host-namespace kustomization.yaml: " + entry, "P1 unpinned-remote kustomization.yaml: " + entry}},
		"Flux deploys another repository": {from("./plain"), []string{"P1 host-namespace a.yaml: path: ./plain"}},
		"which lacks the path":            {from("./gone"), []string{"P1 missing-path a.yaml: path: ./gone"}},
		"Argo CD finds a chart there":     {files{"a.yaml": strings.Replace(application("path: shop"), ownURL, url, 1)}, []string{"P0 privileged-container a.yaml: path: shop"}},
	} {
		t.Run(why, func(t *testing.T) {
			expect(t, notable(run(t, nil, c.files, review.Options{Remotes: fetch.NewRemotes(http.DefaultClient, []string{"127.0.0.1"}, true)}), c.files), c.want...)
		})
	}
}
