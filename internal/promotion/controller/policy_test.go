package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// member returns a client for someone with every right that a namespace can give
// over Sluice's objects, short of approving and overriding.
func member(tm *scenario.Team) (client.Client, string) {
	tm.T.Helper()
	grant(tm, tm.Namespace, "all", "['*']", "[get, list, watch, create, update, patch, delete]")
	c := tm.As("member")
	testkit.Eventually(tm.T, func() error { return c.List(tm.T.Context(), &v1alpha1.BundleList{}, client.InNamespace(tm.Namespace)) })
	return c, "system:serviceaccount:" + tm.Namespace + ":member"
}

func grant(tm *scenario.Team, namespace, name, resources, verbs string) {
	tm.T.Helper()
	tm.Cluster.Apply(tm.T, fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s, namespace: %[2]s}, rules: [{apiGroups: [sluice.dev], resources: %[3]s, verbs: %[4]s}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s, namespace: %[2]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: member, namespace: %[5]s}]}`,
		tm.Namespace+"-"+name, namespace, resources, verbs, tm.Namespace))
}

func refused(t *testing.T, what string, err error, words string) {
	t.Helper()
	if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("%s gave %v, want a refusal with %q", what, err, words)
	}
}

func TestMemberCannotForgeOrDropPolicy(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	c, name := member(tm)
	ctx := t.Context()
	gate := orgGate(tm, "errors", `expression: "metrics['errors'].result == 'Pass'"`, "environments: [prod]")
	// The team's own objects of the same names count for nothing.
	tm.Object("PolicyGate", gate, "expression: 'true'")
	tm.Object("MetricCheck", "errors", "{prometheusURL: '"+tm.Server.URL+"', query: up, threshold: {operator: lt, value: 1}}")
	tm.Pipeline(unchecked("prod"))
	bundle := tm.Release("2")
	release := tm.Snapshot().Release(bundle)
	testkit.Eventually(t, func() error {
		if release = tm.Snapshot().Release(bundle); len(release.Gates) < 2 || release.Gates["prod/"+org+"/"+gate].Status.Reason == "" {
			return fmt.Errorf("the gates have not answered")
		}
		return nil
	})
	instance := release.Gates["prod/"+org+"/"+gate]
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	theirs := &v1alpha1.PolicyGate{ObjectMeta: metav1.ObjectMeta{Namespace: org, Name: gate}}
	metric := &v1alpha1.MetricCheck{ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, Name: "errors"}}
	override := func(by string) string {
		return scenario.Manifest("GateOverride", "mine", tm.Decision(bundle, "prod")+expiring(time.Hour)+"gate: {name: "+gate+", namespace: "+org+"}\n"+by)
	}

	refused(t, "deleting the gate", c.Delete(ctx, theirs), "cannot delete")
	refused(t, "editing the gate", c.Patch(ctx, theirs, merge(`{"spec":{"expression":"true"}}`)), "cannot patch")
	refused(t, "forging the answer", c.Patch(ctx, instance, merge(`{"status":{"ready":true}}`)), "only Sluice's controller")
	refused(t, "editing the Graph", c.Patch(ctx, release.Graph, merge(`{"spec":{"nodes":[]}}`)), "only Sluice's controller")
	refused(t, "making a PromotionStep", c.Create(ctx, release.NewStep(v1alpha1.GraphNode{Name: "prod", Environment: "prod"})), "only Sluice's controller")
	refused(t, "forging a verdict", c.Status().Patch(ctx, release.Bundle, merge(`{"status":{"phase":"Verified"}}`)), "only Sluice's controller")
	refused(t, "forging a metric", c.Status().Patch(ctx, metric, merge(`{"status":{"result":"Pass"}}`)), "only Sluice's controller")
	refused(t, "forging a Bundle's author", c.Patch(ctx, release.Bundle, merge(`{"metadata":{"annotations":{"sluice.dev/created-by":"boss"}}}`)), "created-by")
	refused(t, "overriding", tm.TryApply(c, override("createdBy: "+name)), `"override"`)
	refused(t, "approving", tm.TryApply(c, scenario.Manifest("Approval", "mine", tm.Decision(bundle, "prod")+"createdBy: "+name)), `"approve"`)
	if err := c.Delete(ctx, instance); err != nil {
		t.Fatal(err)
	}

	// The right to override the team's own gate of that name does not reach the organisation's.
	grant(tm, tm.Namespace, "override", "[policygates]", "[override]")
	testkit.Eventually(t, func() error {
		return tm.TryApply(c, scenario.Manifest("GateOverride", "own", tm.Decision(bundle, "prod")+expiring(time.Hour)+"gate: {name: "+gate+"}\ncreatedBy: "+name))
	})
	testkit.Eventually(t, func() error {
		if again := tm.Snapshot().Release(bundle).Gates["prod/"+org+"/"+gate]; again == nil || again.UID == instance.UID || again.Status.Reason == "" {
			return fmt.Errorf("the instance has not come back")
		}
		return nil
	})
	tm.WantPromotions()

	grant(tm, org, "override", "[policygates]", "[override]")
	refused(t, "naming someone else", tm.TryApply(c, override("createdBy: boss")), "")
	refused(t, "naming nobody", tm.TryApply(c, override("")), "")
	testkit.Eventually(t, func() error { return tm.TryApply(c, override("createdBy: "+name)) })
	refused(t, "rewriting the record", tm.TryApply(c, override("createdBy: boss")), "cannot be changed")
	tm.Await(bundle, v1alpha1.BundleVerified)
	if reason := tm.Snapshot().Release(bundle).Gates["prod/"+org+"/"+gate].Status.Reason; !strings.Contains(reason, "overridden by "+name) {
		t.Errorf("the gate's record says %q", reason)
	}
}

func TestSecretOfAnotherNamespaceIsOutOfReach(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	other := tm.Cluster.Namespace(t)
	tm.Cluster.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: git, namespace: "+other+"}, stringData: {token: theirs}}")
	tm.Pipeline("git: {url: $URL, secretRef: {name: git}}\n" + unchecked("prod"))
	tm.AwaitReason(scenario.App, &v1alpha1.Pipeline{}, "SecretNotFound", tm.Namespace)
	if err := tm.TryApply(tm.Cluster.Client, scenario.Manifest("Pipeline", "p", "git: {url: 'https://git.invalid/x', secretRef: {name: git, namespace: "+other+"}}\n"+unchecked("prod"))); err == nil {
		t.Error("a secretRef took a namespace")
	}
}

func TestTargetsHoldWhateverTheEnvironmentIsCalled(t *testing.T) {
	for name, env := range map[string]string{"renamed": "harmless, path: ./environments/prod/", "linked": "harmless, path: link"} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("prod"))
			tm.Repo.CommitEntries(t, gittest.Branch, "Link", map[string]gittest.Entry{
				"environments/prod/app.yaml": {Mode: 100644, Data: scenario.Deployment(scenario.App, scenario.Image+":0.1")},
				"link":                       {Mode: 120000, Data: "environments/prod"},
			})
			gate := orgGate(tm, "prod", "expression: 'false'", "targets: [{repo: '"+tm.Repo.URL+"', path: environments/prod}]")
			tm.Pipeline(unchecked(env + ", update: {strategy: yaml}"))
			tm.AwaitAt(tm.Release("2"), "harmless", "GateBlocked", gate)
			tm.WantPromotions()
		})
	}
}

func TestSkippingNeedsTheOrganisationsPermission(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "uat", "prod"))
	gate := orgGate(tm, "uat", "expression: 'false'", "environments: [uat]")
	tm.Object("PolicyGate", "self-service", "{expression: 'true', skipPermission: true}")
	// The Pipeline names no branch, which is no proof that it writes to this one.
	orgGate(tm, "playground", "expression: 'true', skipPermission: true", "targets: [{branch: playground}]")
	orgGate(tm, "hotfix", `expression: "bundle.version == 'hotfix'", skipPermission: true`, "environments: [uat]")
	tm.Pipeline(unchecked("test", "uat", "prod"))

	tm.AwaitAt(tm.Release("2", "intent: {skipEnvironments: [uat]}"), "test", "SkipNotPermitted", gate)
	tm.Await(tm.Release("hotfix", "intent: {skipEnvironments: [test, uat]}"), v1alpha1.BundleVerified)
	tm.WantPromotions("hotfix to prod")
}

func TestWindowBlocksWithoutAGate(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Cluster.Apply(t, fmt.Sprintf(`{apiVersion: sluice.dev/v1alpha1, kind: ChangeWindow, metadata: {name: %s},
  spec: {type: blackout, start: "2000-01-01T00:00:00Z", end: "2200-01-01T00:00:00Z", reason: stocktaking, appliesTo: {%s}}}`, tm.Namespace, only(tm)))
	tm.Pipeline(unchecked("prod"))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "prod", "GateBlocked", "stocktaking")

	window := "gate: {kind: ChangeWindow, name: " + tm.Namespace + "}"
	tm.Object("GateOverride", "expired", tm.Decision(bundle, "prod")+expiring(-time.Second)+window)
	snapshot := tm.Snapshot()
	if snapshot.Admit(snapshot.Release(bundle), "prod", time.Now()) == nil {
		t.Error("an expired override opens the window")
	}
	tm.Object("GateOverride", "current", tm.Decision(bundle, "prod")+expiring(time.Hour)+window)
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestPostDeployGateWithholdsTheVerdict(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod"))
	gate := func(expression string) {
		tm.Object("PolicyGate", "after", "{when: post-deploy, appliesTo: {environments: [test]}, expression: \""+expression+"\"}")
	}
	gate("false")
	tm.Pipeline(unchecked("test", "prod"))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "GateBlocked", "after")
	tm.WantPromotions("2 to test")
	gate("bundle.version == '2' && previousBundle.version == ''")
	tm.Await(bundle, v1alpha1.BundleVerified)

	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Environments[0].Health.Timeout = "1s" })
	tm.AwaitAt(tm.Release("3"), "test", "GateFailed", "after 1s")
	tm.WantTag("prod", "2")
}

func TestEditAfterTheWriteEscapesNoGate(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod"))
	gate := orgGate(tm, "after", "expression: 'false', when: post-deploy", "targets: [{path: environments/test}]")
	tm.Pipeline(unchecked("test", "prod"))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "test", "GateBlocked", gate)

	tm.Pipeline(unchecked("prod"))
	snapshot := tm.Snapshot()
	release := snapshot.Release(bundle)
	if snapshot.Pass(release, "test", snapshot.GatesFor(release, "test", v1alpha1.GatePostDeploy), time.Now()) == nil {
		t.Error("removing the environment removed its gate")
	}
}

func TestGatesReadEarlierEnvironments(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod"))
	tm.Object("PolicyGate", "record", `
appliesTo: {environments: [prod]}
expression: upstream['test'].recentSuccessCount == 2 && upstream['test'].recentFailureCount == 0 && bundle.pr['test'].approvalCount == 1 && bundle.pr['test'].isApproved`)
	tm.Pipeline(unchecked("test", "prod"))
	tm.AwaitAt(tm.Release("1"), "prod", "GateBlocked")
	second := tm.Release("2")
	tm.AwaitAt(second, "prod", "GateBlocked")
	tm.Object("Approval", "yes", tm.Decision(second, "test"))
	tm.Await(second, v1alpha1.BundleVerified)
}
