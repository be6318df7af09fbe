package store_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestASharedSnapshotHasEveryOwnWriteAndRebuildsNothingElse(t *testing.T) {
	tm := scenario.New(t, testkit.SharedCluster(t), scenario.Overlays("test"))
	tm.Pipeline("environments: [{name: test}]")
	ctx, scheme := t.Context(), control.NewScheme()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	informers, err := cache.New(tm.Cluster.Config, cache.Options{Scheme: scheme})
	must(err)
	c, err := client.New(tm.Cluster.Config, client.Options{Scheme: scheme, Cache: &client.CacheOptions{Reader: informers, EnableReadYourWritesConsistency: new(true)}})
	must(err)
	objects := &store.Store{Client: &control.Client{Client: c}}
	must(objects.Share(ctx, informers))
	go func() { _ = informers.Start(ctx) }()
	informers.WaitForCacheSync(ctx)
	releases := func() []*promotion.Release {
		t.Helper()
		snapshot, err := objects.Load(ctx, types.NamespacedName{Namespace: tm.Namespace, Name: scenario.App})
		must(err)
		return snapshot.Releases
	}

	var last []*promotion.Release
	for i := range 10 {
		bundle := &v1alpha1.Bundle{
			ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, Name: fmt.Sprint("v", i)},
			Spec:       v1alpha1.BundleSpec{Pipeline: scenario.App, Images: []v1alpha1.Image{{Repository: scenario.Image, Tag: fmt.Sprint(i)}}},
		}
		must(objects.Create(ctx, bundle))
		now := releases()
		if len(now) != i+1 || i > 0 && now[i-1] != last[i-1] {
			t.Fatalf("after Bundle %d there are %d releases, or the one before it was built again", i, len(now))
		}
		// Only the approval in the Bundle's own namespace counts.
		for _, namespace := range []string{"default", tm.Namespace} {
			must(objects.Create(ctx, &v1alpha1.Approval{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "yes-"},
				Spec:       v1alpha1.ApprovalSpec{Pipeline: scenario.App, Decision: v1alpha1.Decision{Bundle: bundle.Name, BundleUID: bundle.UID, Environment: "test"}},
			}))
		}
		if last = releases(); len(last[i].Approvals) != 1 {
			t.Fatalf("Bundle %d has %d approvals", i, len(last[i].Approvals))
		}
	}
	must(objects.Remove(ctx, last[0].Bundle))
	if now := releases(); len(now) != len(last)-1 || now[0] != last[1] {
		t.Errorf("after a deletion there are %d releases of %d", len(now), len(last))
	}
}
