package ledger_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// A release and its rollback leave the files just as the backup knows them.
func TestOldBackupLearnsOfARollback(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(scenario.Unchecked("prod"))
	tm.verify("1.1.0")
	var backup v1alpha1.Ledger
	testkit.Eventually(t, func() error {
		stored := tm.Snapshot().Ledgers
		if len(stored) != 1 || stored[0].Record.Live != "1.1.0" {
			return fmt.Errorf("the Ledgers are %+v", stored)
		}
		backup = *stored[0]
		return nil
	})
	tm.verify("1.2.0")
	tm.rollBack("prod", "--to", "1.1.0")

	tm.deletePipeline()
	if err := tm.Cluster.Client.DeleteAllOf(t.Context(), &v1alpha1.Ledger{}, client.InNamespace(tm.Namespace)); err != nil {
		t.Fatal(err)
	}
	backup.ObjectMeta = metav1.ObjectMeta{Namespace: backup.Namespace, Name: backup.Name, Labels: backup.Labels}
	if err := tm.Cluster.Client.Create(t.Context(), &backup); err != nil {
		t.Fatal(err)
	}
	tm.Pipeline(scenario.Unchecked("prod"))

	again := tm.Release("1.2.0")
	testkit.Eventually(t, func() error {
		var bundle v1alpha1.Bundle
		if err := tm.Get(again, &bundle); err != nil || bundle.Status.Phase.Finished() || condition.Of(&bundle).Reason == promotion.ReasonHeldBack {
			return err
		}
		return fmt.Errorf("%s says %+v", again, condition.Of(&bundle))
	})
	tm.WantTag("prod", "1.1.0")
}
