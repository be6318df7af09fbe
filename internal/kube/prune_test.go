package kube_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-cd/sluice/internal/kube"
)

func (n *tenant) expectPruned(applied, keep []kube.Ref, want ...string) {
	n.t.Helper()
	deleted, err := n.Prune(n.t.Context(), owner, applied, keep)
	must(n.t, err)
	if diff := cmp.Diff(n.refs(want...), deleted); diff != "" {
		n.t.Fatal(diff)
	}
}

func optOut(document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {annotations: {sluice.dev/prune: disabled}, ", 1)
}

func TestPruneDeletesOnlyItsOwn(t *testing.T) {
	n := newAdmin(t)
	old, kept, precious := configMap("old", ""), configMap("kept", ""), optOut(configMap("precious", ""))
	unmarked, theirs := configMap("unmarked", ""), configMap("theirs", "")
	n.mustApply(old, kept, precious)
	n.given(unmarked)
	_, err := n.Apply(t.Context(), "team-b", n.parse(theirs))
	must(t, err)

	// The widget's kind and the last object have gone already; what is kept has changed version.
	applied := n.refs(old, kept, precious, unmarked, theirs, widget, configMap("gone", ""))
	n.expectPruned(applied, n.refs(strings.Replace(kept, "v1", "v2", 1)), old)
	for _, document := range []string{old, kept, precious, unmarked, theirs} {
		if exists := n.live(document) != nil; exists != (document != old) {
			t.Errorf("%s exists: %v", n.refs(document), exists)
		}
	}
}

func TestPruneSparesWhatHoldsOtherObjects(t *testing.T) {
	n := newAdmin(t)
	all := []string{newNamespace, widgetCRD, widget, inNamespace}
	n.mustApply(all...)
	n.expectPruned(n.refs(all...), n.refs(widget, inNamespace))

	// A namespace on a cluster-scoped object does not make it another.
	n.expectPruned(n.refs(newNamespace), n.refs(strings.Replace(newNamespace, "name:", "namespace: stray, name:", 1)))

	n.mustApply(optOut(widget), optOut(inNamespace))
	n.expectPruned(n.refs(all...), nil)

	n.mustApply(all...)
	n.expectPruned(n.refs(all...), nil, widget, inNamespace, newNamespace, widgetCRD)
}

func TestPruneFindsARetiredVersion(t *testing.T) {
	n := newAdmin(t)
	n.mustApply(deployment("web", "replicas: 0"))
	retired := strings.Replace(deployment("web", ""), "apps/v1", "apps/v1beta2", 1)
	n.expectPruned(n.refs(retired), nil, retired)
}
