package promotion

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
)

// Lane is the order among the Bundles that have reached one environment. At
// most one of them holds it, from its write to its verdict.
//
// Carry it out in the order of the fields: the old holder must be recorded as
// superseded before the new one writes.
type Lane struct {
	// Superseded give way for good.
	Superseded []Decision
	// Waiting are Pending, or become so.
	Waiting []Decision
	// Holder is the release to start or carry on with, or nil.
	Holder *Release
}

// Decision is what becomes of a release that does not hold the environment.
type Decision struct {
	Release *Release
	Block   *Block
}

// Lane decides the order in an environment.
func (s *Snapshot) Lane(env string, now time.Time) Lane {
	var lane Lane
	var queue []*Release
	blocks, ready := map[*Release]*Block{}, map[*Release]bool{}
	for _, r := range s.Releases {
		switch step := r.Steps[env]; {
		case step == nil:
		case step.Phase().Running():
			lane.Holder = r
		case step.Phase() == v1alpha1.StepPending || s.mended(r, env):
			queue = append(queue, r)
			blocks[r] = s.Admit(r, env, now)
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
	next := firstInTurn(queue, ready)
	if lane.Holder != nil {
		s.challenge(&lane, env, next, ready)
	}
	if lane.Holder == nil {
		lane.Holder = next
	}

	for _, r := range queue {
		switch {
		case r == lane.Holder:
		case blocks[r] != nil:
			lane.Waiting = append(lane.Waiting, Decision{r, blocks[r]})
		default:
			lane.waitFor(r, lane.Holder)
		}
	}
	return lane
}

// firstInTurn returns the oldest ready release, unless one of them preempts.
func firstInTurn(queue []*Release, ready map[*Release]bool) *Release {
	var first *Release
	for _, r := range queue {
		if ready[r] && (first == nil || r.Bundle.Spec.Intent.Preempt) {
			first = r
		}
	}
	return first
}

// challenge takes the environment from its holder if that has not written and a
// newer release covers it, or if the next in turn is newer and preempts.
func (s *Snapshot) challenge(lane *Lane, env string, next *Release, ready map[*Release]bool) {
	holder := lane.Holder
	written := holder.Steps[env].Written()
	preempted := next != nil && next.Bundle.Spec.Intent.Preempt && slices.Contains(s.newerThan(holder), next)
	switch newer := s.successor(holder, env, ready); {
	case newer != nil && !written:
		lane.supersede(holder, "superseded by", newer)
	case preempted && written:
		lane.supersede(holder, "preempted by", next)
	case preempted:
		lane.waitFor(holder, next)
	default:
		return
	}
	lane.Holder = nil
}

func (l *Lane) waitFor(r, holder *Release) {
	l.Waiting = append(l.Waiting, Decision{r, waiting(ReasonWaitingForTurn, "waiting for the verdict on Bundle "+holder.Bundle.Name)})
}

func (l *Lane) supersede(r *Release, how string, by *Release) {
	message := fmt.Sprintf("%s Bundle %s (%s)", how, by.Bundle.Name, by.Bundle.Spec.Version())
	outcome := condition.Outcome{State: condition.Ended, Reason: ReasonSuperseded, Message: message}
	l.Superseded = append(l.Superseded, Decision{r, &Block{Outcome: outcome}})
}

// mended reports whether a promotion that failed before it wrote gets another
// try, because its part of the Pipeline has been edited since.
func (s *Snapshot) mended(r *Release, env string) bool {
	step := r.Steps[env]
	if step.Phase() != v1alpha1.StepFailed || step.Written() {
		return false
	}
	plan := s.Plan(env)
	return plan != nil && !equality.Semantic.DeepEqual(plan, step.Status.Plan)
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
