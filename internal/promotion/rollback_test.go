package promotion_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// past plays what has happened in a Pipeline of test and prod, a minute an event.
type past struct {
	*promotion.Snapshot
	now time.Time
}

func newPast(verifiedInProd ...string) *past {
	p := &past{now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), Snapshot: &promotion.Snapshot{
		Pipeline: &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{Environments: []v1alpha1.Environment{{Name: "test"}, {Name: "prod"}}}},
	}}
	for _, name := range verifiedInProd {
		p.write(p.release(name), "prod", v1alpha1.StepVerified)
	}
	return p
}

func (p *past) tick() *metav1.Time {
	p.now = p.now.Add(time.Minute)
	return &metav1.Time{Time: p.now}
}

// release adds a Bundle that has passed test and waits at prod. Its name lists its
// artifacts, as in "api:1 config:x".
func (p *past) release(name string) *promotion.Release {
	bundle := &v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for artifact := range strings.FieldsSeq(name) {
		if what, version, _ := strings.Cut(artifact, ":"); what == "config" {
			bundle.Spec.ConfigRef = &v1alpha1.ConfigRef{CommitSHA: version}
		} else {
			bundle.Spec.Images = append(bundle.Spec.Images, v1alpha1.Image{Repository: what, Tag: version})
		}
	}
	r := p.add(bundle, "prod")
	p.write(r, "test", v1alpha1.StepVerified)
	return r
}

func (p *past) add(bundle *v1alpha1.Bundle, waitsAt string) *promotion.Release {
	bundle.CreationTimestamp, bundle.Status.Sequence = *p.tick(), p.NextSequence()
	r := promotion.NewRelease(bundle)
	r.Steps[waitsAt] = &v1alpha1.PromotionStep{}
	p.Releases = append(p.Releases, r)
	spec, _ := p.Translate(r)
	r.Graph = &v1alpha1.Graph{Spec: spec}
	return r
}

// rollback adds the default rollback of an environment, which waits there.
func (p *past) rollback(name, env string) *promotion.Release {
	record := p.Record(env)
	bundle := p.NewRollback(env, record, record.Target(ledger.ByPerson), ledger.ByPerson)
	bundle.Name = name
	return p.add(bundle, env)
}

func (p *past) claim(r *promotion.Release, env string) *v1alpha1.PromotionStepStatus {
	var attempt int32
	if earlier := r.Steps[env]; earlier.Written() {
		attempt = earlier.Status.Attempt + 1
	}
	p.store()
	r.Steps[env] = &v1alpha1.PromotionStep{Status: v1alpha1.PromotionStepStatus{
		Attempt: attempt, Phase: v1alpha1.StepWaitingForMerge, Plan: p.Plan(env), Turn: p.NextTurn(p.Plan(env)), Restores: p.Restores(r), StartedAt: p.tick(),
	}}
	return &r.Steps[env].Status
}

// store does what the ledger controller would.
func (p *past) store() {
	for _, env := range p.Pipeline.Spec.Environments {
		for _, l := range p.Unstored(p.Ledger(p.Plan(env.Name))) {
			l.UID = "stored"
			p.Snapshot = p.WithLedger(l)
		}
	}
}

func (p *past) write(r *promotion.Release, env string, verdict v1alpha1.StepPhase) {
	status := p.claim(r, env)
	status.Commit, status.Phase, status.CompletedAt = "landed", verdict, p.tick()
	r.Bundle.Status.Phase = v1alpha1.BundlePhase(verdict)
	if verdict == v1alpha1.StepFailed {
		condition.Set(r.Steps[env], condition.Outcome{State: condition.Stalled, Reason: promotion.ReasonHealthTimeout}, p.now)
	}
}

// cleanUp deletes what a historyLimit of 1 does not spare, and returns the names of the rest.
func (p *past) cleanUp() (kept []string) {
	p.Pipeline.Spec.HistoryLimit = new(int32(1))
	p.store()
	expired := p.Expired()
	p.Releases = slices.DeleteFunc(p.Releases, func(r *promotion.Release) bool { return slices.Contains(expired, r) })
	for _, r := range p.Releases {
		kept = append(kept, r.Bundle.Name)
	}
	return kept
}

func wantImages(t *testing.T, r *promotion.Release, want string) {
	t.Helper()
	var got []string
	for _, img := range r.Bundle.Spec.Images {
		got = append(got, img.Repository+":"+img.Tag)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s has %q, want %q", r.Bundle.Name, got, want)
	}
}

func (p *past) wantSuperseded(t *testing.T, r *promotion.Release, by string) {
	t.Helper()
	lane := p.Lane("prod", p.now)
	if len(lane.Ended) != 1 || lane.Ended[0].Release != r || !strings.Contains(lane.Ended[0].Block.Message, "superseded by Bundle "+by) {
		t.Errorf("%s does not give way to %s: %+v", r.Bundle.Name, by, lane)
	}
}

func TestWaitingRollbackGivesWayToAFixThatBeganFirst(t *testing.T) {
	p := newPast("api:1", "api:2")
	fix := p.claim(p.release("api:3"), "prod")
	rollback := p.rollback("back", "prod")
	fix.Commit, fix.Phase = "landed", v1alpha1.StepVerified
	p.wantSuperseded(t, rollback, "api:3")
}

func TestWaitingRollbackGivesWayToAVerifiedRetry(t *testing.T) {
	p := newPast("api:1")
	bad := p.release("api:2")
	p.write(bad, "prod", v1alpha1.StepFailed)
	rollback := p.rollback("back", "prod")
	p.write(bad, "prod", v1alpha1.StepFailed)
	if lane := p.Lane("prod", p.now); lane.Holder != rollback {
		t.Errorf("a retry that failed has put the rollback off: %+v", lane)
	}
	p.write(bad, "prod", v1alpha1.StepVerified)
	p.wantSuperseded(t, rollback, "api:2")
}

func TestSecondRollbackBringsNoBadImageBack(t *testing.T) {
	p := newPast("api:1", "web:0", "web:1", "api:2")
	first := p.rollback("first", "prod")
	wantImages(t, first, "api:1 web:1")
	p.write(first, "prod", v1alpha1.StepVerified)
	wantImages(t, p.rollback("second", "prod"), "web:0 api:1")
}

func TestRollbackTakesOutOnlyConfigThatCameSince(t *testing.T) {
	for why, tc := range map[string]struct{ history, want []string }{
		"sent with every release":    {[]string{"api:1 config:x", "api:2 config:x"}, nil},
		"merged before the restored": {[]string{"config:x", "api:1", "api:2 config:x"}, nil},
		"new in the bad release":     {[]string{"api:1 config:x", "api:2 config:y"}, []string{"y"}},
	} {
		p := newPast(tc.history...)
		var got []string
		for _, ref := range p.ConfigUndone(p.rollback("back", "prod"), "prod") {
			got = append(got, ref.CommitSHA)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: it takes out %q, want %q", why, got, tc.want)
		}
	}
}

func TestRollbackNeedsNoBundle(t *testing.T) {
	p := newPast("web:0", "web:1", "api:1", "config:x", "api:2", "api:3", "web:2")
	if kept := p.cleanUp(); !slices.Equal(kept, []string{"api:3", "web:2"}) {
		t.Errorf("%q are kept, and only the live release and the rollback's target are promised", kept)
	}
	p.Releases = nil
	wantImages(t, p.rollback("back", "prod"), "web:1 api:3")

	record := p.Record("prod")
	far := promotion.NewRelease(p.NewRollback("prod", record, record.Named("api:1"), ledger.ByPerson))
	if undone := p.ConfigUndone(far, "prod"); len(undone) != 1 || undone[0].CommitSHA != "x" {
		t.Errorf("a rollback to api:1 takes out %v", undone)
	}
}

func TestRollbackToARollbackKeepsItsSoakThroughCleanUp(t *testing.T) {
	p := newPast("api:1", "api:2")
	soakedSince := p.Releases[0].Steps["test"].Status.CompletedAt.Time
	p.write(p.rollback("first", "prod"), "prod", v1alpha1.StepVerified)
	p.write(p.release("api:3"), "prod", v1alpha1.StepFailed)
	p.cleanUp()
	second := p.rollback("second", "prod")
	if got := p.GateInput(second, "prod", &v1alpha1.PolicyGate{}, p.now).UpstreamVerifiedAt; !slices.Equal(got, []time.Time{soakedSince}) {
		t.Errorf("it has soaked since %v, want %v", got, soakedSince)
	}

	p.Releases = []*promotion.Release{second}
	if got := p.GateInput(second, "prod", &v1alpha1.PolicyGate{}, p.now).UpstreamVerifiedAt; !slices.Equal(got, []time.Time{soakedSince}) {
		t.Errorf("with no Bundle left, it has soaked since %v, want %v", got, soakedSince)
	}

	// With the record deleted by hand, no timer may promise that the soak will come.
	p.Ledgers = slices.DeleteFunc(p.Ledgers, func(l *v1alpha1.Ledger) bool { return l.Spec.Environment == "test" })
	if got := p.GateInput(second, "prod", &v1alpha1.PolicyGate{}, p.now).UpstreamVerifiedAt; slices.Contains(got, p.now) {
		t.Errorf("it has soaked since %v", got)
	}
}

func TestHeldBackReleaseKeepsOutNoFix(t *testing.T) {
	p := newPast("api:1")
	p.Pipeline.Spec.Environments[1].Supersede, p.Pipeline.Spec.MaxConcurrentPromotions = v1alpha1.SupersedeNever, 1
	bad := p.release("api:2")
	bad.Bundle.Status.Phase = v1alpha1.BundlePromoting
	next := promotion.NewRelease(&v1alpha1.Bundle{})
	if p.MayStart(next) == nil {
		t.Error("a release on its way takes no place")
	}
	p.write(p.rollback("back", "test"), "test", v1alpha1.StepVerified)
	if block := p.MayStart(next); block != nil {
		t.Errorf("the fix may not start: %v", block)
	}
	p.release("api:3")
	p.wantSuperseded(t, bad, "api:3")
}

func TestInterruptedRetryLetsNoOlderReleaseIn(t *testing.T) {
	p := newPast()
	older, newer := p.release("api:1"), p.release("api:2")
	p.write(older, "prod", v1alpha1.StepFailed)
	p.write(newer, "prod", v1alpha1.StepFailed)
	status := &newer.Steps["prod"].Status
	status.Commit, status.EarlierCommit, status.Attempt = "", status.Commit, 1
	if by := p.Replaced(older, "prod"); by == nil || by.Bundle != "api:2" {
		t.Error("the older release may be retried over the newer")
	}
}

func TestAbortOnFailureWithdrawsASiblingThatAwaitsItsMerge(t *testing.T) {
	p := newPast()
	p.Pipeline.Spec.Environments = append(p.Pipeline.Spec.Environments, v1alpha1.Environment{Name: "eu", DependsOn: []string{"test"}, OnHealthFailure: v1alpha1.FailureAbort})
	r := p.release("api:1")
	p.claim(r, "prod")
	p.write(r, "eu", v1alpha1.StepFailed)
	lane := p.Lane("prod", p.now)
	if lane.Holder != nil || len(lane.Waiting) != 1 || lane.Waiting[0].Block.Reason != promotion.ReasonUpstreamStopped {
		t.Errorf("the lane is %+v", lane)
	}
}

func TestOnlyAReplacementGoesBeforeAnAutomaticRollback(t *testing.T) {
	p := newPast("api:1 web:1")
	p.Pipeline.Spec.Environments[1].OnHealthFailure = v1alpha1.FailureRollback
	p.write(p.release("web:2"), "prod", v1alpha1.StepFailed)
	other := p.release("api:2")
	wantHolder := func(when string, want *promotion.Release) {
		t.Helper()
		if lane := p.Lane("prod", p.now); lane.Holder != want {
			t.Errorf("%s, the lane is %+v", when, lane)
		}
	}
	wantHolder("while the rollback is due", nil)

	fix := p.release("web:3")
	wantHolder("with a fix in the queue", fix)
	p.Releases = p.Releases[:len(p.Releases)-1]

	due := p.DueRollbacks()[0]
	due.Failed.Annotations = map[string]string{v1alpha1.AnnotationRollback: due.Bundle.Name}
	wantHolder("with the rollback deleted", other)
	rollback := p.add(due.Bundle, "prod")
	wantHolder("once the rollback has come", rollback)
	delete(rollback.Steps, "prod")
	wantHolder("while the rollback is on its way", nil)
	p.Gates = []v1alpha1.PolicyGate{{Spec: v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{Expression: "bundle.provenance.rollbackOf == ''"}}}}
	wantHolder("with the rollback at a closed gate", other)
	// No event wakes the lane when the annotation comes.
	due.Failed.Annotations = nil
	wantHolder("before that rollback is on record", other)
}

func TestPreemptionEndsOnlyWhatItReplaces(t *testing.T) {
	for why, tc := range map[string]struct {
		holder, urgent string
		want           v1alpha1.StepPhase
	}{
		"the same image":                {"api:2", "api:3", v1alpha1.StepSuperseded},
		"another image":                 {"api:2", "web:2", v1alpha1.StepPending},
		"one image of two":              {"api:2 web:2", "web:3", v1alpha1.StepPending},
		"an image over config":          {"config:x", "api:2", v1alpha1.StepPending},
		"config that may revert config": {"config:x", "config:y", v1alpha1.StepSuperseded},
		"a rollback that lacks its web": {"api:2 web:2", "", v1alpha1.StepSuperseded},
	} {
		p := newPast("api:1")
		p.write(p.release(tc.holder), "prod", v1alpha1.StepHealthChecking)
		if tc.urgent == "" {
			p.rollback("back", "prod")
		} else {
			p.release(tc.urgent).Bundle.Spec.Intent.Preempt = true
		}
		lane := p.Lane("prod", p.now)
		if losers := slices.Concat(lane.Ended, lane.Waiting); lane.Holder != p.Releases[2] || len(losers) != 1 || losers[0].Phase != tc.want {
			t.Errorf("%s: the lane is %+v", why, lane)
		}
	}
}

func TestReleaseThatLeavesTheFailedImageAloneAwaitsTheRollback(t *testing.T) {
	p := newPast("api:1 web:1")
	p.Pipeline.Spec.Environments[1].OnHealthFailure = v1alpha1.FailureRollback
	p.release("api:2 web:2")
	p.write(p.release("web:3"), "prod", v1alpha1.StepFailed)
	if lane := p.Lane("prod", p.now); lane.Holder != nil {
		t.Errorf("%s goes before the rollback, though it may not overwrite web:3", lane.Holder.Bundle.Name)
	}
}

func TestRollbackEndsNoReleaseThatItLeavesAlone(t *testing.T) {
	p := newPast("api:1 web:1")
	p.write(p.release("web:2"), "prod", v1alpha1.StepFailed)
	other := p.release("api:2")
	rollback := p.rollback("back", "prod")
	p.write(other, "prod", v1alpha1.StepHealthChecking)
	lane := p.Lane("prod", p.now)
	if lane.Holder != rollback || len(lane.Ended) != 0 || len(lane.Waiting) != 1 {
		t.Errorf("api:2 stays live, so it must get its verdict; the lane is %+v", lane)
	}
}

func TestWaitingRollbackKeepsItsPlaceUntilANewerReleaseIsApproved(t *testing.T) {
	p := newPast("api:1", "api:2")
	rollback := p.rollback("back", "prod")
	p.claim(rollback, "prod")
	newer := p.release("api:3")
	if lane := p.Lane("prod", p.now); lane.Holder != rollback || len(lane.Ended) > 0 {
		t.Errorf("a release that nobody has approved takes the rollback's place: %+v", lane)
	}

	// The rollback was at a gate, and the newer release has come to wait for its approval.
	rollback.Steps["prod"] = &v1alpha1.PromotionStep{}
	p.claim(newer, "prod")
	if lane := p.Lane("prod", p.now); lane.Holder != rollback || len(lane.Ended) > 0 {
		t.Errorf("the rollback waits behind a release that has not written: %+v", lane)
	}

	newer.Approvals = []*v1alpha1.Approval{{Spec: v1alpha1.ApprovalSpec{Decision: v1alpha1.Decision{Bundle: "api:3", Environment: "prod", CreatedBy: "lead"}}}}
	p.wantSuperseded(t, rollback, "api:3")

	p.Pipeline.Spec.Environments[1].Approvals = &v1alpha1.Approvals{Count: 2}
	p.claim(newer, "prod")
	if lane := p.Lane("prod", p.now); lane.Holder != rollback || len(lane.Ended) > 0 {
		t.Errorf("one approval of two ends the rollback: %+v", lane)
	}
}
