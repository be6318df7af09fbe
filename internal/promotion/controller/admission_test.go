package controller_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestInvalidValuesAreRefusedByName(t *testing.T) {
	tm := newTeam(t, nil)
	tm.Object("Bundle", "fixed", "{pipeline: none, images: [{repository: 'localhost:5000/a/b', tag: v1}]}")
	env := func(fields string) string {
		return scenario.Manifest("Pipeline", "p", "{git: {url: 'https://git.invalid/x'}, environments: ["+fields+"]}")
	}
	images := func(name, list string) string {
		return scenario.Manifest("Bundle", name, "{pipeline: none, images: ["+list+"]}")
	}
	charts := func(list, more string) string {
		return scenario.Manifest("Bundle", "b", "{pipeline: none, charts: ["+list+"], "+more+"}")
	}
	const chart = "{repository: 'oci://r.example/a', version: 1.0.0}"
	for manifest, want := range map[string]string{
		charts("{repository: r.example/a, version: 1.0.0}", ""):       "spec.charts[0].repository",
		charts("{repository: 'oci://r.example/a', version: 1.x}", ""): "spec.charts[0].version",
		charts(chart+", "+chart, ""):                                  "twice",
		charts(chart, "type: config"):                                 "configRef is needed",

		env(""):                                         "spec.environments",
		env("{name: Prod}"):                             "spec.environments[0].name",
		env("{name: a}, {name: a}"):                     "duplicate",
		env("{name: a, path: x/../../y}"):               "spec.environments[0].path",
		env("{name: a, path: /etc}"):                    "spec.environments[0].path",
		env("{name: a, health: {timeout: soon}}"):       "spec.environments[0].health.timeout",
		env("{name: a, update: {helm: {chart: c}}}"):    "update.helm needs",
		images("b", "{repository: a}"):                  "needs a tag or a digest",
		images("b", "{repository: 'a:1', tag: v1}"):     "spec.images[0].repository",
		images("b", "{repository: a, tag: 'v 1'}"):      "spec.images[0].tag",
		images("b", "{repository: a, digest: sha256}"):  "spec.images[0].digest",
		images("fixed", "{repository: other, tag: v2}"): "cannot be changed",

		images("b", "{repository: a, tag: v1}, {repository: a, tag: v2}"):                                          "twice",
		scenario.Manifest("Pipeline", "p", "{git: {url: 'https://u:p@git.invalid/x'}, environments: [{name: a}]}"): "may not hold a password",
	} {
		if err := tm.TryApply(tm.Cluster.Client, manifest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("applying\n%sgave %v, want %q", manifest, err, want)
		}
	}
}

func TestNamingAServiceAccountNeedsTheVerbUse(t *testing.T) {
	tm := newTeam(t, nil)
	tm.Grant("member", "sluice-editor")
	member := tm.As("member")
	pipeline := func(account, more string) string {
		return scenario.Manifest("Pipeline", "p", fmt.Sprintf("{serviceAccountName: %s, git: {url: 'https://git.invalid/x'}, environments: [{name: a}], %s}", account, more))
	}
	testkit.Eventually(t, func() error { return tm.TryApply(member, pipeline("default", "")) })
	testkit.Eventually(t, func() error {
		if err := tm.TryApply(member, pipeline("deployer", "")); err == nil || !strings.Contains(err.Error(), `"use"`) {
			tm.Apply(pipeline("default", ""))
			return fmt.Errorf("naming another account gave: %w", err)
		}
		return nil
	})

	tm.Apply(pipeline("deployer", ""))
	if err := tm.TryApply(member, pipeline("deployer", "paused: true")); err != nil {
		t.Errorf("pausing: %v", err)
	}
	if err := tm.TryApply(member, strings.Replace(pipeline("deployer", ""), "git.invalid", "other.invalid", 1)); err == nil {
		t.Error("a member pointed the account at another repository")
	}
	const sources = "remoteSources: [{url: 'https://charts.invalid', secretRef: {name: login}}]"
	refused := func(what, manifest string) {
		t.Helper()
		if err := tm.TryApply(member, manifest); err == nil || !strings.Contains(err.Error(), `"use"`) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	refused("binding a Secret to an address", pipeline("deployer", sources))
	tm.Apply(pipeline("deployer", sources))
	refused("binding it to another", pipeline("deployer", strings.Replace(sources, "charts.invalid", "other.invalid", 1)))
	if err := tm.TryApply(member, pipeline("deployer", "paused: true, "+sources)); err != nil {
		t.Errorf("pausing with remoteSources: %v", err)
	}

	tm.Apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: use}, rules: [{apiGroups: [''], resources: [serviceaccounts], resourceNames: [other], verbs: [use]}]}")
	tm.Apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: use}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: use}, subjects: [{kind: ServiceAccount, name: member}]}")
	testkit.Eventually(t, func() error { return tm.TryApply(member, pipeline("other", "")) })
}
