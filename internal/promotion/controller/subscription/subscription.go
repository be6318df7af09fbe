// Package subscription watches registries, chart repositories and Git branches, and
// creates a Bundle for each new artifact.
//
// Two things make that exactly one. The cursor in the status outlives the
// Bundles, which history clean-up removes. And a Bundle's name follows from its
// artifact, so one that was created just before a crash is not created again.
package subscription

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

// The reasons of a Subscription's conditions, beside those of the outside systems.
const (
	ReasonWatching      = "Watching"
	ReasonBundleRefused = "BundleRefused"
	// ReasonImagesMissing is a tag that some of the repositories in image.with lack.
	ReasonImagesMissing = "ImagesMissing"
)

const (
	defaultInterval = 5 * time.Minute
	// retryInterval is the longest wait after a failure that may pass by itself.
	retryInterval = time.Minute
	lookTimeout   = 5 * time.Minute
	// patience is how long the rest of a release's images may take before someone is needed.
	patience = time.Hour
)

// Reconciler looks after Subscriptions.
type Reconciler struct {
	Store    *store.Store
	Repos    *repos.Opener
	Outbound outbound.Policy
	Clock    clock.WithDelayedExecution

	alarms   *control.Alarms[reconcile.Request]
	registry *registry.Client
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.alarms = control.NewAlarms[reconcile.Request](r.Clock)
	r.registry = registry.NewClient(r.Outbound, r.Clock)
	usesSecret := func(s *v1alpha1.Subscription, secret client.Object) bool {
		return s.Spec.SecretRef != nil && s.Spec.SecretRef.Name == secret.GetName()
	}
	// Any change of an annotation asks for a look now.
	asked := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.Subscription{}, builder.WithPredicates(asked)).
		Watches(control.SecretMetadata(), control.Neighbours(mgr.GetCache(), &v1alpha1.SubscriptionList{}, usesSecret)).
		WatchesRawSource(r.alarms).
		WithOptions(control.CallingOut()).
		Complete(r)
}

// Reconcile takes one look at a Subscription's source.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	before := &v1alpha1.Subscription{}
	if err := r.Store.Get(ctx, request.NamespacedName, before); err != nil || before.DeletionTimestamp != nil {
		r.alarms.Set(request, time.Time{})
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	started, s := r.Clock.Now(), before.DeepCopy()
	outcome, err := r.look(ctx, s)

	next := started.Add(interval(s))
	if outcome.State == condition.Waiting {
		if started.Sub(waitingSince(before, s, started)) < patience {
			next = promotion.Earliest(next, started.Add(retryInterval))
		} else {
			outcome.State = condition.Stalled
		}
	}
	if err != nil {
		failure := classify(err)
		if failure == nil {
			// The cursor is kept as far as it has come.
			return control.Finish(errors.Join(err, r.Store.WriteStatusQuietly(ctx, before, s)))
		}
		outcome = condition.Outcome{State: condition.Stalled, Reason: failure.Reason, Message: failure.Message}
		if failure.RetryAfter > 0 {
			next = r.Clock.Now().Add(failure.RetryAfter)
		} else if failure.Temporary && failure.Reason != outbound.ReasonRateLimited {
			next = promotion.Earliest(next, r.Clock.Now().Add(retryInterval))
		}
	}
	r.alarms.Set(request, next)
	condition.Set(s, outcome, r.Clock.Now())
	return control.Finish(r.Store.WriteStatus(ctx, before, s))
}

// look releases what is new, and moves the cursor of s in memory as it goes.
func (r *Reconciler) look(ctx context.Context, s *v1alpha1.Subscription) (condition.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if s.Spec.Git == nil {
		return r.lookAtRegistry(ctx, s)
	}
	s.Status.PassedOver = nil
	if err := r.lookAtBranch(ctx, s); err != nil {
		return condition.Outcome{}, err
	}
	return watching("up to date with commit " + s.Status.LastSeen.Commit[:min(shortCommit, len(s.Status.LastSeen.Commit))]), nil
}

// waitingSince returns when a Subscription began to wait for images, with no release since.
// If that is now, it has the condition say so.
func waitingSince(before, s *v1alpha1.Subscription, now time.Time) time.Time {
	ready := meta.FindStatusCondition(before.Status.Conditions, v1alpha1.ConditionReady)
	if ready != nil && ready.Reason == ReasonImagesMissing && before.Status.LastBundleCreated == s.Status.LastBundleCreated {
		return ready.LastTransitionTime.Time
	}
	meta.RemoveStatusCondition(&s.Status.Conditions, v1alpha1.ConditionReady)
	return now
}

func interval(s *v1alpha1.Subscription) time.Duration {
	if s.Spec.Git != nil {
		return s.Spec.Git.Interval.Or(defaultInterval)
	}
	if s.Spec.Chart != nil {
		return s.Spec.Chart.Interval.Or(defaultInterval)
	}
	return s.Spec.Image.Interval.Or(defaultInterval)
}

// classify returns nil for an error that is no news for the Subscription's owner.
func classify(err error) *outbound.Failure {
	if failure, ok := errors.AsType[*outbound.Failure](err); ok {
		return failure
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return &outbound.Failure{Reason: ReasonBundleRefused, Message: err.Error()}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return outbound.CallFailed("the source", err)
	}
	if reason := halt.Misconfiguration(err); reason != "" {
		gitErr, ok := errors.AsType[*git.Error](err)
		return &outbound.Failure{Reason: reason, Message: err.Error(), Temporary: ok && gitErr.Temporary()}
	}
	return nil
}
