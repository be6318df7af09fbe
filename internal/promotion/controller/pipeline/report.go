package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/pace"
)

// report is what there is to say about one release. Until it is published, the
// release's Bundle has a status that is not stored.
type report struct {
	release *promotion.Release
	stored  *v1alpha1.Bundle
	// summary is zero for a release that has no Graph.
	summary promotion.Summary
}

// draft gives the release's Bundle its new status, in memory, where the releases
// after it see it.
func (p *pass) draft(release *promotion.Release, block *promotion.Block) {
	report := report{release: release, stored: release.Bundle}
	bundle := *release.Bundle
	status := &bundle.Status
	status.Conditions = slices.Clone(status.Conditions)
	if status.Sequence == 0 {
		status.Sequence = p.snapshot.NextSequence()
	}
	status.Version, status.Rollback = bundle.Spec.Version(), p.snapshot.IsRollback(release)

	if release.Graph != nil {
		report.summary = release.Summary()
		status.Phase, status.Environments = report.summary.Phase, report.summary.Environments
	}
	outcome := report.summary.Outcome
	if block != nil && !status.Phase.Finished() {
		outcome = block.Outcome
	}
	if outcome.Reason != "" {
		condition.Set(&bundle, outcome, p.now)
	}
	release.Bundle, p.reports = &bundle, append(p.reports, report)
}

// publish writes the statuses, or returns how long they may wait. A new Bundle's
// first status never waits, since it holds the sequence.
func (p *pass) publish(ctx context.Context) (wait time.Duration, err error) {
	outcome, err := p.judge(ctx)
	judged := p.note(err) && p.snapshot.Pipeline != nil
	if judged {
		wait = p.postpone(outcome)
	}
	if wait == 0 {
		for _, report := range p.reports {
			p.note(p.writeGraph(ctx, report))
		}
		if judged {
			// Another pass follows a conflict at once. A lasting failure must not keep the Bundles silent.
			if err = p.writePipeline(ctx, outcome); apierrors.IsConflict(err) {
				return 0, err
			}
			p.note(err)
		}
	}
	for _, report := range p.reports {
		if wait > 0 && report.stored.Status.Sequence != 0 {
			continue
		}
		// No newer Bundle may get its sequence before this one has.
		bundle := report.release.Bundle.DeepCopy()
		if err := p.Store.WriteStatus(ctx, report.stored, bundle); err != nil {
			return 0, err
		}
		report.release.Bundle = bundle
	}
	return wait, nil
}

func (p *pass) writeGraph(ctx context.Context, report report) error {
	before, summary := report.release.Graph, report.summary
	if before == nil || before.DeletionTimestamp != nil {
		return nil
	}
	graph := before.DeepCopy()
	graph.Status.Nodes = nil
	ready := 0
	for _, node := range graph.Spec.Nodes {
		graph.Status.Nodes = append(graph.Status.Nodes, v1alpha1.GraphNodeStatus{Name: node.Name, State: summary.Nodes[node.Name]})
		if summary.Nodes[node.Name] == v1alpha1.NodeReady {
			ready++
		}
	}

	// The details are on the Bundle. Repeating them here would double the writes.
	outcome := condition.Outcome{Reason: string(summary.Phase), Message: fmt.Sprintf("%d of %d nodes are ready", ready, len(summary.Nodes))}
	if summary.Phase.Finished() {
		outcome.State = summary.Outcome.State
	}
	condition.Set(graph, outcome, p.now)
	return p.Store.WriteStatusQuietly(ctx, before, graph)
}

func (p *pass) writePipeline(ctx context.Context, outcome condition.Outcome) error {
	draft := *p.snapshot.Pipeline
	draft.Status.PolicyNamespaces = p.snapshot.PolicyNamespaces
	draft.Status.Environments = p.snapshot.Environments()
	draft.Status.Summary = promotion.OneLine(draft.Status.Environments)
	pipeline := draft.DeepCopy()
	condition.Set(pipeline, outcome, p.now)
	return p.Store.WriteStatus(ctx, p.snapshot.Pipeline, pipeline)
}

// judge checks all of a Pipeline that can be checked without calling the remote.
func (p *pass) judge(ctx context.Context) (condition.Outcome, error) {
	pipeline := p.snapshot.Pipeline
	if pipeline == nil {
		return condition.Outcome{}, nil
	}
	if p.invalid != nil {
		return condition.Outcome{State: condition.Stalled, Reason: promotion.ReasonInvalidPipeline, Message: p.invalid.Error()}, nil
	}
	if block := p.oversize(); block != nil {
		return block.Outcome, nil
	}
	if err := p.Repos.Check(ctx, pipeline, pipeline.Spec.Git); err != nil {
		if reason := halt.Misconfiguration(err); reason != "" {
			return condition.Outcome{State: condition.Stalled, Reason: reason, Message: err.Error()}, nil
		}
		return condition.Outcome{}, err
	}
	if pipeline.Spec.Paused {
		return condition.Outcome{State: condition.Ready, Reason: promotion.ReasonPaused, Message: "valid, and paused"}, nil
	}
	return condition.Outcome{State: condition.Ready, Reason: promotion.ReasonValid, Message: "valid"}, nil
}

// postpone returns how long the pass's reports may wait, or zero. They wait together,
// and only while a release is moving, whose next report may replace them.
func (p *pass) postpone(outcome condition.Outcome) (wait time.Duration) {
	pipeline := p.snapshot.Pipeline
	var news, anyMoving bool
	for _, report := range p.reports {
		news, anyMoving = news || pace.News(report.stored, report.release.Bundle), anyMoving || pace.Moving(report.release.Bundle)
	}
	// The work queue's delays go by the wall clock.
	now := time.Now()
	if p.heldSince.IsZero() {
		p.heldSince = now
	}
	if anyMoving && !news && condition.Of(pipeline) == outcome && pipeline.Status.ObservedGeneration == pipeline.Generation {
		wait = p.Store.Pace.Postpone(pipeline.Namespace, p.heldSince, pace.Patience(len(pipeline.Spec.Environments)), now)
	}
	if wait == 0 {
		p.heldSince = time.Time{}
	}
	return wait
}
