package kube_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestServiceAccountNames(t *testing.T) {
	n := newTenant(t)
	if again, err := n.clusters.AsServiceAccount(n.namespace, "default"); err != nil || again != n.Cluster {
		t.Errorf("a second call gave another connection, or %v", err)
	}
	for _, name := range []string{"", "a:b"} {
		if _, err := n.clusters.AsServiceAccount(n.namespace, name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestPlace(t *testing.T) {
	n := newTenant(t)
	objects := n.parse(
		"{apiVersion: v1, kind: Service, metadata: {name: a}}",
		"{apiVersion: v1, kind: Service, metadata: {name: b, namespace: own}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: c, namespace: own}}",
		widget, strings.Replace(widgetCRD, "Namespaced", "Cluster", 1))
	must(t, n.Place(objects, "given"))
	var got []string
	for _, object := range objects[:4] {
		got = append(got, kube.RefOf(object).String())
	}
	if diff := cmp.Diff([]string{"Service given/a", "Service own/b", "Namespace c", "Widget w"}, got); diff != "" {
		t.Error(diff)
	}
	if unknown := as[*kube.UnknownKindError](t, n.Place(n.parse(widget), "given")); unknown.Kind != "Widget" {
		t.Errorf("error = %v", unknown)
	}
}

func TestApplyWritesOnlyWhatDiffers(t *testing.T) {
	n := newAdmin(t)
	web, settings := deployment("web", "replicas: 0"), configMap("settings", "data: {a: one}")
	expect := func(want string, documents ...string) {
		t.Helper()
		if got := n.mustApply(documents...).String(); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	expect("3 created, 0 updated, 0 unchanged", web, settings, secret("stringData: {a: one, b: two}"))
	testkit.Eventually(t, func() error {
		if n.live(web).GetAnnotations()["deployment.kubernetes.io/revision"] == "" {
			return errors.New("the Deployment's controller has not written to it")
		}
		return nil
	})
	expect("0 created, 0 updated, 3 unchanged", web, settings, secret("stringData: {a: one, b: two}"))

	n.given(configMap("settings", "data: {a: drifted, theirs: kept}"))
	expect("0 created, 2 updated, 1 unchanged", web, settings, secret("stringData: {a: one}"))
	if diff := cmp.Diff(map[string]any{"a": "one", "theirs": "kept"}, n.live(settings).Object["data"]); diff != "" {
		t.Errorf("drift: %s", diff)
	}
	if diff := cmp.Diff(map[string]any{"a": "b25l"}, n.live(secret("")).Object["data"]); diff != "" {
		t.Errorf("a key that was removed: %s", diff)
	}
}

func TestApplyOrdersPrerequisites(t *testing.T) {
	n := newAdmin(t)
	pod := "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: $NS}, spec: {serviceAccountName: app, containers: [{name: c, image: c}]}}"
	documents := []string{pod, widget, inNamespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: $NS}}", widgetCRD, newNamespace}
	n.mustApply(documents...)
	for _, document := range documents {
		if got := n.live(document).GetAnnotations()[kube.OwnerAnnotation]; got != owner {
			t.Errorf("%s has the owner %q", n.refs(document), got)
		}
	}
}

func TestApplyRefusesBeforeWriting(t *testing.T) {
	n := newAdmin(t)
	n.mustApply(deployment("web", "replicas: 0"))
	other := strings.Repeat("team-b/", 40)
	_, err := n.Apply(t.Context(), other, n.parse(configMap("theirs", "")))
	must(t, err)
	n.given("{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {pod-security.kubernetes.io/enforce: baseline}}}")
	privileged := "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: $NS}, spec: {hostPID: true, containers: [{name: c, image: c}]}}"
	testkit.Eventually(t, func() error {
		if n.admin.Client.Create(t.Context(), n.parse(privileged)[0], client.DryRunAll) == nil {
			return errors.New("the level is not enforced yet")
		}
		return nil
	})
	good := configMap("good", "")
	for name, c := range map[string]struct{ document, want string }{
		"an invalid value":            {deployment("web", "replicas: -1"), "spec.replicas"},
		"an immutable field":          {deployment("other", ""), "immutable"},
		"an unknown field, a 500":     {deployment("web", "replica: 1"), ".spec.replica"},
		"a wrong type, a 500":         {configMap("a", "data: {port: 80}"), ".data.port"},
		"admission, a 403 like RBAC":  {privileged, "PodSecurity"},
		"another owner's":             {configMap("theirs", ""), other},
		"defined twice":               {good, "more than once"},
		"not placed":                  {"{apiVersion: v1, kind: Service, metadata: {name: a}}", "no namespace"},
		"an impossible namespace":     {"{apiVersion: v1, kind: Service, metadata: {name: a, namespace: -x}}", "not the name of a namespace"},
		"a name that fits in no URL":  {configMap("a/b", ""), "may not contain"},
		"an annotation is not a text": {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS, annotations: {port: 80}}}", "port"},
		"a Secret's wrong type":       {secret("data: {pin: 271828}"), "wrong type"},
		"a Secret's unquoted text":    {secret("stringData: {pin: 271828}"), "stringData.pin"},
		"a Secret's invalid content":  {secret(`type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "271828x"}`), "data[.dockerconfigjson]"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := n.apply(newNamespace, good, c.document)
			if message := as[*kube.InvalidError](t, err).Error(); !strings.Contains(message, c.want) || strings.Contains(message, "271828") {
				t.Errorf("error = %s, want %q and no value of a Secret", message, c.want)
			}
			if n.live(good) != nil || n.live(newNamespace) != nil {
				t.Error("other objects were written")
			}
		})
	}
}

func TestApplyRetriesAMissingNamespace(t *testing.T) {
	n := newAdmin(t)
	_, err := n.apply(inNamespace)
	if _, invalid := errors.AsType[*kube.InvalidError](err); err == nil || invalid || !strings.Contains(err.Error(), "not found") {
		t.Fatalf("error = %v, want one to retry", err)
	}
	n.given(newNamespace)
	n.mustApply(inNamespace)
}
