// Package promotionstep runs promotions.
//
// A request names one environment of one Pipeline, a lane. The work queue never
// runs a lane twice at once, which is what lets one Bundle hold an environment.
// A worker is busy only while it talks to git or a cluster; every wait ends the
// reconcile, and a watch or an alarm starts the next.
package promotionstep

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/step"
	"github.com/sluice-cd/sluice/internal/store"
	"github.com/sluice-cd/sluice/internal/trigger"
)

// Reconciler runs the promotions of each lane in order.
type Reconciler struct {
	Store  *store.Store
	Runner *step.Runner
	Clock  clock.WithDelayedExecution
	// Shard is the value of environments[].shard that this controller serves.
	Shard string

	alarms  *trigger.Alarms[lane]
	backoff workqueue.TypedRateLimiter[lane]
}

// lane is one environment of one Pipeline.
type lane struct {
	pipeline    types.NamespacedName
	environment string
}

// String names the lane in logs, and as the subscriber of its watches.
func (l lane) String() string { return step.Owner(l.pipeline, l.environment) }

// Reconcile settles the order in a lane, and makes one pass for its holder.
func (r *Reconciler) Reconcile(ctx context.Context, key lane) (reconcile.Result, error) {
	snapshot, err := r.Store.Load(ctx, key.pipeline)
	if err != nil {
		return trigger.Finish(err)
	}
	var order promotion.Lane
	if snapshot.Pipeline != nil && snapshot.Shard(key.environment) == r.Shard {
		order = snapshot.Lane(key.environment, r.Clock.Now())
	}
	next, err := r.standAside(ctx, key, order)
	if err != nil {
		return trigger.Finish(err)
	}

	var result step.Result
	if order.Holder != nil {
		d := &driver{Reconciler: r, lane: key, snapshot: snapshot, release: order.Holder}
		if result, err = d.drive(ctx); err != nil {
			return trigger.Finish(err)
		}
	}
	if !result.Phase.Running() {
		r.Runner.Clusters.Forget(key.String())
	}
	r.alarms.Set(key, trigger.Earliest(next, result.Deadline))
	if result.Retry {
		return reconcile.Result{RequeueAfter: r.backoff.When(key)}, nil
	}
	r.backoff.Forget(key)
	return reconcile.Result{}, nil
}

// standAside records why each release but the holder does not go, and returns
// when time alone may change that.
func (r *Reconciler) standAside(ctx context.Context, key lane, order promotion.Lane) (next time.Time, err error) {
	for _, decision := range order.Superseded {
		before := decision.Release.Steps[key.environment]
		after := before.DeepCopy()
		r.settle(after, v1alpha1.StepSuperseded, decision.Block.Outcome)
		if err := r.Store.WriteStatus(ctx, before, after); err != nil {
			return next, err
		}
	}
	for _, decision := range order.Waiting {
		before := decision.Release.Steps[key.environment]
		after := before.DeepCopy()
		r.settle(after, v1alpha1.StepPending, decision.Block.Outcome)
		if err := r.Store.WriteStatus(ctx, before, after); err != nil {
			return next, err
		}
		next = trigger.Earliest(next, decision.Block.Recheck)
	}
	return next, nil
}

// settle puts a promotion in a phase, with all that goes with it.
func (r *Reconciler) settle(promo *v1alpha1.PromotionStep, phase v1alpha1.StepPhase, outcome condition.Outcome) {
	now := r.Clock.Now()
	status := &promo.Status
	switch {
	case phase == v1alpha1.StepPending:
		*status = v1alpha1.PromotionStepStatus{CommonStatus: status.CommonStatus}
	case phase.Finished():
		status.CompletedAt = condition.Time(now)
		for i := range status.Steps {
			if record := &status.Steps[i]; record.State == v1alpha1.StateRunning {
				record.State, record.Message, record.CompletedAt = v1alpha1.StateFailed, outcome.Message, status.CompletedAt
			}
		}
	}
	status.Phase = phase
	condition.Set(promo, outcome, now)
}
