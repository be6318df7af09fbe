// Package promotionstep runs promotions.
//
// A request names one environment of one Pipeline, a lane. The work queue never
// runs a lane twice at once, which is what lets one Bundle hold an environment.
// A worker is busy only while it talks to git, a forge or a cluster; every wait
// ends the reconcile, and a watch or an alarm starts the next.
package promotionstep

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

// Reconciler runs the promotions of each lane in order.
type Reconciler struct {
	Store  *store.Store
	Runner *step.Runner
	Clock  clock.WithDelayedExecution
	// Shard is the value of environments[].shard that this controller serves.
	Shard string

	alarms  *control.Alarms[lane]
	backoff workqueue.TypedRateLimiter[lane]
	hushes  hushes
}

// lane is one environment of one Pipeline.
type lane struct {
	pipeline    types.NamespacedName
	environment string
}

// String names the lane in logs, and as the subscriber of its watches.
func (l lane) String() string { return promotion.LaneName(l.pipeline, l.environment) }

// Reconcile settles the order in a lane, and makes one pass for its holder.
func (r *Reconciler) Reconcile(ctx context.Context, key lane) (reconcile.Result, error) {
	snapshot, err := r.Store.Load(ctx, key.pipeline)
	if err != nil {
		return control.Finish(err)
	}
	var order promotion.Lane
	if snapshot.Pipeline != nil && snapshot.Shard(key.environment) == r.Shard {
		order = snapshot.Lane(key.environment, r.Clock.Now())
		if err := r.noteRetries(ctx, key, snapshot, order); err != nil {
			return control.Finish(err)
		}
	}
	result, err := r.carryOut(ctx, key, snapshot, order)
	if err != nil {
		return control.Finish(err)
	}

	if !result.Phase.Running() {
		r.Runner.Clusters.Forget(key.String())
	}
	r.alarms.Set(key, promotion.Earliest(order.Recheck, result.Deadline))
	if result.Retry {
		return reconcile.Result{RequeueAfter: max(r.backoff.When(key), result.RetryAfter)}, nil
	}
	r.backoff.Forget(key)
	return reconcile.Result{}, nil
}

// noteRetries has each promotion that failed after its write say whether a retry waits, and for what.
func (r *Reconciler) noteRetries(ctx context.Context, key lane, snapshot *promotion.Snapshot, order promotion.Lane) error {
	for _, release := range snapshot.Releases {
		failed := release.Steps[key.environment]
		if failed.Phase() != v1alpha1.StepFailed || !failed.Written() || release == order.Holder {
			continue
		}
		outcome := condition.Of(failed)
		if message, failure := promotion.WithRetry(failed, order.Block(release)); message != outcome.Message {
			d := r.newDriver(key, snapshot, release)
			outcome.Message, d.current.Status.Failure = message, failure
			condition.Set(d.current, outcome, r.Clock.Now())
			if err := d.Checkpoint(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reconciler) carryOut(ctx context.Context, key lane, snapshot *promotion.Snapshot, order promotion.Lane) (step.Result, error) {
	var again time.Time
	for _, decision := range slices.Concat(order.Ended, order.Waiting) {
		d := r.newDriver(key, snapshot, decision.Release)
		// Behind a holder it could not enter anyway, and the branch is about to move.
		if decision.Block.OnChange && order.Holder == nil && d.current.Phase() == v1alpha1.StepPending {
			again = r.Runner.Reconsider(ctx, d.promotion(false))
			if !equality.Semantic.DeepEqual(d.stored.Status.Change, d.current.Status.Change) {
				defer d.Wake()
			}
		}
		if passed := decision.Passed; passed != nil {
			status := &d.current.Status
			status.Plan, status.Commit, status.SourceCommit, status.Paths = snapshot.Plan(key.environment), passed.Commit, passed.SourceCommit, passed.Paths
			status.Shared = passed.Shared
			status.Overtaken = decision.Release.Artifacts().Without(passed.Artifacts, artifact.SameSlot).Slots()
		}
		result, err := d.stop(ctx, decision.Phase, decision.Block.Outcome)
		if err != nil {
			return result, err
		}
		// One whose change landed first, or whose pull request cannot be closed, still holds the lane.
		if d.landedAnyway {
			result, err := d.drive(ctx)
			result.Retry = result.Phase.Running()
			return result, err
		}
		if result.Phase.Running() {
			return result, nil
		}
	}
	if order.Holder == nil {
		return step.Result{Deadline: again}, nil
	}
	return r.newDriver(key, snapshot, order.Holder).drive(ctx)
}
