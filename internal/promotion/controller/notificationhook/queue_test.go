package notificationhook

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
)

// desk is a hook, and a clock that moves with every change.
type desk struct {
	t    *testing.T
	hook *v1alpha1.NotificationHook
	now  time.Time
}

func newDesk(t *testing.T, events ...v1alpha1.NotificationEvent) *desk {
	d := &desk{t: t, now: time.Date(2026, time.March, 27, 10, 0, 0, 0, time.UTC), hook: &v1alpha1.NotificationHook{}}
	d.hook.Generation, d.hook.CreationTimestamp, d.hook.Spec.Events = 1, *d.tick(), events
	return d
}

func (d *desk) tick() *metav1.Time {
	d.now = d.now.Add(time.Minute)
	return condition.Time(d.now)
}

// want makes one pass over the objects, and empties the queue.
func (d *desk) want(why, events string, objects ...client.Object) []v1alpha1.Notification {
	d.t.Helper()
	enqueue(d.hook, newsOf("https://sluice.example/", objects), labels.Everything())
	told := d.hook.Status.Pending
	d.hook.Status.Pending, d.hook.Status.ObservedGeneration = nil, d.hook.Generation
	var got []string
	for _, n := range told {
		got = append(got, string(n.Event))
	}
	if strings.Join(got, " ") != events {
		d.t.Fatalf("%s: got %q, want %q", why, got, events)
	}
	return told
}

func (d *desk) set(step *v1alpha1.PromotionStep, phase v1alpha1.StepPhase, state condition.State, reason string) *v1alpha1.PromotionStep {
	if step.Status.Phase = phase; phase.Finished() {
		step.Status.CompletedAt = d.tick()
	}
	condition.Set(step, condition.Outcome{State: state, Reason: reason, Message: "because of " + reason}, d.tick().Time)
	return step
}

func release(tag string) (*v1alpha1.Bundle, *v1alpha1.PromotionStep) {
	meta := metav1.ObjectMeta{Namespace: "team", Name: "shop-" + tag, UID: types.UID(tag)}
	return &v1alpha1.Bundle{ObjectMeta: meta, Spec: v1alpha1.BundleSpec{Pipeline: "shop", Images: []v1alpha1.Image{{Repository: "r.example/shop", Tag: tag}}}},
		&v1alpha1.PromotionStep{ObjectMeta: meta, Spec: v1alpha1.PromotionStepSpec{BundleReference: v1alpha1.BundleReference{Pipeline: "shop", Bundle: meta.Name}, Environment: "prod"}}
}

// see has a Ledger find a commit that sets a version.
func (d *desk) see(l *v1alpha1.Ledger, tag string, claim *ledger.Claim) *v1alpha1.Ledger {
	bundle, _ := release(tag)
	// A commit may be far older than its push.
	commit := ledger.Sighting{Commit: "commit-of-" + tag, Author: "Ada", Subject: "Set " + tag, At: d.now.AddDate(-1, 0, 0), Claim: claim, Holds: artifact.Of(&bundle.Spec)}
	l.Namespace, l.Spec.Pipeline, l.Spec.Environment = "team", "shop", "prod"
	l.Record = v1alpha1.LedgerRecord(ledger.Record(l.Record).See([]ledger.Sighting{commit}, v1alpha1.Seen{}, d.tick().Time))
	return l
}

func TestAnAttemptAsksForApprovalOnce(t *testing.T) {
	d := newDesk(t)
	bundle, step := release("2")
	l := d.see(&v1alpha1.Ledger{}, "1", nil)
	step.Status.PullRequest, step.Status.StartedAt = &v1alpha1.PullRequest{URL: "https://forge.example/7"}, d.tick()
	waits := func(state condition.State, reason string) client.Object {
		return d.set(step, v1alpha1.StepWaitingForMerge, state, reason)
	}
	d.want("a closed gate", "", waits(condition.Waiting, "GateBlocked"))
	d.want("Sluice merges it", "", waits(condition.Working, proposal.ReasonMerging))
	told := d.want("a person must merge", "Approval.Needed", bundle, l, waits(condition.Working, proposal.ReasonWaitingForMerge))[0]
	if told.PreviousVersion+" "+told.Version != "1 2" || told.PRURL != "https://forge.example/7" || told.URL != "https://sluice.example/pipelines/team/shop/bundles/shop-2/prod" {
		t.Errorf("got %+v", told)
	}
	d.want("an outage", "Promotion.Stalled", waits(condition.Stalled, "ForgeUnavailable"))
	d.want("the same stall", "", waits(condition.Stalled, "RateLimited"))
	d.want("its end", "", waits(condition.Working, proposal.ReasonWaitingForMerge))
	d.want("another outage", "Promotion.Stalled", waits(condition.Stalled, "ForgeUnavailable"))
	d.want("a failure is no stall", "PromotionStep.Failed", d.set(step, v1alpha1.StepFailed, condition.Stalled, "Rejected"))
	step.Status.Attempt++
	d.want("a retry with no forge", "Approval.Needed", waits(condition.Working, promotion.ReasonWaitingForApproval))
	d.want("the verdict", "Environment.Verified", d.set(step, v1alpha1.StepVerified, condition.Ready, "Verified"))
	d.want("no news", "", step)
}

func TestAStallBeforeAnyPromotionIsToldOnce(t *testing.T) {
	d := newDesk(t, v1alpha1.EventPromotionStalled)
	bundle, step := release("2")
	condition.Set(bundle, condition.Outcome{State: condition.Stalled, Reason: "InvalidPipeline"}, d.tick().Time)
	d.want("the Bundle's own stall", "Promotion.Stalled", bundle)

	gate := &v1alpha1.PolicyGateInstance{Spec: v1alpha1.PolicyGateInstanceSpec{BundleReference: step.Spec.BundleReference, Environment: "prod"}}
	bundle.Status = v1alpha1.BundleStatus{Environments: []v1alpha1.BundleEnvironmentStatus{{Name: "prod", Progress: v1alpha1.Progress{Reason: "InvalidGate"}}}}
	for _, object := range []condition.Object{gate, bundle} {
		condition.Set(object, condition.Outcome{State: condition.Stalled, Reason: "InvalidGate"}, d.tick().Time)
	}
	d.want("a gate that cannot be evaluated", "Promotion.Stalled", bundle, gate)
}

func TestOnlyOthersCommitsAreChangesOutside(t *testing.T) {
	d, l := newDesk(t, v1alpha1.EventChangedOutside), &v1alpha1.Ledger{}
	d.want("the hook starts", "")
	d.want("what a new Ledger finds is history", "", d.see(l, "1", nil))

	bundle, step := release("2")
	step.Status.PullRequest = &v1alpha1.PullRequest{}
	d.set(step, v1alpha1.StepWaitingForMerge, condition.Working, proposal.ReasonWaitingForMerge)
	told := d.want("a hotfix while a pull request is open", "Environment.ChangedOutside", bundle, step, d.see(l, "1-fix", nil))[0]
	if told.PreviousVersion+" "+told.Version != "1 1-fix" || told.Commit != "commit-of-1-fix" || !strings.Contains(told.Message, "Ada") || told.URL != "https://sluice.example/pipelines/team/shop" {
		t.Errorf("got %+v", told)
	}
	d.want("a squash with no trailers", "", bundle, step, d.see(l, "2", nil))
	step.Status.Commit, step.Status.Paths, step.Status.Turn = "commit-of-2", []string{"a"}, 1
	d.want("the promotion has heard of it", "", bundle, step, l)
	l.Record = v1alpha1.LedgerRecord(ledger.Record(l.Record).With(ledger.Entry{Name: bundle.Name, Commit: "commit-of-2", Paths: step.Status.Paths, Artifacts: artifact.Of(&bundle.Spec)}))
	l.Record.Turn = step.Status.Turn
	d.want("so has the Ledger, and the Bundle has gone", "", l)
	d.want("copied trailers hide nothing", "Environment.ChangedOutside", bundle, step, d.see(l, "3", &ledger.Claim{Bundle: bundle.Name, Environment: "prod"}))
	l.Record = v1alpha1.LedgerRecord(ledger.Record(l.Record).Rewind(ledger.Sighting{Commit: "commit-of-2", Holds: artifact.Of(&bundle.Spec)}, d.tick().Time))
	d.want("a forced push back to the promotion's commit", "Environment.ChangedOutside", bundle, step, l)
}

func TestAnUpgradeReplaysNothing(t *testing.T) {
	for why, events := range map[string][]v1alpha1.NotificationEvent{"no events": nil, "edited with the upgrade": allEvents} {
		t.Run(why, func(t *testing.T) {
			d := newDesk(t, events...)
			verified := func(tag string) client.Object {
				_, step := release(tag)
				return d.set(step, v1alpha1.StepVerified, condition.Ready, "Verified")
			}
			d.hook.Status.ObservedGeneration = 1
			d.hook.Status.Pending = []v1alpha1.Notification{{Event: v1alpha1.EventStepFailed, Message: "its output ends: hunter2"}}
			objects := []client.Object{verified("1")}
			if told := d.want("the upgrade", "PromotionStep.Failed", objects...); told[0].Message != "" {
				t.Errorf("a log that was queued is sent: %+v", told)
			}
			if events == nil {
				seen := slices.Clone(d.hook.Status.Seen)
				objects = append(objects, verified("2"))
				if d.want("an event that the receiver has not met", "", objects...); !slices.Equal(seen, d.hook.Status.Seen) {
					t.Error("an unwanted event costs a write")
				}
				d.hook.Generation++
				d.want("an edit", "", objects...)
			}
			d.want("news", "Environment.Verified", append(objects, verified("3"))...)
		})
	}
}
