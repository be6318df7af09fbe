package change_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

// withLoopback lets the services fetch charts from the test's servers.
func withLoopback(t *testing.T, services change.Services) change.Services {
	t.Helper()
	var err error
	services.Remotes, err = change.NewRemotes([]string{"127.0.0.1"}, outbound.Policy{Loopback: true}, true)
	ok(t, err)
	return services
}

// promoteCharts writes charts and images to the first environment of a route. An error starts with its reason.
func promoteCharts(t *testing.T, services change.Services, references string, route ...*v1alpha1.Plan) (*v1alpha1.EditProof, error) {
	t.Helper()
	c := &change.Change{Environment: services.Environment(&v1alpha1.Pipeline{}, route[0])}
	c.Bundle, c.Trailers.Identity = &v1alpha1.Bundle{}, []git.Trailer{{Key: "Release", Value: c.Path() + " " + references}}
	for text := range strings.FieldsSeq(references) {
		if strings.Contains(text, "://") {
			c.Charts = append(c.Charts, chart.Split(text))
		} else {
			c.Images = append(c.Images, image.Split(text))
		}
	}
	_, err := c.Open(t.Context(), 0)
	ok(t, err)
	if _, _, err = c.Edit(t.Context(), change.SetImages(route[0].Environment.Update.Strategy)); err == nil {
		err = c.Commit(t.Context(), change.Needs{Apart: route[1:], Route: route})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", halt.Classify(err).Reason, err)
	}
	_, err = c.Land(t.Context(), nil, false)
	return c.Proof, err
}

func TestWhatAChartReleaseWrites(t *testing.T) {
	t.Parallel()
	server := charttest.NewServer(t)
	var inRegistry string
	for version, template := range map[string]string{
		"1.0.0": runs("web", usual), "1.1.0": runs("web", usual), "1.2.0+7": runs("web", usual),
		"2.0.0": runs("web", "R/shop:{{ .Values.build }}"), "3.0.0": "# {{ required `a license` .Values.license }}\n",
	} {
		files := map[string]string{"templates/all.yaml": spellOut.Replace(template), "values.yaml": spellOut.Replace("build: 1.0.0\nimage: {repository: R/shop, tag: 1.0.0}\n")}
		server.Publish(t, "shop", version, files)
		inRegistry = server.Push(t, "shop", version, files)
	}
	server.Publish(t, "cache", "1.0.0", nil)

	// WEB is the chart repository, and OCI the registry with no scheme.
	source := func(kind, spec string) string {
		return "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: " + kind + "\nmetadata: {name: charts}\nspec:\n  " + spec + "\n"
	}
	index := source("HelmRepository", "url: WEB")
	release := func(name, chart, version string) string {
		return custom("HelmRelease "+name, "spec:\n  chart:\n    spec:\n      chart: "+chart+"\n      sourceRef: {kind: HelmRepository, name: charts}\n      "+version)
	}
	pinned := release("shop", "shop", "version: 1.0.0 # ours")
	renamed := func(text, source string) string { return strings.ReplaceAll(text, "name: charts", "name: "+source) }
	byRef := func(kind string) string {
		return custom("HelmRelease shop", "spec:\n  chartRef: {kind: "+kind+", name: charts}")
	}
	artifact := func(ref string) string {
		return byRef("OCIRepository") + source("OCIRepository", "url: oci://OCI/shop\n  ref:\n    "+ref)
	}
	application := func(sources string) string {
		return custom("Application shop", "spec:\n  destination: {namespace: shop}\n  "+sources)
	}
	plain := func(text string) app { return app{"{strategy: yaml}", map[string]string{"test/all.yaml": text}} }
	listed := "helmCharts:\n- name: shop\n  repo: WEB\n  version: 1.0.0\n"
	umbrella := app{"{strategy: helm}", map[string]string{
		"test/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n- name: shop\n  repository: WEB\n  version: 1.0.0\n", "test/values.yaml": "",
	}}
	two := plain(index + pinned + release("old", "shop", "version: 1.2.0+7"))
	variable := plain(index + release("shop", "shop", "version: ${SHOP}") + custom("ConfigMap versions", "data:\n  SHOP: 1.0.0"))

	// want has the lines that the last release adds, or a pattern for its error after "!". The release is WEB/shop@1.1.0 by default.
	rows := map[string]struct {
		app
		release, want string
	}{
		"a HelmRelease":                   {plain(index + pinned), "", "version: 1.1.0 # ours"},
		"saved on Windows":                {plain("\uFEFF" + strings.ReplaceAll(index+"---\n"+pinned, "\n", "\r\n")), "", "version: 1.1.0 # ours"},
		"a range":                         {plain(index + release("shop", "shop", "version: '>=1.0.0 <1.1.0'")), "", "version: '1.1.0'"},
		"no version":                      {plain(index + release("shop", "cache", "")), "WEB/cache@1.0.0", "version: 1.0.0"},
		"the version that it has":         {plain(index + pinned), "WEB/shop@1.0.0", ""},
		"beside a chart of that version":  {plain(index + release("cache", "cache", "version: 1.0.0") + pinned), "", "version: 1.1.0 # ours"},
		"installed twice":                 {plain(index + pinned + release("second", "shop", "version: 1.0.0")), "", "version: 1.1.0 # ours | version: 1.1.0"},
		"a HelmRepository of type oci":    {plain(source("HelmRepository", "type: oci\n  url: oci://OCI") + pinned), "oci://OCI/shop@1.1.0", "version: 1.1.0 # ours"},
		"a source that is not found":      {plain(renamed(pinned, "elsewhere")), "", "unproved version: 1.1.0 # ours"},
		"a HelmChart":                     {plain(index + byRef("HelmChart") + source("HelmChart", "chart: shop\n  version: 1.0.0\n  sourceRef: {kind: HelmRepository, name: charts}")), "", "version: 1.1.0"},
		"an OCIRepository's tag":          {plain(artifact("tag: 1.0.0")), "oci://OCI/shop@1.2.0+7", "tag: 1.2.0_7"},
		"an OCIRepository's range":        {plain(artifact("semver: 1.0.x")), "oci://OCI/shop@1.1.0", "semver: 1.1.0"},
		"a digest that hides the tag":     {plain(artifact("tag: 1.0.0\n    digest: '#A'")), "oci://OCI/shop@1.1.0", "tag: 1.1.0"},
		"a values file with a release":    {app{"{strategy: helm}", map[string]string{"test/values.yaml": renamed(pinned, "beside"), "test/source.yaml": renamed(index, "beside")}}, "", "version: 1.1.0 # ours"},
		"a version in the base":           {overlayOf(index+pinned, ""), "", `patches: | - patch: "- {op: add, path: /spec/chart/spec/version, value: 1.1.0}" | target: | kind: HelmRelease | name: shop`},
		"a tag in the base, twice":        {overlayOf(artifact("tag: 1.0.0"), ""), "oci://OCI/shop@1.1.0; oci://OCI/shop@1.2.0+7", `- patch: "- {op: add, path: /spec/ref, value: {tag: 1.2.0_7}}"`},
		"a chart in Git's dependency":     {plain(application("source: {repoURL: 'REPO', targetRevision: main, path: a-chart-in-Gits-dependency/test/chart}")).with("test/chart/Chart.yaml", umbrella.files["test/Chart.yaml"]), "", "version: 1.1.0"},
		"a patch in a file":               {overlayOf(index+pinned, "patches: [{path: patch.yaml}]\n").with("test/patch.yaml", custom("HelmRelease shop", "spec: {chart: {spec: {version: 1.0.0}}}")), "", "spec: {chart: {spec: {version: 1.1.0}}}"},
		"a patch in a block":              {overlayOf(index+pinned, "patches:\n- target: {kind: HelmRelease}\n  patch: |\n    - op: replace\n      path: /spec/chart/spec/version\n      value: 1.0.0\n"), "", "value: 1.1.0"},
		"an Application":                  {plain(application("source: {repoURL: 'WEB/', chart: shop, targetRevision: 1.0.0}")), "", "source: {repoURL: 'WEB/', chart: shop, targetRevision: 1.1.0}"},
		"one of an Application's two":     {plain(application("sources:\n  - {repoURL: 'REPO', ref: values, targetRevision: 1.0.0}\n  - {repoURL: 'OCI', chart: shop, targetRevision: 1.0.0}")), "oci://OCI/shop@1.1.0", "- {repoURL: 'OCI', chart: shop, targetRevision: 1.1.0}"},
		"helmCharts":                      {overlayOf("", listed), "", "version: 1.1.0"},
		"a dependency":                    {umbrella, "", "version: 1.1.0"},
		"an image by the new chart's key": {app{"{strategy: helm}", map[string]string{"test/values.yaml": index + pinned + "  values:\n    build: 1.0.0\n"}}, "WEB/shop@2.0.0 R/shop:5.0.0", "version: 2.0.0 # ours | build: 5.0.0"},
		"a chart that only prod pins":     {plain(runs("web", "R/shop:1.0.0")).with("prod/all.yaml", index+pinned), "WEB/shop@1.1.0 R/shop:2", `image: "R/shop:2"`},
		"a choice among versions":         {two.by("{strategy: yaml, edits: [{file: all.yaml, artifact: 'WEB/shop', match: 'version: (.*) # ours'}]}"), "", "version: 1.1.0 # ours"},
		"a variable's place":              {variable.by("{strategy: yaml, edits: [{file: all.yaml, artifact: 'WEB/shop', match: 'SHOP: (.*)'}]}"), "", "unproved SHOP: 1.1.0"},
		"a host that is not allowed":      {plain(source("HelmRepository", "url: https://charts.example") + pinned), "https://charts.example/shop@9.0.0", "unproved version: 9.0.0 # ours"},

		"a version that is not listed":  {plain(index + pinned), "WEB/shop@9.0.0", "!ChartNotFound: WEB/shop@9.0.0 does not exist.*it has"},
		"a tag that is not pushed":      {plain(artifact("tag: 1.0.0")), "oci://OCI/shop@9.0.0", "!ChartNotFound: oci://OCI/shop@9.0.0 does not exist"},
		"helmCharts that is not listed": {overlayOf("", listed), "WEB/shop@9.0.0", "!ChartNotFound"},
		"a dependency that is not":      {umbrella, "WEB/shop@9.0.0", "!ChartNotFound"},
		"the name at another address":   {plain(index + pinned), "oci://OCI/shop@1.1.0", "!ChartNotPinned: .*does not pin oci://OCI/shop; pinned are WEB/shop"},
		"a chart that nobody pins":      {plain(index + pinned), "WEB/shop@1.1.0 WEB/cache@1.0.0", "!ChartNotPinned: no environment on the release's route pins WEB/cache"},
		"an image that nobody uses":     {plain(index + pinned), "WEB/shop@1.1.0 R/wroker:2", "!ImageNotUsed: .*R/wroker"},
		"values that no longer do":      {plain(index + pinned), "WEB/shop@3.0.0", "!EditRefused: .*could no longer be rendered.*a license"},
		"several versions":              {two, "", "!EditRefused: .*several versions"},
		"a variable":                    {variable, "", "!EditRefused: .*a variable"},
		"helmCharts in the base":        {overlayOf("", "").with("base/kustomization.yaml", listed), "", "!EditRefused: .*no value of its own"},
		"a prod that includes test":     {overlayOf(index+pinned, "").with("prod/kustomization.yaml", "resources: [../test]\n"), "", "!EditRefused: .*WEB/shop in prod"},
		"a committed copy":              {umbrella.with("test/charts/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"), "", "!EditRefused: .*charts/shop"},
	}

	repo, services := newRepository(t, map[string]string{"README": ""})
	services = withLoopback(t, services)
	registry := strings.TrimSuffix(strings.TrimPrefix(inRegistry, "oci://"), "/shop")
	expand := func(text string) string {
		return spellOut.Replace(strings.NewReplacer("WEB", server.URL, "OCIRepository", "OCIRepository", "OCI", registry, "REPO", repo.URL).Replace(text))
	}
	folderOf := strings.NewReplacer(" ", "-", "'", "").Replace
	files := map[string]string{}
	for name, row := range rows {
		for file, text := range row.files {
			files[folderOf(name)+"/"+file] = expand(text)
		}
	}
	repo.Commit(t, "Add the rows", files)

	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			route := []*v1alpha1.Plan{planOf(repo.URL, folderOf(name), "test")}
			if row.files["prod/all.yaml"]+row.files["prod/kustomization.yaml"] != "" {
				route = append(route, planOf(repo.URL, folderOf(name), "prod"))
			}
			for _, plan := range route {
				ok(t, yaml.UnmarshalStrict([]byte(expand(row.update)), &plan.Environment.Update))
			}
			var got string
			for release := range strings.SplitSeq(expand(cmp.Or(row.release, "WEB/shop@1.1.0")), "; ") {
				got = added(t, repo, func() (*v1alpha1.EditProof, error) { return promoteCharts(t, services, release, route...) })
			}
			if want := expand(row.want); got != want && (!strings.HasPrefix(want, "!") || !regexp.MustCompile("(?s)^"+want).MatchString(got)) {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

// `helm dependency build` refuses a lock whose digest is not that of the dependencies.
func TestHelmAcceptsTheEditedLock(t *testing.T) {
	t.Parallel()
	host, dir := charttest.NewRegistry(t), t.TempDir()
	host.Publish(t, "cache", "1.0.0", nil)
	host.Publish(t, "shop", "1.0.0", nil)
	files := map[string]string{"test/values.yaml": "", "test/Chart.yaml": fmt.Sprintf(`apiVersion: v2
name: app
version: 1.0.0
dependencies:
- {name: cache, repository: %[1]q, version: ">=1.0.0", condition: cache.enabled}
- {name: shop, repository: %[1]q, version: ~1.0.0, alias: web, tags: [front]}
`, host.URL)}
	ok(t, os.WriteFile(filepath.Join(dir, chart.File), []byte(files["test/Chart.yaml"]), 0o600))
	charttest.Helm(t, "dependency", "update", "--plain-http", dir)
	lock, err := os.ReadFile(filepath.Join(dir, chart.LockFile))
	ok(t, err)
	files["test/Chart.lock"] = string(lock)
	host.Publish(t, "cache", "1.5.0", nil)
	address := host.Publish(t, "shop", "1.1.0", nil)

	repo, services := newRepository(t, files)
	plan := planOf(repo.URL, "", "test")
	plan.Environment.Update.Strategy = v1alpha1.UpdateHelm
	if proof, err := promoteCharts(t, withLoopback(t, services), address+"@1.1.0", plan); err != nil || !proof.Proved {
		t.Fatalf("got %+v, %v", proof, err)
	}
	dir = t.TempDir()
	for _, name := range []string{chart.File, chart.LockFile} {
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(repo.File(t, gittest.Branch, "test/"+name)), 0o600))
	}
	charttest.Helm(t, "dependency", "build", "--plain-http", dir)
	for _, archive := range []string{"shop-1.1.0.tgz", "cache-1.0.0.tgz"} {
		_, err := os.Stat(filepath.Join(dir, "charts", archive))
		ok(t, err)
	}
}
