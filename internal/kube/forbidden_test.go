package kube_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-cd/sluice/internal/kube"
)

func TestCommandsGrantExactlyWhatIsMissing(t *testing.T) {
	n := newTenant(t)
	documents := []string{configMap("a", ""), configMap("b", ""), deployment("web", "replicas: 0")}
	expect := func(want string, call func() error) {
		t.Helper()
		forbidden := n.grant(call)
		var got []string
		for _, right := range forbidden.Missing {
			got = append(got, right.Verb+":"+right.Resource)
		}
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" || forbidden.ServiceAccount != n.namespace+"/default" {
			t.Fatalf("%v\n%s", forbidden, diff)
		}
	}
	expect("create:configmaps get:configmaps patch:configmaps create:deployments get:deployments patch:deployments", func() error {
		_, err := n.apply(documents...)
		return err
	})
	expect("list:deployments watch:deployments", func() error {
		_, err := n.Observe(t.Context(), "s", kube.Query{APIVersion: "apps/v1", Kind: "Deployment", Namespace: n.namespace, Name: "web"}, func() {})
		return err
	})
	expect("delete:configmaps delete:deployments", func() error {
		_, err := n.Prune(t.Context(), owner, n.refs(documents...), nil)
		return err
	})
}

func TestOneRoundOfCommandsIsEnough(t *testing.T) {
	for name, documents := range map[string][]string{
		"a namespace that does not exist yet": {newNamespace, inNamespace},
		"a kind that kubectl cannot find yet": {widgetCRD, widget},
		"a role's own rules, however spelt":   {binding, role},
	} {
		t.Run(name, func(t *testing.T) {
			n := newTenant(t)
			forbidden := n.grant(func() error {
				_, err := n.apply(documents...)
				return err
			})
			for _, right := range forbidden.Missing {
				if right.Namespace == "" && right.Name == "" {
					t.Errorf("%+v covers the whole cluster", right)
				}
			}
		})
	}
}

func TestBindingAnotherRoleIsAMissingRight(t *testing.T) {
	n := newTenant(t)
	harmless := strings.ReplaceAll(binding, "name: app", "name: empty")
	n.given(role, "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: empty, namespace: $NS}}")
	_ = n.grant(func() error {
		_, err := n.apply(harmless)
		return err
	})
	forbidden := n.grant(func() error {
		_, err := n.apply(binding)
		return err
	})
	want := []kube.Right{{Namespace: n.namespace, Verb: "bind", Group: "rbac.authorization.k8s.io", Resource: "roles", Name: "app"}}
	if diff := cmp.Diff(want, forbidden.Missing); diff != "" {
		t.Error(diff)
	}
}
