package promotion

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// NodeStates returns the state of each node of the release's Graph.
func (r *Release) NodeStates() map[string]v1alpha1.NodeState {
	states := make(map[string]v1alpha1.NodeState, len(r.Graph.Spec.Nodes))
	abandoned := r.abandonedAt() != ""
	for _, node := range r.Graph.Spec.Nodes {
		if check := node.MetricCheck; check != nil {
			states[node.Name] = states[check.ReadBy]
		} else {
			states[node.Name] = r.nodeState(node, states, abandoned)
		}
	}
	return states
}

// nodeState judges one node, given the states of those before it.
func (r *Release) nodeState(node v1alpha1.GraphNode, states map[string]v1alpha1.NodeState, abandoned bool) v1alpha1.NodeState {
	step := r.Steps[node.Environment]
	switch phase, isGate := step.Phase(), node.Gate != nil; {
	case isGate && r.settled(node.Environment, node.Gate):
		if phase == v1alpha1.StepVerified || step.Written() && timing(node.Gate) == v1alpha1.GatePreDeploy {
			return v1alpha1.NodeReady
		}
		return v1alpha1.NodeStopped
	case isGate && step.Written():
		return r.gateState(node)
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

	if abandoned {
		return v1alpha1.NodeStopped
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
		return r.gateState(node)
	}
	return state
}

func (r *Release) gateState(node v1alpha1.GraphNode) v1alpha1.NodeState {
	if answer := r.answer(node); answer != nil && answer.Status.Ready {
		return v1alpha1.NodeReady
	}
	return v1alpha1.NodeActive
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
// A release that is aborted while it waits, or is passed at a gate by a newer one,
// gets its PromotionStep too, so that [Snapshot.Lane] can record its end.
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
		if step != nil || !node.IsEnvironment() {
			continue
		}
		ended := state == v1alpha1.NodeWaiting &&
			(r.asked(node.Name, v1alpha1.ActionAbort) != nil || r.arrived(node) && s.successor(r, node.Name, nil) != nil)
		if state == v1alpha1.NodeActive || ended {
			due = append(due, node)
		}
	}
	return due
}

// Obsolete returns the release's steps whose nodes have left its Graph, and the names
// of such gates' nodes.
func (r *Release) Obsolete() (steps []*v1alpha1.PromotionStep, gates []string) {
	nodes := make(map[string]bool, len(r.Graph.Spec.Nodes))
	for i := range r.Graph.Spec.Nodes {
		nodes[r.Graph.Spec.Nodes[i].Name] = true
	}
	for name, step := range r.Steps {
		if !step.Written() && !nodes[name] {
			steps = append(steps, step)
		}
	}
	for name := range r.Gates {
		if !nodes[name] {
			gates = append(gates, name)
		}
	}
	return steps, gates
}

func (r *Release) hasNode(name string) bool {
	return slices.ContainsFunc(r.Graph.Spec.Nodes, func(node v1alpha1.GraphNode) bool { return node.Name == name })
}

// waitsAt reports whether the release has reached an environment and not started.
func (r *Release) waitsAt(env string) bool {
	if r.Graph == nil || r.Steps[env].Phase() != v1alpha1.StepPending || r.abandonedAt() != "" {
		return false
	}
	return slices.ContainsFunc(r.Graph.Spec.Nodes, func(node v1alpha1.GraphNode) bool { return node.Name == env && r.arrived(node) })
}

// upstream returns the environments among the nodes that a node depends on. Only
// the names of other nodes have a slash.
func (r *Release) upstream(node v1alpha1.GraphNode) []string {
	return slices.DeleteFunc(slices.Clone(node.DependsOn), func(name string) bool { return strings.Contains(name, "/") })
}

// arrived reports whether only gates can still stand in front of the node.
func (r *Release) arrived(node v1alpha1.GraphNode) bool {
	return len(r.unverified(r.upstream(node))) == 0
}
