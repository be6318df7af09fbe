package controller_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestATestedSetCarriesAConfigCommitOnce(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("test", "prod"))
	tm.Pipeline(unchecked("test", "prod"))
	tm.Await(tm.Release("1.0"), v1alpha1.BundleVerified)
	const toTest = "intent: {targetEnvironment: test}"
	commit := tm.Repo.Commit(t, "Add settings", map[string]string{"environments/test/settings.env": "CACHE=on\n"})
	tm.Await(tm.Bundle(scenario.App, nil, "type: config", "configRef: {commitSHA: '"+commit+"'}", toTest), v1alpha1.BundleVerified)
	tm.Await(tm.Release("1.1", toTest), v1alpha1.BundleVerified)

	for _, want := range []v1alpha1.BundleType{v1alpha1.BundleMixed, v1alpha1.BundleImage} {
		tested, block := tm.Snapshot().TestedSet(v1alpha1.Intent{StartAfter: "test"})
		if block != nil || tested.Spec.Type != want {
			t.Fatalf("got %+v, %v; want the type %s", tested, block, want)
		}
		bundle := &v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, Name: string(want)}, Spec: tested.Spec}
		if err := tm.Cluster.Client.Create(t.Context(), bundle); err != nil {
			t.Fatal(err)
		}
		tm.Await(bundle.Name, v1alpha1.BundleVerified)
		tm.WantTag("prod", "1.1")
		if got := tm.Repo.File(t, gittest.Branch, "environments/prod/settings.env"); !strings.Contains(got, "CACHE=on") {
			t.Errorf("prod has %q", got)
		}
	}
}
