package promotion

import (
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/gate"
)

// Route returns the route that the release takes as the Pipeline stands now, or
// why it has none.
func (s *Snapshot) Route(r *Release) (*Route, *Block) {
	if s.Pipeline == nil {
		return nil, stalled(ReasonPipelineNotFound, fmt.Sprintf("there is no Pipeline %q in namespace %q", s.Name.Name, s.Name.Namespace))
	}
	route, err := NewRoute(s.Pipeline.Spec.Environments)
	if err != nil {
		return nil, stalled(ReasonInvalidPipeline, fmt.Sprintf("Pipeline %q: %v", s.Name.Name, err))
	}
	if route, err = route.For(r.Bundle.Spec.Intent); err != nil {
		return nil, stalled(ReasonUnknownEnvironment, err.Error())
	}
	return route, nil
}

// Translate turns the Pipeline and its gates into the release's Graph. Where the
// release has been written, the nodes stay as they were.
func (s *Snapshot) Translate(r *Release) (v1alpha1.GraphSpec, *Block) {
	spec := v1alpha1.GraphSpec{BundleReference: r.Reference()}
	route, block := s.Route(r)
	if block != nil {
		return spec, block
	}

	var settled []v1alpha1.GraphNode
	if r.Graph != nil {
		settled = slices.DeleteFunc(slices.Clone(r.Graph.Spec.Nodes), func(node v1alpha1.GraphNode) bool {
			return !r.Steps[node.Environment].Written()
		})
	}
	for _, env := range route.Order {
		nodes := slices.DeleteFunc(slices.Clone(settled), func(node v1alpha1.GraphNode) bool { return node.Environment != env })
		if len(nodes) == 0 {
			nodes = s.nodesFor(env, route.Upstream[env])
		}
		spec.Nodes = append(spec.Nodes, nodes...)
	}
	for _, node := range settled {
		if !route.Has(node.Environment) {
			spec.Nodes = append(spec.Nodes, node)
		}
	}
	return spec, nil
}

// nodesFor returns an environment's gates and then the environment itself.
func (s *Snapshot) nodesFor(env string, upstream []string) []v1alpha1.GraphNode {
	var nodes []v1alpha1.GraphNode
	self := v1alpha1.GraphNode{Name: env, Environment: env, DependsOn: slices.Clone(upstream)}
	for _, g := range s.GatesAt(env) {
		bound := new(bind(g))
		name := gateNodeName(env, bound)
		nodes = append(nodes, v1alpha1.GraphNode{Name: name, Environment: env, DependsOn: upstream, Gate: bound})
		self.DependsOn = append(self.DependsOn, name)
	}
	return append(nodes, self)
}

// GatesAt returns the gates in front of one of the Pipeline's environments.
func (s *Snapshot) GatesAt(env string) []*v1alpha1.PolicyGate {
	var gates []*v1alpha1.PolicyGate
	for i := range s.Gates {
		if gate.Applies(&s.Gates[i], gate.Place{Environment: env, Repo: s.Pipeline.Spec.Git.URL, Branch: s.Pipeline.Spec.Git.Branch, Paths: []string{s.Pipeline.Environment(env).Dir()}, PipelineLabels: s.Pipeline.Labels}) {
			gates = append(gates, &s.Gates[i])
		}
	}
	return gates
}

func gateNodeName(env string, g *v1alpha1.BoundGate) string {
	return env + "/" + g.Namespace + "/" + g.Name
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
