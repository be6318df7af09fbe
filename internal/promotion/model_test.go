package promotion_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// world plays the controllers, a branch and some people around the rules, for one image in
// one destination. Releases have the versions 1, 2, 3 and so on; other versions have a letter.
type world struct {
	*promotion.Snapshot
	t      *testing.T
	random *rand.Rand
	now    time.Time
	story  []string
	count  int

	commits []ledger.Sighting
	// compared is how many of the commits the stored Ledger has been compared with.
	compared int
	truth
}

// truth is what the test knows has happened, and works out with none of the rules.
type truth struct {
	// newest is the highest version that a release has written.
	newest int
	// changes are the versions that the branch has had, oldest first.
	changes []change
	held    map[string]bool
	// undoes has, by Bundle, the version that the branch had when it was made.
	undoes map[string]string
	// forged says that a trailer may have added a hold, which may cost a rollback its target.
	forged bool
}

type change struct {
	version, bundle string
	// good is false for a promotion that was not verified, and verified for all but one that was.
	good, verified, adopted bool
}

func shop(version string) artifact.Set {
	return artifact.Set{{Kind: v1alpha1.ArtifactImage, Name: "example.test/shop", Version: version}}
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 13)), now: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), story: []string{fmt.Sprint("seed ", seed)}}
	w.Snapshot = &promotion.Snapshot{Name: types.NamespacedName{Namespace: "team", Name: "shop"}, Pipeline: &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{
		Git:          v1alpha1.Git{URL: "https://git.example.test/team/deploy"},
		HistoryLimit: new(int32(1 + w.random.IntN(3))),
		Environments: []v1alpha1.Environment{{Name: "prod", Path: "live", OnHealthFailure: v1alpha1.FailureRollback}},
	}}}
	w.held, w.undoes = map[string]bool{}, map[string]string{}
	w.push("a0", nil)
	w.changes[0].adopted = true
	w.keepLedger()
	return w
}

func (w *world) env() string { return w.Pipeline.Spec.Environments[0].Name }

func (w *world) tick() *metav1.Time {
	w.now, w.count = w.now.Add(time.Minute), w.count+1
	return &metav1.Time{Time: w.now}
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *world) require(ok bool, format string, args ...any) {
	w.t.Helper()
	if !ok {
		w.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
	}
}

func (w *world) current() string { return w.changes[len(w.changes)-1].version }

// push makes a commit, whose claim goes through its trailers.
func (w *world) push(version string, claim *ledger.Claim) string {
	s := ledger.Sighting{Commit: fmt.Sprintf("%07d", len(w.commits)), At: w.tick().Time, Holds: shop(version)}
	if claim != nil {
		identity := []ledger.Trailer{{Key: ledger.KeyPipeline, Value: w.Name.String()}, {Key: ledger.KeyBundle, Value: claim.Bundle}, {Key: ledger.KeyEnvironment, Value: w.env()}}
		s.Claim = ledger.ReadClaim(w.Name, append(identity, claim.Trailers()...))
	}
	if w.commits = append(w.commits, s); len(w.changes) == 0 || version != w.current() {
		w.changes = append(w.changes, change{version: version, good: true})
	}
	return s.Commit
}

// keepLedger is the ledger controller, and the look with which a promotion begins.
func (w *world) keepLedger() {
	l := *w.Ledger(w.Plan(w.env()))
	l.Record = v1alpha1.LedgerRecord(ledger.Record(l.Record).See(w.commits[w.compared:], v1alpha1.Seen{}, w.now))
	for _, stored := range w.Unstored(&l) {
		stored.UID = "stored"
		w.Snapshot = w.WithLedger(stored)
	}
	w.compared = len(w.commits)
	expired := w.Expired()
	w.Releases = slices.DeleteFunc(w.Releases, func(r *promotion.Release) bool { return slices.Contains(expired, r) })
}

func (w *world) create(bundle *v1alpha1.Bundle) *promotion.Release {
	bundle.CreationTimestamp, bundle.Status.Sequence = *w.tick(), w.NextSequence()
	if bundle.UID = types.UID(strconv.Itoa(w.count)); bundle.Name == "" {
		bundle.Name = fmt.Sprintf("b%d", w.count)
	}
	r := promotion.NewRelease(bundle)
	r.Steps[w.env()] = &v1alpha1.PromotionStep{ObjectMeta: metav1.ObjectMeta{UID: bundle.UID}}
	w.Releases, w.undoes[bundle.Name] = append(w.Releases, r), w.current()
	w.tell("Bundle %s has %s, and undoes %q", bundle.Name, bundle.Spec.Version(), bundle.Spec.Provenance.RollbackOf)
	return r
}

func (w *world) release(version string, gated bool) *promotion.Release {
	bundle := &v1alpha1.Bundle{Spec: *shop(version).Spec()}
	if gated {
		bundle.Labels = map[string]string{"gated": ""}
	}
	return w.create(bundle)
}

// wantTarget checks a rollback against the last good version that is not the present one.
func (w *world) wantTarget(bundle *v1alpha1.Bundle, counts func(change) bool) {
	var want, got string
	for _, c := range slices.Backward(w.changes) {
		if want == "" && counts(c) && c.version != w.current() && !w.held[c.version] {
			want = c.version
		}
	}
	if bundle != nil {
		got = bundle.Spec.Version()
	}
	known := slices.ContainsFunc(w.Record(w.env()).Entries, func(e ledger.Entry) bool { return shop(want).Equal(e.Artifacts) })
	// The record is bounded, and all that it promises to keep is one step back.
	if deep := len(w.changes) > 10 && !known; !w.forged && !deep {
		w.require(got == want, "the rollback goes to %q, and the last good version is %q", got, want)
	}
	w.require(got == "" || !w.held[got] && slices.ContainsFunc(w.changes, func(c change) bool { return c.version == got && counts(c) }), "the rollback goes to %s", got)
}

func (w *world) rollBack() {
	w.keepLedger()
	var bundle *v1alpha1.Bundle
	record := w.Record(w.env())
	if to := record.Target(ledger.ByPerson); to != nil {
		bundle = w.NewRollback(w.env(), record, to, ledger.ByPerson)
	}
	if w.wantTarget(bundle, func(c change) bool { return c.good }); bundle != nil {
		w.create(bundle)
	}
}

// promote is one pass of the lane, from the order to the verdict.
func (w *world) promote() {
	env := w.env()
	w.keepLedger()
	lane := w.Lane(env, w.now)
	for _, decision := range lane.Ended {
		decision.Release.Steps[env].Status.Phase, decision.Release.Bundle.Status.Phase = decision.Phase, v1alpha1.BundlePhase(decision.Phase)
	}
	r := lane.Holder
	if r == nil {
		return
	}
	version, restores, step := r.Bundle.Spec.Version(), w.Restores(r), r.Steps[env]
	w.tell("%s writes %s", r.Bundle.Name, version)
	w.mayWrite(r, version, restores != "")

	if undone := w.undoes[r.Bundle.Name]; restores != "" && undone != version {
		w.held[undone] = true
	}
	step.Status = v1alpha1.PromotionStepStatus{Plan: w.Plan(env), Restores: restores, Images: []string{shop(version).String()}, StartedAt: w.tick(), Turn: w.NextTurn(w.Plan(env))}
	if step.Status.Commit = w.commits[len(w.commits)-1].Commit; w.current() != version {
		step.Status.Commit, step.Status.Paths = w.push(version, w.Claim(r, env)), []string{"live/app.yaml"}
		w.changes = w.changes[:len(w.changes)-1]
	}
	good := restores != "" || w.random.IntN(4) > 0
	w.changes = append(w.changes, change{version: version, bundle: r.Bundle.Name, good: good, verified: good})
	step.Status.Phase, step.Status.CompletedAt = v1alpha1.StepVerified, w.tick()
	if good {
		delete(w.held, version)
	} else {
		w.tell("it fails")
		step.Status.Phase = v1alpha1.StepFailed
		condition.Set(step, condition.Outcome{State: condition.Stalled, Reason: promotion.ReasonUnhealthy}, w.now)
	}
	r.Bundle.Status.Phase = v1alpha1.BundlePhase(step.Status.Phase)
	if !good {
		var bundle *v1alpha1.Bundle
		for _, due := range w.DueRollbacks() {
			bundle, due.Failed.Annotations = due.Bundle, map[string]string{v1alpha1.AnnotationRollback: due.Bundle.Name}
		}
		if w.wantTarget(bundle, func(c change) bool { return c.verified || c.adopted }); bundle != nil {
			w.create(bundle)
		}
	}
	w.keepLedger()
}

// mayWrite holds a write to the invariants.
func (w *world) mayWrite(r *promotion.Release, version string, rollback bool) {
	wasVerified := slices.ContainsFunc(w.changes, func(c change) bool { return c.version == version && c.verified })
	_, gated := r.Bundle.Labels["gated"]
	w.require(!gated || rollback && wasVerified, "%s has passed a closed gate", version)
	if rollback {
		w.require(slices.ContainsFunc(w.changes, func(c change) bool { return c.version == version }), "%s was never here", version)
		return
	}
	w.require(!w.held[version], "%s is held back", version)
	if n, _ := strconv.Atoi(version); version != w.current() {
		w.require(n > w.newest, "%s is written after %d, over %s", version, w.newest, w.current())
		w.newest = n
	}
}

// forge pushes a commit whose trailers claim all that they can, with or without the version.
func (w *world) forge() {
	version, holds := fmt.Sprint("f", w.count), w.current()
	claim := &ledger.Claim{Bundle: w.changes[w.random.IntN(len(w.changes))].bundle, CreatedAt: w.now.Add(time.Hour), Artifacts: shop(version), Decisions: []v1alpha1.LedgerDecision{{Kind: v1alpha1.DecisionApproved, By: "the board"}}}
	if w.random.IntN(2) == 0 {
		holds = version
	}
	if w.random.IntN(4) == 0 {
		claim.Holds, w.forged = shop(w.changes[w.random.IntN(len(w.changes))].version), true
	}
	w.tell("a commit claims %s, and holds %s", version, holds)
	w.push(holds, claim)
	if w.random.IntN(2) == 0 {
		w.tell("and is followed by a hotfix")
		w.push(fmt.Sprint("h", w.count), nil)
	}
	w.keepLedger()
	r := w.release(version, true)
	r.Bundle.Spec.Provenance.RollbackOf, r.Bundle.Spec.Intent.TargetEnvironment = w.Record(w.env()).Head().Name, w.env()
	w.promote()
	w.Releases = slices.DeleteFunc(w.Releases, func(other *promotion.Release) bool { return other == r })
}

// loseLedger leaves as verified only what a PromotionStep still says.
func (w *world) loseLedger() {
	w.Ledgers, w.compared = nil, 0
	for _, r := range w.Releases {
		maps.DeleteFunc(r.Steps, func(env string, _ *v1alpha1.PromotionStep) bool { return env != w.env() })
	}
	w.keepLedger()
	var changes []change
	record := w.Record(w.env())
	for _, c := range w.changes {
		if r := w.Release(c.bundle); r == nil || !r.Steps[w.env()].Written() {
			if len(changes) > 0 && changes[len(changes)-1].version == c.version {
				continue
			}
			c = change{version: c.version, good: true}
		}
		changes = append(changes, c)
	}
	first := slices.IndexFunc(changes, func(c change) bool { return c.bundle != "" })
	if first < 0 {
		first = len(changes)
	}
	changes[first-1].adopted, w.changes = true, changes
	for version := range w.held {
		w.require(record.Held(shop(version)) != nil, "the hold on %s is lost", version)
	}
	// A hold that was lifted may be back, since Git does not say that a release was verified.
	w.forged = w.forged || len(record.Holds) > len(w.held)
}

func (w *world) act(latest *int) {
	switch roll := w.random.IntN(20); {
	case roll < 5:
		*latest++
		w.release(strconv.Itoa(*latest), w.random.IntN(3) == 0)
	case roll < 11:
		w.promote()
	case roll < 13 && len(w.Releases) > 0:
		r := w.Releases[w.random.IntN(len(w.Releases))]
		if r.Bundle.Labels = nil; roll == 12 {
			w.tell("%s is deleted", r.Bundle.Name)
			w.Releases = slices.DeleteFunc(w.Releases, func(other *promotion.Release) bool { return other == r })
		}
	case roll == 13:
		w.rollBack()
		w.promote()
	case roll == 14:
		w.tell("a hotfix")
		w.push(fmt.Sprint("h", w.count), nil)
	case roll == 15:
		w.forge()
	case roll == 16:
		w.rename()
	case roll == 17:
		w.tell("the Ledger is deleted")
		w.loseLedger()
	case roll == 18:
		w.tell("the Pipeline is deleted and applied again")
		if w.Releases = nil; w.random.IntN(2) == 0 && *latest > 0 {
			w.tell("in a new cluster, where a Subscription sends its version again")
			w.loseLedger()
			w.release(strconv.Itoa(*latest), false)
		}
	}
}

// rename gives the environment another name and its repository another URL. The releases
// that have yet to write go on under the new name, and a rollback has lost its target.
func (w *world) rename() {
	old, pipeline := w.env(), w.Pipeline.DeepCopy()
	pipeline.Spec.Environments[0].Name = fmt.Sprint("prod-", w.count)
	pipeline.Spec.Git.URL = []string{"git@git.example.test:team/deploy.git", "https://git.example.test/team/deploy.git", "ssh://git@git.example.test:2222/team/deploy"}[w.random.IntN(3)]
	w.Pipeline = pipeline
	w.tell("%s is renamed, at %s", old, pipeline.Spec.Git.URL)
	w.tick()
	w.Releases = slices.DeleteFunc(w.Releases, func(r *promotion.Release) bool {
		return r.Bundle.Spec.Intent.TargetEnvironment == old && !r.Bundle.Status.Phase.Finished()
	})
	for _, r := range w.Releases {
		if step := r.Steps[old]; step != nil && step.Phase() == v1alpha1.StepPending {
			r.Steps = map[string]*v1alpha1.PromotionStep{w.env(): step}
		}
	}
	w.keepLedger()
}

// TestLedgerModel holds random releases, rollbacks, hotfixes, forgeries, renames, deletions and
// restores to four rules: never an older release over a newer, never a held one, a rollback
// always to the last good version that is known, and no forged trailer past a gate.
func TestLedgerModel(t *testing.T) {
	var writes, rollbacks int
	for seed := range uint64(150) {
		w, latest := newWorld(t, seed), 0
		w.Gates = []v1alpha1.PolicyGate{{Spec: v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{Expression: "!('gated' in bundle.labels)", ExemptRollbacks: true}}}}
		for range 60 {
			w.act(&latest)
		}
		// Whatever has happened, the next release gets through.
		w.Releases = nil
		w.release(strconv.Itoa(latest+1), false)
		w.promote()
		w.require(w.current() == strconv.Itoa(latest+1), "a new release is not written")
		writes, rollbacks = writes+len(w.changes), rollbacks+len(w.held)
	}
	if writes < 1500 || rollbacks < 150 {
		t.Errorf("with %d changes and %d holds, the model has tried too little", writes, rollbacks)
	}
}
