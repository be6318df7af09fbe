package kube_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/kube"
)

func TestApplyTakesFieldsOver(t *testing.T) {
	has := func(n *tenant, document string, path ...string) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(n.live(document).Object, path...)
		return found
	}
	create := func(n *tenant, manager, document string) {
		must(n.t, n.admin.Client.Create(n.t.Context(), n.parse(document)[0], client.FieldOwner(manager)))
	}
	both, one := configMap("c", "data: {a: a, b: b}"), configMap("c", "data: {a: a}")

	t.Run("before the dry run, which would find both strategies", func(t *testing.T) {
		n := newAdmin(t)
		create(n, "kubectl-create", deployment("web", "replicas: 0"))
		n.mustApply(deployment("web", "replicas: 0, strategy: {type: Recreate}"))
		if has(n, deployment("web", ""), "spec", "strategy", "rollingUpdate") {
			t.Error("the old strategy has stayed")
		}
	})
	t.Run("from Helm, on an object that Sluice has applied before", func(t *testing.T) {
		n := newAdmin(t)
		create(n, "helm", both)
		must(t, n.admin.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(n.parse(annotated(both, kube.OwnerAnnotation+": "+owner))[0]), client.FieldOwner("sluice")))
		if n.mustApply(one); has(n, one, "data", "b") {
			t.Error("the field has stayed")
		}
	})
	t.Run("from an edit, once the repository has had the field", func(t *testing.T) {
		n := newAdmin(t)
		n.mustApply(one)
		must(t, n.admin.Client.Patch(t.Context(), n.live(one), client.RawPatch(types.MergePatchType, []byte(`{"data": {"b": "b", "c": "c"}}`)), client.FieldOwner("kubectl-edit")))
		n.mustApply(both)
		if n.mustApply(one); has(n, one, "data", "b") || !has(n, one, "data", "c") {
			t.Errorf("the data is %v", n.live(one).Object["data"])
		}
	})
	for name, placeholder := range map[string]string{"no data": "", "empty data": "data: {}", "another key": "stringData: {user: app}"} {
		t.Run("not the values of a Secret whose manifest has "+name, func(t *testing.T) {
			n := newAdmin(t)
			create(n, "kubectl-create", secret("stringData: {user: app, password: p}"))
			for range 2 {
				if n.mustApply(secret(placeholder)); !has(n, secret(""), "data", "password") {
					t.Fatal("the password has gone")
				}
			}
			// A key that the manifest has had goes with it.
			n.mustApply(secret(""))
			if has(n, secret(""), "data", "user") == (name == "another key") || !has(n, secret(""), "data", "password") {
				t.Errorf("the data is %v", n.live(secret("")).Object["data"])
			}
		})
	}
	t.Run("not the type of a Secret, which cannot be changed", func(t *testing.T) {
		n := newAdmin(t)
		create(n, "kubectl-create", secret("type: example.com/login"))
		if n.mustApply(secret("")); n.live(secret("")).Object["type"] != "example.com/login" {
			t.Error("the type has gone")
		}
	})
	t.Run("not by an apply that is rejected", func(t *testing.T) {
		n := newAdmin(t)
		create(n, "kubectl-create", both)
		_, err := n.apply(one, configMap("bad", "data: {'not a key': a}"))
		_ = as[*kube.InvalidError](t, err)
		if n.mustApply(annotated(one, kube.TakeoverAnnotation+": disabled")); !has(n, one, "data", "b") {
			t.Error("the field has gone")
		}
	})
	t.Run("not from an object that opts out", func(t *testing.T) {
		n := newAdmin(t)
		create(n, "kubectl-create", both)
		if n.mustApply(annotated(one, kube.TakeoverAnnotation+": disabled")); !has(n, one, "data", "b") {
			t.Error("the field has gone")
		}
	})
}
