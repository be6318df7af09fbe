package application

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/kube/placement"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/store"
)

// The reasons in an app's conditions, beside those of [tenancy.Refusal] and [placement.Unavailable].
const (
	reasonInstalled     = "Installed"
	reasonInstalling    = "Installing"
	reasonInstallFailed = "InstallFailed"
	reasonUninstalling  = "Uninstalling"
	reasonUpgradeHeld   = "UpgradeHeld"
	reasonNoDefinition  = "NoDefinition"
	reasonRetrying      = "Retrying"
)

// maxEventNote is the longest note that the API server accepts in an Event.
const maxEventNote = 1024

// pass is the state of one reconcile of an app.
type pass struct {
	*Reconciler
	key instance
	// object and stored are the app as the API server has it; app is in memory.
	object *unstructured.Unstructured
	stored *v1alpha1.AppStatus
	app    *tenancy.App
}

func (r *Reconciler) reconcileInstance(ctx context.Context, key instance) (reconcile.Result, error) {
	r.known.Store(key, true)
	defer r.guardAlarms.Wake(guardKey(key.Namespace))
	p := &pass{Reconciler: r, key: key, object: &unstructured.Unstructured{}}
	p.object.SetGroupVersionKind(v1alpha1.AppsGroupVersion.WithKind(key.kind))
	err := r.live.Get(ctx, key.NamespacedName, p.object)
	if apierrors.IsNotFound(err) {
		r.known.Delete(key)
		return r.retries.Result(key, false), nil
	}
	if err == nil {
		p.app, err = tenancy.AppFrom(p.object)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	p.stored = p.app.Status.DeepCopy()

	var outcome condition.Outcome
	if p.app.DeletionTimestamp == nil {
		outcome, err = p.run(ctx)
	} else if err = p.leave(ctx); err == nil {
		return control.Finish(client.IgnoreNotFound(store.Hold(ctx, r.live, p.object, false)))
	}
	if ctx.Err() != nil {
		// The controller is stopping, which says nothing about the app.
		return reconcile.Result{}, nil
	} else if apierrors.IsConflict(err) {
		return control.Finish(err)
	}
	outcome, retry := settle(outcome, err)
	if err := p.report(ctx, outcome); err != nil {
		return control.Finish(err)
	}
	return r.retries.Result(key, retry), nil
}

// run installs the app, after uninstalling it from where it may not stay.
func (p *pass) run(ctx context.Context) (condition.Outcome, error) {
	definition, err := p.definition(ctx)
	if err != nil {
		return condition.Outcome{}, err
	}
	if leaving, err := p.mustLeave(ctx, definition); err != nil {
		return condition.Outcome{}, err
	} else if leaving {
		if err := p.leave(ctx); err != nil {
			return condition.Outcome{}, err
		}
	}
	if err := p.mayChange(definition); err != nil {
		return condition.Outcome{}, err
	}
	next, err := p.destination(ctx, definition)
	if err != nil {
		return condition.Outcome{}, err
	}
	if err := store.Hold(ctx, p.live, p.object, true); err != nil {
		return condition.Outcome{}, err
	}

	status := &p.app.Status
	status.Placement, status.ClusterUID, status.Namespace = next.placement, next.uid, next.namespace
	err = p.Deliverer.Install(ctx, p.app.Release(definition, next.route), next.cluster, &status.Release, p)
	switch status.Release.State {
	case v1alpha1.ChartReady:
		return condition.Outcome{State: condition.Ready, Reason: reasonInstalled, Message: "installed on " + next.String()}, err
	case v1alpha1.ChartFailed:
		return condition.Outcome{State: condition.Stalled, Reason: reasonInstallFailed, Message: status.Release.Message}, err
	}
	return condition.Outcome{State: condition.Working, Reason: reasonInstalling, Message: status.Release.Message}, err
}

// mayChange says why an installed app has to be left as it is.
func (p *pass) mayChange(definition *v1alpha1.ApplicationDefinition) error {
	asked, status := p.app.Spec.Placement, &p.app.Status
	unsettled := definition.Status.ObservedGeneration != definition.Generation || condition.Of(definition).Reason == reasonDropsValues
	switch {
	case !p.app.Installed():
	case asked != "" && asked != status.Placement:
		// The API server admits such a change until the status says that the app is installed.
		return &tenancy.Refusal{Reason: tenancy.ReasonNotAllowed, Message: fmt.Sprintf("spec.placement is %s, but the app is on %s: %s", asked, status.Placement, tenancy.CannotMove)}
	case unsettled && !tenancy.Builtin(definition.Spec.Chart) && definition.Spec.Version != status.Release.Version:
		// The new chart would get values that were written for the old one.
		return &placement.Unavailable{Reason: reasonUpgradeHeld, Message: fmt.Sprintf("version %s waits until the schema of ApplicationDefinition %s is accepted", definition.Spec.Version, definition.Name)}
	}
	return nil
}

func (p *pass) definition(ctx context.Context) (*v1alpha1.ApplicationDefinition, error) {
	definitions, err := store.Definitions(ctx, p.Store)
	if definition := definitions[p.key.kind]; definition != nil || err != nil {
		return definition, err
	}
	return nil, &placement.Unavailable{Reason: reasonNoDefinition, Message: "no ApplicationDefinition serves the kind " + p.key.kind}
}

// settle turns the end of a pass into its outcome, and says whether to try again
// with no watch having fired. An outcome that is Stalled has explained the error.
func settle(outcome condition.Outcome, err error) (_ condition.Outcome, retry bool) {
	if refusal, ok := errors.AsType[*tenancy.Refusal](err); ok {
		return condition.Outcome{State: condition.Stalled, Reason: refusal.Reason, Message: refusal.Message}, false
	}
	if away, ok := errors.AsType[*placement.Unavailable](err); ok {
		outcome = condition.Outcome{State: condition.Waiting, Reason: away.Reason, Message: away.Message}
		if away.Reason == placement.ReasonReserved {
			outcome.State = condition.Stalled
		}
		return outcome, false
	}
	if err != nil && outcome.State != condition.Stalled {
		outcome = condition.Outcome{State: condition.Working, Reason: reasonRetrying, Message: err.Error()}
	}
	return outcome, err != nil
}

// report stores the outcome, with an Event when the app becomes ready or stalls.
// A hidden app gets no Event, since regular users may read those.
func (p *pass) report(ctx context.Context, outcome condition.Outcome) error {
	was := condition.Of(p.app)
	condition.Set(p.app, outcome, p.Clock.Now())
	if err := p.Checkpoint(ctx); err != nil {
		return err
	}
	severity := map[condition.State]string{condition.Ready: corev1.EventTypeNormal, condition.Stalled: corev1.EventTypeWarning}[outcome.State]
	if severity == "" || was.Reason == outcome.Reason {
		return nil
	}
	if definition, _ := p.definition(ctx); definition != nil && !tenancy.Hidden(definition) {
		p.Store.Events.Eventf(p.object, nil, severity, outcome.Reason, "Reconcile", "%s", condition.Clip(outcome.Message, maxEventNote))
	}
	return nil
}

// Checkpoint stores the status if it has changed.
func (p *pass) Checkpoint(ctx context.Context) (err error) {
	if equality.Semantic.DeepEqual(p.stored, &p.app.Status) {
		return nil
	}
	if p.object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&p.app.Status); err != nil {
		return err
	}
	if err := p.live.Status().Update(ctx, p.object); err != nil {
		return fmt.Errorf("writing the status of %s: %w", p.app.Owner(), err)
	}
	p.stored = p.app.Status.DeepCopy()
	return nil
}

// Wake asks for the app again.
func (p *pass) Wake() { p.alarms.Wake(p.key) }
