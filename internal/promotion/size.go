package promotion

import (
	"fmt"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// smallInventory fits into a Ledger beside anything else.
const smallInventory = 1000

// CheckGraph returns why a Graph could not be stored along with its status, or nil.
func CheckGraph(spec v1alpha1.GraphSpec) *Block {
	graph, gates := v1alpha1.Graph{Spec: spec}, 0
	for _, node := range spec.Nodes {
		graph.Status.Nodes = append(graph.Status.Nodes, v1alpha1.GraphNodeStatus{Name: node.Name, State: v1alpha1.NodeSuperseded})
		if node.Gate != nil {
			gates++
		}
	}
	if condition.Fits(&graph) {
		return nil
	}
	what := fmt.Sprintf("a release meets a gate %d times, and its Graph, which has a copy of the rule for each,", gates)
	return &Block{Outcome: condition.TooLarge(what, "join gates, shorten their expressions and messages, or split the Pipeline")}
}

// CheckRoute is [CheckGraph] for a new release that goes to every environment.
func (s *Snapshot) CheckRoute() *Block {
	spec, block := s.Translate(NewRelease(&v1alpha1.Bundle{}))
	if block != nil {
		return nil
	}
	return CheckGraph(spec)
}

// CheckLedgers returns why one of the Pipeline's Ledgers cannot be stored, or nil. Only an
// inventory has no bound, and it comes from a PromotionStep.
func (s *Snapshot) CheckLedgers() *Block {
	for _, r := range s.Releases {
		for env, step := range r.Steps {
			if len(step.Status.Inventory) <= smallInventory || s.planOf(env, nil) == nil {
				continue
			}
			if e := s.storedEntry(r, env); e != nil && e.Phase != "" {
				continue
			}
			if !condition.Fits(ledger.Record(s.Ledger(s.planOf(env, nil)).Record).Trim(s.historyLimit())) {
				return &Block{Outcome: condition.TooLarge("the Ledger of "+env, "apply fewer objects in one environment, or lower historyLimit")}
			}
		}
	}
	return nil
}
