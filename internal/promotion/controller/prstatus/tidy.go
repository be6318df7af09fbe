package prstatus

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
)

const (
	// closeWithin is how long tidying up waits for a forge that does not answer.
	closeWithin = time.Minute
	// handOver is how often a pull request that is over looks whether its promotion has heard of that.
	handOver = time.Second
	// pushLag is how long a push that was under way at a deletion gets to arrive.
	pushLag = 5 * time.Second
)

// abandon closes the pull request of a promotion that is being deleted, so that
// nobody merges a release which nothing follows, and deletes its branch.
func (r *Reconciler) abandon(ctx context.Context, pr *v1alpha1.PRStatus) error {
	return r.tidy(ctx, pr, pr.DeletionTimestamp.Time, func(tracked *proposal.Tracked) error {
		if !pr.Status.Merged {
			if merged, err := tracked.Withdraw(ctx, "Bundle "+pr.Spec.Bundle+" was deleted", r.Clock.Now()); !merged || err != nil {
				return err
			}
		}
		return tracked.Discard(ctx)
	})
}

// untracked abandons for the PromotionSteps that are deleted before they have a PRStatus.
type untracked struct{ *Reconciler }

func leavesBranch(step client.Object) bool {
	return step.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(step, v1alpha1.FinalizerPullRequest)
}

func (u untracked) Reconcile(ctx context.Context, step *v1alpha1.PromotionStep) (reconcile.Result, error) {
	if !leavesBranch(step) {
		return reconcile.Result{}, nil
	}
	if wait := time.Until(step.DeletionTimestamp.Add(pushLag)); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if step.Status.PullRequest != nil {
		if err := u.abandon(ctx, &v1alpha1.PRStatus{ObjectMeta: step.ObjectMeta, Spec: promotion.PullRequestOf(step)}); err != nil {
			return reconcile.Result{}, err
		}
	}
	controllerutil.RemoveFinalizer(step, v1alpha1.FinalizerPullRequest)
	return control.Finish(u.Store.Update(ctx, step))
}

// finish lets go of a pull request that is over. Its promotion reads the branch and then deletes it, but
// may be deleted first, or not wait for a remote that fails. So the finalizer stays until the branch has gone.
func (r *Reconciler) finish(ctx context.Context, pr *v1alpha1.PRStatus) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(pr, v1alpha1.FinalizerPullRequest) {
		return reconcile.Result{}, nil
	}
	snapshot, err := r.Store.Glance(ctx, trigger.PipelineOf(pr))
	if err != nil {
		return control.Finish(err)
	}
	if release := snapshot.Release(pr.Spec.Bundle); release == nil || awaits(release.Steps[pr.Spec.Environment], pr) {
		return reconcile.Result{RequeueAfter: handOver}, nil
	}
	var since time.Time
	if ready := meta.FindStatusCondition(pr.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		since = ready.LastTransitionTime.Time
	}
	if err := r.tidy(ctx, pr, since, func(tracked *proposal.Tracked) error { return tracked.Discard(ctx) }); err != nil {
		return reconcile.Result{}, err
	}
	return control.Finish(r.letGo(ctx, pr))
}

// awaits reports whether a promotion, which may be nil, has yet to hear how a pull request has ended.
func awaits(step *v1alpha1.PromotionStep, pr *v1alpha1.PRStatus) bool {
	return step.Phase().Running() && !step.Written() && step.Status.Attempt == pr.Spec.Attempt
}

// tidy returns nil once work on a pull request has succeeded, or has failed for long enough since a time.
func (r *Reconciler) tidy(ctx context.Context, pr *v1alpha1.PRStatus, since time.Time, work func(*proposal.Tracked) error) error {
	tracked, err := r.track(ctx, pr)
	if err == nil {
		err = work(tracked)
	}
	if err == nil || halt.Misconfiguration(err) != halt.ReasonSecretNotFound && r.Clock.Since(since) < closeWithin {
		return err
	}
	log.FromContext(ctx).Error(err, "Leaving a pull request or its branch behind", "branch", pr.Spec.Branch)
	return nil
}

func (r *Reconciler) letGo(ctx context.Context, pr *v1alpha1.PRStatus) error {
	patch := client.MergeFrom(pr.DeepCopy())
	if !controllerutil.RemoveFinalizer(pr, v1alpha1.FinalizerPullRequest) {
		return nil
	}
	return client.IgnoreNotFound(r.Store.Patch(ctx, pr, patch))
}
