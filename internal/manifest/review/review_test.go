package review_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/builtin"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const privileged = "securityContext:\n  privileged: true"

// brief returns "SEVERITY CHECK FILE: the text of the line" for the findings at a threshold or above.
func brief(findings []review.Finding, threshold review.Severity, repositories ...files) []string {
	var lines []string
	for _, f := range findings {
		for _, repository := range repositories {
			if text, ok := repository[f.File]; ok && f.Severity.AtLeast(threshold) {
				lines = append(lines, fmt.Sprintf("%s %s %s: %s", f.Severity, f.Check, f.File, strings.TrimSpace(strings.Split(text, "\n")[f.Line-1])))
				break
			}
		}
	}
	return lines
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n  %s\nwant:\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, rest)
}

const patchHead = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n      - name: app\n"

func overlays() files {
	return files{
		"base/kustomization.yaml": "resources: [web.yaml]\n",
		"base/web.yaml":           deployment("", "", ""),
		"dev/kustomization.yaml":  "namePrefix: dev-\nresources: [../base]\n",
		"prod/kustomization.yaml": "namePrefix: prod-\nresources: [../base]\n",
	}
}

func chart(template string) files {
	return files{"shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "shop/values.yaml": "root: false\n", "shop/templates/web.yaml": template}
}

func TestUrgentFindings(t *testing.T) {
	prod := func(more string) string { return overlays()["prod/kustomization.yaml"] + more }
	patched := overlays().with(files{
		"prod/kustomization.yaml": prod("patches: [{path: root.yaml}]"),
		"prod/root.yaml":          patchHead + "        securityContext:\n          privileged: true\n",
	})
	templated := strings.Replace(deployment("", "", "securityContext:\n  privileged: {{ .Values.root }}"), "name: app", "name: {{ .Chart.Name }}", 1)
	service := object("v1", "Service", "web", "spec:\n  selector: {app: web}\n  ports: [{port: 80}]")
	for why, c := range map[string]struct {
		files   files
		options review.Options
		want    []string
	}{
		"a fault in a base is one finding, not one an overlay": {
			files: overlays().with(files{"base/web.yaml": deployment("", "", privileged)}),
			want:  []string{"P0 privileged-container base/web.yaml: privileged: true"}},
		"a patch is blamed for what it sets, and is not taken for an object": {
			files: patched, want: []string{"P0 privileged-container prod/root.yaml: privileged: true"}},
		"a patch that is named alone is judged through its overlay": {
			files: patched.with(files{"base/web.yaml": deployment("", "hostPID: true", "")}), options: review.Options{Paths: []string{"prod/root.yaml"}},
			want: []string{"P0 privileged-container prod/root.yaml: privileged: true"}},
		"an inline JSON patch has lines of its own": {
			files: overlays().with(files{"prod/kustomization.yaml": prod("patches:\n- target: {kind: Deployment}\n  patch: |\n    - op: add\n      path: /spec/template/spec/containers/0/securityContext\n      value:\n        privileged: true\n")}),
			want:  []string{"P0 privileged-container prod/kustomization.yaml: privileged: true"}},
		"images is blamed for the tag that it sets": {
			files: overlays().with(files{"prod/kustomization.yaml": prod("images:\n- name: registry.example/web\n  newTag: latest\n")}),
			want:  []string{"P1 mutable-tag prod/kustomization.yaml: newTag: latest"}},
		"a base is judged as its overlays finish it": {
			files: overlays().with(files{"base/web.yaml": deployment("", "", "image: registry.example/web"), "dev/kustomization.yaml": "",
				"prod/kustomization.yaml": prod("images: [{name: registry.example/web, newTag: 1.0.0}]")})},
		"a broken base is one finding, and its objects are still checked": {
			files: overlays().with(files{"base/kustomization.yaml": "resources:\n- web.yaml\n- gone.yaml\n", "base/web.yaml": deployment("", "hostPID: true", "")}),
			want:  []string{"P1 host-namespace base/web.yaml: hostPID: true", "P0 missing-file base/kustomization.yaml: - gone.yaml"}},
		"overlays that include each other are reported, once": {
			files: files{"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"},
			want:  []string{"P0 kustomize-build b/kustomization.yaml: resources: [../a]"}},
		"a patch that is not in use is still not an object": {files: overlays().with(files{"prod/spare.yaml": patchHead})},
		"a template is blamed at its line, with the values given": {
			files: chart(templated).with(files{"root.yaml": "root: true"}), options: review.Options{Paths: []string{"shop"}, Values: []string{"root.yaml"}},
			want: []string{"P0 privileged-container shop/templates/web.yaml: privileged: {{ .Values.root }}"}},
		"a chart's own values are the default":        {files: chart(templated)},
		"a chart that waits for values is not bad":    {files: chart(`{{ required "give a host" .Values.host }}`)},
		"a password that a chart makes up is no leak": {files: chart(object("v1", "Secret", "db", "data: {password: {{ randAlphaNum 16 | b64enc | quote }}}"))},
		"a chart's default that everyone knows is no leak": {
			files: chart(object("v1", "Secret", "db", "data:\n  password: {{ .Values.password | b64enc }}")).with(files{"shop/values.yaml": "password: guest"})},
		"a password in a chart's values is one": {
			files: chart(object("v1", "Secret", "db", "data:\n  password: {{ .Values.password | b64enc }}")).with(files{"shop/values.yaml": "password: tulip-anvil-7"}),
			want:  []string{"P0 plaintext-secret shop/templates/web.yaml: password: {{ .Values.password | b64enc }}"}},
		"a chart sees the version of Kubernetes": {
			files: chart(`{{ if eq .Capabilities.KubeVersion.Minor "30" }}` + "\n" + deployment("", "hostPID: true", "") + "{{ end }}"), options: review.Options{KubeVersion: "1.30"},
			want: []string{"P1 host-namespace shop/templates/web.yaml: hostPID: true"}},
		"an API is fine until it is removed": {files: files{"a.yaml": object("policy/v1beta1", "PodDisruptionBudget", "web", "")}, options: review.Options{KubeVersion: "v1.24.3"}},
		"a bad file is reported, the others are checked, and its objects are not missed": {
			files: files{"a.yaml": "apiVersion: v1\nkind: [\n", "b.yaml": deployment("", "hostPID: true", ""), "c.yaml": strings.Replace(service, "app: web", "app: a", 1)},
			want:  []string{"P1 host-namespace b.yaml: hostPID: true", "P0 invalid-yaml a.yaml: kind: ["}},
		"other tools' files are not ours": {files: files{"ci.yaml": "on: [push", "package.json": "{", "kind.yaml": "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"}},
		"a template outside a chart is not taken for a bad manifest": {
			files: files{"a.yaml": deployment("replicas: {{ count }}", "", ""), "b.yaml": deployment("{{- if .big }}\nreplicas: 9\n{{- end }}", "", "")}},
		"files picked from a folder may refer to the others": {
			files:   files{"web.yaml": deployment("", "", ""), "api.yaml": strings.Replace(service, "app: web", "app: api", 1), "api-pods.yaml": "# Not read."},
			options: review.Options{Paths: []string{"web.yaml", "api.yaml"}}},
		"a Service alone may have its pods elsewhere": {files: files{"service.yaml": service}},
		"folders may hold alternatives":               {files: files{"dev/web.yaml": deployment("", "", ""), "prod/web.yaml": deployment("", "", "")}},
		"a Secret may come from elsewhere":            {files: files{"web.yaml": deployment("", "", "envFrom: [{secretRef: {name: db}}]"), "service.yaml": service}},
		"a placeholder takes its type later":          {files: files{"web.yaml": deployment("replicas: ${REPLICAS}", "", "env: [{name: API_KEY, value: API_KEY_VAL}]")}},
		"yes is true, as it is to kubectl": {
			files: files{"web.yaml": deployment("", "", "securityContext: {privileged: yes}")},
			want:  []string{"P0 privileged-container web.yaml: securityContext: {privileged: yes}"}},
		"a wrong type does not hide a privileged container": {
			files: files{"web.yaml": deployment("", "volumes: 3", "ports: 80\n"+privileged)},
			want:  []string{"P0 privileged-container web.yaml: privileged: true", "P1 wrong-type web.yaml: volumes: 3", "P1 wrong-type web.yaml: ports: 80"}},
		"the runtime's socket is the node": {
			files: files{"web.yaml": deployment("", "volumes:\n- name: docker\n  hostPath: {path: /var/run/docker.sock}", "")},
			want:  []string{"P0 host-path web.yaml: hostPath: {path: /var/run/docker.sock}"}},
		"what the enforced level refuses blocks": {
			files: files{"web.yaml": deployment("", "hostPID: true", "")}, options: review.Options{PodSecurity: "baseline"},
			want: []string{"P0 host-namespace web.yaml: hostPID: true"}},
		"a Namespace's label gives the level": {
			files: files{"ns.yaml": object("v1", "Namespace", "shop", "  labels: {pod-security.kubernetes.io/enforce: restricted}"),
				"web.yaml": strings.Replace(deployment("", "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}", "securityContext: {capabilities: {drop: [ALL]}}"), "name: web", "name: web\n  namespace: shop", 1)},
			want: []string{"P0 privilege-escalation web.yaml: securityContext: {capabilities: {drop: [ALL]}}"}},
		"a comment silences one finding: on its line, above it, or at the top of its document": {
			files: files{"web.yaml": "# sluice:ignore mutable-tag a nightly build\n" + deployment("",
				"hostPID: true # sluice:ignore host-namespace a profiler\n# sluice:ignore host-namespace a profiler\nhostIPC: true\nhostNetwork: true", "image: a.example/b:latest")},
			want: []string{"P1 host-namespace web.yaml: hostNetwork: true"}},
		"settings disable, reweigh and leave out": {
			files: files{".sluice.yaml": "review: {disable: [host-namespace], severity: {privileged-container: P1}, ignore: [vendor/]}",
				"web.yaml": deployment("", "hostPID: true", privileged), "vendor/web.yaml": deployment("", "", privileged)},
			want: []string{"P1 privileged-container web.yaml: privileged: true"}},
		"settings describe the cluster": {
			files: files{".sluice.yaml": "review: {podSecurity: baseline, kubeVersion: 1.20}", "web.yaml": deployment("", "hostPID: true", ""), "a.yaml": object("policy/v1beta1", "PodDisruptionBudget", "web", "")},
			want:  []string{"P0 host-namespace web.yaml: hostPID: true"}},
		"a custom check sees all of a definition, though its schema is not kept in memory": {
			files: files{"crd.yaml": "# Orders.\n---\n" + object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.b.example", "spec: {group: b.example, scope: Cluster, names: {kind: A, plural: a}, versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"),
				".sluice.yaml": `review: {checks: [{id: typed, message: give a type, expression: "object.spec.versions[0].schema.openAPIV3Schema.type == 'object'"}]}`}},
		"custom checks point at their field, and one that fails to evaluate has not passed": {
			files: files{"web.yaml": deployment("", "", ""), "service.yaml": service, ".sluice.yaml": `review:
  checks:
  - {id: registry, each: container, expression: "container.image.startsWith('ours.example/')", field: image, message: use ours, severity: P0}
  - {id: team, kinds: [Service], expression: "object.metadata.labels.team != ''", field: metadata.labels, message: name a team}
  - {id: named, expression: "has(object.metadata.name)", message: give a name}`},
			want: []string{"P1 team service.yaml: metadata:", "P0 registry web.yaml: image: registry.example/web:1.4.0"}},
	} {
		t.Run(why, func(t *testing.T) {
			expect(t, brief(run(t, nil, c.files, c.options), review.P1, c.files), c.want...)
		})
	}
}

func TestIntroduced(t *testing.T) {
	old := files{"web.yaml": deployment("", "", "image: registry.example/web:latest\n"+privileged), "ns.yaml": object("v1", "Namespace", "shop", "")}
	claims := overlays().with(files{"base/kustomization.yaml": "resources: [web.yaml, data.yaml]", "base/data.yaml": object("v1", "PersistentVolumeClaim", "data", "")})
	capable := func(names string) files {
		return files{"web.yaml": deployment("", "", "securityContext:\n  capabilities: {add: ["+names+"]}")}
	}
	for why, c := range map[string]struct {
		before, after files
		paths, want   []string
	}{
		"lines and tags move": {before: old, after: old.with(files{"web.yaml": "# A note.\n\n" + strings.Replace(old["web.yaml"], ":latest", ":main", 1)})},
		"files move":          {before: old, after: files{"a/web.yaml": old["web.yaml"], "a/ns.yaml": old["ns.yaml"]}},
		"an old fault does not excuse a new one like it": {before: old,
			after: old.with(files{"web.yaml": old["web.yaml"] + "      - {name: debug, image: 'debug:1', securityContext: {privileged: true}}\n"}),
			want:  []string{"P0 privileged-container web.yaml: - {name: debug, image: 'debug:1', securityContext: {privileged: true}}"}},
		"a fault grows": {before: capable("NET_ADMIN"), after: capable("NET_ADMIN, SYS_ADMIN"), want: []string{"P1 added-capability web.yaml: capabilities: {add: [NET_ADMIN, SYS_ADMIN]}"}},
		"a path is new": {before: old, after: old.with(files{"new/web.yaml": deployment("", "", privileged)}), paths: []string{"new"},
			want: []string{"P0 privileged-container new/web.yaml: privileged: true"}},
		"a path is gone":           {before: old, after: old.with(files{"ns.yaml": ""}), paths: []string{"ns.yaml"}, want: []string{"P0 removed-namespace ns.yaml: name: shop"}},
		"Sluice will not prune it": {before: files{"ns.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {sluice.dev/prune: disabled}}}"}, after: files{}},
		"a literal that is no secret": {before: files{}, after: files{"kustomization.yaml": "secretGenerator:\n- name: db\n  literals:\n  - username=shop\n  - password=hunter2\n"},
			want: []string{"P0 secret-literal kustomization.yaml: - password=hunter2"}},
		"a broken file is not removed": {before: old, after: old.with(files{"ns.yaml": "apiVersion: ["}), want: []string{"P0 invalid-yaml ns.yaml: apiVersion: ["}},
		"an old broken file does not hide a removal": {before: old.with(files{"bad.yaml": "apiVersion: ["}), after: old.with(files{"bad.yaml": "apiVersion: [", "ns.yaml": ""}),
			want: []string{"P0 removed-namespace ns.yaml: name: shop"}},
		"a broken overlay is not removed": {before: claims, after: claims.with(files{"prod/kustomization.yaml": "resources: [../bsae]"}),
			want: []string{"P0 missing-file prod/kustomization.yaml: resources: [../bsae]"}},
		"an overlay is deleted": {before: claims, after: claims.with(files{"prod/kustomization.yaml": ""}), want: []string{"P0 removed-volume base/data.yaml: name: data"}},
		"an overlay is added":   {before: claims, after: claims.with(files{"uat/kustomization.yaml": "namePrefix: uat-\nresources: [../base]"})},
		"a base drops a claim from every overlay": {before: claims, after: claims.with(files{"base/kustomization.yaml": "resources: [web.yaml]", "base/data.yaml": ""}),
			want: []string{"P0 removed-volume base/data.yaml: name: data"}},
		"a selector changes": {before: files{"web.yaml": deployment("", "", "")}, after: files{"web.yaml": strings.ReplaceAll(deployment("", "", ""), "app: web", "app: shop")},
			want: []string{"P1 immutable-field web.yaml: selector: {matchLabels: {app: shop}}"}},
		"what is kept from pruning may leave": {before: files{"ns.yaml": object("v1", "Namespace", "shop", "  annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}")}, after: files{}},
	} {
		t.Run(why, func(t *testing.T) {
			found := run(t, c.before, c.after, review.Options{Paths: c.paths})
			if expect(t, brief(found, review.P1, c.after, c.before), c.want...); c.want == nil && len(of(found, "resource-requests")) > 0 {
				t.Errorf("old advice is given again: %+v", found)
			}
		})
	}
}

func TestAwkwardCases(t *testing.T) {
	for name, c := range map[string]struct {
		innocent []string
		want     string
	}{
		"list-kind.yaml":                 {want: "mutable-tag:7"},
		"lint-split-dirs":                {innocent: []string{"Service", "ServiceAccount"}},
		"lint-empty-podselector.yaml":    {innocent: []string{"NetworkPolicy"}},
		"lint-default-deny-alone.yaml":   {innocent: []string{"NetworkPolicy"}},
		"lint-undecodable-workload.yaml": {innocent: []string{"Service"}, want: "wrong-type:7"},
		"sops-key-order.yaml":            {innocent: []string{"Secret"}},
	} {
		findings, err := review.Run(t.Context(), os.DirFS("testdata/cases"), review.Options{Paths: []string{name}})
		if err != nil {
			t.Fatal(err)
		}
		if c.want != "" && !slices.ContainsFunc(findings, func(f review.Finding) bool { return fmt.Sprintf("%s:%d", f.Check, f.Line) == c.want }) {
			t.Errorf("%s: no %s in %+v", name, c.want, findings)
		}
		for _, f := range findings {
			if slices.ContainsFunc(c.innocent, func(kind string) bool { return strings.Contains(f.Message, kind+" ") }) {
				t.Errorf("%s: %s", name, f.Message)
			}
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := deployment("", "hostPID: true # sluice:ignore host-namespace a profiler", privileged)
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for _, around := range []files{{}, overlays()} {
		want := run(t, nil, around.with(files{"base/web.yaml": clean}), review.Options{})
		for form, text := range map[string]string{
			"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\uFEFF" + clean, "UTF-16": wide,
			"no final newline": strings.TrimSpace(clean), "empty documents": clean + "---\n---\n# Nothing.\n",
		} {
			if got := run(t, nil, around.with(files{"base/web.yaml": text}), review.Options{}); !slices.Equal(got, want) {
				t.Errorf("%s: got %+v\nwant %+v", form, got, want)
			}
		}
	}
}

func TestNoSecretIsRepeated(t *testing.T) {
	const secret = "tulip-anvil-7"
	findings := run(t, nil, files{
		"a.yaml":               object("v1", "Secret", "a", "data: {password: "+secret+"}") + "---\n" + deployment("", "", "env: [{name: URL, value: 'https://me:"+secret+"@10.0.0.1'}]"),
		"b/kustomization.yaml": "resources: ['https://me:" + secret + "@git.example/base']\nsecretGenerator: [{name: b, literals: [password=" + secret + "]}]",
	}, review.Options{})
	if text := fmt.Sprint(findings); strings.Contains(text, secret) || len(of(findings, "secret-in-env"))+len(of(findings, "secret-literal"))+len(of(findings, "plaintext-secret")) != 3 {
		t.Error(text)
	}
}

// Any field may hold anything, and no check may trip over it.
func TestEveryValueMayBeOfAnotherType(t *testing.T) {
	text := deployment("replicas: 2\nstrategy:\n  type: Recreate", "volumes:\n- name: a\n  hostPath:\n    path: /\ninitContainers:\n- name: b\nsecurityContext:\n  runAsUser: 0", "ports:\n- hostPort: 80\nenv:\n- name: A\n"+privileged)
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		end := i + 1
		for depth := len(key) - len(strings.TrimLeft(key, " -")); end < len(lines) && len(lines[end])-len(strings.TrimLeft(lines[end], " -")) > depth; {
			end++
		}
		for _, value := range []string{"null", "7", "[null, 7, []]", "{a: {}}"} {
			changed := strings.Join(slices.Concat(lines[:i], []string{key + ": " + value}, lines[end:]), "\n")
			if len(run(t, nil, files{"web.yaml": changed}, review.Options{})) == 0 {
				t.Errorf("no finding in:\n%s", changed)
			}
		}
	}
}

func TestBadOptionsAndSettings(t *testing.T) {
	for want, c := range map[string]struct {
		options  review.Options
		settings string
	}{
		"gone: file does not exist":                 {options: review.Options{Paths: []string{"gone"}}},
		"values.yaml: file does not exist":          {options: review.Options{Values: []string{"values.yaml"}}},
		"leaves the repository":                     {options: review.Options{Paths: []string{"../x"}}},
		"not a Pod Security level":                  {options: review.Options{PodSecurity: "strict"}},
		"not a version of Kubernetes":               {options: review.Options{KubeVersion: "new"}},
		`.sluice.yaml:1:10: unknown key "disabled"`: {settings: "{disabled: []}"},
		"did you mean host-path?":                   {settings: "{disable: [host-paths]}"},
		"not a severity":                            {settings: "{severity: {host-path: high}}"},
		"undeclared reference to 'container'":       {settings: "{checks: [{id: a, message: b, expression: container.name}]}"},
		"not true or false":                         {settings: "{checks: [{id: a, message: b, expression: 1 + 1}]}"},
		"already a check":                           {settings: "{checks: [{id: host-path, message: b, expression: 'true'}]}"},
	} {
		if _, err := review.Run(t.Context(), files{".sluice.yaml": "review: " + c.settings}.fs(), c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// opened records the files that are read.
type opened struct {
	fs.FS
	names *[]string
}

func (o opened) Open(name string) (fs.File, error) {
	*o.names = append(*o.names, name)
	return o.FS.Open(name)
}

func TestReadsOnlyWhatThePathsReach(t *testing.T) {
	var names []string
	_, err := review.Run(t.Context(), opened{overlays().fs(), &names}, review.Options{Paths: []string{"prod"}})
	if err != nil || !slices.Contains(names, "base/web.yaml") || slices.Contains(names, "dev") || slices.Contains(names, "dev/kustomization.yaml") {
		t.Errorf("opened %v: %v", names, err)
	}
}

func TestPodSecurityViolations(t *testing.T) {
	for _, c := range []struct{ text, level, want string }{
		{deployment("", "", privileged), "baseline", "Deployment web: privileged"},
		{deployment("", "", privileged), "privileged", ""},
		{deployment("", "", ""), "baseline", ""},
		{deployment("", "", ""), "restricted", "runAsNonRoot"},
		{deployment("", "", ""), "strict", "not a Pod Security level"},
		{deployment("", "hostPID: 3", ""), "baseline", "cannot be decoded"},
		{object("batch/v1", "CronJob", "a", "spec: {jobTemplate: {spec: {template: {spec: {hostPID: true, containers: []}}}}}"), "baseline", "hostPID"},
		{object("v1", "Service", "web", ""), "restricted", ""},
	} {
		u := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(c.text), u); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(review.PodSecurityViolations([]*unstructured.Unstructured{u}, c.level), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("at %s, got %q, want %q for:\n%s", c.level, got, c.want, c.text)
		}
	}
}

// Each of these was read and is real. Any other urgent finding on the corpus is a false alarm.
func TestCorpusHasNoFalseAlarms(t *testing.T) {
	findings, err := review.Run(t.Context(), os.DirFS(locate.Shared(t, "corpus")), review.Options{Validate: builtin.Validate})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range findings {
		if f.Severity.AtLeast(review.P1) {
			got = append(got, f.Check+" "+f.File)
		}
	}
	expect(t, slices.Compact(got),
		"plaintext-secret kube-prometheus/examples/basic-auth/secrets.yaml",
		"added-capability kube-prometheus/manifests/nodeExporter-daemonset.yaml",
		"host-namespace kube-prometheus/manifests/nodeExporter-daemonset.yaml",
		"host-path kube-prometheus/manifests/nodeExporter-daemonset.yaml",
		"rbac-wildcard kube-prometheus/manifests/prometheusOperator-clusterRole.yaml",
		"rbac-wildcard podinfo/deploy/secure/common/reconciler-rbac.yaml",
		"rbac-wildcard podinfo/deploy/webapp/common/reconciler-rbac.yaml",
		"mutable-tag kube-prometheus/examples/example-app/example-app.yaml",
		"missing-file kube-prometheus/kustomization.yaml")
}
