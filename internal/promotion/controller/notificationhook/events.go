package notificationhook

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
)

const (
	idBytes    = 8
	maxMessage = 1024
)

// occurrence is an event as its own object shows it. [news.describe] adds the rest.
type occurrence struct {
	v1alpha1.Notification
	// dormant says that it is not to be sent now, and is the same event if it shows again.
	dormant bool
}

// eventsOf returns the events that an object shows as it stands.
func (n *news) eventsOf(object client.Object) []occurrence {
	switch o := object.(type) {
	case *v1alpha1.Bundle:
		return n.bundleEvents(o)
	case *v1alpha1.PromotionStep:
		return stepEvents(o)
	case *v1alpha1.PolicyGateInstance:
		return n.gateEvents(o)
	case *v1alpha1.Ledger:
		return n.ledgerEvents(o)
	}
	return nil
}

func stepEvents(step *v1alpha1.PromotionStep) (events []occurrence) {
	outcome := condition.Of(step)
	add := func(event v1alpha1.NotificationEvent, at *metav1.Time) *occurrence {
		events = append(events, newEvent(event, step, step.Spec.BundleReference, step.Spec.Environment, at, outcome))
		return &events[len(events)-1]
	}
	switch phase := step.Phase(); {
	case phase == v1alpha1.StepFailed:
		add(v1alpha1.EventStepFailed, step.Status.CompletedAt)
	case phase == v1alpha1.StepVerified:
		add(v1alpha1.EventEnvironmentVerified, step.Status.CompletedAt)
	case !phase.Finished() && stalledSince(step) != nil:
		add(v1alpha1.EventPromotionStalled, stalledSince(step))
	}
	// An attempt asks once, however often a gate, a pause or an outage comes between.
	shown := step.Status.PullRequest != nil || step.Status.Plan != nil && step.Status.Plan.Environment.Approval == v1alpha1.ApprovalManual
	if step.Phase().Running() && shown || step.Phase() == v1alpha1.StepPending && outcome.Reason == promotion.ReasonWaitingForApproval {
		began := step.Status.StartedAt
		if i := slices.IndexFunc(step.Status.Steps, func(s v1alpha1.StepStatus) bool { return s.State == v1alpha1.StateRunning }); i >= 0 {
			began = step.Status.Steps[i].StartedAt
		}
		e := add(v1alpha1.EventApprovalNeeded, began)
		e.ID = newID(e.Event, string(step.UID), fmt.Sprint(step.Status.Attempt))
		e.dormant = outcome.Reason != proposal.ReasonWaitingForMerge && outcome.Reason != promotion.ReasonWaitingForApproval
	}
	return events
}

func (n *news) gateEvents(instance *v1alpha1.PolicyGateInstance) (events []occurrence) {
	// An instance without conditions has not been asked yet.
	ready := meta.FindStatusCondition(instance.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.Status != metav1.ConditionFalse || instance.Status.Ready {
		return nil
	}
	spec := &instance.Spec
	add := func(event v1alpha1.NotificationEvent, at *metav1.Time) {
		e := newEvent(event, instance, spec.BundleReference, spec.Environment, at, condition.Outcome{Reason: ready.Reason, Message: instance.Status.Reason})
		e.Gate = spec.Gate.Namespace + "/" + spec.Gate.Name
		events = append(events, e)
	}
	add(v1alpha1.EventGateBlocked, &ready.LastTransitionTime)
	// A promotion that has begun tells of its own stall.
	if since := stalledSince(instance); since != nil && n.steps[place{spec.Bundle, spec.Environment}] == nil {
		add(v1alpha1.EventPromotionStalled, since)
	}
	return events
}

func (n *news) bundleEvents(b *v1alpha1.Bundle) (events []occurrence) {
	add := func(event v1alpha1.NotificationEvent, at *metav1.Time, env string, outcome condition.Outcome) {
		events = append(events, newEvent(event, b, v1alpha1.BundleReference{Pipeline: b.Spec.Pipeline, Bundle: b.Name}, env, at, outcome))
	}
	if n.undoneBy(b) != "" {
		add(v1alpha1.EventRollbackStarted, nil, b.Spec.Intent.TargetEnvironment, n.whyRolledBack(b))
	}
	switch outcome := condition.Of(b); {
	case b.Status.Phase == v1alpha1.BundleVerified:
		add(v1alpha1.EventBundleVerified, lastVerdict(b, v1alpha1.StepVerified).CompletedAt, "", outcome)
	case b.Status.Phase == v1alpha1.BundleFailed:
		failed := lastVerdict(b, v1alpha1.StepFailed)
		add(v1alpha1.EventBundleFailed, failed.CompletedAt, failed.Name, outcome)
	case b.Status.Phase.Finished() || stalledSince(b) == nil:
	// What it only repeats of an environment is that environment's event.
	case !slices.ContainsFunc(b.Status.Environments, func(env v1alpha1.BundleEnvironmentStatus) bool { return env.Reason == outcome.Reason }):
		add(v1alpha1.EventPromotionStalled, stalledSince(b), "", outcome)
	}
	return events
}

// undoneBy returns what a Bundle rolls back. Anyone can set rollbackOf, so it counts only
// once the Graph confirms it.
func (n *news) undoneBy(b *v1alpha1.Bundle) string {
	if !n.rollbacks.Has(b.UID) {
		return ""
	}
	return b.Spec.Provenance.RollbackOf
}

func (n *news) whyRolledBack(b *v1alpha1.Bundle) condition.Outcome {
	why := condition.Outcome{Message: "undoes " + ledger.Name(n.undoneBy(b))}
	if failed := n.steps[place{n.undoneBy(b), b.Spec.Intent.TargetEnvironment}]; failed.Phase() == v1alpha1.StepFailed {
		why.Reason = condition.Of(failed).Reason
		why.Message += ", which failed as " + why.Reason
	}
	if reason := b.Annotations[promotion.AnnotationReason]; reason != "" {
		why.Message += ": " + reason
	}
	return why
}

// ledgerEvents tells of what was found lately. Such an entry is packed only after three more promotions.
func (n *news) ledgerEvents(l *v1alpha1.Ledger) (events []occurrence) {
	if !slices.ContainsFunc(l.Record.Entries, func(e ledger.Entry) bool { return e.FoundAt != nil }) {
		return nil
	}
	recent := len(l.Record.Entries)
	l = unpacked(l)
	record := ledger.Record(l.Record)
	for i := len(record.Entries) - recent; i < len(record.Entries); i++ {
		entry := &record.Entries[i]
		if entry.FoundAt == nil {
			continue
		}
		outcome := condition.Outcome{Reason: promotion.ReasonUnchecked, Message: promotion.DescribeFound(entry)}
		e := newEvent(v1alpha1.EventChangedOutside, l, v1alpha1.BundleReference{Pipeline: l.Spec.Pipeline}, l.Spec.Environment, entry.FoundAt, outcome)
		e.ID = newID(e.Event, string(l.UID), entry.Commit+" "+entry.FoundAt.UTC().Format(time.RFC3339))
		e.Commit, e.Artifacts, e.Version, e.PreviousVersion = entry.Commit, entry.Artifacts, record.Version(entry), held(record.Before(entry))
		e.dormant = n.mayBeOwn(l, entry)
		events = append(events, e)
	}
	return events
}

// mayBeOwn reports whether a found commit may be a promotion's. Git can show a push or a merge
// before the promotion knows of it, and a squash may have dropped the trailers.
func (n *news) mayBeOwn(l *v1alpha1.Ledger, entry *ledger.Entry) bool {
	record := ledger.Record(l.Record)
	claimed := record.Last(func(e *ledger.Entry) bool { return !e.Found && e.Name == entry.Claims })
	if record.Index(claimed) > record.Index(entry) {
		return true
	}
	return slices.ContainsFunc(n.lanes[place{l.Spec.Pipeline, l.Spec.Environment}], func(step *v1alpha1.PromotionStep) bool {
		if step.Written() {
			// The Ledger has yet to hear of it.
			return step.Status.Turn > record.Turn && step.Status.Commit == entry.Commit && len(step.Status.Paths) > 0 || step.Spec.Bundle == entry.Claims && claimed == nil
		}
		return step.Phase().Running() && (step.Spec.Bundle == entry.Claims || step.Status.PullRequest != nil && n.couldSet(step, entry))
	})
}

// stalledSince returns nil for an object that is not stalled.
func stalledSince(object condition.Object) *metav1.Time {
	if stalled := meta.FindStatusCondition(object.Common().Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return &stalled.LastTransitionTime
	}
	return nil
}

// lastVerdict returns the environment that came to the phase last.
func lastVerdict(b *v1alpha1.Bundle, phase v1alpha1.StepPhase) (last v1alpha1.BundleEnvironmentStatus) {
	for _, env := range b.Status.Environments {
		if env.Phase == phase && (last.CompletedAt == nil || last.CompletedAt.Before(env.CompletedAt)) {
			last = env
		}
	}
	return last
}

// newEvent makes the time part of the ID, so that a failure after a retry, or a
// gate that closes again, is another event. A nil time is the object's creation.
func newEvent(event v1alpha1.NotificationEvent, object client.Object, of v1alpha1.BundleReference, env string, at *metav1.Time, cause condition.Outcome) occurrence {
	at = cmp.Or(at, new(object.GetCreationTimestamp()))
	return occurrence{Notification: v1alpha1.Notification{
		ID:          newID(event, string(object.GetUID()), at.UTC().Format(time.RFC3339)),
		Event:       event,
		Timestamp:   *at,
		Namespace:   object.GetNamespace(),
		Pipeline:    of.Pipeline,
		Bundle:      of.Bundle,
		Environment: env,
		Reason:      cause.Reason,
		Message:     condition.Clip(cause.Message, maxMessage),
	}}
}

// newID must give stored hooks the IDs that they have seen.
func newID(event v1alpha1.NotificationEvent, uid, occasion string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", event, uid, occasion))
	return hex.EncodeToString(sum[:idBytes])
}
