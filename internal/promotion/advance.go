package promotion

import (
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// NodeStates returns the state of each node of the release's Graph.
func (r *Release) NodeStates() map[string]v1alpha1.NodeState {
	states := make(map[string]v1alpha1.NodeState, len(r.Graph.Spec.Nodes))
	for _, node := range r.Graph.Spec.Nodes {
		states[node.Name] = r.nodeState(node, states)
	}
	return states
}

// nodeState judges one node, given the states of those before it.
func (r *Release) nodeState(node v1alpha1.GraphNode, states map[string]v1alpha1.NodeState) v1alpha1.NodeState {
	step := r.Steps[node.Environment]
	switch phase, isGate := step.Phase(), node.Gate != nil; {
	case isGate && step.Written():
		return v1alpha1.NodeReady
	case isGate && phase.Finished():
		return v1alpha1.NodeStopped
	case isGate:
	case phase == v1alpha1.StepVerified:
		return v1alpha1.NodeReady
	case phase == v1alpha1.StepFailed:
		return v1alpha1.NodeFailed
	case phase == v1alpha1.StepSuperseded:
		return v1alpha1.NodeSuperseded
	case phase.Running():
		return v1alpha1.NodeActive
	}

	state := v1alpha1.NodeActive
	for _, before := range node.DependsOn {
		switch states[before] {
		case v1alpha1.NodeReady:
		case v1alpha1.NodeFailed, v1alpha1.NodeSuperseded, v1alpha1.NodeStopped:
			return v1alpha1.NodeStopped
		default:
			state = v1alpha1.NodeWaiting
		}
	}
	if state == v1alpha1.NodeActive && node.Gate != nil {
		if answer := r.answer(node); answer != nil && answer.Status.Ready {
			return v1alpha1.NodeReady
		}
	}
	return state
}

// answer returns a gate node's instance, if that has judged the present rule.
func (r *Release) answer(node v1alpha1.GraphNode) *v1alpha1.PolicyGateInstance {
	instance := r.Gates[node.Name]
	if instance == nil || instance.Spec.Gate != *node.Gate || instance.Status.ObservedGeneration != instance.Generation {
		return nil
	}
	return instance
}

// Due returns the nodes of the release's Graph whose objects should be created
// or brought up to date.
//
// A release that waits at a gate while a newer one passes it gets its
// PromotionStep too, so that [Snapshot.Lane] can record it as superseded.
func (s *Snapshot) Due(r *Release) []v1alpha1.GraphNode {
	states := r.NodeStates()
	var due []v1alpha1.GraphNode
	for _, node := range r.Graph.Spec.Nodes {
		state, step := states[node.Name], r.Steps[node.Environment]
		if node.Gate != nil {
			instance := r.Gates[node.Name]
			if state == v1alpha1.NodeActive && (instance == nil || instance.Spec.Gate != *node.Gate) {
				due = append(due, node)
			}
			continue
		}
		passed := state == v1alpha1.NodeWaiting && r.arrived(node) && s.successor(r, node.Environment, nil) != nil
		if step == nil && (state == v1alpha1.NodeActive || passed) {
			due = append(due, node)
		}
	}
	return due
}

// Obsolete returns the release's objects whose nodes have left its Graph.
func (r *Release) Obsolete() (steps []*v1alpha1.PromotionStep, gates []*v1alpha1.PolicyGateInstance) {
	gone := func(name string) bool {
		return !slices.ContainsFunc(r.Graph.Spec.Nodes, func(node v1alpha1.GraphNode) bool { return node.Name == name })
	}
	for name, step := range r.Steps {
		if gone(name) && !step.Written() {
			steps = append(steps, step)
		}
	}
	for name, instance := range r.Gates {
		if gone(name) {
			gates = append(gates, instance)
		}
	}
	return steps, gates
}

// upstream returns the environments among the nodes that a node depends on.
func (r *Release) upstream(node v1alpha1.GraphNode) []string {
	var names []string
	for _, other := range r.Graph.Spec.Nodes {
		if other.Gate == nil && slices.Contains(node.DependsOn, other.Name) {
			names = append(names, other.Name)
		}
	}
	return names
}

// arrived reports whether only gates can still stand in front of the node.
func (r *Release) arrived(node v1alpha1.GraphNode) bool {
	return len(r.unverified(r.upstream(node))) == 0
}
