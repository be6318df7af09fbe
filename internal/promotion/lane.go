package promotion

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// Lane is the order among the Bundles that have reached one environment. At
// most one of them holds it, from its write to its verdict.
//
// Carry out Ended and Waiting first: the old holder must have let go, and its
// pull request must be closed, before the new one writes.
type Lane struct {
	// Ended get their verdict with no write: they are superseded or aborted, or have
	// passed under the environment's former name.
	Ended []Decision
	// Waiting are Pending, or become so.
	Waiting []Decision
	// Retries wait too, but stay Failed: see [Snapshot.AwaitsRetry].
	Retries []Decision
	// Holder is the release to start or carry on with, or nil.
	Holder *Release
	// Recheck is when time alone may change the order. It is zero for never.
	Recheck time.Time
}

// Decision is what becomes of a release that does not hold the environment.
type Decision struct {
	Release *Release
	Phase   v1alpha1.StepPhase
	Block   *Block
	// Passed is the entry that a Verified one takes its verdict from.
	Passed *ledger.Entry
}

// Block returns why a release does not get the environment, or nil.
func (l *Lane) Block(r *Release) *Block {
	for _, decision := range slices.Concat(l.Ended, l.Waiting, l.Retries) {
		if decision.Release == r {
			return decision.Block
		}
	}
	return nil
}

// Lane decides the order in an environment.
func (s *Snapshot) Lane(env string, now time.Time) Lane {
	var lane Lane
	var queue []*Release
	blocks, ready := map[*Release]*Block{}, map[*Release]bool{}
	for _, r := range s.Releases {
		step := r.Steps[env]
		switch abort := r.asked(env, v1alpha1.ActionAbort); {
		case step == nil:
			// A gate opens for many at once, and their steps come one by one, oldest first.
			if (len(queue) > 0 || lane.Holder != nil) && abort == nil && !r.Bundle.Status.Phase.Finished() && r.waitsAt(env) {
				ready[r] = s.unready(r, env, now) == nil
			}
		case abort != nil && !step.Phase().Finished():
			lane.abort(r, abort)
		case step.Phase().Running() && !step.Written() && r.abandonedAt() != "":
			lane.Waiting = append(lane.Waiting, Decision{Release: r, Phase: v1alpha1.StepPending, Block: s.Admit(r, env, now)})
		case step.Phase().Running():
			lane.Holder = r
		case step.Phase() == v1alpha1.StepPending || s.revived(r, env):
			blocks[r] = s.unready(r, env, now)
			if passed := s.passedAs(r, env); passed != nil && blocks[r] == nil {
				lane.carryOver(r, passed)
				continue
			}
			queue = append(queue, r)
			ready[r] = blocks[r] == nil
		}
	}

	queue = slices.DeleteFunc(queue, func(r *Release) bool {
		newer := s.successor(r, env, ready)
		if newer != nil && r.Steps[env].Phase() == v1alpha1.StepPending {
			lane.supersede(r, "superseded by", newer)
		}
		return newer != nil
	})
	next, ahead := s.firstInTurn(env, queue, ready)
	if lane.Holder != nil {
		s.challenge(&lane, env, next, ready)
	}
	if lane.Holder == nil {
		lane.Holder = next
	}
	if lane.Holder != nil {
		ahead = lane.Holder
	}

	for _, r := range queue {
		if r == lane.Holder {
			continue
		}
		block := blocks[r]
		if block == nil {
			block = waitingForTurn(ahead)
		}
		lane.Recheck = Earliest(lane.Recheck, block.Recheck)
		if r.Steps[env].Written() {
			lane.Retries = append(lane.Retries, Decision{Release: r, Phase: v1alpha1.StepFailed, Block: block})
		} else {
			lane.Waiting = append(lane.Waiting, Decision{Release: r, Phase: v1alpha1.StepPending, Block: block})
		}
	}
	return lane
}

// unready returns why a release that waits at an environment may not take it, or nil.
func (s *Snapshot) unready(r *Release, env string, now time.Time) *Block {
	if block := s.Admit(r, env, now); block != nil {
		return block
	}
	if plan := s.planOf(env, nil); plan != nil {
		if ahead, former := s.lingering(s.Ledger(plan)); ahead != nil {
			return waiting(ReasonWaitingForTurn, fmt.Sprintf("waiting for the verdict on Bundle %s, which came when this was %s", ahead.Bundle.Name, former))
		}
	}
	return s.awaitRollback(r, env, now)
}

// firstInTurn returns the newest urgent release that is ready, or else the oldest
// ready one. If that must wait for an older release which may not be superseded,
// it returns the older one as ahead instead.
func (s *Snapshot) firstInTurn(env string, queue []*Release, ready map[*Release]bool) (first, ahead *Release) {
	for _, r := range queue {
		if ready[r] && (first == nil || s.urgent(r)) {
			first = r
		}
	}
	if first == nil || s.urgent(first) {
		return first, nil
	}
	for _, older := range s.Releases[:slices.Index(s.Releases, first)] {
		if s.protected(older, env) && older.waitsAt(env) && s.successor(older, env, nil) == nil {
			return nil, older
		}
	}
	return first, nil
}

// protected reports whether the environment's supersede policy keeps a waiting
// release's place. One that is held back has none, or it would keep out its own fix.
func (s *Snapshot) protected(r *Release, env string) bool {
	if s.Pipeline == nil || s.Pipeline.Environment(env) == nil {
		return false
	}
	policy := s.Pipeline.Environment(env).Supersede
	kept := policy == v1alpha1.SupersedeNever || policy != v1alpha1.SupersedeAlways && s.fullyApproved(r, env) && !StuckUndelivered(r.Steps[env])
	return kept && s.heldBack(r, env) == nil
}

// challenge takes the environment from its holder if a newer release covers it
// and it only waits, or if the next in turn is newer and urgent, or is a rollback that
// the holder has yet to outrank. A holder that is not replaced gets the environment back afterwards.
func (s *Snapshot) challenge(lane *Lane, env string, next *Release, ready map[*Release]bool) {
	holder := lane.Holder
	step := holder.Steps[env]
	onlyWaits := !step.Written() || condition.Of(step).Reason == ReasonGateBypassed || StuckUndelivered(step)
	preempted := next != nil && s.urgent(next) && slices.Contains(s.newerThan(holder), next)
	if next != nil && s.Restores(next) != "" && !step.Written() && !s.urgent(holder) {
		preempted = preempted || !s.outranks(holder, next, env)
	}
	switch newer := s.successor(holder, env, ready); {
	case newer != nil && onlyWaits:
		lane.supersede(holder, "superseded by", newer)
	case preempted && step.Written() && s.displaces(next, holder, env):
		lane.supersede(holder, "preempted by", next.succeeding())
	case preempted:
		lane.Waiting = append(lane.Waiting, Decision{Release: holder, Phase: v1alpha1.StepPending, Block: waitingForTurn(next)})
	default:
		return
	}
	lane.Holder = nil
}

// StuckUndelivered reports whether a promotion has written its release, and waits
// for a person to have it delivered.
func StuckUndelivered(step *v1alpha1.PromotionStep) bool {
	if !step.Phase().Running() {
		return false
	}
	outcome := condition.Of(step)
	return outcome.Reason == ReasonNotDelivered && outcome.State == condition.Stalled
}

// displaces reports whether an urgent release leaves nothing to resume of a written
// one. A later config commit does, since merging the earlier again could undo it; and
// a rollback has nowhere further to go.
func (s *Snapshot) displaces(urgent, written *Release, env string) bool {
	return s.covers(urgent, written, env) || s.releaseOf(s.Undone(urgent)) == written || s.Restores(written) != "" ||
		urgent.Bundle.Spec.ConfigRef != nil && written.Carried(env).Spec().ConfigRef != nil
}

func waitingForTurn(ahead *Release) *Block {
	return waiting(ReasonWaitingForTurn, "waiting for the verdict on Bundle "+ahead.Bundle.Name)
}

func (l *Lane) supersede(r *Release, how string, by *Successor) {
	message := how + " " + by.String()
	outcome := condition.Outcome{State: condition.Ended, Reason: ReasonSuperseded, Message: message}
	l.Ended = append(l.Ended, Decision{Release: r, Phase: v1alpha1.StepSuperseded, Block: &Block{Outcome: outcome}})
}

func (l *Lane) carryOver(r *Release, passed *ledger.Entry) {
	outcome := condition.Outcome{State: condition.Ready, Reason: passed.Reason, Message: "passed when this was " + passed.Environment + "; nothing is written"}
	l.Ended = append(l.Ended, Decision{Release: r, Phase: v1alpha1.StepVerified, Block: &Block{Outcome: outcome}, Passed: passed})
}

func (l *Lane) abort(r *Release, action *v1alpha1.PromotionAction) {
	message := "aborted by " + Actor(action.Spec.CreatedBy)
	if action.Spec.Reason != "" {
		message += ": " + action.Spec.Reason
	}
	l.Ended = append(l.Ended, Decision{Release: r, Phase: v1alpha1.StepFailed, Block: stalled(ReasonAborted, message)})
}

// Shard returns the shard whose controller runs an environment.
func (s *Snapshot) Shard(env string) string {
	// A promotion under way stays with the controller that began it, so that
	// moving an environment never has two of them writing.
	for _, r := range s.Releases {
		if step := r.Steps[env]; step.Phase().Running() && step.Status.Plan != nil {
			return step.Status.Plan.Environment.Shard
		}
	}
	if s.Pipeline != nil && s.Pipeline.Environment(env) != nil {
		return s.Pipeline.Environment(env).Shard
	}
	return ""
}

// Earliest returns the earlier of two times, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
