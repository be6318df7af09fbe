package ops

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// EventType is what happened.
type EventType string

// The types of event. EventPromotion and EventRolledBack are results, and the others are
// something that somebody did or asked for.
const (
	EventCreated    EventType = "Created"
	EventPromoted   EventType = "Promoted"
	EventApproved   EventType = "Approved"
	EventMerged     EventType = "Merged"
	EventRetried    EventType = "Retried"
	EventAborted    EventType = "Aborted"
	EventOverridden EventType = "Overridden"
	EventPaused     EventType = "Paused"
	EventResumed    EventType = "Resumed"
	// EventRollbackRequested says nothing of what came of it.
	EventRollbackRequested EventType = "RollbackRequested"
	// EventRolledBack stands for the EventPromotion of a rollback that has passed.
	EventRolledBack EventType = "RolledBack"
	// EventFound is a commit that Sluice did not make, or has no other record of.
	EventFound EventType = "Found"
	// EventPromotion is a promotion's verdict or, until it has one, its start.
	EventPromotion EventType = "Promotion"
)

// decisionEvents are named as the Ledger's decisions are.
var decisionEvents = []EventType{EventApproved, EventMerged, EventOverridden, EventRolledBack}

var actionEvents = map[v1alpha1.Action]EventType{
	v1alpha1.ActionPromote: EventPromoted,
	v1alpha1.ActionRetry:   EventRetried,
	v1alpha1.ActionAbort:   EventAborted,
	v1alpha1.ActionPause:   EventPaused,
	v1alpha1.ActionResume:  EventResumed,
}

// Event is one line of a Pipeline's history.
type Event struct {
	At          time.Time `json:"at"`
	Type        EventType `json:"type"`
	Environment string    `json:"environment,omitempty"`
	Bundle      string    `json:"bundle,omitempty"`
	Version     string    `json:"version,omitempty"`
	// By is a user of the cluster or, for a merge, of the forge. It is empty where
	// Sluice acted, or nobody is on record.
	By string `json:"by,omitempty"`
	// State and Reason are set for a result.
	State  State  `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	Commit string `json:"commit,omitempty"`
	PRURL  string `json:"prURL,omitempty"`
	// Message is the person's reason, the gates that a merge passed, or the promotion's last word.
	Message string `json:"message,omitempty"`
	// Rollback is true of all that happened to a rollback.
	Rollback bool `json:"rollback,omitempty"`
	// Found is true where only a commit says so, and nothing vouches for it.
	Found bool `json:"found,omitempty"`
}

// History lists what has happened, oldest first: in one environment or, if env is empty,
// in all. It comes from the Bundles that a Pipeline keeps, and from its Ledgers. Of a
// promotion that was retried, only the last attempt is kept.
func (s *Service) History(ctx context.Context, pipeline types.NamespacedName, env string) (access.List[Event], error) {
	snapshot, err := s.load(ctx, pipeline)
	if err != nil {
		return access.List[Event]{}, err
	}
	if err := checkEnvironment(snapshot.Pipeline, env); err != nil {
		return access.List[Event]{}, err
	}
	return inTime(history(snapshot, env)), nil
}

func history(snapshot *promotion.Snapshot, env string) (events []Event) {
	for name, record := range records(snapshot, env) {
		for i := range record.Entries {
			// A Bundle that is kept has more to tell, under the name that the environment had.
			e := &record.Entries[i]
			if r := snapshot.Release(e.Name); !e.Found && (r == nil || !ledger.Is(e, r.Bundle) || env != "" && e.Environment != env) {
				events = append(events, entryEvents(name, record, e)...)
			}
		}
	}
	for i := range snapshot.Actions {
		if action := &snapshot.Actions[i]; action.Spec.BundleUID == "" {
			events = append(events, actionEvent(action))
		}
	}
	for _, r := range snapshot.Releases {
		own := slices.Concat([]Event{creation(snapshot, r)}, decisions(snapshot, r), promotions(r))
		if env != "" && !slices.ContainsFunc(own, func(e Event) bool { return e.Environment == env }) {
			continue
		}
		rollback := rollbackOf(r.Bundle, snapshot.IsRollback(r))
		for _, event := range own {
			if env == "" || event.Environment == "" || event.Environment == env {
				events = append(events, event.of(r.Bundle.Name, r.Bundle.Spec.Version(), rollback))
			}
		}
	}
	for name, record := range records(snapshot, env) {
		events = withFound(events, name, record)
	}
	return events
}

// of ties an event to its release, which may be a rollback.
func (e Event) of(bundle, version string, rollback *Rollback) Event {
	e.Bundle, e.Version, e.Rollback = bundle, version, rollback != nil
	if rollback == nil {
		return e
	}
	if e.State == StateVerified || e.State == StateUnchecked {
		e.Type, e.By = EventRolledBack, rollback.By
	}
	if e.Type == EventRolledBack || e.Type == EventRollbackRequested {
		if e.Message = "undoes " + ledger.Name(rollback.Undoes); rollback.Reason != "" {
			e.Message += ": " + rollback.Reason
		}
	}
	return e
}

// records yields all the records of an environment, or of each if env is empty.
func records(snapshot *promotion.Snapshot, env string) iter.Seq2[string, ledger.Record] {
	return func(yield func(string, ledger.Record) bool) {
		for _, name := range environments(snapshot.Pipeline, env) {
			for _, record := range snapshot.Records(name) {
				if !yield(name, record) {
					return
				}
			}
		}
	}
}

// withFound lists each commit that was found right after the promotion that it followed.
func withFound(events []Event, env string, record ledger.Record) []Event {
	at := 0
	for i := range record.Entries {
		if e := &record.Entries[i]; e.Found {
			events, at = slices.Insert(events, at, entryEvents(env, record, e)...), at+1
		} else {
			at = max(at, 1+slices.IndexFunc(events, func(other Event) bool {
				return other.State != "" && other.Bundle == e.Name && other.Commit == e.Commit
			}))
		}
	}
	return events
}

func inTime(events []Event) access.List[Event] {
	// Times have whole seconds. Within one, causes were listed before their effects.
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return access.ListOf(events)
}

func entryEvents(env string, record ledger.Record, e *ledger.Entry) (events []Event) {
	release := newRelease(promotion.EntryStatus(record, e))
	if e.Found {
		event := Event{At: e.WrittenAt.UTC(), Type: EventFound, Environment: env, Bundle: e.Claims, By: e.By, Commit: e.Commit, Message: e.Message, Found: true}
		if len(e.Artifacts) > 0 {
			event.Version, event.Message = release.Version, ledger.Artifacts(e).String()+": "+e.Message
		}
		return []Event{event}
	}
	for _, d := range e.Decisions {
		events = append(events, decisionEvent(env, d, e.Commit, e.PRURL))
	}
	events = append(events, Event{
		At: cmp.Or(e.CompletedAt, &e.WrittenAt).UTC(), Type: EventPromotion, Environment: env,
		State: release.State, Reason: e.Reason, Commit: e.Commit, PRURL: e.PRURL, Message: e.Message,
	})
	for i := range events {
		events[i] = events[i].of(e.Name, release.Version, entryRollback(e))
	}
	return events
}

func decisionEvent(env string, d v1alpha1.LedgerDecision, commit, prURL string) Event {
	event := Event{At: d.At.UTC(), Type: EventType(d.Kind), Environment: env, By: d.By, Message: d.Reason}
	switch d.Kind {
	case v1alpha1.DecisionMerged:
		event.Commit, event.PRURL = commit, prURL
	case v1alpha1.DecisionRolledBack:
		event.Type = EventRollbackRequested
	}
	return event
}

func creation(snapshot *promotion.Snapshot, r *promotion.Release) Event {
	bundle := r.Bundle
	event := Event{At: bundle.CreationTimestamp.UTC(), Type: EventCreated, By: bundle.Annotations[v1alpha1.AnnotationCreatedBy]}
	if snapshot.IsRollback(r) {
		event.Type, event.Environment = EventRollbackRequested, bundle.Spec.Intent.TargetEnvironment
	}
	return event
}

func actionEvent(action *v1alpha1.PromotionAction) Event {
	spec := &action.Spec
	return Event{At: action.CreationTimestamp.UTC(), Type: actionEvents[spec.Action], Environment: spec.Environment, By: promotion.Actor(spec.CreatedBy), Message: spec.Reason}
}

func decisions(snapshot *promotion.Snapshot, r *promotion.Release) []Event {
	var events []Event
	for _, action := range r.Actions {
		events = append(events, actionEvent(action))
	}
	names := slices.Concat(environments(snapshot.Pipeline, ""), slices.Collect(maps.Keys(r.Steps)))
	for _, env := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var commit, prURL string
		if pr := r.PullRequest(env); pr != nil {
			commit, prURL = pr.Status.MergeCommit, pr.Spec.URL
		} else if r.Retired() {
			progress, _ := target{release: r, env: env}.progress()
			commit, prURL = progress.Commit, progress.PRURL
		}
		for _, d := range snapshot.Decided(r, env) {
			// The Bundle's creation tells of a rollback.
			if d.Kind != v1alpha1.DecisionRolledBack {
				events = append(events, decisionEvent(env, d, commit, prURL))
			}
		}
	}
	return events
}

func promotions(r *promotion.Release) []Event {
	if r.Graph == nil {
		return nil
	}
	var events []Event
	for _, env := range r.Summary().Environments {
		if env.Phase != v1alpha1.StepPending {
			progress := newProgress(env.Progress)
			events = append(events, Event{
				At: cmp.Or(progress.CompletedAt, timeOf(r.Steps[env.Name].Status.StartedAt)), Type: EventPromotion, Environment: env.Name,
				State: progress.State, Reason: progress.Reason, Commit: progress.Commit, PRURL: progress.PRURL, Message: progress.Message,
			})
		}
	}
	return events
}
