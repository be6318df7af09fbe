package promotionstep

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/step"
)

var errPlanChanged = errors.New("the Pipeline was edited just before the push; starting again")

// driver changes one release's PromotionStep in memory, and stores it.
type driver struct {
	*Reconciler
	lane     lane
	snapshot *promotion.Snapshot
	release  *promotion.Release

	// stored is the PromotionStep as the API server has it; current is in memory,
	// and is the one that the snapshot holds.
	stored, current *v1alpha1.PromotionStep
	// landedAnyway is set when a change that was to be dropped is on its branch.
	landedAnyway bool
	// announced says that an earlier pass named a pull request's branch. It may have pushed
	// that, and opened the pull request, without recording either.
	announced bool
}

func (r *Reconciler) newDriver(key lane, snapshot *promotion.Snapshot, release *promotion.Release) *driver {
	release = snapshot.Edit(release, key.environment)
	current := release.Steps[key.environment]
	return &driver{
		Reconciler: r, lane: key, snapshot: snapshot, release: release,
		stored: current.DeepCopy(), current: current, announced: current.Status.PullRequest != nil,
	}
}

// drive makes one pass for the release that holds the lane.
func (d *driver) drive(ctx context.Context) (step.Result, error) {
	resumed := d.current.Phase().Running()
	if !resumed {
		d.claim()
	}
	if !d.current.Written() && !d.landedAnyway {
		if block := d.replan(); block != nil {
			result, err := d.stop(ctx, v1alpha1.StepPending, block.Outcome)
			if err != nil || !d.landedAnyway {
				return result, err
			}
		}
		// Whoever finds this record after a crash knows that a push may have been
		// made, and to which branch.
		if err := d.Checkpoint(ctx); err != nil {
			return step.Result{}, err
		}
	}

	result := d.Runner.Run(ctx, d.promotion(resumed))
	if ctx.Err() != nil {
		// The controller is stopping, which says nothing about the promotion.
		return step.Result{}, nil
	}
	if result.Phase == v1alpha1.StepFailed && d.current.Written() {
		if aftermath := d.snapshot.Aftermath(d.release, &d.current.Status.Plan.Environment, result.Reason); aftermath != "" {
			result.Message += "; " + aftermath
		}
	}
	return d.conclude(ctx, result)
}

// claim starts the promotion afresh.
func (d *driver) claim() {
	env, status := d.lane.environment, &d.current.Status
	d.reset()
	d.Store.Pace.Begin(d.lane.pipeline.Namespace, time.Now())
	status.StartedAt = condition.Time(d.Clock.Now())
	if len(status.Inventory) > 0 { // Others may have applied since the earlier attempt.
		status.Inventory = d.snapshot.Record(env).Applied.Inventory
	}
	status.Overtaken = d.snapshot.Overtaken(d.release, env)
	status.Restores = d.snapshot.Restores(d.release)
	d.settle(v1alpha1.StepPromoting, condition.Outcome{
		State: condition.Working, Reason: promotion.ReasonPromoting, Message: "writing " + d.release.Bundle.Spec.Version(),
	})
}

// replan makes a promotion that has not written follow the Pipeline as it is now,
// or returns why it must go back to Pending for that.
func (d *driver) replan() *promotion.Block {
	status := &d.current.Status
	plan := d.snapshot.Plan(d.lane.environment)
	if plan == nil || equality.Semantic.DeepEqual(plan, status.Plan) {
		return nil
	}
	if _, block := d.snapshot.Route(d.release); block != nil {
		return block
	}
	if status.Plan == nil || !promotion.SameChange(status.Plan, plan, &d.release.Bundle.Spec) {
		if status.PullRequest != nil {
			return &promotion.Block{Outcome: condition.Outcome{Reason: promotion.ReasonPromoting, Message: "starting again, since the Pipeline was edited"}}
		}
		status.Steps = step.Pending(plan, d.release.Bundle)
	}
	status.Plan = plan
	return nil
}

func (d *driver) promotion(resumed bool) *step.Promotion {
	return &step.Promotion{Snapshot: d.snapshot, Release: d.release, Environment: d.lane.environment, Status: &d.current.Status, Resumed: resumed, Driver: d, Found: d.found}
}

// found stores a Ledger at once, or the next pass would let in what it holds back. A Ledger
// that cannot be stored holds no promotion up: the ledger controller tries again.
func (d *driver) found(ctx context.Context, l *v1alpha1.Ledger) (newer *v1alpha1.Ledger) {
	if err := d.Store.WriteLedgers(ctx, d.snapshot.Unstored(l)); !apierrors.IsConflict(err) {
		return nil
	}
	newer = &v1alpha1.Ledger{}
	if d.Store.Live.Get(ctx, client.ObjectKeyFromObject(l), newer) != nil || newer.ResourceVersion == l.ResourceVersion {
		return nil
	}
	newer, _ = newer.Unpacked() // The next load says what is wrong with it.
	return newer
}

// Confirm asks the API server, not the cache: a pause, a gate or a deletion that
// was acknowledged before this call stops the push.
func (d *driver) Confirm(ctx context.Context, rule step.Rule) error {
	snapshot, err := d.Store.Refresh(ctx, d.snapshot, d.release.Bundle)
	if err != nil {
		return err
	}
	if block := rule(snapshot, d.release, d.lane.environment, d.Clock.Now()); block != nil {
		return block
	}
	if !equality.Semantic.DeepEqual(snapshot.Plan(d.lane.environment), d.current.Status.Plan) {
		return errPlanChanged
	}
	return nil
}

// Checkpoint stores the status if it has changed.
func (d *driver) Checkpoint(ctx context.Context) error {
	if d.current.Written() && d.current.Phase() == v1alpha1.StepWaitingForMerge {
		d.settle(v1alpha1.StepPromoting, condition.Outcome{Reason: promotion.ReasonPromoting, Message: "landed"})
	}
	// The client decodes the server's answer into what it is given, and steps hold
	// pointers into current.
	next := d.current.DeepCopy()
	next.TypeMeta, next.ObjectMeta = d.stored.TypeMeta, *d.stored.ObjectMeta.DeepCopy()
	condition.Observe(next, next.Generation)
	if next.Phase().Running() && !next.Written() && next.Status.PullRequest != nil && d.release.PullRequest(d.lane.environment) == nil {
		// Nothing else knows of the branch yet.
		controllerutil.AddFinalizer(next, v1alpha1.FinalizerPullRequest)
	} else {
		controllerutil.RemoveFinalizer(next, v1alpha1.FinalizerPullRequest)
	}
	var err error
	if next.Phase() == v1alpha1.StepVerified {
		// The Bundle's own event tells of success.
		err = d.Store.WriteStatusQuietly(ctx, d.stored, next)
	} else {
		err = d.Store.WriteStatus(ctx, d.stored, next)
	}
	if err != nil {
		return err
	}
	if next.ResourceVersion != d.stored.ResourceVersion && next.Phase() == v1alpha1.StepHealthChecking {
		d.hushes.begin(d.lane, d.alarms.Wake)
	}
	observe(d.stored, next, d.Clock.Now())
	d.stored = next
	return nil
}

// Track creates the pull request's PRStatus, or has it read again.
func (d *driver) Track(ctx context.Context) error {
	wanted := d.release.NewPRStatus(d.current)
	tracked := d.release.PullRequest(d.lane.environment)
	if tracked == nil {
		wanted.Finalizers = []string{v1alpha1.FinalizerPullRequest}
		err := d.Store.Create(ctx, wanted)
		if err == nil {
			d.release.PullRequests = append(d.release.PullRequests, wanted)
		}
		return err
	}
	patch := client.MergeFrom(tracked.DeepCopy())
	tracked.Spec = wanted.Spec
	metav1.SetMetaDataAnnotation(&tracked.ObjectMeta, v1alpha1.AnnotationRefresh, time.Now().Format(time.RFC3339Nano))
	return d.Store.Patch(ctx, tracked, patch)
}

// Wake asks for the lane again.
func (d *driver) Wake() { d.alarms.Wake(d.lane) }
