package diff_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice-cd/sluice/internal/manifest/diff"
)

func TestFilesHideWhatGoesIntoSecrets(t *testing.T) {
	// U0VDUkVUMQ== is SECRET1.
	rendered := objects(t, "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {a: U0VDUkVUMQ==}, stringData: {url: 'db://app:SECRET2@host', pin: SEC3}}")
	tree := fstest.MapFS{"env/kustomization.yaml": {Data: []byte("secretGenerator: [{envs: [a.env], files: [key=keys/a.pem]}]")}}
	// Each file changes from $V=1 to $V=2.
	for why, c := range map[string]struct{ name, text, want string }{
		"a Secret beside the workload":  {"a.yaml", "kind: Secret\nstringData:\n  a: SECRET\n---\nimage: app:$V\n", "   a: (hidden)\n ---\n-image: app:1\n+image: app:2\n"},
		"a Secret that changes":         {"a.yaml", "kind: Secret\ndata: {a: SECRET$V, b: SECRET}\n", "+data: {a: (hidden, changed), b: (hidden)}\n"},
		"a block of text, from Windows": {"a.yaml", "\ufeffkind: Secret\r\nstringData:\r\n  a: |\r\n    SECRET\r\n    SECRET\r\ntag: $V\r\n", "+tag: 2"},
		"kubectl's copy":                {"a.yaml", "kind: Secret\nmetadata: {name: v$V, annotations: {a: SECRET}}\n", "name: v2"},
		"an anchor outside the data":    {"a.yaml", "x: &x SECRET\nkind: Secret\ndata: {a: *x, b: *x}\ntag: $V\n", " x: &x (hidden)\n"},
		"a List in JSON":                {"a.json", `{"items": [{"kind": "Secret", "data": {"a": "SECRET"}}, {"tag": "$V"}]}`, `"tag": "2"`},
		"a generator's literals":        {"kustomization.yaml", "secretGenerator:\n- literals:\n  - a=SECRET\nnewTag: $V\n", "+newTag: 2"},
		"a patch in a block":            {"kustomization.yaml", "patches:\n- patch: |\n    kind: Secret\n    data: {a: SECRET}\nnewTag: $V\n", "data: {a: (hidden)}"},
		"a patch in a string":           {"kustomization.yaml", "patches:\n- patch: '{kind: Secret, data: {a: SECRET}}'\nnewTag: $V\n", "+newTag: 2"},
		"a JSON patch":                  {"kustomization.yaml", "patches:\n- target: {kind: Secret}\n  patch: '[{value: SECRET}]'\nnewTag: $V\n", "+newTag: 2"},
		"a generator's env file":        {"env/a.env", "A=SECRET$V\n", "-(hidden)\n+(hidden, changed)\n"},
		"a generator's file":            {"env/keys/a.pem", "SECRET$V", "+(hidden, changed)"},
		"values that a chart hides":     {"values.yaml", "db: {login: SECRET1, inURL: SECRET2, short: SEC3}\ntag: $V\n", "+tag: 2"},
		"values of an unrendered chart": {"values.yaml", "adminPassword: SECRET9\ntag: $V\n", "+tag: 2"},
		"text that a chart reads":       {"files/a.ini", "[db]\nlogin = \"SECRET1\"\nSECRET2\ntag = $V\n", "+tag = 2"},
		"a template":                    {"t.yaml", "{{- if .Values.on }}\nkind: Secret\ndata:\n  a: SECRET$V\n{{- end }}\n", "+  a: (hidden, changed)"},
		"a container's variable":        {"a.yaml", "env: [{name: DB_PASSWORD, value: SECRET9}]\ntag: $V\n", "+tag: 2"},
		"a token under any name":        {"a.yaml", "env: [{name: GH, value: ghp_SECRET" + strings.Repeat("a", 30) + "}]\ntag: $V\n", "value: (hidden)"},
		"a token in a block":            {"a.yaml", "run: |\n  login glpat-SECRET" + strings.Repeat("a", 14) + "\n  tag $V\n", "+  tag 2"},
		"a file in a quoted string":     {"a.yaml", "conf: \"user=app\\npassword=SECRET9\"\ntag: $V\n", "conf: (hidden)"},
		"a container's argument":        {"a.yaml", "args: [--password=SECRET9, --level=$V]\n", "+args: [(hidden), --level=2]"},
		"a ConfigMap stays readable":    {"a.yaml", "kind: ConfigMap\ndata:\n  a: |\n    level=$V\n", "+    level=2"},
	} {
		version := func(v string) []byte { return []byte(strings.ReplaceAll(c.text, "$V", v)) }
		got := diff.NewSources(tree, fstest.MapFS{}, rendered).File(c.name, version("1"), version("2"))
		if strings.Contains(got, "SEC") || !strings.Contains(got, c.want) {
			t.Errorf("%s: want %q and no secret in\n%s", why, c.want, got)
		}
	}
}
