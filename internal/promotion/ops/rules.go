package ops

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// target is one release at one of its Pipeline's environments, at one moment.
type target struct {
	*promotion.Snapshot
	release *promotion.Release
	env     string
	now     time.Time
}

// String names the release in a message.
func (t target) String() string { return describe(t.release) }

func describe(r *promotion.Release) string {
	return fmt.Sprintf("Bundle %s (%s)", r.Bundle.Name, r.Bundle.Spec.Version())
}

func (t target) step() *v1alpha1.PromotionStep { return t.release.Steps[t.env] }

// progress is false where the release's Graph has no such environment.
func (t target) progress() (v1alpha1.Progress, bool) {
	if t.release.Graph != nil {
		for _, env := range t.release.Summary().Environments {
			if env.Name == t.env {
				return env.Progress, true
			}
		}
	}
	return v1alpha1.Progress{}, false
}

// inHindsight adds to the release's progress what its promotion cannot know: that no
// controller has come for it, or that it has been rolled back since.
func (t target) inHindsight(p Progress) Progress {
	if p.Commit != "" {
		own := t.Record(t.env).Of(t.release.Bundle)
		p.RolledBack = own != nil && own.RolledBack
	}
	return orNotStarted(p, t.release.Bundle, t.Pipeline.Environment(t.env), t.now)
}

// isHead reports whether nothing has been written or found here since the release.
func (t target) isHead() bool {
	head := t.Record(t.env).Head()
	return head != nil && ledger.Is(head, t.release.Bundle)
}

func (t target) running() bool { return t.step().Phase().Running() }

func (t target) awaitsRetry() bool { return t.AwaitsRetry(t.release, t.env) }

// retryBlock returns why a retry that has been asked for cannot start, or nil.
// Where policy is hidden the rules lack facts, and it is nil.
func (t target) retryBlock() *promotion.Block {
	if len(t.Hidden) > 0 {
		return nil
	}
	lane := t.Lane(t.env, t.now)
	return lane.Block(t.release)
}

// arrived reports whether the release has come this far and is yet to get a verdict here.
func (t target) arrived() bool {
	progress, ok := t.progress()
	return ok && promotion.Reached(progress) && (!progress.Phase.Finished() || t.awaitsRetry())
}

// newest returns the newest release of which something holds here, or nil.
func (t target) newest(holds func(target) bool) *promotion.Release {
	for _, t.release = range slices.Backward(t.Releases) {
		if holds(t) {
			return t.release
		}
	}
	return nil
}

func (t target) atHand() *promotion.Release {
	return cmp.Or(t.newest(target.running), t.newest(target.arrived))
}

// command returns the command line for a verb here.
func (t target) command(verb, bundleFlag string) string {
	return fmt.Sprintf("sluice %s %s --env %s %s %s -n %s", verb, t.Name.Name, t.env, bundleFlag, t.release.Bundle.Name, t.Name.Namespace)
}

// rule says where an action can work. The controller ignores a request that
// cannot, so whoever makes one is told here.
type rule struct {
	verb Verb
	// choose returns the release that is meant where none is named, or nil.
	choose func(target) *promotion.Release
	// none is the message for nil. It takes the environment and the Pipeline.
	none  string
	check func(target) error
}

var (
	approving = rule{VerbApprove, target.atHand, "nothing is waiting for approval in %s of Pipeline %s", target.mayApprove}
	retrying  = rule{VerbRetry, target.lastFailed, "nothing has failed in %s of Pipeline %s", target.mayRetry}
	aborting  = rule{VerbAbort, target.atHand, "nothing is running or waiting in %s of Pipeline %s", target.undecided}
	promoting = rule{VerbPromote, target.nextInLine, "there is no release to promote to %s of Pipeline %s", target.mayPromote}
)

func (t target) onRoute() error {
	route, block := t.Route(t.release)
	if block != nil {
		return access.Conflict("%s cannot move: %s", t, block.Message)
	}
	if !route.Has(t.env) {
		return access.Conflict("%s does not go to %s", t, t.env)
	}
	return nil
}

// undecided is nil while the release may yet get a verdict here.
func (t target) undecided() error {
	switch progress, _ := t.progress(); {
	case t.running(), t.awaitsRetry():
		return nil
	case progress.Phase.Finished():
		return access.Conflict("%s is %s in %s already", t, progress.Phase, t.env)
	case progress.Reason == promotion.ReasonUpstreamStopped:
		return access.Conflict("%s will not reach %s: %s", t, t.env, progress.Message)
	}
	return t.onRoute()
}

func (t target) lastFailed() *promotion.Release {
	return t.newest(func(t target) bool { return t.step().Phase() == v1alpha1.StepFailed })
}

func (t target) mayRetry() error {
	if err := t.onRoute(); err != nil {
		return err
	}
	if phase := t.step().Phase(); phase != v1alpha1.StepFailed {
		return access.Conflict("%s has not failed in %s: it is %s", t, t.env, phase)
	}
	return t.notReplaced()
}

func (t target) notReplaced() error {
	if newer := t.Replaced(t.release, t.env); newer != nil {
		return access.Conflict("%s has been replaced in %s by %s, and an older release never overwrites a newer one", t, t.env, newer)
	}
	return nil
}

// before returns the environments that the release must pass on its way here.
func (t target) before() []string {
	whole, err := promotion.NewRoute(t.Pipeline.Spec.Environments)
	if err != nil {
		return nil
	}
	intent := t.release.Bundle.Spec.Intent
	intent.TargetEnvironment = t.env
	route, err := whole.For(intent)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(route.Order, func(env string) bool { return env == t.env })
}

// nextInLine prefers the newest release that has passed all that comes before.
func (t target) nextInLine() *promotion.Release {
	travels := func(t target) bool { return t.Restores(t.release) == "" && !t.passedBy() }
	passed := func(t target) bool {
		return travels(t) && !slices.ContainsFunc(t.before(), func(env string) bool { return t.release.Steps[env].Phase() != v1alpha1.StepVerified })
	}
	return cmp.Or(t.newest(passed), t.newest(travels))
}

func (t target) mayPromote() error {
	route, block := t.Route(t.release)
	switch phase := t.step().Phase(); {
	case block != nil:
		return access.Conflict("%s cannot move: %s", t, block.Message)
	case t.Restores(t.release) != "":
		return access.Conflict("%s is a rollback, which goes to one environment only", t)
	case t.passedBy():
		return access.Conflict("%s starts after %s, and does not go to %s", t, t.release.Bundle.Spec.Intent.StartAfter, t.env)
	case slices.Contains(t.release.Bundle.Spec.Intent.SkipEnvironments, t.env):
		return access.Conflict("%s skips %s, and a Bundle cannot be changed; create another", t, t.env)
	case phase == v1alpha1.StepFailed:
		return cmp.Or(t.notReplaced(), access.Conflict("%s has failed in %s; to start it again: %s", t, t.env, t.command("retry", "--bundle")))
	case phase == v1alpha1.StepVerified && t.step().Written() && !t.isHead():
		return access.Conflict("%s has been through %s; to go back to it: %s", t, t.env, t.command("rollback", "--to"))
	case phase.Finished():
		return access.Conflict("%s is %s in %s already", t, phase, t.env)
	case t.release.Retired():
		return cmp.Or(t.notReplaced(), access.Conflict("%s is older than the Pipeline's detailLimit, and can go no further; release it as a new Bundle", t))
	}
	for _, env := range t.before() {
		if phase := t.release.Steps[env].Phase(); phase.Finished() && phase != v1alpha1.StepVerified {
			return access.Conflict("%s cannot reach %s: it is %s in %s", t, t.env, phase, env)
		}
	}
	if block := t.Admit(t.release, t.env, t.now); route.Has(t.env) && (block == nil || block.Reason != promotion.ReasonHeldBack) {
		return access.Conflict("%s is on its way to %s already; see where it is with: sluice explain %s -n %s", t, t.env, t.Name.Name, t.Name.Namespace)
	}
	return t.notReplaced()
}

// possible returns the verbs that would work here, given the rights.
func (t target) possible(gates []GateCheck) []Verb {
	verbs := []Verb{}
	for _, rule := range []rule{approving, retrying, aborting, promoting} {
		if rule.check(t) == nil {
			verbs = append(verbs, rule.verb)
		}
	}
	if t.undecided() == nil && slices.ContainsFunc(gates, GateCheck.Closed) {
		verbs = append(verbs, VerbOverride)
	}
	return verbs
}
