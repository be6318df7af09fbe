package ledger_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestPackedEntriesCountLikeTheOthers(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(prodOnly)
	oldest := tm.verify("2")
	tm.verify("3", "4", "5", "6")
	tm.Repo.Commit(t, "Hotfix", tm.hotfix("prod", "6", "6.1"))
	tm.refresh()
	tm.awaitVersions("0.1", "2", "3", "4", "5", "6", "6.1")
	testkit.Eventually(t, func() error {
		var stored v1alpha1.LedgerList
		if err := tm.Cluster.Client.List(t.Context(), &stored, client.InNamespace(tm.Namespace)); err != nil {
			return err
		}
		if record := stored.Items[0].Record; len(record.Entries) != 2 || len(record.Older) == 0 {
			return fmt.Errorf("%d entries are readable, and %d bytes packed", len(record.Entries), len(record.Older))
		}
		return nil
	})

	tm.Delete(oldest, &v1alpha1.Bundle{})
	tm.rollBack("prod", "--to", oldest)
	tm.WantTag("prod", "2")
	tm.awaitVersions("0.1", "2", "3", "4", "5", "6", "6.1", "2")
}
