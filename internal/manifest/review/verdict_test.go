package review_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
)

// kept returns a file or a folder of testdata/cases as a repository.
func kept(t *testing.T, name string) files {
	t.Helper()
	cases, repository := os.DirFS("testdata/cases"), files{}
	err := fs.WalkDir(cases, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(cases, file)
		repository[strings.TrimPrefix(file, name+"/")] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return repository
}

func TestKeptCases(t *testing.T) {
	for name, want := range map[string][]string{
		"server-refuses/custom-resource-typo.yaml":         {"P1 unknown-field partitons: 3"},
		"server-refuses/enum-case-pull-policy.yaml":        {"P1 invalid-value imagePullPolicy: always"},
		"server-refuses/env-value-and-valuefrom.yaml":      {"P1 invalid-value valueFrom:"},
		"server-refuses/ingress-no-pathtype.yaml":          {"P1 missing-field - path: /"},
		"server-refuses/port-name-too-long.yaml":           {"P1 invalid-value - name: prometheus-metrics"},
		"server-refuses/probe-two-handlers.yaml":           {"P1 invalid-value tcpSocket: {port: 8080}"},
		"server-refuses/pvc-no-access-mode.yaml":           {"P1 missing-field spec:"},
		"server-refuses/quoted-target-port.yaml":           {`P1 invalid-value targetPort: "8080"`},
		"server-refuses/service-type-case.yaml":            {"P1 invalid-value type: Loadbalancer"},
		"server-refuses/toleration-exists-with-value.yaml": {"P1 invalid-value - {key: pool, operator: Exists, value: batch, effect: NoSchedule}"},
		"secret-harmless-keys":                             {"P0 secret-literal literals: [DB_HOST=db, DB_PORT=5432, DB_USER=shop, DB_PASSWORD=tulip-anvil-7]"},
		"image-double-tag.yaml":                            {"P1 invalid-image image: registry.example/web:1.4.0:1.5.0"},
		"test-fixture":                                     nil,
		"config-yml":                                       nil,
	} {
		t.Run(name, func(t *testing.T) {
			repository := kept(t, name)
			expect(t, placeless(brief(run(t, nil, repository, review.Options{}), review.P1, repository)), want...)
		})
	}
	if found := run(t, nil, kept(t, "servicemonitor-matches-nothing.yaml"), review.Options{}); len(of(found, "monitor-without-target")) != 1 {
		t.Errorf("a ServiceMonitor that matches nothing gives %+v", found)
	}
}

// placeless takes the files' names out of what brief returns.
func placeless(lines []string) []string {
	for i, line := range lines {
		words := strings.SplitN(line, " ", 4)
		lines[i] = words[0] + " " + words[1] + " " + words[3]
	}
	return lines
}

const queues = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - {rule: self.least <= self.most, message: must not be above most, fieldPath: .least}
            properties:
              least: {type: integer}
              most: {type: integer, default: 3}
`

func TestVerdicts(t *testing.T) {
	queue := object("shop.example/v1", "Queue", "orders", "spec:\n  least: 4")
	refused := []string{"P1 invalid-value least: 4"}
	flux := func(apiVersion, spec string) files {
		return files{"a.yaml": object(apiVersion, "HelmRepository", "charts", "spec:\n  url: https://charts.example\n  "+spec)}
	}
	one := func(apiVersion, kind, rest string) files { return files{"a.yaml": object(apiVersion, kind, "a", rest)} }
	namespace := object("v1", "Namespace", "($namespace)", "")
	// routed gives each of a queue's routes, of which there may be any, a field with a schema.
	routed := func(schema, value string) files {
		return files{
			"crd.yaml": queues + "              routes: {type: array, items: {type: object, additionalProperties: {type: object, properties: {to: " + schema + "}}}}\n",
			"a.yaml":   object("shop.example/v1", "Queue", "orders", "spec:\n  least: 1\n  routes:\n  - eu:\n      "+value),
		}
	}
	for why, c := range map[string]struct {
		files   files
		options review.Options
		want    []string
	}{
		"a default deep in a schema is given": {files: routed("{type: object, default: {}, required: [host], properties: {host: {type: string}}}", "{}"), want: []string{"P1 missing-field - eu:"}},
		"a set deep in a schema is checked":   {files: routed("{type: array, x-kubernetes-list-type: set, items: {type: string}}", "to: [a, a]"), want: []string{"P1 invalid-value to: [a, a]"}},
		"an embedded object is checked": {
			files: routed("{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}", "to: {apiVersion: v1}"), want: []string{"P1 missing-field to: {apiVersion: v1}"}},
		"a null deep in an object is dropped": {files: routed("{type: string}", "to: null")},
		"each copy of a file has its finding": {files: files{"crd.yaml": queues, "dev/a.yaml": queue, "prod/a.yaml": queue}, want: slices.Repeat(refused, 2)},
		"a CEL rule sees the defaults":        {files: files{"crd.yaml": queues, "a.yaml": queue}, want: refused},
		"a kind with no definition passes":    {files: files{"a.yaml": queue}},
		"a definition is in a chart's crds":   {files: chart(queue).with(files{"shop/crds/crd.yaml": queues}), want: refused},
		"a definition is a chart's template": {
			files: chart("{{ if true }}\n" + queues + "{{ end }}").with(files{"a.yaml": queue}), want: refused},
		"a definition is in an overlay": {files: files{"kustomization.yaml": "resources: [crd.yaml, a.yaml]", "crd.yaml": queues, "a.yaml": queue}, want: refused},
		"a definition is elsewhere in the repository": {files: files{"infra/crd.yaml": queues, "apps/a.yaml": queue},
			options: review.Options{Paths: []string{"apps"}, Repository: func() []string { return []string{"apps/a.yaml", "infra/crd.yaml"} }}, want: refused},
		"a definition is in a folder that the settings name": {
			files: files{".sluice.yaml": "review: {crds: [schemas], ignore: [schemas/]}", "schemas/crd.yaml": queues, "a.yaml": queue}, want: refused},
		"clusters may have different definitions": {
			files: files{"dev/crd.yaml": queues, "prod/crd.yaml": strings.Replace(queues, "default: 3", "default: 5", 1), "a.yaml": queue}},
		"a definition is checked too": {files: files{"crd.yaml": strings.Replace(queues, "scope: Namespaced", "scope: namespaced", 1)}, want: []string{"P1 invalid-value scope: namespaced"}},
		"a version that the definition lacks": {
			files: files{"crd.yaml": queues, "a.yaml": strings.Replace(queue, "/v1", "/v2", 1)}, want: []string{"P1 unknown-kind apiVersion: shop.example/v2"}},
		"Flux's fields are known":             {files: flux("source.toolkit.fluxcd.io/v1", "intervall: 1m"), want: []string{"P1 unknown-field intervall: 1m"}},
		"Flux's values are known":             {files: flux("source.toolkit.fluxcd.io/v1", "interval: 1 minute"), want: []string{"P1 invalid-value interval: 1 minute"}},
		"a release needs a chart":             {files: one("helm.toolkit.fluxcd.io/v2", "HelmRelease", "spec: {interval: 1m}"), want: []string{"P1 missing-field spec: {interval: 1m}"}},
		"Flux fills variables in":             {files: flux("source.toolkit.fluxcd.io/v1", "interval: ${INTERVAL}")},
		"an older Flux has its betas":         {files: flux("source.toolkit.fluxcd.io/v1beta2", "interval: 1m")},
		"no Flux has this version":            {files: flux("source.toolkit.fluxcd.io/v2", "interval: 1m"), want: []string{"P1 unknown-kind apiVersion: source.toolkit.fluxcd.io/v2"}},
		"Argo CD's fields are known":          {files: one("argoproj.io/v1alpha1", "AppProject", "spec:\n  sourceRepos: '*'"), want: []string{"P1 wrong-type sourceRepos: '*'"}},
		"Argo CD has no v1":                   {files: one("argoproj.io/v1", "Application", "spec: {}"), want: []string{"P1 unknown-kind apiVersion: argoproj.io/v1"}},
		"a group is misspelt":                 {files: one("networking.k8s.oi/v1", "Ingress", "spec: {}"), want: []string{"P1 unknown-kind apiVersion: networking.k8s.oi/v1"}},
		"another group may reuse a kind":      {files: one("serving.knative.dev/v1", "Service", "spec: {}")},
		"so may another tool":                 {files: one("openslo/v1", "Service", "spec: {}")},
		"a defined kind is misspelt":          {files: files{"crd.yaml": queues, "a.yaml": strings.Replace(queue, "Queue", "Queu", 1)}, want: []string{"P1 unknown-kind kind: Queu"}},
		"a defined group is misspelt":         {files: files{"crd.yaml": queues, "a.yaml": strings.Replace(queue, "shop.", "shp.", 1)}, want: []string{"P1 unknown-kind apiVersion: shp.example/v1"}},
		"a level of Pod Security is misspelt": {files: one("v1", "Namespace", "  labels:\n    pod-security.kubernetes.io/enforce: Baseline"), want: []string{"P1 invalid-value pod-security.kubernetes.io/enforce: Baseline"}},
		"the server words a DaemonSet's missing selector as a mismatch": {
			files: files{"a.yaml": strings.NewReplacer("Deployment", "DaemonSet", "  selector: {matchLabels: {app: web}}\n", "").Replace(deployment("", "", ""))}, want: []string{"P1 missing-field spec:"}},
		"a Pod need not name its account": {files: one("v1", "Pod", "spec: {containers: [{name: a, image: 'a:1'}]}")},
		"Flux merges a part": {files: one("apps/v1", "Deployment",
			"  annotations: {kustomize.toolkit.fluxcd.io/ssa: Merge}\nspec: {template: {spec: {containers: [{name: a, args: [b]}]}}}")},
		"Argo CD applies a part, whose values still count": {want: []string{"P1 invalid-value replicas: -1"},
			files: one("apps/v1", "Deployment", "  annotations: {argocd.argoproj.io/sync-options: 'ServerSideApply=true,Validate=false'}\nspec:\n  replicas: -1")},
		"the Vault plugin reads a path":   {files: one("v1", "Secret", "data: {password: '<path:kv/data/db#password>'}")},
		"the Vault plugin reads a key":    {files: one("v1", "Service", "  annotations: {avp.kubernetes.io/path: kv/data/db}\nspec: {ports: [{port: <port>}], type: <type>}")},
		"nothing fills a bracket in":      {files: one("v1", "Service", "spec:\n  ports:\n  - port: <port>"), want: []string{"P1 wrong-type - port: <port>"}},
		"a fixture is passed over":        {files: files{"tests/a/chainsaw-test.yaml": "{}", "tests/a/ns.yaml": namespace, "pkg/testdata/ns.yaml": namespace}},
		"a fixture that is named is read": {files: files{"testdata/ns.yaml": namespace}, options: review.Options{Paths: []string{"testdata"}}, want: []string{"P1 invalid-name name: ($namespace)"}},
		"test is an environment":          {files: files{"test/ns.yaml": namespace}, want: []string{"P1 invalid-name name: ($namespace)"}},
	} {
		t.Run(why, func(t *testing.T) {
			expect(t, placeless(brief(run(t, nil, c.files, c.options), review.P1, c.files)), c.want...)
		})
	}
}

func TestABaselineFromBeforeTheVerdictStillHolds(t *testing.T) {
	repository := kept(t, "baseline")
	known, err := report.ReadBaseline([]byte(repository["baseline.json"]))
	if err != nil {
		t.Fatal(err)
	}
	found := run(t, nil, repository, review.Options{})
	for _, check := range checks.Refusals {
		if len(of(found, check)) == 0 && check != "invalid-value" {
			t.Errorf("nothing is refused as %s", check)
		}
	}
	expect(t, brief(review.Subtract(found, known, func(string) bool { return true }), review.P1, repository))
}
