package store_test

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestARewrittenLedgerHasNoManagedFields(t *testing.T) {
	tm := scenario.New(t, testkit.SharedCluster(t), nil)
	objects := &store.Store{Client: &control.Client{Client: tm.Cluster.Client}}
	l := &v1alpha1.Ledger{Spec: v1alpha1.LedgerSpec{Pipeline: scenario.App, Environment: "test"}}
	l.Namespace, l.Name = tm.Namespace, "test"
	for _, live := range []string{"1", "2", "3"} {
		l.Record.Live = live
		if err := objects.WriteLedgers(t.Context(), []*v1alpha1.Ledger{l}); err != nil {
			t.Fatal(err)
		}
		l = &v1alpha1.Ledger{}
		if err := tm.Get("test", l); err != nil || l.Record.Live != live || live != "1" && len(l.ManagedFields) > 0 {
			t.Fatalf("after write %s the Ledger is %+v: %v", live, l, err)
		}
	}
}
