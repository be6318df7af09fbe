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
