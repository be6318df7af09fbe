package controller_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestApplyUsesTheTenantsRights(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test"))
	tm.Grant("default", "edit")
	tm.Pipeline("serviceAccountName: deployer\nenvironments: [{name: test, apply: {}}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "Forbidden", "deployer", "kubectl create")
	if err := tm.Get("shop-test", &appsv1.Deployment{}); !apierrors.IsNotFound(err) {
		t.Fatalf("the Deployment was applied without the right: %v", err)
	}

	tm.Grant("deployer", "edit")
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestApplyPrunesOnlyWhatItApplied(t *testing.T) {
	configMap := func(name string) string { return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n" }
	for prune, wantGone := range map[string]bool{"true": true, "false": false} {
		t.Run(prune, func(t *testing.T) {
			tm := newTeam(t, map[string]string{
				"environments/test/app.yaml":    scenario.Deployment(scenario.App, scenario.Image+":0.1"),
				"environments/test/config.yaml": configMap("ours"),
			})
			tm.Grant("default", "edit")
			tm.Apply(configMap("theirs"))
			tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, apply: {prune: " + prune + "}}]")
			tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
			if err := tm.Get("ours", &corev1.ConfigMap{}); err != nil {
				t.Fatal(err)
			}

			tm.Repo.CommitEntries(t, gittest.Branch, "Drop the config", map[string]gittest.Entry{"environments/test/config.yaml": {}})
			tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
			if err := tm.Get("ours", &corev1.ConfigMap{}); apierrors.IsNotFound(err) != wantGone {
				t.Errorf("reading what Git no longer holds: %v", err)
			}
			if err := tm.Get("theirs", &corev1.ConfigMap{}); err != nil {
				t.Errorf("reading what Sluice never applied: %v", err)
			}
		})
	}
}

func TestHelmChartIsRenderedAndApplied(t *testing.T) {
	tm := newTeam(t, map[string]string{
		"chart/Chart.yaml":            "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"chart/templates/app.yaml":    scenario.Deployment(`"{{ .Release.Name }}"`, scenario.Image+":{{ .Values.api.version }}"),
		"environments/test/test.yaml": "api:\n  version: 1.9 # the tag\n",
	})
	target := tm.Cluster.Namespace(t)
	tm.Cluster.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: shop, namespace: `+target+`},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: default, namespace: `+tm.Namespace+`}]}`)
	tm.Pipeline(`
environments:
- name: test
  apply: {namespace: ` + target + `}
  update:
    strategy: helm
    helm: {chart: chart, releaseName: web, valuesFile: test.yaml, images: [{repository: ` + scenario.Image + `, tagPath: .api.version}]}`)

	tm.AwaitAt(tm.Release("1.10"), "test", "Verified", target+"/web")
	if got := tm.Repo.File(t, gittest.Branch, "environments/test/test.yaml"); got != "api:\n  version: \"1.10\" # the tag\n" {
		t.Errorf("the values are %q", got)
	}
}

func TestNothingIsWrittenThatCannotBeApplied(t *testing.T) {
	files := scenario.Overlays("test")
	files["base/kustomization.yaml"] = "resources:\n- https://git.invalid/base.git?ref=v1\n"
	tm := newTeam(t, files)
	tm.Pipeline("environments: [{name: test, apply: {}}]")
	tm.AwaitAt(tm.Release("2"), "test", "CannotRender", "apply needs", "git.invalid")
	tm.WantPromotions()
}

func TestResumedPromotionPrunesWhatCameMeanwhile(t *testing.T) {
	const extra = "environments/test/config.yaml"
	tm := newTeam(t, map[string]string{"environments/test/app.yaml": scenario.Deployment(scenario.App, scenario.Image+":0.1", sidecar+":0.1")})
	tm.Grant("default", "edit")
	tm.Object("PolicyGate", "hold", `{expression: "false", when: post-deploy}`)
	tm.Pipeline("environments: [{name: test, update: {strategy: yaml}, apply: {}, health: {type: none}}]")
	slow := tm.Release("1")
	tm.AwaitAt(slow, "test", "GateBlocked")

	tm.Repo.Commit(t, "Add config", map[string]string{extra: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n"})
	urgent := tm.Bundle(scenario.App, []string{sidecar + ":2"}, "intent: {preempt: true}")
	tm.AwaitAt(urgent, "test", "GateBlocked")
	tm.Repo.CommitEntries(t, gittest.Branch, "Drop the config", map[string]gittest.Entry{extra: {}})
	tm.Delete("hold", &v1alpha1.PolicyGate{})
	tm.Await(slow, v1alpha1.BundleVerified)
	if err := tm.Get("extra", &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
		t.Errorf("reading what Git no longer holds: %v", err)
	}
}
