// Package prstatus keeps each PRStatus true to its pull request.
//
// A forge's webhook only sets an annotation, which is a hint to read the pull
// request again. Polling is the fallback, and stops when it is merged or closed.
package prstatus

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
	"github.com/sluice-cd/sluice/internal/remote/forge"
)

// forgeLag is how long a forge gets to call merged what Git shows to have landed.
const forgeLag = 5 * time.Second

const maxReviewers, maxComment = 20, 256

// Reconciler reads pull requests.
type Reconciler struct {
	Store *store.Store
	Repos *repos.Opener
	Clock clock.PassiveClock
	// PollInterval is how often an open pull request is read without a hint.
	PollInterval time.Duration
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	err := builder.ControllerManagedBy(mgr).
		Named("prstatus-untracked").
		For(&v1alpha1.PromotionStep{}, builder.WithPredicates(predicate.NewPredicateFuncs(leavesBranch))).
		WithOptions(control.CallingOut()).
		Complete(reconcile.AsReconciler(mgr.GetClient(), untracked{r}))
	return cmp.Or(err, builder.ControllerManagedBy(mgr).
		For(&v1alpha1.PRStatus{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WithOptions(control.CallingOut()).
		Complete(reconcile.AsReconciler(mgr.GetClient(), r)))
}

// Reconcile reads one pull request.
func (r *Reconciler) Reconcile(ctx context.Context, before *v1alpha1.PRStatus) (reconcile.Result, error) {
	// A closed pull request may have been opened again and merged.
	refresh := before.Annotations[v1alpha1.AnnotationRefresh]
	if before.DeletionTimestamp == nil && (before.Status.Merged || before.Status.Closed && refresh == before.Status.HandledRefresh) {
		return r.finish(ctx, before)
	}
	if before.DeletionTimestamp != nil {
		if err := r.abandon(ctx, before); err != nil {
			return reconcile.Result{}, err
		}
		return control.Finish(r.letGo(ctx, before))
	}

	pr := before.DeepCopy()
	state, readErr := r.read(ctx, pr)
	if readErr == nil {
		pr.Status.HandledRefresh = refresh
	}
	condition.Set(pr, outcomeOf(state, readErr), r.Clock.Now())
	if err := r.Store.WriteStatusQuietly(ctx, before, pr); err != nil {
		return control.Finish(err)
	}
	if pr.Status.Merged || pr.Status.Closed {
		return r.finish(ctx, pr)
	}
	next := wait.Jitter(max(r.PollInterval, state.Rest), 0.1)
	if readErr == nil && pr.Status.MergeCommit != "" {
		next = min(next, forgeLag)
	}
	if refusal, ok := errors.AsType[*forge.Error](readErr); ok {
		next = max(next, refusal.RetryAfter)
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// track opens a pull request's repository. Its Pipeline need not exist.
func (r *Reconciler) track(ctx context.Context, pr *v1alpha1.PRStatus) (*proposal.Tracked, error) {
	pipeline := &v1alpha1.Pipeline{}
	if err := r.Store.Get(ctx, trigger.PipelineOf(pr), pipeline); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return proposal.Track(ctx, r.Repos, pr, pipeline)
}

// read fills in the status, and returns the state that it is taken from.
func (r *Reconciler) read(ctx context.Context, pr *v1alpha1.PRStatus) (state proposal.State, err error) {
	tracked, err := r.track(ctx, pr)
	if err == nil {
		state, err = tracked.Read(ctx, r.Clock.Now())
	}
	if err != nil {
		return state, err
	}
	switch {
	case !state.Merged || !state.Open:
	case pr.Spec.Number != 0 && pr.Status.MergeCommit == "":
		// The forge may be in the middle of this merge, and then knows who made it.
		state.Merged = false
	default:
		if state.Open, err = false, tracked.CloseLanded(ctx); err != nil {
			return state, err
		}
	}
	pr.Status = v1alpha1.PRStatusStatus{
		CommonStatus: pr.Status.CommonStatus,
		Open:         state.Open, Merged: state.Merged, Closed: !state.Open && !state.Merged, Conflicted: state.Conflicted,
		HeadCommit: state.HeadSHA, CheckRun: state.CheckRun, MergeGroups: state.MergeGroups, MergeCommit: state.MergeCommit, MergedBy: state.MergedBy,
		Approved: state.Approved, ApprovalCount: int32(len(state.Approvals)), Uncounted: state.Uncounted[:min(len(state.Uncounted), maxReviewers)],
	}
	for _, review := range state.Approvals[:min(len(state.Approvals), maxReviewers)] {
		pr.Status.Reviewers = append(pr.Status.Reviewers, v1alpha1.Reviewer{Name: review.Reviewer, Comment: condition.Clip(review.Comment, maxComment)})
	}
	if !state.MergedAt.IsZero() {
		pr.Status.MergedAt = condition.Time(state.MergedAt)
	}
	return state, nil
}

func outcomeOf(state proposal.State, err error) condition.Outcome {
	switch {
	case err != nil:
		return condition.Outcome{State: condition.Stalled, Reason: cmp.Or(halt.Misconfiguration(err), halt.ReasonRetrying), Message: "the pull request cannot be read: " + err.Error()}
	case state.Merged:
		return condition.Outcome{State: condition.Ready, Reason: "Merged", Message: "merged as " + state.MergeCommit}
	case !state.Open:
		return condition.Outcome{State: condition.Ended, Reason: cmp.Or(state.Reason, "Closed"), Message: cmp.Or(state.Message, "closed without being merged")}
	default:
		return condition.Outcome{State: condition.Waiting, Reason: "Open", Message: "open"}
	}
}
