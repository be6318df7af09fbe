// Package kubernetes makes, hardens, furnishes and removes tenant clusters.
//
// One pass runs the stages in order, a file a stage, until one has to wait.
// Stages change the status in memory, and the pass stores it. A cluster is Ready,
// and so takes work, only once every stage has held in the same pass. Add-ons
// hold it up only until they have all been installed once.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/kube/placement"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/delivery"
)

// The reasons in a cluster's conditions, beside those of [tenancy.Refusal].
const (
	reasonReady         = "Ready"
	reasonProvisioning  = "Provisioning"
	reasonUnavailable   = "ProvisionerUnavailable"
	reasonRefused       = "ControlPlaneRefused"
	reasonBadKubeconfig = "InvalidKubeconfig"
	reasonUnreachable   = "Unreachable"
	reasonConflict      = "Conflict"
	reasonHardening     = "Hardening"
	reasonInstalling    = "Installing"
	reasonDeleting      = "Deleting"
	reasonAbandoned     = "Abandoned"
	reasonRetrying      = "Retrying"
)

// recheck is how often a ready cluster is asked whether it still answers. A
// broken watch tells sooner, but a connection can also die in silence.
const recheck = 2 * time.Minute

// ControlPlanes runs the clusters of the provisioner local.
type ControlPlanes interface {
	// Ensure keeps a cluster's control plane running, and returns its kubeconfig, or
	// nil while it starts. It calls changed whenever its answer may have changed.
	Ensure(name types.NamespacedName, uid types.UID, changed func()) ([]byte, error)
	// Remove stops a cluster's control plane, if it has one, and deletes its data.
	Remove(name types.NamespacedName) error
}

// Reconciler looks after Kubernetes objects.
type Reconciler struct {
	Store     *control.Client
	Opener    placement.Opener
	Deliverer *delivery.Deliverer
	Clock     clock.WithDelayedExecution
	// Local is nil outside sluice-local.
	Local              ControlPlanes
	DefaultProvisioner v1alpha1.Provisioner
	// DeletionTimeout bounds the wait for what was placed on a deleted cluster.
	DeletionTimeout time.Duration

	alarms  *control.Alarms[reconcile.Request]
	retries control.Retries[reconcile.Request]
}

// pass is the state of one reconcile.
type pass struct {
	*Reconciler
	key        reconcile.Request
	management *kube.Cluster
	// stored is the cluster as the API server has it; cluster is in memory.
	stored, cluster *v1alpha1.Kubernetes

	plan       *tenancy.Plan
	kubeconfig []byte
	target     *placement.Target
	// around is read only for the provisioner kamaji.
	around tenancy.Surroundings
	// closed lists the egress that was asked for and could not be opened.
	closed []string
	// trouble is the worst that is amiss without ending the pass.
	trouble tenancy.Trouble
	// failed says that a request failed without ending the pass, which must so be repeated.
	failed bool
}

// Reconcile makes one pass over a cluster.
func (r *Reconciler) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	p := &pass{Reconciler: r, key: key, management: r.Opener.Clusters.AsController(), stored: &v1alpha1.Kubernetes{}}
	if err := r.Store.Get(ctx, key.NamespacedName, p.stored); apierrors.IsNotFound(err) {
		return r.retries.Result(key, false), r.forget(key)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p.cluster = p.stored.DeepCopy()

	var err error
	if p.cluster.DeletionTimestamp == nil {
		err = p.explain(p.build(ctx))
	} else if err = p.tearDown(ctx); err == nil {
		return reconcile.Result{}, nil
	}
	if ctx.Err() != nil {
		// The controller is stopping, which says nothing about the cluster.
		return reconcile.Result{}, nil
	} else if apierrors.IsConflict(err) {
		return control.Finish(err)
	}
	end := p.ending(err)
	condition.Set(p.cluster, end.Outcome, r.Clock.Now())
	if err := p.Checkpoint(ctx); err != nil {
		return control.Finish(err)
	}
	if result := r.retries.Result(key, end.retry); end.retry {
		return result, nil
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

func (p *pass) build(ctx context.Context) error {
	if condition.Of(p.stored).State == condition.Ready {
		// A stored status may be ready and lack the field.
		p.cluster.Status.Furnished = true
	}
	for _, stage := range []func(context.Context) error{p.resolve, p.provision, p.diagnose, p.connect, p.harden, p.publish, p.expose, p.furnish} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// halt is the error with which a stage says where the cluster stands.
type halt struct {
	condition.Outcome
	// retry asks for another pass after a back-off, since no watch will tell when the cause has gone.
	retry bool
}

func (h *halt) Error() string { return h.Message }

// wait ends the pass until a watch fires.
func wait(reason, format string, args ...any) *halt {
	return &halt{Outcome: condition.Outcome{State: condition.Working, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// stall ends the pass with a cause that someone must correct.
func stall(reason, format string, args ...any) *halt {
	h := wait(reason, format, args...)
	h.State = condition.Stalled
	return h
}

func (h *halt) retried() *halt {
	h.retry = true
	return h
}

func (p *pass) ending(err error) *halt {
	if err == nil {
		message := strings.Join(append([]string{"ready"}, p.cluster.Status.Limitations[:min(1, len(p.cluster.Status.Limitations))]...), "; ")
		return &halt{Outcome: condition.Outcome{State: condition.Ready, Reason: reasonReady, Message: message}}
	}
	if h, ok := errors.AsType[*halt](err); ok {
		return h
	}
	if refusal, ok := errors.AsType[*tenancy.Refusal](err); ok {
		return stall(refusal.Reason, "%v", err)
	}
	if away, ok := errors.AsType[*placement.Unavailable](err); ok {
		return stall(away.Reason, "%v", err)
	}
	return wait(reasonRetrying, "%v", err).retried()
}

// Checkpoint stores the status if it has changed.
func (p *pass) Checkpoint(ctx context.Context) error {
	next := p.stored.DeepCopy()
	p.cluster.Status.DeepCopyInto(&next.Status)
	if err := p.Store.WriteStatus(ctx, p.stored, next); err != nil {
		return err
	}
	p.stored = next
	return nil
}

// Wake asks for the cluster again.
func (p *pass) Wake() { p.alarms.Wake(p.key) }

// subscriber names the cluster's own watches, as against its components'.
func subscriber(key reconcile.Request) string { return "Kubernetes " + key.String() }

// forget drops what this process holds for a cluster that has gone.
func (r *Reconciler) forget(key reconcile.Request) error {
	r.Opener.Clusters.Forget(subscriber(key))
	r.alarms.Set(key, time.Time{})
	if r.Local == nil {
		return nil
	}
	return r.Local.Remove(key.NamespacedName)
}
