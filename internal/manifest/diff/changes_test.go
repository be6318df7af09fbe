package diff_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/diff"
)

func TestChangedFields(t *testing.T) {
	const objects = `{kind: Deployment, metadata: {name: web, labels: {app.kubernetes.io/version: "1"}}, spec: {replicas: 1, template: {spec: {
  initContainers: [{name: a, image: "r.example/a:7"}, {name: b, image: "r.example/b:7"}],
  containers: [{name: web, image: "r.example/web:1", args: [x], env: [{name: VERSION, value: '1'}, {name: WORKERS, value: "1"}]}]}}}}
---
{kind: Secret, metadata: {name: keys}, data: {tls.key: one}}`
	const pod, bump = "spec.template.spec.", "web:1>web:2"
	parse := func(text string) (all []*unstructured.Unstructured) {
		for document := range strings.SplitSeq(text, "---") {
			object := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(document), &object.Object); err != nil {
				t.Fatal(err)
			}
			all = append(all, object)
		}
		return all
	}
	for _, c := range []struct {
		why        string
		edits      []string
		want       []string
		onlyImages bool
	}{
		{"nothing", nil, nil, true},
		{"a bump", []string{bump}, []string{pod + "containers[web].image"}, true},
		{"a pin by digest", []string{"web:1>web:1@sha256:ab"}, []string{pod + "containers[web].image"}, true},
		{"what repeats the version", []string{bump, `version: "1">version: "2"`, "'1'>'2'"},
			[]string{`metadata.labels["app.kubernetes.io/version"]`, pod + "containers[web].env[VERSION].value", pod + "containers[web].image"}, true},
		{"a setting that only looks like it", []string{bump, `value: "1">value: "2"`}, []string{pod + "containers[web].env[WORKERS].value", pod + "containers[web].image"}, false},
		{"a version with no image", []string{"'1'>'2'"}, []string{pod + "containers[web].env[VERSION].value"}, false},
		{"a new container, down to its values", []string{"[{name: web>[{name: c, image: 'r.example/c:1', securityContext: {privileged: true}}, {name: web"},
			[]string{pod + "containers[c].image", pod + "containers[c].name", pod + "containers[c].securityContext.privileged"}, false},
		{"an order", []string{"name: a, image: \"r.example/a>name: B, image: \"r.example/B", "name: b, image: \"r.example/b>name: a, image: \"r.example/a", "name: B, image: \"r.example/B>name: b, image: \"r.example/b"},
			[]string{pod + "initContainers"}, false},
		{"an empty mapping", []string{"replicas: 1>replicas: 1, selector: {}"}, []string{"spec.selector"}, false},
		{"an item with no name", []string{"[x]>[x, z]"}, []string{pod + "containers[web].args[1]"}, false},
		{"a Secret, by its key", []string{"one>two"}, []string{`data["tls.key"]`}, false},
		{"a rename", []string{"keys>locks"}, nil, false},
	} {
		edited := objects
		for _, edit := range c.edits {
			from, to, _ := strings.Cut(edit, ">")
			edited = strings.Replace(edited, from, to, 1)
		}
		changes := diff.Changes(parse(objects), parse(edited))
		var got []string
		for _, change := range changes {
			for _, field := range change.Fields {
				got = append(got, field.Path)
			}
		}
		if !slices.Equal(got, c.want) || diff.OnlyImages(changes) != c.onlyImages {
			t.Errorf("%s: got %q, and only images: %v", c.why, got, diff.OnlyImages(changes))
		}
	}
}
