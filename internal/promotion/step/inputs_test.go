package step_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/step"
)

func TestInputsThatNoStepReadsAreRefused(t *testing.T) {
	cases := map[string]string{
		"{uses: git-clone, with: {}}":                         "",
		"{uses: kustomize-build}":                             "",
		"{uses: helm-template, with: {outputPath: out/}}":     "",
		"{uses: scan, with: {a: b}, webhook: {url: u}}":       "",
		"{uses: misspelt, with: {a: b}}":                      "",
		"{uses: kustomize-build, with: {outPath: out}}":       `unknown field "outPath"`,
		"{uses: helm-template, with: {outputpath: out}}":      `unknown field "outputpath"`,
		"{uses: helm-template, with: {outputPath: [out]}}":    "takes only outputPath, a string",
		"{uses: kustomize-build, with: {outputPath: ../out}}": "inside the repository",
	}
	for name := range strings.FieldsSeq(`git-clone config-merge kustomize-set-image helm-set-image yaml-set-image format review
		git-commit git-push open-pr wait-for-merge apply health-check`) {
		cases["{uses: "+name+", with: {b: 1, a: 2}}"] = name + " takes no inputs; remove a, b"
	}
	for text, want := range cases {
		var s v1alpha1.Step
		if err := yaml.UnmarshalStrict([]byte(text), &s); err != nil {
			t.Fatal(err)
		}
		if err := step.CheckInputs(s); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestIntegrationTestInputsAreChecked(t *testing.T) {
	for with, phrase := range map[string]string{
		`{}`:                                "needs an image",
		`{"imgae": "tests"}`:                `unknown field "imgae"`,
		`{"image": "a", "timeout": "soon"}`: `timeout "soon"`,
		`{"kind": "Pod", "spec": {}}`:       "must be Job",
		`{"template": {"spec": {"container": []}}}`: "template.spec.container",
	} {
		err := step.CheckInputs(v1alpha1.Step{Uses: "integration-test", With: &runtime.RawExtension{Raw: []byte(with)}})
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v, want %q", with, err, phrase)
		}
	}
}
