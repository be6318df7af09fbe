package pipeline

import (
	"context"
	"fmt"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// advance takes a release as far as it can go, and drafts its report. Whatever it
// writes it also puts into the release, which must be the pass's own.
func (p *pass) advance(ctx context.Context, release *promotion.Release) {
	block := p.translate(ctx, release)
	if release.Graph != nil && release.Graph.DeletionTimestamp == nil {
		p.removeObsolete(ctx, release)
		p.askGates(ctx, release)
		// A Bundle enters no environment before its place in the order is stored.
		if release.Bundle.Status.Sequence != 0 {
			p.startSteps(ctx, release)
		}
	}
	p.draft(release, block)
}

// translate creates the release's Graph or brings it up to date, unless
// something blocks that. A finished release keeps the Graph that it has, unless
// someone sends it further.
func (p *pass) translate(ctx context.Context, release *promotion.Release) *promotion.Block {
	if release.Bundle.Status.Phase.Finished() && !p.snapshot.Extended(release) {
		return nil
	}
	spec, block := p.snapshot.Translate(release)
	if block == nil && release.Graph == nil {
		block = p.snapshot.MayStart(release)
	}
	if block != nil || release.Graph != nil && promotion.SameGraph(&release.Graph.Spec, &spec) {
		return block
	}
	if block := promotion.CheckGraph(spec); block != nil {
		return block
	}

	var graph *v1alpha1.Graph
	var err error
	// The client decodes the server's answer into what it is given, and the spec
	// shares memory with the snapshot.
	if release.Graph == nil {
		graph = release.NewGraph(*spec.DeepCopy())
		err = p.Store.Create(ctx, graph)
	} else {
		graph = release.Graph.DeepCopy()
		graph.Spec = *spec.DeepCopy()
		err = p.Store.Update(ctx, graph)
	}
	if err != nil {
		err = fmt.Errorf("writing the Graph: %w", err)
		p.note(err)
		return &promotion.Block{Outcome: condition.Outcome{State: condition.Working, Reason: promotion.ReasonPromoting, Message: err.Error()}}
	}
	release.Graph = graph
	return nil
}

func (p *pass) startSteps(ctx context.Context, release *promotion.Release) {
	for _, node := range p.snapshot.Due(release) {
		if !node.IsEnvironment() {
			continue
		}
		if step := release.NewStep(node); p.noteNode(release, node, p.Store.Create(ctx, step)) {
			release.Add(step)
		}
	}
}

func (p *pass) removeObsolete(ctx context.Context, release *promotion.Release) {
	steps, gates := release.Obsolete()
	for _, step := range steps {
		p.note(p.Store.Remove(ctx, step))
	}
	for _, name := range gates {
		if p.note(p.Store.Remove(ctx, release.Gates[name])) {
			delete(release.Gates, name)
		}
	}
}

func (p *pass) noteNode(release *promotion.Release, node v1alpha1.GraphNode, err error) bool {
	return err == nil || p.note(fmt.Errorf("node %s of Graph %s: %w", node.Name, release.Graph.Name, err))
}
