package promotion

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

// Summary is how far a release has come, in all and in each environment.
type Summary struct {
	Phase        v1alpha1.BundlePhase
	Outcome      condition.Outcome
	Environments []v1alpha1.BundleEnvironmentStatus
	// Nodes are the [Release.NodeStates].
	Nodes map[string]v1alpha1.NodeState
}

// Summary sums up a release that has a Graph.
func (r *Release) Summary() Summary {
	states := r.NodeStates()
	if status := &r.Bundle.Status; r.recalled {
		return Summary{Phase: status.Phase, Outcome: condition.Of(r.Bundle), Environments: status.Environments, Nodes: states}
	}
	summary := Summary{Nodes: states, Environments: make([]v1alpha1.BundleEnvironmentStatus, 0, len(states))}
	count := map[v1alpha1.NodeState]int{}
	var headline v1alpha1.BundleEnvironmentStatus
	names := make([]string, 0, len(states))
	for _, node := range r.Graph.Spec.Nodes {
		if !node.IsEnvironment() {
			continue
		}
		env := v1alpha1.BundleEnvironmentStatus{Name: node.Name, Progress: r.progress(node, states)}
		summary.Environments = append(summary.Environments, env)
		count[states[node.Name]]++
		if urgency(env.Progress) > urgency(headline.Progress) {
			headline = env
		}
		if env.Reason == ReasonUnchecked {
			env.Name += " (unchecked)"
		}
		names = append(names, env.Name)
	}

	outcome := condition.Outcome{Reason: headline.Reason, Message: headline.Name + ": " + headline.Message}
	switch {
	case count[v1alpha1.NodeActive]+count[v1alpha1.NodeWaiting] > 0:
		summary.Phase, outcome.State = v1alpha1.BundlePromoting, condition.Working
		if headline.Stalled || headline.Phase == v1alpha1.StepFailed {
			outcome.State = condition.Stalled
		} else if headline.Phase == v1alpha1.StepPending && headline.Reason != ReasonPromoting {
			outcome.State = condition.Waiting
		}
	case count[v1alpha1.NodeFailed] > 0:
		summary.Phase, outcome.State = v1alpha1.BundleFailed, condition.Stalled
	case count[v1alpha1.NodeSuperseded] > 0:
		summary.Phase, outcome.State = v1alpha1.BundleSuperseded, condition.Ended
	default:
		summary.Phase = v1alpha1.BundleVerified
		outcome = condition.Outcome{State: condition.Ready, Reason: ReasonVerified, Message: "verified in " + strings.Join(names, ", ")}
	}
	summary.Outcome = outcome
	return summary
}

// urgency ranks what a reader most needs to hear about a release.
func urgency(p v1alpha1.Progress) int {
	switch {
	case p.Phase == v1alpha1.StepFailed:
		return 6
	case p.Stalled:
		return 5
	case p.Phase.Running():
		return 4
	case p.Phase == v1alpha1.StepPending && Reached(p):
		return 3
	case p.Phase == v1alpha1.StepSuperseded:
		return 2
	case p.Phase != "":
		return 1
	}
	return 0
}

// Reached reports whether a release has come as far as the environment that the
// progress describes.
func Reached(p v1alpha1.Progress) bool {
	return p.Reason != ReasonWaitingForUpstream && p.Reason != ReasonUpstreamStopped
}

// progress describes an environment's node by its PromotionStep, or else by what
// stands in front of it.
func (r *Release) progress(node v1alpha1.GraphNode, states map[string]v1alpha1.NodeState) v1alpha1.Progress {
	progress := v1alpha1.Progress{Phase: v1alpha1.StepPending}
	var outcome condition.Outcome
	if step := r.Steps[node.Name]; step != nil && states[node.Name] != v1alpha1.NodeStopped {
		outcome = condition.Of(step)
		progress = v1alpha1.Progress{Phase: step.Phase(), Commit: step.Status.Commit, CompletedAt: step.Status.CompletedAt}
		if pr := step.Status.PullRequest; pr != nil {
			progress.PRURL = pr.URL
		}
	}
	if outcome.Reason == "" {
		outcome = r.obstacle(node, states)
	}
	progress.Reason, progress.Message = outcome.Reason, outcome.Message
	progress.Stalled = outcome.State == condition.Stalled && !progress.Phase.Finished()
	return progress
}

func (r *Release) obstacle(node v1alpha1.GraphNode, states map[string]v1alpha1.NodeState) condition.Outcome {
	behind := r.unverified(r.upstream(node))
	if states[node.Name] == v1alpha1.NodeStopped {
		if at := r.abandonedAt(); at != "" {
			behind = []string{at}
		}
		return notPromoted(behind)
	}
	if len(behind) > 0 {
		return waitingFor(behind).Outcome
	}
	for _, before := range r.Graph.Spec.Nodes {
		if before.Gate == nil || !slices.Contains(node.DependsOn, before.Name) {
			continue
		}
		if answer := r.answer(before); answer == nil {
			return waiting(ReasonWaitingForGate, "asking gate "+before.Gate.Name).Outcome
		} else if !answer.Status.Ready {
			return gateBlock(before.Gate.Name, answer.Status.Reason, condition.Of(answer).State == condition.Stalled).Outcome
		}
	}
	return condition.Outcome{State: condition.Working, Reason: ReasonPromoting, Message: "starting"}
}
