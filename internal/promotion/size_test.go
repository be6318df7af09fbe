package promotion_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestALedgerThatCannotHoldItsInventoryIsReported(t *testing.T) {
	for objects, fits := range map[int]bool{2000: true, 20000: false} {
		step := &v1alpha1.PromotionStep{Spec: v1alpha1.PromotionStepSpec{Environment: "prod"}, Status: v1alpha1.PromotionStepStatus{Commit: "abc", Turn: 1}}
		for i := range objects {
			step.Status.Inventory = append(step.Status.Inventory, v1alpha1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: fmt.Sprint("settings-", i)})
		}
		release := promotion.NewRelease(&v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Name: "large", UID: "1"}})
		release.Add(step)
		snapshot := &promotion.Snapshot{
			Pipeline: &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{Environments: []v1alpha1.Environment{{Name: "prod"}}}},
			Releases: []*promotion.Release{release},
		}
		if block := snapshot.CheckLedgers(); (block == nil) != fits || !fits && !strings.Contains(block.Message, "the Ledger of prod") {
			t.Errorf("with %d objects: %v", objects, block)
		}
	}
}
