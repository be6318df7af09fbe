package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// askGates gives each gate that the release has reached an instance, and each
// instance its present answer, in one write.
func (p *pass) askGates(ctx context.Context, release *promotion.Release) {
	if !slices.ContainsFunc(release.Graph.Spec.Nodes, func(node v1alpha1.GraphNode) bool { return node.Gate != nil }) {
		return
	}
	wanted := maps.Clone(release.Gates)
	for _, node := range p.snapshot.Due(release) {
		if node.Gate == nil {
			continue
		}
		instance := release.Gates[node.Name].DeepCopy()
		if instance == nil {
			instance = release.NewGateInstance(node)
		}
		instance.Spec.Gate, wanted[node.Name] = *node.Gate, instance
	}
	for name, instance := range wanted {
		if err := p.ask(ctx, release, release.Gates[name], instance); err != nil {
			p.note(fmt.Errorf("node %s of Graph %s: %w", name, release.Graph.Name, err))
		}
	}
}

// ask stores an instance with its answer, unless it is stored so. before is nil for a new one.
func (p *pass) ask(ctx context.Context, release *promotion.Release, before, wanted *v1alpha1.PolicyGateInstance) (err error) {
	answer, asked := p.snapshot.Reconsider(release, wanted, p.now)
	if !asked && wanted == before {
		return nil
	}
	instance := wanted.DeepCopy()
	if asked {
		p.recheck = promotion.Earliest(p.recheck, answer.Recheck)
		// Values such as the time change all the while. They are stored along with a
		// new answer, and never cause a write themselves.
		if p.setAnswer(instance, answer); wanted == before && equality.Semantic.DeepEqual(before.Status, instance.Status) {
			return nil
		}
		instance.Status.Values = answer.Values
		condition.Observe(instance, instance.Generation+1)
	}
	if before == nil {
		before, err = wanted, p.Store.Create(ctx, instance)
	} else {
		err = p.Store.Update(ctx, instance)
	}
	if err != nil {
		return err
	}
	// A gate that has held nothing up is no event.
	if condition.Of(before).State != condition.Working || condition.Of(instance).Reason != promotion.ReasonGateOpen {
		p.Store.Announce(before, instance)
	}
	release.Add(instance)
	return nil
}

func (p *pass) setAnswer(instance *v1alpha1.PolicyGateInstance, answer promotion.Answer) {
	status := &instance.Status
	status.Ready, status.Reason, status.OpensAt = answer.Open, answer.Reason, nil
	if !answer.OpensAt.IsZero() {
		status.OpensAt = condition.Time(answer.OpensAt)
	}
	outcome := condition.Outcome{State: condition.Waiting, Reason: promotion.ReasonGateBlocked, Message: answer.Reason}
	switch {
	case answer.Override != nil:
		outcome.State, outcome.Reason = condition.Ready, promotion.ReasonGateOverridden
	case answer.Open:
		outcome.State, outcome.Reason = condition.Ready, promotion.ReasonGateOpen
	case answer.Invalid:
		outcome.State, outcome.Reason = condition.Stalled, promotion.ReasonInvalidGate
	case answer.Awaiting:
		// Every release waits for its first sample, and nobody is to be told of that.
		outcome.State, outcome.Reason = condition.Working, promotion.ReasonWaitingForGate
	}
	condition.Set(instance, outcome, p.now)
}
