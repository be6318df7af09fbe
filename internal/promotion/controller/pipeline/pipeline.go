// Package pipeline moves each Pipeline's releases along their Graphs, and reports on them.
//
// A request names a Pipeline, since order is a property of all its Bundles. One pass
// works from one snapshot, in this order:
//
//  1. For each release, oldest first, it writes the Graph, asks the gates that the
//     release has reached, and creates the PromotionSteps that may start.
//  2. It writes the statuses of the Graphs, the Pipeline and the Bundles. So whoever
//     has waited for a Bundle finds the others up to date.
//  3. It sets owners, and removes what is beyond the limits on history and detail.
package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

// Reconciler looks after Pipelines, with their Bundles, Graphs and gate instances.
type Reconciler struct {
	Store *store.Store
	Repos *repos.Opener
	Clock clock.WithDelayedExecution

	alarms *control.Alarms[reconcile.Request]
	// memories holds a [memory] for each request.
	memories sync.Map
}

// memory spares a pass the work of the last ones, for one generation of a Pipeline.
// Losing it costs only that work.
type memory struct {
	uid        types.UID
	generation int64
	// invalid is what is wrong with the spec.
	invalid error
	// tooLarge is set where a release's Graph would not fit, under the policy in measuredFor.
	tooLarge    *promotion.Block
	measuredFor string
	// resting are the finished releases that need nothing. The store hands out
	// another Release as soon as one of its objects changes.
	resting map[*promotion.Release]bool
	// heldSince is when a report was first postponed, or zero.
	heldSince time.Time
}

// pass is one reconcile.
type pass struct {
	*Reconciler
	*memory
	snapshot *promotion.Snapshot
	now      time.Time

	// reports are of the releases that do not rest, oldest first.
	reports []report
	// recheck is when time alone may change a gate's answer, or zero.
	recheck  time.Time
	failures []error
}

// Reconcile makes one pass over a Pipeline, which need not exist.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	snapshot, err := r.Store.Load(ctx, request.NamespacedName)
	if err != nil {
		return control.Finish(err)
	}
	p := &pass{Reconciler: r, memory: r.recall(request, snapshot.Pipeline), snapshot: snapshot, now: r.Clock.Now()}
	loaded := slices.Clone(snapshot.Releases)
	for _, release := range loaded {
		if !p.resting[release] {
			p.advance(ctx, snapshot.Edit(release, ""))
		}
	}
	r.alarms.Set(request, p.recheck)

	wait, err := p.publish(ctx)
	if err != nil {
		return control.Finish(errors.Join(append(p.failures, err)...))
	}
	for _, report := range p.reports {
		p.adoptAll(ctx, report.release)
	}
	if wait == 0 {
		p.expire(ctx)
	}
	if err = errors.Join(p.failures...); err == nil && wait == 0 {
		p.rest(loaded)
	}
	return control.FinishAndReturn(err, wait)
}

// note keeps an error for the end of the pass, so that one release does not hold
// up the others. It reports whether there was none.
func (p *pass) note(err error) bool {
	if err != nil {
		p.failures = append(p.failures, err)
	}
	return err == nil
}

func (r *Reconciler) recall(request reconcile.Request, pipeline *v1alpha1.Pipeline) *memory {
	if pipeline == nil {
		r.memories.Delete(request)
		return &memory{}
	}
	if known, ok := r.memories.Load(request); ok {
		if m := known.(*memory); m.uid == pipeline.UID && m.generation == pipeline.Generation {
			return m
		}
	}
	m := &memory{uid: pipeline.UID, generation: pipeline.Generation, invalid: step.Validate(&pipeline.Spec)}
	r.memories.Store(request, m)
	return m
}

// rest notes the finished ones among releases for which all that was due has been written.
func (m *memory) rest(releases []*promotion.Release) {
	resting := make(map[*promotion.Release]bool, len(releases))
	for _, release := range releases {
		if m.resting[release] || release.Bundle.Status.Phase.Finished() && release.Answered() {
			resting[release] = true
		}
	}
	m.resting = resting
}
