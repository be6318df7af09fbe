package ops

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/placement"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// ReasonUnseen is given for an object whose present spec no controller has read.
const ReasonUnseen = "Unseen"

// ReasonNotOnRoute is given for an environment that a release does not go to.
const ReasonNotOnRoute = "NotOnRoute"

// ReasonNotStarted is given for a promotion that may start, and that no controller takes up.
const ReasonNotStarted = "NotStarted"

// Cause is why something is as it is.
type Cause struct {
	// Reason is one word, for programs.
	Reason string `json:"reason,omitempty"`
	// Message is for people.
	Message string `json:"message,omitempty"`
	// Stalled is true while someone has to change something.
	Stalled bool `json:"stalled,omitempty"`
}

var unseen = Cause{Reason: ReasonUnseen, Message: "not yet seen by Sluice's controller"}

func causeOf(outcome condition.Outcome) Cause {
	return Cause{Reason: outcome.Reason, Message: outcome.Message, Stalled: outcome.State == condition.Stalled}
}

// recordedCause returns what an object's conditions say of its present spec.
func recordedCause(object condition.Object) Cause {
	outcome := condition.Of(object)
	if outcome.Reason == "" || object.Common().ObservedGeneration != object.GetGeneration() {
		return unseen
	}
	return causeOf(outcome)
}

// State is a phase as people should read it. It tells apart what a phase hides:
// Waiting and Stalled from moving, Stopped from waiting, and Unchecked from healthy.
type State string

// The states of a release in an environment.
const (
	StateWaiting         State = "Waiting"
	StatePromoting       State = "Promoting"
	StateWaitingForMerge State = "WaitingForMerge"
	StateHealthChecking  State = "HealthChecking"
	StateStalled         State = "Stalled"
	StateVerified        State = "Verified"
	StateUnchecked       State = "Unchecked"
	StateFailed          State = "Failed"
	StateStopped         State = "Stopped"
	StateSuperseded      State = "Superseded"
)

// Progress is how far one release has come in one environment.
type Progress struct {
	Phase v1alpha1.StepPhase `json:"phase"`
	State State              `json:"state"`
	Cause
	Commit      string    `json:"commit,omitempty"`
	PRURL       string    `json:"prURL,omitempty"`
	CompletedAt time.Time `json:"completedAt,omitzero"`
	// RolledBack is true once a rollback has taken the release out again.
	RolledBack bool `json:"rolledBack,omitempty"`
}

func newProgress(p v1alpha1.Progress) Progress {
	return Progress{
		Phase:       p.Phase,
		State:       stateOf(p),
		Cause:       Cause{Reason: p.Reason, Message: p.Message, Stalled: p.Stalled},
		Commit:      p.Commit,
		PRURL:       p.PRURL,
		CompletedAt: timeOf(p.CompletedAt),
	}
}

// pending is the progress of a release that has not begun, for this cause.
func pending(cause Cause) Progress {
	return newProgress(v1alpha1.Progress{Phase: v1alpha1.StepPending, Reason: cause.Reason, Message: cause.Message, Stalled: cause.Stalled})
}

func stateOf(p v1alpha1.Progress) State {
	switch {
	case p.Stalled:
		return StateStalled
	case p.Phase == v1alpha1.StepVerified && p.Reason == promotion.ReasonUnchecked:
		return StateUnchecked
	case p.Reason == promotion.ReasonUpstreamStopped:
		return StateStopped
	case p.Phase == v1alpha1.StepPromoting && awaitsPlacement(p.Reason):
		return StateWaiting
	case p.Phase != v1alpha1.StepPending:
		return State(p.Phase)
	case p.Reason == promotion.ReasonPromoting:
		return StatePromoting
	}
	return StateWaiting
}

func awaitsPlacement(reason string) bool {
	return reason == placement.ReasonNotFound || reason == placement.ReasonNotReady
}

// startLimit is how long a controller may take to begin before that is worth a word.
const startLimit = 30 * time.Second

// orNotStarted returns a Bundle's progress in an environment, unless that has said for too
// long that it is about to start. A controller that does not run cannot say so itself.
func orNotStarted(p Progress, bundle *v1alpha1.Bundle, env *v1alpha1.Environment, now time.Time) Progress {
	if env == nil || p.Phase != v1alpha1.StepPending || p.Reason != promotion.ReasonPromoting {
		return p
	}
	since := lastMove(bundle)
	if ready := meta.FindStatusCondition(bundle.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.LastTransitionTime.After(since) {
		since = ready.LastTransitionTime.Time
	}
	switch {
	case since.IsZero() || now.Sub(since) < startLimit:
		return p
	case env.Shard == "":
		return pending(Cause{Reason: ReasonNotStarted, Message: "no controller has started this promotion; check that Sluice's controller runs"})
	}
	return pending(Cause{Reason: ReasonNotStarted, Stalled: true, Message: fmt.Sprintf(
		"no controller has started this promotion; %s belongs to the shard %q, so check that a controller runs with --shard=%s", env.Name, env.Shard, env.Shard)})
}

// lastMove returns when a Bundle last passed an environment, or else when it was created.
func lastMove(bundle *v1alpha1.Bundle) time.Time {
	last := bundle.CreationTimestamp.UTC()
	for _, env := range bundle.Status.Environments {
		if at := timeOf(env.CompletedAt); env.Phase == v1alpha1.StepVerified && at.After(last) {
			last = at
		}
	}
	return last
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}
