package pipeline

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// askGates gives each gate that the release has reached an instance, and each
// instance its present answer.
func (p *pass) askGates(ctx context.Context, release *promotion.Release) {
	if !slices.ContainsFunc(release.Graph.Spec.Nodes, func(node v1alpha1.GraphNode) bool { return node.Gate != nil }) {
		return
	}
	for _, node := range p.snapshot.Due(release) {
		if node.Gate != nil {
			p.instantiate(ctx, release, node)
		}
	}
	for _, instance := range release.Gates {
		if answer, open := p.snapshot.Reconsider(release, instance, p.now); open {
			p.recheck = promotion.Earliest(p.recheck, answer.Recheck)
			p.record(ctx, release, instance, answer)
		}
	}
}

func (p *pass) instantiate(ctx context.Context, release *promotion.Release, node v1alpha1.GraphNode) {
	var err error
	instance := release.Gates[node.Name].DeepCopy()
	if instance == nil {
		instance = release.NewGateInstance(node)
		err = p.Store.Create(ctx, instance)
	} else {
		instance.Spec.Gate = *node.Gate
		err = p.Store.Update(ctx, instance)
	}
	if p.noteNode(release, node, err) {
		release.Add(instance)
	}
}

func (p *pass) record(ctx context.Context, release *promotion.Release, before *v1alpha1.PolicyGateInstance, answer promotion.Answer) {
	instance := before.DeepCopy()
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

	// Values such as the time change all the while. They are stored along with a
	// new answer, and never cause a write themselves.
	if equality.Semantic.DeepEqual(before.Status, instance.Status) {
		return
	}
	status.Values = answer.Values
	if p.note(p.Store.WriteStatus(ctx, before, instance)) {
		release.Add(instance)
	}
}
