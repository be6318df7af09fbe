package promotion

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// Route returns the route that the release takes as the Pipeline stands now, or
// why it has none. A rollback goes to its one environment.
func (s *Snapshot) Route(r *Release) (*Route, *Block) {
	route, block := s.route(r.Bundle.Spec.Intent, r.promotedTo())
	if block == nil {
		block = s.untested(r)
	}
	switch env := r.Bundle.Spec.Intent.TargetEnvironment; {
	case block != nil:
		return nil, block
	case s.Restores(r) != "":
		route = &Route{Order: []string{env}, Upstream: map[string][]string{env: nil}}
	case r.Graph != nil && r.Graph.Spec.Rollback:
		return nil, stalled(ReasonNotARollback, fmt.Sprintf("%s has moved to other files or another cluster, where this release was never verified", env))
	}
	return route, nil
}

func (s *Snapshot) route(intent v1alpha1.Intent, further []string) (*Route, *Block) {
	if s.Pipeline == nil {
		return nil, stalled(ReasonPipelineNotFound, fmt.Sprintf("there is no Pipeline %q in namespace %q", s.Name.Name, s.Name.Namespace))
	}
	route, err := s.Validate()
	if err != nil {
		return nil, stalled(ReasonInvalidPipeline, fmt.Sprintf("Pipeline %q: %v", s.Name.Name, err))
	}
	if route, err = route.For(intent, further...); err != nil {
		return nil, stalled(ReasonUnknownEnvironment, err.Error())
	}
	return route, nil
}

// Translate turns the Pipeline and its gates into the release's Graph. Where the
// release has been written, the nodes that can no longer change it stay as they were.
func (s *Snapshot) Translate(r *Release) (v1alpha1.GraphSpec, *Block) {
	spec := v1alpha1.GraphSpec{BundleReference: r.Reference(), Rollback: s.Restores(r) != ""}
	route, block := s.Route(r)
	if block != nil {
		return spec, block
	}
	frozen := func(node v1alpha1.GraphNode) bool {
		return r.Steps[node.Environment].Written() && (node.Gate == nil || r.settled(node.Environment, node.Gate))
	}
	kept := map[string][]v1alpha1.GraphNode{}
	var offRoute []v1alpha1.GraphNode
	if r.Graph != nil {
		for _, node := range r.Graph.Spec.Nodes {
			switch {
			case node.MetricCheck != nil || !frozen(node):
			case route.Has(node.Environment):
				kept[node.Environment] = append(kept[node.Environment], node)
			default:
				offRoute = append(offRoute, node)
			}
		}
	}

	spec.Nodes = make([]v1alpha1.GraphNode, 0, len(route.Order))
	for _, env := range route.Order {
		fresh := s.nodesFor(r, env, route.Upstream[env])
		if len(kept[env]) > 0 {
			fresh = slices.DeleteFunc(fresh, frozen)
		}
		spec.Nodes = append(append(spec.Nodes, kept[env]...), fresh...)
	}
	spec.Nodes = append(spec.Nodes, offRoute...)
	spec.Nodes = withMetricChecks(spec.Nodes)
	return spec, nil
}

// SameGraph reports whether two specs say the same.
func SameGraph(a, b *v1alpha1.GraphSpec) bool {
	return a.BundleReference == b.BundleReference && a.Rollback == b.Rollback && slices.EqualFunc(a.Nodes, b.Nodes, func(a, b v1alpha1.GraphNode) bool {
		return a.Name == b.Name && a.Environment == b.Environment && slices.Equal(a.DependsOn, b.DependsOn) &&
			ptr.Equal(a.Gate, b.Gate) && ptr.Equal(a.MetricCheck, b.MetricCheck)
	})
}

// withMetricChecks follows each gate's node with one for each MetricCheck that it reads.
func withMetricChecks(nodes []v1alpha1.GraphNode) []v1alpha1.GraphNode {
	all := make([]v1alpha1.GraphNode, 0, len(nodes))
	for _, node := range nodes {
		if all = append(all, node); node.Gate == nil {
			continue
		}
		for _, name := range gate.Metrics(node.Gate.GateRule) {
			all = append(all, v1alpha1.GraphNode{
				Name: node.Name + "/" + name, Environment: node.Environment, DependsOn: node.DependsOn,
				MetricCheck: &v1alpha1.BoundMetricCheck{Name: name, Namespace: node.Gate.Namespace, ReadBy: node.Name},
			})
		}
	}
	return all
}

// nodesFor returns an environment between the gates before it and those after it. It does
// not depend on a gate that reads its own change or reviews, since it must start for there to be any.
func (s *Snapshot) nodesFor(r *Release, env string, upstream []string) []v1alpha1.GraphNode {
	gateNodes := func(gates []*v1alpha1.PolicyGate, dependsOn []string) (nodes []v1alpha1.GraphNode) {
		for _, g := range gates {
			bound := new(bind(g))
			nodes = append(nodes, v1alpha1.GraphNode{Name: gateNodeName(env, bound), Environment: env, DependsOn: dependsOn, Gate: bound})
		}
		return nodes
	}
	entrance, landing := s.gatesBefore(r, env)
	before := gateNodes(entrance, upstream)
	self := v1alpha1.GraphNode{Name: env, Environment: env, DependsOn: slices.Clone(upstream)}
	for _, node := range before {
		self.DependsOn = append(self.DependsOn, node.Name)
	}
	return slices.Concat(before, gateNodes(landing, upstream), []v1alpha1.GraphNode{self}, gateNodes(s.GatesFor(r, env, v1alpha1.GatePostDeploy), []string{env}))
}

func gateNodeName(env string, g *v1alpha1.BoundGate) string {
	return env + "/" + GateID(g.Namespace, g.Name)
}

// Plan returns what a promotion into the environment would follow now, or nil
// where the Pipeline has no such environment.
func (s *Snapshot) Plan(env string) *v1alpha1.Plan {
	if s.Pipeline == nil || s.Pipeline.Environment(env) == nil {
		return nil
	}
	plan := v1alpha1.Plan{Git: s.Pipeline.Spec.Git, Environment: *s.Pipeline.Environment(env)}
	return plan.DeepCopy()
}
