package promotionstep

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/step"
)

var errPlanChanged = errors.New("the Pipeline was edited just before the push; starting again")

// driver makes one pass for the release that holds a lane.
type driver struct {
	*Reconciler
	lane     lane
	snapshot *promotion.Snapshot
	release  *promotion.Release

	// stored is the PromotionStep as the API server has it; current is in memory.
	stored, current *v1alpha1.PromotionStep
}

func (d *driver) drive(ctx context.Context) (step.Result, error) {
	env := d.lane.environment
	d.stored = d.release.Steps[env]
	d.current = d.stored.DeepCopy()
	d.release.Steps[env] = d.current

	resumed := d.current.Phase().Running()
	if !resumed {
		d.claim()
	}
	if !d.current.Written() {
		d.replan()
		// Whoever finds this record after a crash knows that a push may have been
		// made, and to which branch.
		if err := d.Checkpoint(ctx); err != nil {
			return step.Result{}, err
		}
	}

	result := d.Runner.Run(ctx, &step.Promotion{
		Pipeline:  d.snapshot.Pipeline,
		Bundle:    d.release.Bundle,
		Images:    d.release.Images(env),
		Inventory: d.snapshot.Inventory(env),
		Resumed:   resumed,
		Status:    &d.current.Status,
		Driver:    d,
	})
	if ctx.Err() != nil {
		// The controller is stopping, which says nothing about the promotion.
		return step.Result{}, nil
	}
	d.settle(d.current, result.Phase, result.Outcome)
	return result, d.Checkpoint(ctx)
}

// claim starts the promotion afresh.
func (d *driver) claim() {
	status := &d.current.Status
	*status = v1alpha1.PromotionStepStatus{
		CommonStatus: status.CommonStatus,
		StartedAt:    condition.Time(d.Clock.Now()),
		Overtaken:    d.snapshot.Overtaken(d.release, d.lane.environment),
	}
	d.settle(d.current, v1alpha1.StepPromoting, condition.Outcome{
		State: condition.Working, Reason: promotion.ReasonPromoting, Message: "writing " + d.release.Bundle.Spec.Version(),
	})
}

// replan makes a promotion that has not written follow the Pipeline as it is now.
func (d *driver) replan() {
	status := &d.current.Status
	if plan := d.snapshot.Plan(d.lane.environment); plan != nil && !equality.Semantic.DeepEqual(plan, status.Plan) {
		status.Plan, status.Steps = plan, step.Pending(&plan.Environment)
	}
}

// Admit asks the API server, not the cache: a pause, a gate or a deletion that
// was acknowledged before this call stops the push.
func (d *driver) Admit(ctx context.Context) error {
	if err := d.Store.Live.Get(ctx, client.ObjectKeyFromObject(d.release.Bundle), &v1alpha1.Bundle{}); err != nil {
		return err
	}
	snapshot, err := d.Store.Refresh(ctx, d.snapshot)
	if err != nil {
		return err
	}
	if block := snapshot.Admit(d.release, d.lane.environment, d.Clock.Now()); block != nil {
		return block
	}
	if !equality.Semantic.DeepEqual(snapshot.Plan(d.lane.environment), d.current.Status.Plan) {
		return errPlanChanged
	}
	return nil
}

// Checkpoint stores the status if it has changed.
func (d *driver) Checkpoint(ctx context.Context) error {
	// The client decodes the server's answer into what it is given, and steps hold
	// pointers into current.
	next := d.current.DeepCopy()
	next.TypeMeta, next.ObjectMeta = d.stored.TypeMeta, *d.stored.ObjectMeta.DeepCopy()
	if err := d.Store.WriteStatus(ctx, d.stored, next); err != nil {
		return err
	}
	d.stored = next
	return nil
}

// Wake asks for the lane again.
func (d *driver) Wake() { d.alarms.Wake(d.lane) }
