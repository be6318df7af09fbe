package diff_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/diff"
)

func objects(t *testing.T, texts ...string) (all []*unstructured.Unstructured) {
	for _, text := range texts {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		all = append(all, object)
	}
	return all
}

func TestSecretsStayHidden(t *testing.T) {
	const same = "{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}"
	got, err := diff.Objects(
		objects(t, same, "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {user: SECRET0, password: SECRET1}}",
			"{apiVersion: v1, kind: Secret, metadata: {name: gone, annotations: {copy: SECRET2}}, stringData: {a: SECRET3}}"),
		objects(t, same, "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {user: SECRET0, password: SECRET4}}",
			"{apiVersion: x.example/v1, kind: Wrapper, metadata: {name: w}, spec: {objects: [{kind: Secret, stringData: {b: SECRET5}}], plain: shown}}"),
	)
	if err != nil || strings.Contains(got, "SECRET") || strings.Contains(got, "same") {
		t.Fatalf("%v\n%s", err, got)
	}
	for _, line := range []string{"+++ b/Secret/db\n", "+  password: (hidden, changed)\n", "   user: (hidden)\n", "-  a: (hidden)\n", "+  plain: shown\n"} {
		if !strings.Contains(got, line) {
			t.Errorf("the diff lacks %q:\n%s", line, got)
		}
	}
}

func TestWhatGoesIntoSecretsStaysHidden(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {url: 'db://app:SECRET-known$V@host', user: shop-app, tls: 'true'}}"
	// Each object changes from $V=1 to $V=2.
	for why, c := range map[string]struct{ text, want string }{
		"a value that a chart puts in a Secret": {"kind: HelmRelease, spec: {values: {login: SECRET-known$V, tag: v$V}}", "+    tag: v2"},
		"a value of an unrendered chart":        {"kind: HelmRelease, spec: {values: {adminPassword: SECRET$V}}", "+    adminPassword: (hidden, changed)"},
		"values in a text":                      {`kind: Application, spec: {helm: {values: "login: SECRET-known$V\ntag: v$V"}}`, "tag: v2"},
		"a token under any name":                {"kind: Job, spec: {env: [{name: GH, value: ghp_SECRET$V" + strings.Repeat("a", 29) + "}]}", "value: (hidden, changed)"},
		"a parameter":                           {"kind: Application, spec: {helm: {parameters: [{name: db.password, value: SECRET$V}]}}", "value: (hidden, changed)"},
		"a variable of Flux":                    {"kind: Kustomization, spec: {postBuild: {substitute: {A: SECRET-known$V, DB_PASS: SECRET$V}}}", "A: (hidden, changed)"},
		"a patch":                               {`kind: Kustomization, spec: {patches: [{patch: "kind: Secret\ndata: {a: SECRET$V}"}]}`, "{a: (hidden, changed)}"},
		"a JSON patch":                          {"kind: Kustomization, spec: {patches: [{target: {kind: Secret}, patch: '[{value: SECRET$V}]'}]}", "patch: (hidden, changed)"},
		"a container's variables":               {"kind: Pod, env: [{name: A, value: 'db://a:SECRET$V@b'}, {name: TOKEN, value: SECRET}], args: [--password=SECRET$V]", "--password=(hidden, changed)"},
		"a misspelt Secret":                     {"kind: secret, stringdata: {a: SECRET$V}", "+  a: (hidden, changed)"},
		"a name that a Secret holds too":        {"kind: Pod, spec: {a: $V, serviceAccountName: shop-app}", "serviceAccountName: shop-app"},
		"a flag and a reference":                {"kind: HelmRelease, values: {existingSecret: db$V, mountToken: true}", "+  existingSecret: db2\n   mountToken: true"},
	} {
		version := func(v string) []*unstructured.Unstructured {
			return objects(t, strings.ReplaceAll(secret, "$V", v), strings.ReplaceAll("{apiVersion: v1, metadata: {name: a}, "+c.text+"}", "$V", v))
		}
		if got, err := diff.Objects(version("1"), version("2")); err != nil || strings.Contains(got, "SEC") || !strings.Contains(got, c.want) {
			t.Errorf("%s: %v, want %q and no secret in\n%s", why, err, c.want, got)
		}
	}
}
