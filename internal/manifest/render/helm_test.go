package render_test

import (
	"maps"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

func chartYAML(name string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n"
}

func TestHelmMatchesTheProgram(t *testing.T) {
	root := locate.Shared(t, "corpus/podinfo")
	anyOrder := cmpopts.SortSlices(func(a, b *unstructured.Unstructured) bool {
		return a.GetKind()+a.GetName() < b.GetKind()+b.GetName()
	})
	for _, values := range []string{"charts/podinfo/values.yaml", "charts/podinfo/values-prod.yaml"} {
		got, err := render.Helm(os.DirFS(root), render.Chart{Dir: "charts/podinfo", ValuesFiles: []string{values}, Release: "shop", Namespace: "prod"})
		if err != nil {
			t.Fatal(err)
		}
		want := printedBy(t, root, "helm", "template", "shop", "charts/podinfo", "--namespace=prod", "--values="+values, "--skip-tests", "--include-crds")
		if diff := cmp.Diff(want, got, anyOrder); diff != "" {
			t.Errorf("%s: %s", values, diff)
		}
	}
}

// To semver, a vendor's suffix makes a pre-release, which no plain range admits.
func TestHelmIgnoresAVendorsSuffix(t *testing.T) {
	repo := files{"c/Chart.yaml": chartYAML("c") + "kubeVersion: '>=1.30.0'", "c/templates/a.yaml": configMap("a")}
	objects, err := render.Helm(repo.fs(), render.Chart{Dir: "c", Capabilities: render.Capabilities{KubeVersion: "v1.34.1-eks-4f2a"}})
	outcome{names: "a"}.check(t, objects, err)
}

func TestHelm(t *testing.T) {
	const chart, template = "c/Chart.yaml", "c/templates/a.yaml"
	hook := func(name, events string) string {
		return configMap(name) + "  annotations: {helm.sh/hook: '" + events + "'}\n---\n"
	}
	subchart := func(repo files) files {
		repo["c/charts/s/Chart.yaml"], repo["c/charts/s/templates/s.yaml"] = chartYAML("s"), configMap(`{{ .Values.name | default "s" }}`)
		return repo
	}
	for name, c := range map[string]struct {
		files files
		want  outcome
	}{
		"later values win": {files{"c/values.yaml": "{a: x, b: x, c: x}", "1.yaml": "{b: one, c: one}", "2.yaml": utf16(t, "c: two"),
			template: configMap("{{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}")}, outcome{names: "x-one-two"}},
		"the release has defaults":     {files{template: configMap("{{ .Release.Name }}.{{ .Release.Namespace }}")}, outcome{names: "c.default"}},
		"crds first and no notes":      {files{"c/crds/z.yaml": configMap("z"), "c/templates/NOTES.txt": "Thanks: {{ 1 }}: bye"}, outcome{names: "z a"}},
		"only hooks that installs run": {files{template: hook("t", "test") + hook("d", "pre-delete") + hook("i", "test, pre-upgrade")}, outcome{names: "i"}},
		"ignored files":                {files{"c/.helmignore": "old/\r\n*.bak\r\n", "c/templates/a.bak": "{{", "c/templates/old/b.yaml": "{{"}, outcome{names: "a"}},
		"a trimmed document marker":    {files{template: configMap("a") + "---\n{{- if true }}{{ end -}}\n" + configMap("b")}, outcome{names: "a b"}},
		"versions as a cluster serves them": {files{template: configMap(`{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}-` +
			`{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}-{{ semverCompare ">=1.37" .Capabilities.KubeVersion.Version }}`)}, outcome{names: "true-false-true"}},
		"a subchart gets its values": {subchart(files{"1.yaml": "s: {name: given}"}), outcome{names: "given a"}},
		"a subchart is switched off": {subchart(files{chart: chartYAML("c") + "dependencies: [{name: s, version: 1.0.0, condition: s.enabled}]", "1.yaml": "s: {enabled: false}"}), outcome{names: "a"}},
		"a dependency in the repository": {files{chart: chartYAML("c") + "dependencies: [{name: s, version: 1.0.0, repository: 'file://../s'}]",
			"s/Chart.yaml": chartYAML("s"), "s/templates/s.yaml": configMap("s")}, outcome{names: "s a"}},
		"a dependency on itself":   {files{chart: chartYAML("c") + "dependencies: [{name: c, version: 1.0.0, repository: 'file://.'}]"}, outcome{err: "depends on itself"}},
		"a missing dependency":     {files{chart: chartYAML("c") + "dependencies: [{name: s, version: 1.0.0}]"}, outcome{err: "s is not in charts/"}},
		"values that fit":          {files{"c/values.schema.json": `{"required": ["tag"]}`, "1.yaml": "tag: x"}, outcome{names: "a"}},
		"values that do not fit":   {files{"c/values.schema.json": `{"properties": {"tag": {"$ref": "tag.json"}}}`, "c/tag.json": `{"type": "string"}`, "1.yaml": "tag: 1.10"}, outcome{err: "c/values.schema.json: the values do not fit: at '/tag'"}},
		"a subchart's schema":      {subchart(files{"c/charts/s/values.schema.json": `{"required": ["name"]}`}), outcome{err: "c/charts/s/values.schema.json"}},
		"broken values":            {files{"2.yaml": "a: b: c"}, outcome{err: "2.yaml: "}},
		"a HelmRelease as values":  {files{"1.yaml": "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}\n---\n" + configMap("b")}, outcome{err: "this Flux HelmRelease"}},
		"an Application as values": {files{"1.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application}"}, outcome{err: "this Argo CD Application"}},
		"a broken template":        {files{template: "{{ .Values.a.b }}"}, outcome{err: template}},
		"broken output":            {files{template: "a: b: c"}, outcome{err: template + ": yaml"}},
		"no environment":           {files{template: `{{ env "HOME" }}`}, outcome{err: `"env" not defined`}},
		"a library":                {files{chart: chartYAML("c") + "type: library"}, outcome{err: "library chart"}},
		"another Kubernetes":       {files{chart: chartYAML("c") + "kubeVersion: <1.20.0"}, outcome{err: "kubeVersion is <1.20.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := files{chart: chartYAML("c"), template: configMap("a"), "1.yaml": "", "2.yaml": ""}
			maps.Copy(repo, c.files)
			objects, err := render.Helm(repo.fs(), render.Chart{Dir: "c", ValuesFiles: []string{"1.yaml", "2.yaml"}})
			c.want.check(t, objects, err)
		})
	}
}
