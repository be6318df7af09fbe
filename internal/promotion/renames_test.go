package promotion_test

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// renamedDuringPush renames prod to live once a promotion has had its last look at the Pipeline.
func renamedDuringPush() (p *past, pushing *promotion.Release) {
	p = newPast("api:1")
	pushing = p.release("api:2")
	p.claim(pushing, "prod").Phase = v1alpha1.StepPromoting
	p.edit(func(env *v1alpha1.Environment) { env.Name, env.Path = "live", "environments/prod" })
	return p, pushing
}

func (p *past) ledgersOf(plan *v1alpha1.Plan) (found []*v1alpha1.Ledger) {
	for _, l := range p.Ledgers {
		if l.Spec.Destination == promotion.DestinationOf(plan) {
			found = append(found, l)
		}
	}
	return found
}

func TestPromotionUnderAFormerNameKeepsItsPlaceAndItsEntry(t *testing.T) {
	for why, lose := range map[string]func(*past){
		"with the Ledger": func(*past) {},
		"without it":      func(p *past) { p.Ledgers = nil },
	} {
		t.Run(why, func(t *testing.T) {
			p, pushing := renamedDuringPush()
			lose(p)
			p.store()
			next := p.add(&v1alpha1.Bundle{Spec: v1alpha1.BundleSpec{Images: []v1alpha1.Image{{Repository: "api", Tag: "3"}}}}, "live")
			p.write(next, "test", v1alpha1.StepVerified)
			next.Bundle.Status.Phase = v1alpha1.BundlePromoting
			p.wantKeptOut(t, next, "live", promotion.ReasonWaitingForTurn)

			status := &pushing.Steps["prod"].Status
			status.Commit, status.Phase, status.CompletedAt = "landed", v1alpha1.StepVerified, p.tick()
			p.store()
			if head := p.Record("live").Head(); head == nil || !ledger.Verified(head) || head.Name != "api:2" {
				t.Errorf("the Ledger ends in %+v", head)
			}
			if all := p.ledgersOf(status.Plan); len(all) != 1 || all[0].Spec.Environment != "live" {
				t.Errorf("the Ledgers are %+v", all)
			}
			if lane := p.Lane("live", p.now); lane.Holder != next {
				t.Errorf("the next release still waits: %+v", lane.Block(next))
			}
		})
	}
}

func TestPromotionUnderAFormerNameFindsTheLedgerThatWasTakenOver(t *testing.T) {
	p, pushing := renamedDuringPush()
	// The Ledger's writer has heard of the rename, and not yet of the promotion.
	step := pushing.Steps["prod"]
	delete(pushing.Steps, "prod")
	p.store()
	pushing.Steps["prod"] = step

	got, want := p.Ledger(step.Status.Plan), p.ledgersOf(step.Status.Plan)[0]
	if got.Name != want.Name || got.Record.Applied.Owner != want.Record.Applied.Owner {
		t.Errorf("it has %s with the mark %s, want %s with %s", got.Name, got.Record.Applied.Owner, want.Name, want.Record.Applied.Owner)
	}
}

func TestRemovedEnvironmentDoesNotPruneForAnotherOfItsFolder(t *testing.T) {
	p := newPast()
	p.Pipeline.Spec.Environments = []v1alpha1.Environment{
		{Name: "test", Path: "app", Apply: &v1alpha1.Apply{Namespace: "test"}},
		{Name: "prod", Path: "app", Apply: &v1alpha1.Apply{Namespace: "prod"}},
	}
	removed := p.claim(p.release("api:1"), "prod").Plan
	p.Pipeline = p.Pipeline.DeepCopy()
	p.Pipeline.Spec.Environments = p.Pipeline.Spec.Environments[:1]
	if p.Ledger(removed).Name == p.Ledger(p.Plan("test")).Name {
		t.Error("it goes on with the Ledger of test")
	}
}
