package controller_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// wantApplied releases an image, and checks the first change that is worked out for it.
func wantApplied(tm *scenario.Team, tag string, want ...string) string {
	tm.T.Helper()
	bundle := tm.Release(tag)
	testkit.Eventually(tm.T, func() error {
		if r := tm.Snapshot().Release(bundle); r == nil || r.Change("prod") == nil {
			return errors.New("there is no change yet")
		}
		return nil
	})
	for i := range want {
		want[i] = strings.ReplaceAll(want[i], "NS", tm.Namespace)
	}
	if wantObjects(tm, bundle, want...); tm.T.Failed() {
		tm.T.FailNow()
	}
	return bundle
}

const newImage = "update Deployment NS/shop spec.template.spec.containers[c0].image"

func TestTheChangeHasWhatAnEditOfThePipelineDoesToAnApply(t *testing.T) {
	tm := newTeam(t, map[string]string{
		"chart/Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/shop.yaml": scenario.Deployment("shop", `"{{ .Values.image.repository }}:{{ .Values.image.tag }}"`),
		"chart/templates/data.yaml": strings.Replace(claim, "name: data", `name: "{{ .Release.Name }}" `, 1),
		"chart/templates/name.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: name}, data: {release: "{{ .Release.Name }}"} }`,
		// The inventory has only one of these at a time, and that is no change.
		"chart/templates/when.yaml":     `{apiVersion: v1, kind: ConfigMap, metadata: {name: "upgrade-{{ .Release.IsUpgrade }}"} }`,
		"environments/prod/values.yaml": "image:\n  repository: " + scenario.Image + "\n  tag: \"0.1\"\n",
	})
	tm.Grant("default", "edit")
	tm.Example("promotion/gates/keep-data.yaml")
	tm.Pipeline(unchecked("prod, apply: {}, update: {strategy: helm, helm: {chart: chart, releaseName: old}}"))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	tm.Await(wantApplied(tm, "3", newImage), v1alpha1.BundleVerified)

	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Environments[0].Update.Helm.ReleaseName = "new" })
	tm.AwaitAt(wantApplied(tm, "4", "delete PersistentVolumeClaim NS/old", "create PersistentVolumeClaim NS/new", "update ConfigMap NS/name data.release", newImage), "prod", "GateBlocked")
}

func TestTheChangeHasWhatAnUnfinishedApplyLeftToDo(t *testing.T) {
	settings := func(name, more string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, " + more + "}\n"
	}
	const data, config = "environments/prod/data.yaml", "environments/prod/config.yaml"
	tm := newTeam(t, plain(map[string]string{data: claim, config: settings("fixed", "immutable: true, data: {a: b}")}))
	tm.Grant("default", "edit")
	tm.Pipeline(unchecked(plainProd + ", apply: {}"))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)

	tm.Repo.Commit(t, "Drop the claim", map[string]string{data: "", config: settings("fixed", "immutable: true, data: {a: c}")})
	tm.AwaitAt(tm.Release("2"), "prod", "ApplyRejected")
	tm.Example("promotion/gates/keep-data.yaml")
	tm.AwaitAt(wantApplied(tm, "3", "delete PersistentVolumeClaim NS/data", "update ConfigMap NS/fixed data.a", newImage), "prod", "GateBlocked")
}

func TestTheChangeGoesByTheInventory(t *testing.T) {
	tm := newTeam(t, map[string]string{"environments/prod/values.yaml": "image:\n  repository: " + scenario.Image + "\n  tag: \"0.1\"\n"})
	chart := func(more string) map[string]string {
		return map[string]string{
			"chart/Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
			"chart/templates/shop.yaml": scenario.Deployment("shop", `"{{ .Values.image.repository }}:{{ .Values.image.tag }}"`),
			"chart/templates/more.yaml": more,
		}
	}
	tm.Repo.Commit(t, "Add the chart", chart("{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install} } }"))
	tm.Grant("default", "edit")
	tm.Pipeline(unchecked("prod, apply: {}, update: {strategy: helm, helm: {chart: chart}}"))
	tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
	// The hook stays in the inventory and is never pruned. The claim is in no rendering of an install.
	tm.Repo.Commit(t, "Add a claim", chart("{{ if .Release.IsUpgrade }}\n"+claim+"{{ end }}"))
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)

	tm.Example("promotion/gates/keep-data.yaml")
	tm.Repo.Commit(t, "Drop the claim", chart(""))
	tm.AwaitAt(wantApplied(tm, "3", "delete PersistentVolumeClaim NS/data", newImage), "prod", "GateBlocked")
}
